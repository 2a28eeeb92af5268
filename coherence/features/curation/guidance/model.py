"""The judge that guides a set: whether one applies, loading it, and asking it."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import NamedTuple

from coherence.backends.embeddings import ENGLISH_MODEL, embedding_model_for
from coherence.backends.metering import Meter, UnansweredError, metered
from coherence.features.curation.text import content_words
from coherence.judges.judge import Judge, ReplyInContext, share
from coherence.judges.reply_fit import NAME as REPLY_FIT
from coherence.judges.scoring import score_each
from coherence.records.base import fingerprint
from coherence.records.curation import Mining, SetSource
from coherence.records.errors import InputError
from coherence.records.items import Turn
from coherence.records.words import words
from coherence.store.folders import working_in
from coherence.store.workspace import Workspace

_ENGLISH_STOP_WORDS = 0.35
"""English talk has more than this share, and other languages that share its letters have less."""
_NO_OPINION = 0.5


def is_english(texts: Sequence[str]) -> bool:
    """Say whether a sample of a source is English, also against languages without accents."""
    text = " ".join(texts)
    plain = len(content_words(text)) <= (1 - _ENGLISH_STOP_WORDS) * len(words(text))
    return plain and embedding_model_for(texts) == ENGLISH_MODEL


def resolve_method(mining: Mining, samples: Sequence[Sequence[str]]) -> str:
    """Return the method, with 'auto' decided from a sample of each source's texts."""
    is_chosen = mining.judge != REPLY_FIT
    can_read = is_chosen or all(map(is_english, samples))
    if mining.method == "auto":
        # The order was tuned to this embedding model's cosines.
        return "guided" if is_chosen or (can_read and mining.model == ENGLISH_MODEL) else "dense"
    if mining.method == "guided" and not can_read:
        raise InputError(
            f"The method guided needs a judge that reads these texts, and {REPLY_FIT} reads only "
            "English. Make a set with the method dense, or name another `judge`, such as one "
            f"from `coherence train {REPLY_FIT}`."
        )
    if mining.method != "guided" and is_chosen:
        raise InputError(
            f"Only the method guided uses a judge, and {mining.method} would ignore it. "
            "Leave out one of the two."
        )
    return mining.method


@contextmanager
def outside_a_job(workspace: Workspace) -> Iterator[None]:
    """Give a judge what a job would: this workspace's systems and caches, and a cap on requests."""
    with working_in(workspace.folder), metered(Meter()):
        yield


def judge_source(judge: Judge, mining: Mining) -> SetSource:
    """Describe the judge for a set's sources."""
    revision = judge.provenance.get("revision") or fingerprint(dict(judge.provenance))
    return SetSource(role="model", name=mining.judge, hash=revision)


class Asked(NamedTuple):
    """Replies to score in one context. GOLD is the reference, for a judge that needs one."""

    context: tuple[Turn, ...]
    gold: str
    replies: Sequence[str]


def fits(judge: Judge, asked: Sequence[Asked]) -> list[list[float]]:
    """Return how well each reply suits its context, from 0 to 1."""
    outcomes = score_each(
        judge,
        [
            ReplyInContext(context=context, reply=reply, references=(gold,))
            for context, gold, replies in asked
            for reply in replies
        ],
    )
    errors = [error for _, error in outcomes if error]
    if unanswered := next((e for e in errors if isinstance(e, UnansweredError)), None):
        raise unanswered
    if errors and len(errors) == len(outcomes):
        raise InputError(f"The judge could score no reply. The first: {errors[0]}")
    shares = (share(judge, found.score) if found else _NO_OPINION for found, _ in outcomes)
    return [[next(shares) for _ in each.replies] for each in asked]
