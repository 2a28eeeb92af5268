"""Commands that collect people's ratings of generated replies."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from coherence.cli.output import Assignments, CommandOutput, parse_assignments, progress_bar
from coherence.cli.runs import TableFile
from coherence.records.errors import InputError, NotFoundError

if TYPE_CHECKING:
    from coherence.analysis.correlation_results import Correlations, MetricComparison
    from coherence.analysis.prediction_powered import PoweredEstimate
    from coherence.features.rating.checks import JudgeCheck
    from coherence.features.rating.fewer_ratings import FewerRatings
    from coherence.records.datasets import Dataset
    from coherence.records.rounds import Round
    from coherence.store.workspace import Workspace

RoundName = Annotated[str, typer.Argument(metavar="ROUND", help="A round in the workspace.")]


def _describe(workspace: "Workspace", rating_round: "Round") -> CommandOutput:
    from coherence.features.rating.results import round_progress

    found = round_progress(workspace, rating_round)
    figure = {"value", "low", "high", "n", "note"}
    results: CommandOutput = {"means": [], "differences": [], "strengths": [], "head_to_head": []}
    for aspect in found.aspects:
        named = {"aspect": aspect.name}
        for mean in aspect.means:
            results["means"] += [named | {"system": mean.system} | mean.model_dump(include=figure)]
        for key, gaps in (
            ("differences", aspect.differences),
            ("head_to_head", aspect.head_to_head),
        ):
            for gap in gaps:
                rest = gap.model_dump(exclude={"people", "unrated", "replies_saved"})
                results[key] += [named | {"first": gap.first, "second": gap.second} | rest]
        for one in aspect.strengths:
            strength = one.strength.model_dump() | {"win_rate": one.win_rate.value}
            results["strengths"] += [named | {"system": one.name} | strength]
    alphas = {
        "krippendorff_alpha" + f" ({aspect.name})" * (place > 0): aspect.alpha.model_dump()
        for place, aspect in enumerate(found.aspects)
    }
    return {
        "name": rating_round.name,
        "kind": rating_round.settings.kind,
        "systems": len(rating_round.runs),
        "system_column": rating_round.settings.system_column or None,
        "contexts": found.contexts,
        "complete": found.complete,
        "replies": found.replies,
        "warnings": list(found.warnings),
        "aspects": [aspect.model_dump() for aspect in rating_round.settings.aspects],
        "raters": [rater.model_dump() for rater in found.raters],
        "metrics": alphas if found.raters else {},
        **results,
    }


def round_(
    workspace: "Workspace",
    runs: Annotated[
        list[str],
        typer.Argument(metavar="RUN...", help="Runs of generate, or datasets of whole dialogues."),
    ],
    name: Annotated[str, typer.Option(help="What to call the round.")],
    settings: Assignments = None,
) -> CommandOutput:
    """Make a round, in which people rate replies, compare them in pairs, or rate whole dialogues.

    Settings: kind (replies, pairs or dialogues), contexts, aspects, question, labels, guidelines,
    pairs_per_context, system_column, seed.
    """
    from coherence.features.rating.rounds import create_round, source_named

    chosen = [source_named(workspace, run) for run in runs]
    return _describe(workspace, create_round(workspace, name, chosen, parse_assignments(settings)))


def rate(
    workspace: "Workspace",
    name: RoundName,
    file: Annotated[Path | None, typer.Option(help="Add scores: code, rater, score.")] = None,
    out: Annotated[Path | None, typer.Option(help="Write a blind sheet, .csv or .xlsx.")] = None,
    rater: Annotated[str, typer.Option(help="Whose sheet it is.")] = "",
    log: Annotated[Path | None, typer.Option(help="Write every entry, with its systems.")] = None,
) -> CommandOutput:
    """Show a round's progress and results, write a rater's sheet, or add a filled one."""
    from coherence.datasets.rater_sheets import refuse_unread_sheet
    from coherence.features.rating.sheets import read_sheet, write_log, write_sheet
    from coherence.store.atomic import check_output

    rating_round = workspace.rounds.get(name)
    reply: CommandOutput = {}
    if out and not rater.strip():
        raise InputError("A sheet is shuffled for one rater. Name them with --rater.")
    for path, other in ((out, log), (log, out)):
        if path:
            check_output(path, "csv", "xlsx", apart_from=(file, other))
            refuse_unread_sheet(workspace, path)
    if file:
        reply |= read_sheet(workspace, rating_round, file, rater)._asdict()
    if out:
        reply["written"] = write_sheet(workspace, rating_round, rater, out)
    if log:
        reply["entries"] = write_log(workspace, rating_round, log)
    return _describe(workspace, rating_round) | reply


def ratings(workspace: "Workspace", name: RoundName) -> CommandOutput:
    """Save a round's scores so far as a dataset, for `correlate`."""
    from coherence.features.rating.results import save_ratings

    dataset = save_ratings(workspace, workspace.rounds.get(name))
    return {"name": dataset.name, "kind": dataset.kind, "items": dataset.size}


