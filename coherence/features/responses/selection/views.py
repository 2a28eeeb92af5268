"""Draws a question with every system's losses, and the false candidates that fool systems."""

from collections.abc import Callable, Mapping, Sequence

from coherence.features.responses.selection.diagnosis import FoolingCandidate, QuestionResult
from coherence.features.responses.selection.metrics import choice_shares, option_losses
from coherence.features.responses.selection.records import LossReduction
from coherence.features.responses.selection.task import TASK
from coherence.records.datasets import Dataset
from coherence.records.items import Candidate, Question
from coherence.store.workspace import Workspace
from coherence.views.blocks import Block, LabelledResults, side_by_side
from coherence.views.markup import Html, badge, dialogue_html, join, system_names, table_html, tag


def _options(question: Question) -> list[Candidate | None]:
    """In the file's order; None is GOLD."""
    options: list[Candidate | None] = list(question.candidates)
    options.insert(question.gold_position, None)
    return options


def _candidate_html(candidate: Candidate, link: str = "") -> Html:
    tags = filter(None, (candidate.origin, *candidate.reasons))
    reply = tag("a", "", candidate.text, href=link) if link else candidate.text
    return join([reply, *(join([" ", badge(text)]) for text in tags)])


def _loss_cells(result: QuestionResult, rule: LossReduction) -> dict[Candidate | None, Html]:
    question = result.case.question
    if result.losses is None:
        return dict.fromkeys(_options(question), badge("failed", "wrong"))
    values = option_losses(question, result.losses, rule)
    chosen = choice_shares(question, result.losses, rule)
    cells = {}
    for option, value, share in zip(_options(question), values, chosen, strict=True):
        mark = badge("chosen", "wrong" if option else "right") if share == 1 else badge("tied")
        shown = f"{value:.0f} " if value.is_integer() else f"{value:.3f} "
        cells[option] = tag("span", "co-loss", shown, mark if share else None)
    return cells


def losses_html(
    question: Question, results: Mapping[Html, QuestionResult], rule: LossReduction
) -> Html:
    """GOLD and then each false candidate, with a column for each system."""
    columns = [_loss_cells(result, rule) for result in results.values()]
    labelled = [
        (None, join([badge("GOLD", "right"), " ", question.gold])),
        *((candidate, _candidate_html(candidate)) for candidate in question.candidates),
    ]
    rows = (
        [label, *(column.get(option, "left out") for column in columns)]
        for option, label in labelled
    )
    return table_html(["Candidate (the lowest loss is chosen)", *results], rows)


def fooling_candidates_html(
    candidates: Sequence[FoolingCandidate], link: Callable[[Question], str]
) -> Html:
    """Tabulate candidates and whom they fool. `link` gives a question's address."""

    def cells(fooling: FoolingCandidate) -> list[object]:
        question = fooling.question
        share = tag("b", "co-loss", f"{len(fooling.fooled)} of {fooling.scored_by}")
        return [
            _candidate_html(fooling.candidate, link(question)),
            question.gold,
            tag("span", "co-muted", question.context[-1].text if question.context else ""),
            join([share, tag("div", "co-muted", ", ".join(fooling.fooled))]),
        ]

    header = ["False candidate", "GOLD", "Last turn of the context", "Fools"]
    return table_html(header, map(cells, candidates))


def example(
    workspace: Workspace,
    dataset: Dataset,
    found: LabelledResults,
    item: Question | None = None,
    rule: LossReduction = "mean",
) -> list[Block]:
    """One question, with each system's losses by the mean or the sum."""
    question = item or workspace.datasets.item(dataset, found[0][2].key)
    assert question is not None
    names = system_names({label: run.spec.system for label, run, _ in found})
    results = {
        names[label]: QuestionResult(*TASK.unpack(result), result.error)
        for label, _, result in found
    }
    context = tag("div", "", tag("div", "co-label", "Context"), dialogue_html(question.context))
    return [side_by_side(context, losses_html(question, results, rule))]
