"""The `select` task."""

from collections.abc import Mapping, Sequence
from typing import ClassVar, cast, get_args

from coherence.analysis.intervals import IS_EXACT
from coherence.backends.likelihood import LikelihoodScorer
from coherence.backends.plugins import load_object
from coherence.backends.reply_prompts import context_key, load_language_model
from coherence.backends.server_model import for_each
from coherence.datasets.editing import EDITED
from coherence.evaluation.task import Loaded, Lookup, Task
from coherence.features.responses.selection import systems
from coherence.features.responses.selection.metrics import ACCURACY, METRICS, question_stats
from coherence.features.responses.selection.records import (
    Losses,
    LossKind,
    OptionLoss,
    SelectCase,
    SelectSettings,
)
from coherence.features.responses.selection.why import explain_choice
from coherence.judges import reply_fit
from coherence.records.errors import InputError, NotFoundError
from coherence.records.explanations import Explanation
from coherence.records.figures import Estimate
from coherence.records.items import Question
from coherence.records.jobs import Json, Run, Stats
from coherence.records.orders import seeded
from coherence.records.resources import MODELS
from coherence.records.systems import SystemSpec
from coherence.records.words import letters


def with_origin(question: Question, origin: str) -> Question:
    """The question with only the false candidates of one origin, still in the file's order."""
    before = question.candidates[: question.gold_position]
    return question.model_copy(
        update={
            "candidates": tuple(c for c in question.candidates if c.origin == origin),
            "gold_position": sum(c.origin == origin for c in before),
        }
    )


def _places_in_log(question: Question, row: Json) -> list[int]:
    """Where an lm-eval log has each option: a task may shuffle them, and rewrite their spacing."""
    choices = [letters(text) or text.strip() for text in row.get("choices", ())]
    places = list(range(len(question.options)))
    if len(choices) != len(places) or all(len(choice) == 1 for choice in choices):
        # Without the options' text, only GOLD's place is known.
        if row["target"] in places:
            places.insert(question.gold_position, places.pop(row["target"]))
        return places
    found: list[int] = []
    for option in question.options:
        text = letters(option) or option.strip()
        # A speaker's tag may have moved from the options into the prompt.
        fitting = [k for k in places if k not in found and text.endswith(choices[k])]
        if not fitting:
            raise ValueError(f"the log has no choice like {option[:40]!r}")
        exact = [k for k in fitting if row["choices"][k].strip() == option.strip()]
        found.append(max(exact or fitting, key=lambda k: len(choices[k])))
    return found


