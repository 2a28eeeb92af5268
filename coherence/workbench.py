"""The Python API. It calls the same functions as the screens and the command line."""

from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

import pandas as pd

from coherence.admin.backups import back_up
from coherence.analysis.correlation_results import Correlations
from coherence.backends.plugins import given
from coherence.datasets.importing import Imported, import_file
from coherence.datasets.pulling import pull_now
from coherence.demo.loading import add_demo_data
from coherence.evaluation import control, figures, leaderboard, listing, predictions
from coherence.evaluation.exports import export_named
from coherence.evaluation.presets import preset_settings
from coherence.features.curation import batches, freezing, raters
from coherence.features.curation.jobs import create_set_now
from coherence.features.curation.mining import plan_set
from coherence.features.rating.checks import correlations
from coherence.records.curation import CuratedSet
from coherence.records.datasets import Dataset, Source
from coherence.records.errors import InputError
from coherence.records.figures import Difference
from coherence.records.items import Dialogue
from coherence.records.jobs import Run
from coherence.report import exhibits, page, pins
from coherence.store.workspace import Workspace
from coherence.training import control as training_control
from coherence.training.plans import Outcome
from coherence.views.leaderboard import leaderboard_table


class Workbench:
    """A workspace: by default the one that the app and the command line use.

    Datasets and sets are named by their names, and runs by their record or as 'run-12'.
    A mistake in the input raises `InputError`, whose message says what to do.
    """

    def __init__(
        self, folder: str | Path | None = None, *, database_url: str | None = None
    ) -> None:
        self._workspace = Workspace(folder, url=database_url)

    def demo_data(self) -> list[Dataset]:
        """Add the demo's four model-written datasets, without its runs."""
        return list(add_demo_data(self._workspace).values())

    def import_file(
        self,
        path: str | Path,
        name: str,
        *,
        format: str | None = None,
        part: str | None = None,
        columns: Mapping[str, str] | None = None,
    ) -> Imported:
        """Import a file, a folder or a zip. The result lists any rows that were skipped."""
        return import_file(self._workspace, Path(path), name, format, part, columns)

    def pull(self, name: str) -> Imported:
        """Download and import a public dataset from the catalogue."""
        return pull_now(self._workspace, name)

    def add_dialogues(self, name: str, dialogues: Iterable[Dialogue]) -> Dataset:
        """Make a dataset of dialogues that are in memory."""
        items = list(dialogues)
        if not items or len({item.id for item in items}) < len(items):
            raise InputError("Give at least one dialogue, and each an id of its own.")
        return self._workspace.datasets.add(name, "dialogues", items, Source())

    def datasets(self) -> pd.DataFrame:
        """A row for each dataset."""
        rows = [(one.name, one.kind, one.size, one.hash) for one in self._workspace.datasets.all()]
        return pd.DataFrame(rows, columns=["name", "kind", "items", "hash"])

    def items(self, dataset: str) -> list[Any]:
        """A dataset's items, as typed records."""
        return list(self._workspace.datasets.items(self._workspace.datasets.get(dataset)))

    def run(
        self,
        task: str,
        dataset: str,
        system: object,
        *,
        name: str | None = None,
        limit: int | None = None,
        seed: int = 0,
        engine: str = "local",
        **settings: Any,
    ) -> Run:
        """Run a system: a name such as 'hf:MODEL', or your own object, which `name` then labels."""
        text = system if isinstance(system, str) else given(system, name)
        values = preset_settings(task, text) | settings
        spec = control.specify(task, self._dataset(dataset), text, values, seed, limit)
        return control.run_now(self._workspace, spec, engine=engine)

    def score(self, task: str, dataset: str, path: str | Path, **settings: Any) -> Run:
        """Make a run of outputs that were produced elsewhere."""
        found = self._dataset(dataset)
        return predictions.score_predictions(self._workspace, task, found, Path(path), settings)

    def resume(self, run: Run | str) -> Run:
        """Finish a run that was stopped, or try its failed items again."""
        return listing.as_run(control.resume_now(self._workspace, self.get_run(run).job))

    def get_run(self, run: Run | str) -> Run:
        """A run as it is now, with its `metrics`, `baselines` and `signature`."""
        return listing.get_run(self._workspace, run if isinstance(run, str) else run.id)

    def runs(self) -> pd.DataFrame:
        """A row for each run, with the value of each metric."""
        names = {one.id: one.name for one in self._workspace.datasets.all()}
        return pd.DataFrame(
            {"run": run.name, "task": run.spec.task, "dataset": names[run.spec.dataset_id]}
            | {"system": run.label, "status": run.job.status, **run.coverage}
            | {name: figure.value for name, figure in run.metrics.items()}
            for run in reversed(listing.list_runs(self._workspace))
        )

    def outputs(self, run: Run | str) -> pd.DataFrame:
        """A row for each of a run's items, as in its export."""
        return pd.DataFrame(predictions.run_rows(self._workspace, self.get_run(run)))

    def compare(self, first: Run | str, second: Run | str) -> dict[str, Difference]:
        """Each metric of the first run minus that of the second, with a paired test."""
        return figures.compare(self._workspace, self.get_run(first), self.get_run(second))

    def leaderboard(self, task: str, dataset: str, metric: str | None = None) -> pd.DataFrame:
        """Finished runs and their baselines, best first, with intervals."""
        board = leaderboard.leaderboard_of(self._workspace, task, self._dataset(dataset))
        ranked_by = leaderboard.metric_named(task, metric)
        sheet = leaderboard_table(board, leaderboard.rank_runs(board.runs, ranked_by), ranked_by)
        return pd.DataFrame(row.values for row in sheet.rows)

    def correlate(self, dataset: str, aspect: str | None = None) -> Correlations:
        """Check whether each metric ranks systems as people's ratings do."""
        return correlations(self._workspace, self._dataset(dataset), aspect)

    def mine(
        self, dataset: str, repositories: Sequence[str], name: str, **settings: Any
    ) -> CuratedSet:
        """Make a set: questions from `dataset`, and candidates from the repositories."""
        searched = list(map(self._dataset, repositories))
        plan = plan_set(self._workspace, name, self._dataset(dataset), searched, settings)
        return create_set_now(self._workspace, plan)

    def judge(self, name: str, path: str | Path) -> int:
        """Add a file's judgements to a set, and say how many were new."""
        curated = self._workspace.sets.get(name)
        return batches.read_judgements(self._workspace, curated, Path(path)).added

    def agreement(self, name: str) -> raters.Agreement:
        """How well a set's raters agree."""
        curated = self._workspace.sets.get(name)
        return raters.measure_agreement(self._workspace.sets.questions(curated.id), curated.judging)

    def freeze(self, name: str) -> Dataset:
        """Make a set's next version, a dataset for the task 'select'."""
        return freezing.freeze(self._workspace, self._workspace.sets.get(name)).dataset

    def train(
        self,
        recipe: str,
        data: str,
        name: str,
        *,
        preset: str = "small",
        keep_out: Sequence[str] = (),
        allow_overlap: Sequence[str] = (),
        **settings: Any,
    ) -> Outcome:
        """Train a system, which `run` then knows by `name`."""
        spec = training_control.specify_training(
            recipe,
            self._dataset(data),
            name,
            preset=preset,
            settings=settings,
            keep_out=list(map(self._dataset, keep_out)),
            allow_overlap=list(map(self._dataset, allow_overlap)),
        )
        job = training_control.train_now(self._workspace, spec)
        if job.error:
            raise InputError(job.error)
        return training_control.outcome_of(job)

    def export(
        self,
        what: Run | str,
        path: str | Path,
        format: str | None = None,
        *,
        name_raters: bool = False,
    ) -> int:
        """Write a dataset, a set or a run to a file, and say how many items it has.

        A frozen version's datasheet gives its raters pseudonyms, unless `name_raters`.
        """
        name = what if isinstance(what, str) else what.name
        return export_named(self._workspace, name, Path(path), format, name_raters=name_raters)

    def pin(self, *runs: Run | str, item: str | None = None, note: str = "") -> pins.Pin:
        """Keep one item of these runs, or else their chart, for presenting and the report."""
        exhibit = exhibits.exhibit_of(self._workspace, list(map(self.get_run, runs)), item)
        return pins.add_pin(self._workspace, exhibit, note)

    def report(
        self, path: str | Path, title: str = page.USUAL_TITLE, *, everything: bool = False
    ) -> Path:
        """Write the pins, or without any all leaderboards, to one HTML file."""
        page.write_report(self._workspace, Path(path), title, everything=everything)
        return Path(path)

    def backup(self, path: str | Path) -> Path:
        """Write the whole workspace to one zip file."""
        return back_up(self._workspace, Path(path))

    def _dataset(self, name: str) -> Dataset:
        return self._workspace.datasets.get(name)
