"""What the Interview screen's charts show, derived from per-conversation statistics."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from coherence.analysis.intervals import estimate
from coherence.analysis.metric import Metric
from coherence.evaluation.cases import cases_of
from coherence.evaluation.listing import system_label
from coherence.evaluation.runner import result_of
from coherence.evaluation.task import task_named
from coherence.evaluation.variants import alike, start_variant
from coherence.features.interview.metrics import f1_at_turn, success_within
from coherence.features.interview.settings import RULE_INTERVIEWERS, InterviewSettings
from coherence.features.interview.task import INTERVIEW
from coherence.records.figures import Estimate
from coherence.records.jobs import Run, Score
from coherence.records.settings import parse_settings
from coherence.records.systems import SystemSpec
from coherence.store.workspace import Workspace

_LAST_TURN = 15


def baseline_scores(workspace: Workspace, run: Run) -> dict[str, list[Score]]:
    """The baselines under the run's own protocol. A run keeps only their overall figures."""
    task, cases = task_named(run.spec.task), cases_of(workspace, run.spec)
    settings = task.baseline_settings(parse_settings(task.settings_type, run.spec.settings))
    found: dict[str, list[Score]] = {}
    for name in task.baselines:
        system = task.load(SystemSpec(text=name, kind="builtin", target=name), settings).system
        outputs = task.predict(system, cases, settings, run.spec.seed)
        results = (result_of(task, k, cases[k], each, None) for k, each in enumerate(outputs))
        found[name] = [Score(**each.model_dump(exclude={"case", "output"})) for each in results]
    return found


def _estimate(metric: Metric, scores: Sequence[Score], counted: str) -> Estimate:
    found = estimate(metric, [s.stats for s in scores], [s.cluster for s in scores])
    return found.model_copy(update={"n": total(scores, counted)})


def total(scores: Sequence[Score], statistic: str) -> int:
    return round(sum(score.stats.get(statistic, 0) for score in scores))


def success_curve(scores: Sequence[Score], attempts: int, kind: str | None) -> list[Estimate]:
    """Success within 1, 2, ... attempts, on all questions or on those of one kind."""
    metrics = [success_within(k, kind) for k in range(1, attempts + 1)]
    return [_estimate(metric, scores, metric.columns[0]) for metric in metrics]


def f1_by_turn(scores: Sequence[Score]) -> list[Estimate]:
    longest = min(max(score.size for score in scores), _LAST_TURN)
    metrics = [f1_at_turn(turn) for turn in range(1, longest + 1)]
    return [_estimate(metric, scores, metric.columns[1]) for metric in metrics]


def runs_by_interviewer(runs: Sequence[Run], run: Run) -> dict[str, Run]:
    """The run itself and its twins, by interviewer. Of two twins, the earlier in `runs`."""
    found = {run.spec.settings["interviewer"]: run}
    for variant in alike(runs, run, "interviewer"):
        if variant.job.active or variant.job.status == "done":
            found.setdefault(variant.spec.settings["interviewer"], variant)
    return found


def start_controls(workspace: Workspace, runs: Sequence[Run], run: Run) -> list[Run]:
    """Queue the interviewers that this run's system has not yet faced."""
    done = runs_by_interviewer(runs, run)
    missing = [name for name in RULE_INTERVIEWERS if name not in done]
    return [start_variant(workspace, run, interviewer=name) for name in missing]


def protocol_of(run: Run) -> tuple[str, ...]:
    """The run's protocol, in a few short phrases."""
    settings = run.spec.settings
    history = f"{settings['history']} history"
    if run.spec.task != INTERVIEW.name:
        sources = filter(None, (settings["rewrites"], settings.get("rewriter")))
        replaced = [f"{settings['replace']}: {system_label(source)}" for source in sources]
        return ("Plain answering (F1)", history, *replaced)
    usual = InterviewSettings().model_dump()
    unusual = [
        f"{name} {settings[name]}"
        for name in ("preset", "hints", "threshold")
        if settings[name] != usual[name]
    ]
    interviewer = f"{system_label(settings['interviewer'])} interviewer"
    return ("Interview (success)", history, interviewer, *unusual)


@dataclass(frozen=True)
class RankingEntry:
    estimate: Estimate
    run: Run | None
    """None for a baseline that was only measured beside another run."""


def ranking_table(runs: Sequence[Run], like: Run) -> dict[tuple[str, ...], Mapping[str, RankingEntry]]:
    """Each system's headline figure under each protocol, among the finished runs that took the
    same passages as `like`. Of two runs in one place, `like` counts, else the earlier one."""
    table: dict[tuple[str, ...], dict[str, RankingEntry]] = {}
    comparable = [
        r for r in runs if r.has_figures and r.is_ranked and _passage_range(r) == _passage_range(like)
    ]
    comparable.sort(key=lambda run: run.id != like.id)
    for run in comparable:
        column = table.setdefault(protocol_of(run), {})
        headline = task_named(run.spec.task).metrics[0].name
        column.setdefault(run.spec.system, RankingEntry(run.metrics[headline], run))
    for run in comparable:
        headline = task_named(run.spec.task).metrics[0].name
        for name, metrics in run.baselines.items():
            table[protocol_of(run)].setdefault(name, RankingEntry(metrics[headline], None))
    order = sorted(table, key=lambda phrases: (not phrases[0].startswith("Plain"), phrases))
    return {protocol: table[protocol] for protocol in order}


def _passage_range(run: Run) -> tuple[int, int]:
    """Where the run's passages begin, and how many questions they hold."""
    return run.spec.settings["start_i"], run.job.total