Ratings = Annotated[str, typer.Argument(help="A dataset of people's ratings.")]


def correlate(
    workspace: "Workspace",
    dataset: Ratings,
    aspect: Annotated[str | None, typer.Option(help="What people rated, if several.")] = None,
    embedding_model: Annotated[
        str | None,
        typer.Option(help="Add embedding similarity by this model, or auto.", metavar="MODEL"),
    ] = None,
    judge: Annotated[
        list[str] | None,
        typer.Option(help="Add a judge, such as reply-fit or openai:MODEL.", metavar="SPEC"),
    ] = None,
    rubric: Annotated[
        str | None, typer.Option(help="For a chat judge: a rubric's name, file or words.")
    ] = None,
    all_replies: Annotated[
        bool,
        typer.Option(
            "--all-replies", help="Also judge a round's unrated replies, to narrow its intervals."
        ),
    ] = False,
    out: TableFile = None,
    table: Annotated[
        str,
        typer.Option(
            help="The table for --out: system, reply, pairs, reply-pairs or scores; or, of the "
            "last judge, agreement, bias, replies, powered or powered-differences."
        ),
    ] = "system",
) -> CommandOutput:
    """Check whether each metric or judge agrees with people, by system and by reply."""
    from coherence.datasets.rater_sheets import refuse_unread_sheet
    from coherence.features.rating import checks, trust_views, views
    from coherence.features.rating.fewer_ratings import fewer_ratings, judge_unrated_now
    from coherence.features.rating.jobs import start_similarity
    from coherence.features.rating.result_views import POWERED_TABLES
    from coherence.jobs.execution import run_job_now

    ratings = workspace.datasets.get(dataset)
    if table not in (tables := [*views.TABLES, *trust_views.TABLES, *POWERED_TABLES]):
        raise NotFoundError("table", table, tables)
    if out:
        refuse_unread_sheet(workspace, out)
    with progress_bar() as watch:
        if embedding_model:
            job = start_similarity(workspace, ratings, embedding_model, "foreground")
            if error := run_job_now(workspace, job, watch).error:
                raise InputError(error)
        checks.add_judges_now(workspace, ratings, judge or (), _words(rubric), aspect, watch)
        if all_replies:
            judge_unrated_now(workspace, ratings, judge or (), aspect, watch)
    found = checks.correlations(workspace, ratings, aspect)
    judges = checks.check_judges(workspace, ratings, found.aspect)
    powered = fewer_ratings(workspace, ratings, found.aspect)
    if out and table in views.TABLES:
        views.TABLES[table](found).write(out)
    elif out:
        if not judges:
            raise InputError(f"The table '{table}' is a judge's. Name one with --judge.")
        check = judges[judge[-1].strip()] if judge else checks.newest(judges)
        if table in trust_views.TABLES:
            replies = {one.id: one for one in checks.rated_replies(workspace, ratings)}
            trust_views.TABLES[table](found, check, replies).write(out)
        elif check.name in powered:
            POWERED_TABLES[table](powered[check.name]).write(out)
        else:
            raise InputError(f"{check.label} has scored no unrated reply. Add --all-replies.")
    return {
        "summary": found.summary,
        "level": found.level,
        "aspect": found.aspect,
        "systems": len(found.systems),
        "ceiling": found.ceiling.model_dump(),
        "ceiling_by_reply": found.ceiling_by_reply.model_dump(),
        "metrics": {
            name: metric.model_dump(exclude={"by_reply", "label"})
            for name, metric in found.metrics.items()
        },
        "by_reply": {name: one.by_reply.model_dump() for name, one in found.metrics.items()},
        "comparisons": _compared(found.comparisons),
        "comparisons_by_reply": _compared(found.comparisons_by_reply),
        **_judged(found, judges),
        "scores": [
            {"system": system.name, "n": system.n, "people": system.people.value}
            | {name: figure.value for name, figure in system.metrics.items()}
            for system in found.systems
        ],
        **_saved(workspace, ratings, powered, is_judged=bool(judge)),
    }


