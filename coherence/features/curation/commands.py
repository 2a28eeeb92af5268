"""Commands that curate a response-selection set."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from coherence.cli.output import Assignments, CommandOutput, parse_assignments, progress_bar, stages
from coherence.cli.runs import DatasetName, EngineName, Limit
from coherence.records.errors import InputError

if TYPE_CHECKING:
    from coherence.records.curation import CuratedSet
    from coherence.store.workspace import Workspace

SetName = Annotated[str, typer.Argument(metavar="SET", help="A set in the workspace.")]


def _describe(workspace: "Workspace", curated: "CuratedSet") -> CommandOutput:
    from coherence.features.curation.growing import describe_power, too_few

    questions = workspace.sets.questions(curated.id)
    counts = [sum(not reply.is_gold for reply in question.current) for question in questions]
    return {
        "name": curated.name,
        "questions": len(counts),
        "candidates": sum(counts),
        "with_fewer_than_k": sum(count < curated.mining.k for count in counts),
        "states": workspace.sets.states(curated.id),
        "method": curated.mining.method,
        "set_aside": workspace.sets.set_aside_counts(curated.id),
        "power": describe_power(len(counts)),
        "warnings": too_few(workspace, curated),
    }


def mine(
    workspace: "Workspace",
    dataset: DatasetName,
    repository: Annotated[list[str], typer.Option(help="Where to search; may be repeated.")],
    name: Annotated[str, typer.Option(help="What to call the set.")],
    k: Annotated[int, typer.Option("--k", help="Candidates for each question.")] = 10,
    limit: Limit = None,
    seed: Annotated[int, typer.Option(help="Decides the sample.")] = 0,
    settings: Assignments = None,
    engine: EngineName = "local",
) -> CommandOutput:
    """Make a set: cut questions from dialogues, and retrieve candidates for each.

    Settings: method (auto, guided, dense, context, bm25, hybrid, content-words), judge, rubric,
    screen, model, context_turns, gold (first, last, random, every), speaker, min_words, max_words,
    case, sample; and those of `rule`.
    If it is interrupted, the same command goes on from the embeddings that were saved.
    """
    from coherence.features.curation.jobs import create_set_now
    from coherence.features.curation.mining import plan_set

    values = {"k": k, "limit": limit, "seed": seed, **parse_assignments(settings)}
    questions, *repositories = map(workspace.datasets.get, (dataset, *repository))
    plan = plan_set(workspace, name, questions, repositories, values, allow_code=True)
    with stages() as progress:
        return _describe(workspace, create_set_now(workspace, plan, progress, engine))


def refill(workspace: "Workspace", name: SetName) -> CommandOutput:
    """Retrieve more candidates for the questions in which too few survived.

    In a guided set, this also learns from the verdicts, and orders the unjudged questions again.
    """
    from coherence.features.curation.jobs import refill_now

    curated = workspace.sets.get(name)
    with stages() as progress:
        refilled = refill_now(workspace, curated, progress)
    return {"refilled": refilled} | _describe(workspace, curated)


def size(
    gap: Annotated[float, typer.Option(help="In accuracy: five points is 0.05.")] = 0.05,
    disagreement: Annotated[
        float | None,
        typer.Option(help="The share of questions that only one model gets right; else 0.25."),
    ] = None,
) -> CommandOutput:
    """Say about how many questions it takes to tell two models apart."""
    from coherence.features.curation.growing import DISAGREEMENT, questions_needed

    share = DISAGREEMENT if disagreement is None else disagreement
    return {"questions": questions_needed(gap, share), "gap": gap, "disagreement": share}


def grow(
    workspace: "Workspace",
    name: SetName,
    count: Annotated[int, typer.Option(help="How many questions to add.")],
    dataset: Annotated[
        str | None, typer.Option(help="Where they come from; by default, the set's own dialogues.")
    ] = None,
) -> CommandOutput:
    """Add questions to a set. Its judgements and frozen versions stay as they are."""
    from coherence.features.curation.growing import add_questions
    from coherence.records.texts import shortfall

    curated, source = workspace.sets.get(name), workspace.datasets.get(dataset) if dataset else None
    with stages() as progress:
        added = add_questions(workspace, curated, count, source, progress)
    warnings = shortfall(count, added, "further questions")
    return {"added": added} | _describe(workspace, curated) | {"warnings": warnings}


def screened(
    workspace: "Workspace",
    name: SetName,
    put_back: Annotated[
        list[str] | None,
        typer.Option(help="Add this question to the set after all; may be repeated.", metavar="ID"),
    ] = None,
) -> CommandOutput:
    """List the questions that a model set aside, with its reasons, or put some back."""
    from coherence.features.curation import growing
    from coherence.features.curation.jobs import refill_now

    curated = workspace.sets.get(name)
    if added := growing.put_back(workspace, curated, put_back) if put_back else 0:
        with stages() as progress:
            refill_now(workspace, curated, progress)
    return {
        "model": curated.helper and curated.helper.name,
        "put_back": added,
        "set_aside": workspace.sets.set_aside_counts(curated.id),
        "questions": [
            {"id": each.stem.id, "reason": each.reason, "gold": each.stem.gold}
            | {"last_turn": each.stem.context[-1].text, "fit": round(each.fit, 3)}
            for each in growing.still_aside(workspace, curated)
        ],
    }


def rule(workspace: "Workspace", name: SetName, settings: Assignments = None) -> CommandOutput:
    """Show or change how a set is judged.

    Settings: rule (one-rater, three-raters, five-raters), scale (verdicts, scores), ratings, votes,
    false_needed, full_share, guidelines, excluded (raters, separated by commas).
    """
    from coherence.features.curation.judging import change_judging
    from coherence.features.curation.rules import describe_rule

    judging = change_judging(workspace, workspace.sets.get(name), parse_assignments(settings))
    return {"rule": describe_rule(judging), **judging.model_dump(mode="json")}


def judge(
    workspace: "Workspace",
    name: SetName,
    file: Annotated[Path, typer.Option(help="JSON Lines, or a filled CSV or XLSX batch.")],
    rater: Annotated[str, typer.Option(help="For rows that name no rater.")] = "",
) -> CommandOutput:
    """Add judgements from a file: question, candidate, rater, and a verdict or a score."""
    from coherence.features.curation.batches import read_judgements

    curated = workspace.sets.get(name)
    added = read_judgements(workspace, curated, file, rater)
    return added._asdict() | {"states": workspace.sets.states(curated.id)}


def agreement(workspace: "Workspace", name: SetName) -> CommandOutput:
    """Measure how well a set's raters agree."""
    from coherence.features.curation.raters import measure_agreement

    curated = workspace.sets.get(name)
    found = measure_agreement(workspace.sets.questions(curated.id), curated.judging)
    return found.model_dump(mode="json")


