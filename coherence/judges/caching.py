"""Keeps language models' judgements on disk, so that no reply is judged or paid for twice."""

from collections.abc import Callable, Sequence

from coherence.judges.judge import Judge, JudgeScore, ReplyInContext
from coherence.records.base import fingerprint
from coherence.store.cache import cached
from coherence.store.folders import cache_folder


def remembered(
    judge: Judge,
    items: Sequence[ReplyInContext],
    ask: Callable[[Sequence[ReplyInContext]], list[JudgeScore]],
) -> list[JudgeScore]:
    """Return a score for each item, and call `ask` only on those that this judge has not read."""
    path = cache_folder("judges") / f"{fingerprint(dict(judge.provenance))}.db"
    unread = set() if judge.needs_references else {"references"}
    keys = [fingerprint(item.model_dump(mode="json", exclude=unread)).encode() for item in items]
    found = cached(
        path,
        dict(zip(keys, items, strict=True)),
        lambda new: [score.model_dump_json().encode() for score in ask(new)],
    )
    return [JudgeScore.model_validate_json(found[key]) for key in keys]
