"""The `generate` task."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import partial
from typing import Any, ClassVar

from coherence.analysis.overlap import OVERLAP_METRICS, reply_stats, uses_synonyms
from coherence.backends.embeddings import Embedder, load_encoder
from coherence.backends.plugins import load_object
from coherence.backends.replies import without_reasoning
from coherence.backends.served import for_each
from coherence.backends.transcripts import context_key, load_language_model, next_speaker
from coherence.generation.decoding import ModelGenerator
from coherence.generation.records import GenerateCase, GenerateSettings, Reply
from coherence.generation.repository import Repository
from coherence.generation.served import ServedGenerator
from coherence.generation.similarity import SIMILARITY, similarity
from coherence.records.errors import InputError
from coherence.records.items import Dialogue, Question
from coherence.records.jobs import Json, Stats
from coherence.records.orders import seeded
from coherence.records.systems import SystemSpec
from coherence.store.folders import cache_folder
from coherence.tasks.task import Loaded, Lookup, Task

Generator = Callable[[GenerateCase, int], Reply]
"""From a case and its own seed to a reply."""

_BUILTINS: dict[str, tuple[str, Generator]] = {
    "overlap": (
        "Replies with the turn of another dialogue that shares most words with the context.",
        lambda case, seed: Reply(text=case.nearest),
    ),
    "echo": (
        "Repeats the last turn.",
        lambda case, seed: Reply(text=case.context[-1].text if case.context else ""),
    ),
}


def _bare_cases(items: Sequence[Dialogue | Question], after: int | None) -> Iterator[GenerateCase]:
    for item in items:
        if isinstance(item, Question):
            context, speaker, references = item.context, item.speaker, (item.gold, *item.references)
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


def _own(target: Any) -> Generator:
    def reply(case: GenerateCase, seed: int) -> Reply:
        text = target.reply(list(case.context))
        if not isinstance(text, str):
            raise InputError(f"`reply` gave {text!r:.80}. It must give a string.")
        return Reply(text=without_reasoning(text))

    return reply


def _with_similarity(settings: GenerateSettings, case: GenerateCase, reply: Reply) -> Reply:
    if not settings.embedding_model:
        return reply
    embedder = Embedder(settings.embedding_model, cache_folder("embeddings"))
    found = similarity(embedder, reply.text, case.references)
    return reply.model_copy(update={"similarity": found})


class Generate(Task[GenerateSettings, GenerateCase, Reply, Generator]):
    name = "generate"
    title = "Generate"
    kinds = ("dialogues", "selection")
    metrics = (*OVERLAP_METRICS, SIMILARITY)
    builtins: ClassVar[Mapping[str, str]] = {name: text for name, (text, _) in _BUILTINS.items()}
    baselines = tuple(_BUILTINS)
    settings_type = GenerateSettings
    case_type = GenerateCase
    output_type = Reply

    def cases(
        self, items: Sequence[Any], settings: GenerateSettings, seed: int, lookup: Lookup
    ) -> list[GenerateCase]:
        cases = list(_bare_cases(items, settings.context_turns))
        others = lookup.items(settings.repository, "dialogues") if settings.repository else None
        repository = Repository(_own_turns(cases) if others is None else _turns(others, cases))
        return [
            case.model_copy(update={"nearest": repository.nearest(case.context, case.cluster)})
            for case in cases
        ]

    def load(self, spec: SystemSpec, settings: GenerateSettings) -> Loaded[Generator]:
        if settings.embedding_model:
            load_encoder(settings.embedding_model)
        synonyms = {"meteor_synonyms": "yes" if uses_synonyms() else "no"}
        if spec.kind == "builtin":
            return Loaded(_BUILTINS[spec.target][1], synonyms, batch_size=100)
        if spec.kind == "py":
            return Loaded(_own(load_object(spec.target, "reply")), synonyms, batch_size=1)
        if spec.kind in ("hf", "trained"):
            model = load_language_model(spec.model, settings.precision, chat=settings.chat_template)
            write = ModelGenerator(model, settings)
            provenance = model.provenance | synonyms
            return Loaded(
                lambda case, seed: write(case.context, seed, case.speaker), provenance, batch_size=2
            )
        if spec.kind == "openai":
            remote = ServedGenerator(spec.target, settings)
            return Loaded(remote, remote.served.provenance | synonyms, remote.served.concurrency)
        raise self.unsupported(spec)

    def solve(
        self, system: Generator, cases: Sequence[GenerateCase], settings: Any, seed: int
    ) -> list[Reply]:
        def one(case: GenerateCase) -> Reply:
            return system(case, seeded("generate", seed, case.id).getrandbits(32))

        replies = for_each(system, one, cases)
        return list(map(partial(_with_similarity, settings), cases, replies))

    def stats(self, case: GenerateCase, output: Reply | None) -> Stats:
        stats = reply_stats(output.text if output else "", case.references)
        if output and output.similarity is not None:
            stats |= {"similarity": output.similarity, "embedded": 1.0}
        return stats

    def rows(self, case: GenerateCase, output: Reply | None) -> list[Json]:
        row = case.model_dump(mode="json", include={"id", "context", "references"})
        row["speaker"] = next_speaker(case.context, case.speaker)
        return [row | ({"reply": output.text} if output else {})]

    def predicted(
        self, case: GenerateCase, predictions: Mapping[str, Json], settings: GenerateSettings
    ) -> Reply | None:
        text = predictions.get(case.id, {}).get("reply")
        if isinstance(text, list | dict):
            raise ValueError("'reply' must be one text")
        return (
            None
            if text is None
            else _with_similarity(settings, case, Reply(text=without_reasoning(str(text))))
        )


TASK = Generate()
