"""The `generate` task."""

import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, ClassVar

from coherence.analysis.overlap import OVERLAP_METRICS, reply_stats
from coherence.backends.embeddings import AUTO, embedding_model_for
from coherence.backends.plugins import load_object
from coherence.backends.replies import without_reasoning
from coherence.backends.reply_prompts import context_key, load_language_model, next_speaker
from coherence.backends.server_model import for_each
from coherence.evaluation.shared_metrics import SIMILARITY, truncation_rate
from coherence.evaluation.task import Loaded, Lookup, Task
from coherence.features.responses.generation import systems
from coherence.features.responses.generation.measures import (
    JUDGE,
    UNJUDGED,
    ModelMeasures,
    judge_stats,
)
from coherence.features.responses.generation.records import (
    GenerateCase,
    GeneratedReply,
    GenerateSettings,
)
from coherence.judges.loading import is_cheap, served_parts
from coherence.records.errors import InputError
from coherence.records.figures import Estimate
from coherence.records.items import Context, Dialogue, Question, Turn
from coherence.records.jobs import Json, Run, Stats
from coherence.records.orders import seeded
from coherence.records.systems import SystemSpec

ReplyGenerator = Callable[[GenerateCase, int], GeneratedReply]
"""From a case and its own seed to a reply."""

_BUILTINS: dict[str, tuple[str, ReplyGenerator]] = {
    "overlap": (
        "Replies with the turn of another dialogue that shares most words with the context.",
        lambda case, seed: GeneratedReply(text=case.nearest),
    ),
    "echo": (
        "Repeats the last turn.",
        lambda case, seed: GeneratedReply(text=case.context[-1].text if case.context else ""),
    ),
}


_MEASURED_AT_A_TIME = 32
_ANSWERED_BY = {"user": "assistant", "human": "gpt"}


def _assistant_after(turns: Sequence[Turn]) -> str | None:
    """Who replies, if this is a chat with an assistant that ends in the user's turn."""
    user = turns[-1].speaker
    others = {turn.speaker for turn in turns if turn.speaker not in (user, "system", "tool")}
    if user.lower() in _ANSWERED_BY and {o.lower() for o in others} <= {*_ANSWERED_BY.values()}:
        return min(others, default=_ANSWERED_BY[user.lower()])
    return None


def _apart(raw: str) -> GeneratedReply:
    """A reply, with any reasoning around it kept apart."""
    text = without_reasoning(raw)
    rest = "".join(raw.rsplit(text, 1)) if text else raw
    return GeneratedReply(text=text, reasoning=re.sub(r"^\s*<\w+>|</\w+>\s*$", "", rest).strip())


def _bare_cases(
    items: Sequence[Dialogue | Question | Context], after: int | None
) -> Iterator[GenerateCase]:
    references: tuple[str, ...]
    # Lone prompts come last: the first release left them out, and its runs resume by position.
    for item in sorted(items, key=lambda each: isinstance(each, Dialogue) and len(each.turns) < 2):
        if isinstance(item, Question):
            context, speaker, references = item.context, item.speaker, (item.gold, *item.references)
        elif isinstance(item, Context):
            context, references = item.context, item.references
            speaker = _assistant_after(context)
        elif not after and (speaker := _assistant_after(item.turns)):
            context, references = item.turns, ()
        elif 0 < (place := after or len(item.turns) - 1) < len(item.turns):
            reply = item.turns[place]
            context, speaker, references = item.turns[:place], reply.speaker, (reply.text,)
        else:
            continue
        yield GenerateCase(
            id=item.id,
            cluster=item.group or context_key(context, item.id),
            context=context,
            speaker=None if speaker == next_speaker(context) else speaker,
            references=references,
        )


def _own_turns(cases: Sequence[GenerateCase]) -> Iterator[tuple[str, str]]:
    for case in cases:
        for text in (*(turn.text for turn in case.context), *case.references):
            yield text, case.cluster