def _judged(found: "Correlations", judges: "Mapping[str, JudgeCheck]") -> CommandOutput:
    """What marks each judge as a model, what it cost and could not score, and its biases."""
    from coherence.features.rating.trust_views import trust_summary

    jobs = {name: check.column.job for name, check in judges.items() if check.column}
    return {
        "judges": {
            name: {"model": True, "failed": job.failed, "usage": job.summary.get("usage")}
            | {"summary": trust_summary(found, judges[name])}
            for name, job in jobs.items()
            if name in found.metrics
        },
        "trust": {
            name: {key: one.model_dump() for key, one in judges[name].figures.items()}
            for name in jobs
        },
    }


def _saved(
    workspace: "Workspace",
    ratings: "Dataset",
    powered: "Mapping[str, FewerRatings]",
    *,
    is_judged: bool,
) -> CommandOutput:
    """The prediction-powered figures or, where a judge could give some, how to get them."""
    from coherence.features.rating.fewer_ratings import unrated_replies

    def row(judge: str, figure: "PoweredEstimate", *names: str) -> CommandOutput:
        first = {"judge": judge} | {name: getattr(figure, name) for name in names}
        own = figure.model_dump(exclude={"people", "note"}) | {"note": figure.people.note}
        unaided = figure.people.model_dump() | {"used_because": figure.note}
        return first | own | {"people_alone": unaided}

    said = [found.summary for found in powered.values()]
    if is_judged and not said and (unrated := len(unrated_replies(workspace, ratings))):
        said = [f"Add --all-replies to judge {unrated:,} unrated replies, for narrower intervals."]
    return {
        "fewer_ratings": said,
        "ratings_saved": {name: found.ratings_saved for name, found in powered.items()},
        "powered_means": [
            row(name, mean, "system") for name, found in powered.items() for mean in found.systems
        ],
        "powered_differences": [
            row(name, gap, "first", "second")
            for name, found in powered.items()
            for gap in found.differences
        ],
    }


def _compared(pairs: "Sequence[MetricComparison]") -> list[CommandOutput]:
    return [{"first": pair.first, "second": pair.second} | pair.model_dump() for pair in pairs]


def _words(rubric: str | None) -> str | None:
    """The text of the file that `rubric` names, if it names one."""
    from coherence.formats.files.decoding import decode

    with suppress(OSError, ValueError):
        return rubric and decode(Path(rubric).expanduser().read_bytes(), rubric, lambda _: None)
    return rubric


def match(
    workspace: "Workspace",
    dataset: Ratings,
    pairs: Annotated[
        list[str] | None,
        typer.Argument(metavar="SYSTEM=RUN...", help="Leave RUN empty to match with none."),
    ] = None,
) -> CommandOutput:
    """Say which run each rated system is, so that `correlate` can check selection accuracy."""
    from coherence.evaluation.listing import get_run
    from coherence.features.rating import checks

    chosen = {}
    ratings = workspace.datasets.get(dataset)
    for pair in pairs or ():
        system, equals, run = pair.rpartition("=")
        if not equals:
            raise InputError(f"'{pair}' names no run. Write SYSTEM=RUN, as in 'GPT-2=run-12'.")
        chosen[system] = get_run(workspace, run) if run else None
    if chosen:
        checks.save_matches(workspace, ratings, chosen)
    systems = checks.rated_systems(checks.rated_replies(workspace, ratings))
    matched = checks.matched_runs(workspace, ratings, systems)
    found = {name: run.name for name, run in matched.items()}
    return {"matches": [{"system": system, "run": found.get(system)} for system in systems]}


def list_rounds(workspace: "Workspace") -> list[CommandOutput]:
    """List each round with its number of systems and what is rated."""
    return [
        {"name": one.name, "kind": one.settings.kind, "systems": len(one.runs)}
        | {"aspect": ", ".join(aspect.name for aspect in one.settings.aspects)}
        for one in workspace.rounds.all()
    ]


COMMANDS = {"Rating": (round_, rate, ratings), "Results": (correlate, match)}