class Select(Task[SelectSettings, SelectCase, Losses, systems.Selector]):
    """The task of picking the true reply from among false candidates, by the lowest loss."""

    name = "select"
    title = "Select"
    action = "chose, among the true reply and false candidates, the one with the lowest loss"
    citation = (
        "Sato, Akama, Ouchi, Suzuki and Inui (2020). Evaluating Dialogue Generation Systems via "
        "Response Selection. ACL."
    )
    presentation_settings = ("origin",)
    predictions_help = "Each line has an `id`, its `loglikelihoods` and, if known, `token_counts`."
    version = 3
    counts_words = True
    kinds = ("selection",)
    metrics = METRICS
    validation_metrics = ("accuracy", "perplexity")
    builtins: ClassVar[Mapping[str, str]] = {
        **{name: text for name, (text, _) in systems.BUILTINS.items()},
        reply_fit.NAME: "Our small model of whether a reply suits its context. English only.",
    }
    baselines = ("random", "overlap")
    settings_type = SelectSettings
    case_type = SelectCase
    output_type = Losses

    def cases(
        self, items: Sequence[Question], settings: SelectSettings, seed: int, lookup: Lookup
    ) -> list[SelectCase]:
        if settings.origin:
            known = sorted({c.origin for item in items for c in item.candidates if c.origin})
            if settings.origin not in known:
                fix = "Leave the setting out to keep every false candidate."
                raise NotFoundError("origin of false candidates", settings.origin, known, fix)
            items = [with_origin(item, settings.origin) for item in items]
        if items and not any(item.candidates for item in items):
            raise InputError(
                "These questions have no false candidates, so there is nothing to select among. "
                "Find some on the Curate screen, and freeze the set."
            )
        return [
            SelectCase(
                id=item.id, cluster=item.group or context_key(item.context, item.id), question=item
            )
            for item in items
            if item.candidates
        ]

    def load(self, spec: SystemSpec, settings: SelectSettings) -> Loaded[systems.Selector]:
        if spec.kind == "builtin" and spec.target in systems.BUILTINS:
            return Loaded(systems.BUILTINS[spec.target][1], batch_size=500)
        folder = MODELS / spec.target if spec.kind == "builtin" else spec.model
        if spec.kind in ("builtin", "hf", "trained") and reply_fit.is_reply_fit(folder):
            judge = reply_fit.ReplyFit.load(folder)
            return Loaded(systems.JudgeSelector(judge), judge.provenance, batch_size=32)
        if spec.kind == "py":
            return Loaded(systems.PluginSelector(load_object(spec.target, "losses")))
        if spec.kind in ("hf", "trained"):
            chat = settings.chat_template
            model = load_language_model(spec.model, settings.precision, chat=chat)
            scorer = LikelihoodScorer(model)
            provenance = {**scorer.pretrained.provenance, "scoring": scorer.method}
            cache = systems.LossCache(spec.model, provenance, settings.precision, self.version)
            return Loaded(systems.ModelSelector(scorer, chat, cache), provenance, batch_size=4)
        if spec.kind == "openai":
            return systems.load_server_selector(spec.target, settings)
        raise self.unsupported(spec)

    def predict(
        self,
        system: systems.Selector,
        cases: Sequence[SelectCase],
        settings: SelectSettings,
        seed: int,
    ) -> list[Losses]:
        def one(case: SelectCase) -> Losses:
            # Each text is offered once, in an order that says nothing about which is GOLD.
            offered = sorted(set(case.question.options))
            seeded("select", seed, case.id).shuffle(offered)
            context = case.question.context if settings.context else ()
            losses = system(context, offered, case.question.speaker)
            by_text = dict(zip(offered, losses.options, strict=True))
            options = tuple(by_text[text] for text in case.question.options)
            return losses.model_copy(update={"options": options})

        return for_each(system, one, cases)

    def explain_stored(self, case: SelectCase, output: Losses) -> Explanation | None:
        return explain_choice(case, output)

    def edited_case(
        self, before: SelectCase, item: Question, settings: SelectSettings
    ) -> SelectCase:
        """A candidate that was just written is tried, whichever origin the run is limited to."""
        tried = tuple(
            c
            for c in item.candidates
            if not settings.origin or c.origin == settings.origin or c.id.startswith(EDITED)
        )
        if not tried:
            raise InputError(
                f"No false candidate of the origin '{settings.origin}' is left. Add one."
            )
        position = sum(c in tried for c in item.candidates[: item.gold_position])
        question = item.model_copy(update={"candidates": tried, "gold_position": position})
        return before.model_copy(update={"question": question})

    def stats(self, case: SelectCase, output: Losses | None) -> Stats:
        return question_stats(case.question, output)

    def restated(self, run: Run, system: str, figures: dict[str, Estimate]) -> dict[str, Estimate]:
        if system == "random":
            known = {name: old for name, old in figures.items() if old.value is not None}
            exact = {k: Estimate(value=v.value, n=v.n, note=IS_EXACT) for k, v in known.items()}
            return figures | exact
        mean, perplexity = ACCURACY["mean"], figures.get("perplexity")
        # A file with token counts has a perplexity.
        if system.startswith("file:") and perplexity and perplexity.value is None:
            note = f"Undefined: {mean.undefined}."
            return figures | {mean.name: Estimate(value=None, n=perplexity.n, note=note)}
        return figures

    def rows(self, case: SelectCase, output: Losses | None) -> list[Json]:
        row: Json = {"id": case.id, "gold_position": case.question.gold_position}
        if output is None:
            return [row]
        row["loglikelihoods"] = [0.0 - option.total for option in output.options]
        if output.prompt is not None:
            row["context"] = output.prompt
            row["continuations"] = [option.continuation for option in output.options]
            row["truncated"] = output.truncated
        if all(option.length for option in output.options):
            row["token_counts"] = [option.length for option in output.options]
        else:
            row["loss_kind"] = output.kind
        return [row]

    def predicted(
        self, case: SelectCase, predictions: Mapping[str, Json], settings: SelectSettings
    ) -> Losses | None:
        row, count = predictions.get(case.id, {}), len(case.question.options)
        if row.get("loglikelihoods") in (None, ""):
            return None
        totals = systems.finite_numbers(row["loglikelihoods"], count, "'loglikelihoods'")
        if isinstance(log := row.get("lm_eval"), dict):
            totals = [totals[place] for place in _places_in_log(case.question, log)]
        lengths: list[int | None] = [None] * count
        if given := row.get("token_counts"):
            # A spreadsheet's cell holds the list as text.
            given = given.strip("[] ").split(",") if isinstance(given, str) else given
            counts = systems.finite_numbers(given, count, "'token_counts'")
            if not all(number >= 1 and number.is_integer() for number in counts):
                raise ValueError("'token_counts' must be whole numbers of at least 1")
            lengths = [int(number) for number in counts]
        pairs = zip(totals, lengths, strict=True)
        kind = "own" if given else row.get("loss_kind") or "summed"
        if kind not in get_args(LossKind) or (kind == "chance" and len(set(totals)) > 1):
            raise ValueError("'loss_kind' must be summed, own or, for equal scores, chance")
        options = tuple(OptionLoss(total=-total, length=n) for total, n in pairs)
        truncated = str(row.get("truncated")).lower() == "true"
        return Losses(options=options, kind=cast(LossKind, kind), truncated=truncated)


TASK = Select()