def _turns(
    dialogues: Iterable[Dialogue], cases: Sequence[GenerateCase]
) -> Iterator[tuple[str, str]]:
    """A dialogue that begins with a case's context joins its cluster: it holds the reference."""
    clusters = {tuple(turn.text for turn in case.context): case.cluster for case in cases}
    lengths = sorted(set(map(len, clusters)) - {0}, reverse=True)
    for dialogue in dialogues:
        texts = tuple(turn.text for turn in dialogue.turns)
        beginnings = (texts[:length] for length in lengths if length <= len(texts))
        cluster = next((clusters[start] for start in beginnings if start in clusters), "")
        yield from ((text, cluster) for text in texts)


def _plugin_generator(target: Any) -> ReplyGenerator:
    def reply(case: GenerateCase, seed: int) -> GeneratedReply:
        text = target.reply(list(case.context))
        if not isinstance(text, str):
            raise InputError(f"`reply` gave {text!r:.80}. It must give a string.")
        return _apart(text)

    return reply


def _load_generator(spec: SystemSpec, settings: GenerateSettings) -> Loaded[ReplyGenerator]:
    if spec.kind == "builtin":
        return Loaded(_BUILTINS[spec.target][1], batch_size=100)
    if spec.kind == "py":
        return Loaded(_plugin_generator(load_object(spec.target, "reply")), batch_size=1)
    if spec.kind == "openai":
        remote = systems.ServerGenerator(spec.target, settings)
        return Loaded(remote, remote.served.provenance, remote.served.concurrency)
    model = load_language_model(spec.model, settings.precision, chat=settings.chat_template)
    write = systems.ModelGenerator(model, settings)
    return Loaded(lambda case, seed: write(case.context, seed, case.speaker), model.provenance, 2)


@dataclass(frozen=True)
class MeasuredGenerator:
    """A generator, with the models that measure its replies."""

    generator: ReplyGenerator
    measures: ModelMeasures


