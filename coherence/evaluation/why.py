"""Asking why a run's system gave an output. The answer is a job's, so the run never changes."""

from collections.abc import Sequence

from coherence.backends.plugins import load_object
from coherence.evaluation.listing import dataset_subject, get_run
from coherence.evaluation.runner import require_result, require_same_model
from coherence.evaluation.systems import resolve_system
from coherence.evaluation.task import task_named
from coherence.jobs.execution import JobContext, run_job_now
from coherence.records.base import fingerprint, parse_settings
from coherence.records.errors import InputError
from coherence.records.explanations import Explanation
from coherence.records.jobs import Job, Json, Lane, Result, Run
from coherence.store.workspace import Workspace

_KIND = "why"
_NO_SCORES = "It gives its output, but no scores that could say why."


def _unavailable(reason: str) -> Explanation:
    return Explanation(summary=f"This system cannot say why. {reason}", available=False)


def _without_model(run: Run, result: Result) -> Explanation | None:
    """What can be said at once, or None if the system must be asked."""
    task, system = task_named(run.spec.task), run.spec.system
    case, output = task.unpack(result)
    if output is None:
        return _unavailable("It failed on this example.")
    if stored := task.explain_stored(case, output):
        return stored
    if system.startswith(("file:", "person:")):
        return _unavailable(
            "Its outputs came from a file or a person, so there is no model to ask."
        )
    if system in task.baselines:
        return _unavailable("It is a baseline, which follows a fixed rule.")
    is_named_model = system in task.builtins or system.startswith(("hf:", "openai:"))
    return _unavailable(_NO_SCORES) if is_named_model and not task.explains else None


def _spec(run: Run, result: Result) -> Json:
    return {"run": run.id, "key": result.key, "output": fingerprint(result.output)}


def find_explanation(workspace: Workspace, run: Run, key: str) -> Explanation | Job | None:
    """Return an example's explanation, or else the last job that was to make it, if any."""
    workspace.actor.require("see results", "viewer")
    result = require_result(workspace, run, key)
    if known := _without_model(run, result):
        return known
    subject, spec = dataset_subject(workspace.datasets.get(run.spec.dataset_id)), _spec(run, result)
    job = next((j for j in workspace.jobs.all(_KIND, subject=subject) if j.spec == spec), None)
    return Explanation(**job.summary["explanation"]) if job and job.status == "done" else job


def ask_why(workspace: Workspace, runs: Sequence[Run], key: str) -> None:
    """Have the app's worker explain an example, for each run that has no explanation yet."""
    workspace.actor.require("start models")
    for run in runs:
        found = find_explanation(workspace, run, key)
        if found is None or (isinstance(found, Job) and not found.active):
            _enqueue(workspace, run, key, "live")


def explain_now(workspace: Workspace, run: Run, key: str) -> Explanation:
    """Return an example's explanation, and make it in this process if there is none yet."""
    if isinstance(found := find_explanation(workspace, run, key), Explanation):
        return found
    workspace.actor.require("start models")
    job = run_job_now(workspace, _enqueue(workspace, run, key, "foreground"))
    if job.error:
        raise InputError(job.error)
    return Explanation(**job.summary["explanation"])


def _enqueue(workspace: Workspace, run: Run, key: str, lane: Lane) -> Job:
    return workspace.jobs.add(
        _KIND,
        f"Asking {run.label} why",
        _spec(run, require_result(workspace, run, key)),
        lane=lane,
        by=workspace.actor.name,
        subject=dataset_subject(workspace.datasets.get(run.spec.dataset_id)),
    )


def explain(context: JobContext) -> None:
    """Do a job of the kind 'why'."""
    workspace, in_foreground = context.workspace, context.job.lane == "foreground"
    run = get_run(workspace, context.job.spec["run"])
    task = task_named(run.spec.task)
    case, output = task.unpack(require_result(workspace, run, context.job.spec["key"]))
    if run.spec.system.startswith("py:") and not in_foreground:
        raise InputError(
            "This system is your own code, which the app does not run. Ask in Python, with "
            f"Workbench.why('{run.name}', {case.id!r}), and the answer appears here."
        )
    spec = resolve_system(workspace, task, run.spec.system, allow_code=in_foreground)
    context.progress(f"Loading {run.label}")
    found = None
    if spec.kind == "py" and (own := getattr(load_object(spec.target), "explain", None)):
        found = _as_explanation(own(case, output))
    elif task.explains:
        settings = task.resolved(parse_settings(task.settings_type, run.spec.settings), [case])
        loaded = task.load(spec, settings)
        require_same_model(run, loaded.provenance)
        context.progress(f"Asking {run.label}")
        found = task.explain(loaded.system, case, output, settings)
    context.summarise(explanation=(found or _unavailable(_NO_SCORES)).model_dump(mode="json"))


def _as_explanation(given: object) -> Explanation | None:
    if given is None or isinstance(given, Explanation):
        return given
    if isinstance(given, str):
        return Explanation(summary=given)
    raise InputError(f"`explain` gave {given!r:.80}. It must give a text, an Explanation or None.")