def second_opinion(
    workspace: "Workspace",
    name: SetName,
    questions: Annotated[int, typer.Option(help="How many to add to the sample.")] = 30,
    seed: Annotated[int, typer.Option(help="Decides the sample.")] = 0,
) -> CommandOutput:
    """Put a random sample of the ready questions before other raters, blind.

    It goes to the front of their queues, and of a batch that `export` writes. `agreement` then
    gives the figures.
    """
    from coherence.features.curation.review import ask_second_opinion

    curated = workspace.sets.get(name)
    drawn = ask_second_opinion(workspace, curated, questions, seed)
    return {"questions": drawn, "awaiting_rater": workspace.sets.referred(curated.id)}


def send_back(
    workspace: "Workspace",
    name: SetName,
    question: Annotated[str | None, typer.Argument(help="A question's id.")] = None,
    reason: Annotated[str, typer.Option(help="What is wrong with it.")] = "",
    mended: Annotated[bool, typer.Option("--mended", help="Take it out of the queue.")] = False,
) -> CommandOutput:
    """Send a question back to its curator, with a reason. Without a question, list the queue."""
    from coherence.features.curation import review

    curated = workspace.sets.get(name)
    if question is None and (reason or mended):
        raise InputError("Give the question's id after the set's name.")
    if reason and mended:
        raise InputError("Give either --reason or --mended.")
    if question is not None and mended:
        review.resolve(workspace, curated, question)
    elif question is not None:
        review.send_back(workspace, curated, question, reason)
    return {"sent_back": [each.model_dump() for each in review.sent_back(workspace, curated)]}


def audit(
    workspace: "Workspace",
    name: SetName,
    system: Annotated[
        str | None, typer.Option(help="Also try this hf: model without the context.")
    ] = None,
) -> CommandOutput:
    """Show how well shortcuts do on the questions that are ready to freeze."""
    from coherence.features.curation import audit as auditing
    from coherence.features.curation.freezing import require_ready
    from coherence.jobs.execution import run_job_now

    curated = workspace.sets.get(name)
    questions = require_ready(workspace, curated)
    if system:
        job = auditing.start_no_context_trial(workspace, curated, questions, system, "foreground")
        with progress_bar() as watch:
            if error := run_job_now(workspace, job, watch).error:
                raise InputError(error)
    found = auditing.audit(workspace, curated, questions)
    return {
        "items": len(questions),
        "metrics": {shortcut.system: shortcut.accuracy.model_dump() for shortcut in found},
        "won": {shortcut.system: shortcut.won for shortcut in found},
        "warnings": auditing.findings(found),
    }


def freeze(
    workspace: "Workspace",
    name: SetName,
    twin: Annotated[
        bool, typer.Option("--twin", help="Also make its random baseline set.")
    ] = False,
) -> CommandOutput:
    """Make the set's next version: an unchangeable dataset for `select`."""
    from coherence.features.curation import freezing, review

    curated = workspace.sets.get(name)
    frozen, unsettled = freezing.freeze(workspace, curated), review.open_points(workspace, curated)
    return {
        "name": frozen.dataset.name,
        "items": frozen.dataset.size,
        "short": frozen.short,
        "dropped": frozen.dropped,
        "version": frozen.dataset.source.details["version"],
        "hash": frozen.dataset.hash,
        "new": frozen.is_new,
        "changes": frozen.dataset.source.details["changes"],
        "twin": freezing.build_twin(workspace, curated, frozen.dataset).name if twin else None,
        "unsettled": unsettled._asdict(),
        "warnings": [f"Not settled: {each}" for each in unsettled.sentences().values()],
    }


def list_sets(workspace: "Workspace") -> list[CommandOutput]:
    """List each set with the number of its questions in each state."""
    states = {curated.name: workspace.sets.states(curated.id) for curated in workspace.sets.all()}
    return [
        {"name": name, "questions": sum(found.values()), "states": found}
        for name, found in states.items()
    ]


COMMANDS = {
    "Curation": (
        size,
        mine,
        screened,
        grow,
        judge,
        refill,
        rule,
        agreement,
        second_opinion,
        send_back,
        audit,
        freeze,
    )
}
