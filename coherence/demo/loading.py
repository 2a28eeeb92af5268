"""Adds the demo's model-written data to any workspace, and does real runs on it there."""

from typing import Any, NamedTuple

from coherence.backends import hub
from coherence.backends.embeddings import ENGLISH_MODEL
from coherence.evaluation.control import enqueue, specify_run
from coherence.features.curation.jobs import start_set
from coherence.features.curation.mining import plan_set
from coherence.jobs.execution import JobContext, ProgressCallback, run_job
from coherence.judges import reply_fit
from coherence.records.datasets import Dataset, Source
from coherence.records.items import ITEM_TYPES, Kind
from coherence.records.jobs import Job
from coherence.records.resources import DATA
from coherence.store.datasets import content_hash
from coherence.store.workspace import Workspace

_FILES: dict[str, Kind] = {
    "dialogues": "dialogues",
    "hypotheses": "entailment",
    "questions": "selection",
    "passages": "qa",
}
_DATA_OF = {
    "reconstruct": "dialogues",
    "entail": "hypotheses",
    "select": "questions",
    "interview": "passages",
}
_BUILT_IN: tuple[tuple[str, str, dict[str, str]], ...] = (
    ("reconstruct", "as-shown", {}),
    ("reconstruct", "random", {}),
    ("reconstruct", "turn-taking", {}),
    ("entail", "majority", {}),
    ("select", "overlap", {}),
    ("interview", "overlap", {"interviewer": "repeat"}),
    ("interview", "overlap", {"interviewer": "mismatched"}),
    ("interview", "overlap", {}),
)
_SET_SIZE = 20
_PASSAGES_FOR_THE_MODEL = 2
"""Each takes about half a minute on a processor."""


class Download(NamedTuple):
    """A model that the demo uses, with its size and what it adds."""

    model: str
    megabytes: int
    adds: str


DOWNLOADS = {
    "reconstruct": Download(ENGLISH_MODEL, 90, "the orderer, and retrieval by meaning"),
    "curate": Download(reply_fit.ENCODER, 135, "reply-fit, which guides curation"),
    "entail": Download("cross-encoder/nli-deberta-v3-small", 570, "an entailment model"),
    "select": Download("distilbert/distilgpt2", 350, "a language model that selects by loss"),
    "interview": Download("deepset/roberta-base-squad2", 500, "a model to interview"),
}
"""By screen."""


def add_demo_data(workspace: Workspace) -> dict[str, Dataset]:
    """Add the demo's datasets, unless they are there, and return them by short name."""
    workspace.actor.require("load the demo")
    return {name: _add(workspace, name, kind) for name, kind in _FILES.items()}


def load_demo(workspace: Workspace, watch: ProgressCallback | None = None) -> list[Job]:
    """Add the data, do the runs in this process, and return their jobs.

    Runs whose models cannot be had are left out. Asked again, it tries only those.
    """
    workspace.actor.require("load the demo")
    before = {job.id for job in workspace.jobs.all()}
    if last := workspace.jobs.all("demo", most=1):
        ids, screens = last[0].spec["datasets"], last[0].summary.get("missing", [])
    else:
        ids = {name: dataset.id for name, dataset in add_demo_data(workspace).items()}
        screens = list(DOWNLOADS)
        for task, system, settings in _BUILT_IN:
            dataset = workspace.datasets.get(ids[_DATA_OF[task]])
            enqueue(workspace, specify_run(task, dataset, system, settings), "runs")
    if screens:
        spec, by = {"datasets": ids, "screens": screens}, workspace.actor.name
        workspace.jobs.add("demo", "Preparing the demo", spec, lane="runs", by=by)
    while waiting := [key for key, _ in workspace.jobs.waiting() if key not in before]:
        run_job(workspace, waiting[0], watch)
    return [job for job in reversed(workspace.jobs.all()) if job.id not in before]


def _add(workspace: Workspace, name: str, kind: Kind) -> Dataset:
    lines = (DATA / "demo" / f"{name}.jsonl").read_bytes().splitlines()
    items = list(map(ITEM_TYPES[kind].model_validate_json, lines))
    if (known := workspace.datasets.find(f"demo-{name}")) and known.hash == content_hash(items):
        return known
    source = Source(description="The demo: model-written and model-labelled", model_written=True)
    return workspace.datasets.add(workspace.free_name(f"demo-{name}"), kind, items, source)


def add_models(context: JobContext) -> None:
    """Do a job of the kind 'demo': queue the runs and the set for which models can be had."""
    workspace, screens = context.workspace, context.job.spec["screens"]
    data = {name: workspace.datasets.get(key) for name, key in context.job.spec["datasets"].items()}
    context.progress("Looking for models")
    present = {model for model in {DOWNLOADS[s].model for s in screens} if hub.is_available(model)}
    if "curate" in screens and not hub.is_available(ENGLISH_MODEL):
        present.discard(reply_fit.ENCODER)
    ready = [screen for screen in screens if DOWNLOADS[screen].model in present]
    context.summarise(missing=[screen for screen in screens if screen not in ready])

    def run(
        task: str, dataset: str = "", system: str = "", limit: int | None = None, **settings: Any
    ) -> Job:
        system = system or f"hf:{DOWNLOADS[task].model}"
        spec = specify_run(task, data[dataset or _DATA_OF[task]], system, settings, limit=limit)
        # In the background, so that a person's own first run does not wait for the demo's.
        return enqueue(workspace, spec, "background")

    if "curate" in ready or len(workspace.jobs.all("demo")) == 1:
        settings = {"method": "guided" if "curate" in ready else "bm25", "limit": _SET_SIZE}
        dialogues, name = data["dialogues"], workspace.free_name("demo-set")
        start_set(workspace, plan_set(workspace, name, dialogues, [dialogues], settings))
    # A screen opens on the dataset of its newest run, so the hypotheses are ordered first.
    orders = None
    if "entail" in ready:
        system = "orderer" if "reconstruct" in ready else "turn-taking"
        orders = run("reconstruct", "hypotheses", system)
    if "reconstruct" in ready:
        run("reconstruct", system="orderer")
    if "select" in ready:
        run("select")
    if orders:
        run("entail", condition="original")
        run("entail", condition="shuffled")
        run("entail", condition="reconstructed", orders=orders.name)
    if "interview" in ready:
        run("interview", limit=_PASSAGES_FOR_THE_MODEL)