class Generate(Task[GenerateSettings, GenerateCase, GeneratedReply, MeasuredGenerator]):
    """The task of writing a dialogue's next turn, scored against the references."""

    name = "generate"
    title = "Generate"
    action = "wrote the next turn, which was compared with any references"
    stated_settings = model_settings = ("decoding",)
    presentation_settings = ("context_turns",)
    predictions_help = "Each line has an `id` and a `reply`."
    validated_by = "select"
    version = 2
    counts_words = True
    kinds = ("dialogues", "selection", "contexts")
    metrics = (
        replace(OVERLAP_METRICS[0], stand_in=JUDGE.name),
        JUDGE,
        *OVERLAP_METRICS[1:],
        SIMILARITY,
        truncation_rate("referenced"),
        UNJUDGED,
    )
    builtins: ClassVar[Mapping[str, str]] = {name: text for name, (text, _) in _BUILTINS.items()}
    baselines = tuple(_BUILTINS)
    named_in_settings = {"repository": "dataset"}  # noqa: RUF012
    settings_type = GenerateSettings
    case_type = GenerateCase
    output_type = GeneratedReply

    def cases(
        self, items: Sequence[Any], settings: GenerateSettings, seed: int, lookup: Lookup
    ) -> list[GenerateCase]:
        cases = list(_bare_cases(items, settings.context_turns))
        others = lookup.items(settings.repository, "dialogues") if settings.repository else None
        turns = _own_turns(cases) if others is None else _turns(others, cases)
        repository = systems.TurnIndex(turns)
        embedded = bool(settings.embedding_model)
        return [
            case.model_copy(
                update={
                    "nearest": repository.nearest(case.context, case.cluster),
                    "embedded": embedded and any(map(str.strip, case.references)),
                }
            )
            for case in cases
        ]

    def resolved(
        self, settings: GenerateSettings, cases: Sequence[GenerateCase]
    ) -> GenerateSettings:
        if settings.embedding_model != AUTO:
            return settings
        model = embedding_model_for([text for case in cases for text in case.references])
        return settings.model_copy(update={"embedding_model": model})

    def load(self, spec: SystemSpec, settings: GenerateSettings) -> Loaded[MeasuredGenerator]:
        measures, loaded = ModelMeasures(settings), _load_generator(spec, settings)
        provenance = {**loaded.provenance, **measures.provenance}
        return Loaded(MeasuredGenerator(loaded.system, measures), provenance, loaded.batch_size)

    def predict(
        self, system: MeasuredGenerator, cases: Sequence[GenerateCase], settings: Any, seed: int
    ) -> list[GeneratedReply]:
        def one(case: GenerateCase) -> GeneratedReply:
            return system.generator(case, seeded("generate", seed, case.id).getrandbits(32))

        return system.measures.added(cases, for_each(system.generator, one, cases))

    def server_requests(
        self, case: GenerateCase, settings: GenerateSettings, *, served: bool
    ) -> tuple[int, int]:
        return int(served), served + served_parts(settings.judge)

    def stats(self, case: GenerateCase, output: GeneratedReply | None) -> Stats:
        reply = output or GeneratedReply(text="")
        stats = reply_stats(reply.text, case.references)
        if case.embedded or reply.similarity is not None:
            stats |= {"similarity": reply.similarity or 0.0, "embedded": 1.0}
        if stats and reply.truncated:
            stats["truncated"] = 1.0
        return stats | judge_stats(output)

    def baseline_settings(self, settings: GenerateSettings) -> GenerateSettings:
        if is_cheap(settings.judge or ""):
            return settings
        return settings.model_copy(update={"judge": None, "rubric": None})

    def restated(self, run: Run, system: str, figures: dict[str, Estimate]) -> dict[str, Estimate]:
        if run.provenance.get("meteor_synonyms") == "yes" or "meteor" not in figures:
            return figures
        note = (
            "Undefined: an earlier version matched no synonyms. For METEOR, export the run and "
            "score that file."
        )
        unknown = Estimate(value=None, n=figures["meteor"].n, note=note)
        return figures | {"meteor": unknown, "meteor_no_synonyms": figures["meteor"]}

    def rows(self, case: GenerateCase, output: GeneratedReply | None) -> list[Json]:
        row = case.model_dump(mode="json", include={"id", "context", "references"})
        row["speaker"] = next_speaker(case.context, case.speaker)
        if output and output.reasoning:
            row["reasoning"] = output.reasoning
        row |= {"reply": output.text} if output else {}
        if output and (found := output.judge):
            row |= {"judge": found.by, "judge_score": found.score, "judge_reason": found.reason}
        return [row]

    def predicted(
        self, case: GenerateCase, predictions: Mapping[str, Json], settings: GenerateSettings
    ) -> GeneratedReply | None:
        row = predictions.get(case.id, {})
        if isinstance(text := row.get("reply"), list | dict):
            raise ValueError("'reply' must be one text")
        if text is None:
            return None
        reply, given = _apart(str(text)), row.get("reasoning") or row.get("reasoning_content")
        return reply.model_copy(update={"reasoning": str(given)}) if given else reply

    def measure_predicted(
        self,
        cases: Sequence[GenerateCase],
        outputs: list[GeneratedReply | None],
        settings: GenerateSettings,
    ) -> tuple[list[GeneratedReply | None], Mapping[str, str]]:
        measures = ModelMeasures(self.resolved(settings, cases))
        given = [(case, reply) for case, reply in zip(cases, outputs, strict=True) if reply]
        measured: dict[str, GeneratedReply] = {}
        # In batches, because a judge's cache keeps whole batches when a cap stops it.
        for first in range(0, len(given), _MEASURED_AT_A_TIME):
            some, replies = zip(*given[first : first + _MEASURED_AT_A_TIME], strict=True)
            measured |= zip((case.id for case in some), measures.added(some, replies), strict=True)
        return [measured.get(case.id) for case in cases], measures.provenance


TASK = Generate()
