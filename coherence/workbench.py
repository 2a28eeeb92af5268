"""The Python API. It calls the same functions as the screens and the command line."""

import warnings
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

import pandas as pd

from coherence.admin import housekeeping
from coherence.analysis.correlation_results import Correlations
from coherence.backends.plugins import register_object
from coherence.datasets.importing import Imported, import_file
from coherence.datasets.metric_columns import AddedMetrics, add_metrics
from coherence.datasets.pulling import pull_now
from coherence.datasets.rater_sheets import refuse_unread_sheet
from coherence.datasets.subsets import parse_filter, save_filtered, save_split
from coherence.demo.loading import add_demo_data
from coherence.evaluation import control, figures, files, leaderboard, listing, marks
from coherence.evaluation.files import export_named
from coherence.evaluation.systems import preset_settings
from coherence.evaluation.what_if import edit_rows, save_edits, try_edit
from coherence.evaluation.why import explain_now
from coherence.features.curation import audit, batches, freezing, growing, raters, review
from coherence.features.curation.guidance.guide import order_pool
from coherence.features.curation.jobs import create_set_now, refill_now
from coherence.features.curation.mining import plan_set
from coherence.features.rating import checks, results, rounds, sheets
from coherence.features.rating.fewer_ratings import FewerRatings, fewer_ratings, judge_unrated_now
from coherence.records.curation import CuratedSet, SetAsideQuestion
from coherence.records.datasets import Dataset, Source
from coherence.records.errors import InputError, NotFoundError
from coherence.records.explanations import Explanation
from coherence.records.figures import Difference, Estimate
from coherence.records.items import Dialogue, Turn
from coherence.records.jobs import Run
from coherence.records.rounds import Round
from coherence.records.texts import shortfall
from coherence.report import exhibits, page, pins
from coherence.report.site import publishing
from coherence.report.site.contents import choose_contents
from coherence.store.workspace import Workspace
from coherence.training import control as training_control
from coherence.training.records import TrainingResult
from coherence.views.explorer import summaries
from coherence.views.explorer.exploration import explore
from coherence.views.leaderboard import leaderboard_table


def _warn(messages: Iterable[str]) -> None:
    for message in messages:
        warnings.warn(message, stacklevel=3)


def _name_of(judge: object) -> str:
    return judge.strip() if isinstance(judge, str) else register_object(judge)


def _with_named_judge(settings: Mapping[str, Any]) -> dict[str, Any]:
    judge = settings.get("judge")
    return {**settings} if judge is None else {**settings, "judge": _name_of(judge)}


class Workbench:
    """A workspace: by default the one that the app and the command line use.

    Datasets and sets are named by their names, and runs by their record or as 'run-12'.
    A mistake in the input raises `InputError`, whose message says what to do.
    """

    def __init__(
        self, folder: str | Path | None = None, *, database_url: str | None = None
    ) -> None:
        """Open a workspace, and create it if it is new.

        Args:
            folder: Where it is kept. By default, the one that the app uses.
            database_url: A PostgreSQL database to use in place of the folder's SQLite file.
        """
        self._workspace = Workspace(folder, url=database_url)

    def demo_data(self) -> list[Dataset]:
        """Add the demo's four model-written datasets, without its runs.

        Returns:
            The datasets.
        """
        return list(add_demo_data(self._workspace).values())

    def import_file(
        self,
        path: str | Path,
        name: str,
        *,
        format: str | None = None,
        part: str | None = None,
        columns: Mapping[str, str | Sequence[str]] | None = None,
        encoding: str | None = None,
        grouping: str | None = None,
        keep: Sequence[str] = (),
    ) -> Imported:
        """Import a dataset, or a table of outputs with a run for each system.

        Args:
            path: A file, a folder or a zip.
            name: What to call it in the workspace.
            format: The layout's name, if detection is wrong.
            part: Which split of an archive to read.
            columns: By role, the header or headers that have it, if detection is wrong.
            encoding: Such as 'cp1252', if accents are wrong.
            grouping: What parts rows into dialogues, such as 'empty-lines'.
            keep: What not to leave out, such as 'system messages'.

        Returns:
            Its kind and size, how it was read (`read_as`), any warnings and skipped rows, and for
            a table of outputs the name of each system's run (`runs`).
        """
        return import_file(
            self._workspace,
            Path(path),
            name,
            format,
            part,
            columns,
            encoding=encoding,
            grouping=grouping,
            keep=_several(keep),
        )

    def pull(self, name: str) -> Imported:
        """Download and import a public dataset.

        Args:
            name: Its name in `coherence list catalogue`.

        Returns:
            Its kind and size, with any warnings and the rows that were skipped.
        """
        return pull_now(self._workspace, name)

    def add_dialogues(self, name: str, dialogues: Iterable[Dialogue]) -> Dataset:
        """Make a dataset of dialogues that are in memory.

        Args:
            name: What to call it in the workspace.
            dialogues: At least one, each with an id of its own.

        Returns:
            The new dataset.
        """
        items = list(dialogues)
        if not items or len({item.id for item in items}) < len(items):
            raise InputError("Give at least one dialogue, and each an id of its own.")
        return self._workspace.datasets.add(name, "dialogues", items, Source())

    def datasets(self) -> pd.DataFrame:
        """List the workspace's datasets.

        Returns:
            A row for each, with its `name`, `kind`, number of `items` and `hash`.
        """
        rows = [(one.name, one.kind, one.size, one.hash) for one in self._workspace.datasets.all()]
        return pd.DataFrame(rows, columns=["name", "kind", "items", "hash"])

    def items(self, dataset: str) -> list[Any]:
        """Read a dataset.

        Args:
            dataset: Its name.

        Returns:
            Its items, as typed records such as `Dialogue`.
        """
        return list(self._workspace.datasets.items(self._workspace.datasets.get(dataset)))

    def filter(self, dataset: str, name: str, **conditions: Any) -> Dataset:
        """Make a dataset of the items that meet conditions.

        Args:
            dataset: The dataset's name.
            name: What to call the new one.
            **conditions: As for `coherence filter --set`, and `meta={"domain": "travel"}`.

        Returns:
            The new dataset.
        """
        found = self._dataset(dataset)
        parsed = parse_filter(conditions)
        made = save_filtered(self._workspace, found, parsed, name)
        _warn(shortfall(parsed.sample, made.size, "items that meet the conditions"))
        return made

    def split(
        self, dataset: str, *, dev: float = 0.1, test: float = 0.1, seed: int = 0
    ) -> list[Dataset]:
        """Split a dataset, keeping related items in one part.

        Args:
            dataset: The dataset's name.
            dev: The share for dev, from 0 to 1.
            test: The share for test.
            seed: Decides which items go where.

        Returns:
            The train, dev and test datasets, without any whose share is 0.
        """
        return save_split(self._workspace, self._dataset(dataset), dev, test, seed)

    def add_metric(
        self, dataset: str, path: str | Path, name: str, *, columns: Sequence[str] = ()
    ) -> AddedMetrics:
        """Make a dataset of the same ratings, with a metric's scores from a file added.

        Args:
            dataset: The name of a dataset of rated replies.
            path: Scores by id, by system and reply, or by system.
            name: What to call the new dataset.
            columns: The columns to add. By default, each numeric one that the dataset lacks.

        Returns:
            How many replies got each score, and how many rows matched none.
        """
        found = self._dataset(dataset)
        return add_metrics(self._workspace, found, Path(path), name, _several(columns))

    def rename(self, name: str, new_name: str) -> None:
        """Rename a dataset, set or round. A run keeps its number, and gets a new label.

        Args:
            name: Its name now.
            new_name: A name that is free.
        """
        entry = housekeeping.entry_named(self._workspace, name)
        housekeeping.rename(self._workspace, entry, new_name)

    def remove(self, name: str, *, dependents: bool = False) -> str:
        """Remove a dataset, set, round or run, in a way that can be undone.

        Args:
            name: Its name.
            dependents: Also remove what depends on it, such as a dataset's runs.

        Returns:
            The removal's name, for `undo`.
        """
        entry = housekeeping.entry_named(self._workspace, name)
        if not dependents:
            housekeeping.require_no_dependents(self._workspace, entry, "pass dependents=True")
        return housekeeping.remove(self._workspace, entry).name

    def undo(self, removal: str) -> None:
        """Bring back what was removed.

        Args:
            removal: What `remove` returned, or a name in `coherence list removals`.
        """
        housekeeping.undo(self._workspace, self._workspace.removals.get(removal))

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
        """Run a system on a dataset, and wait for it to end.

        Args:
            task: The task's name, such as 'reconstruct'.
            dataset: The dataset's name.
            system: A name such as 'random' or 'hf:MODEL', or your own object.
            name: The label of your own object.
            limit: How many items to take, from the first. By default, all.
            seed: Decides every random draw.
            engine: 'local', or 'ray' for a Ray cluster.
            **settings: The task's settings that differ from its defaults. `judge` may be an object.

        Returns:
            The run, with its `metrics`, `baselines` and `signature`.
        """
        text = system if isinstance(system, str) else register_object(system, name)
        values = preset_settings(task, text) | _with_named_judge(settings)
        spec = control.specify_run(task, self._dataset(dataset), text, values, seed, limit)
        _warn(shortfall(limit, self._dataset(dataset).size, f"items of {dataset}"))
        return control.run_now(self._workspace, spec, engine=engine)

    def score(
        self,
        task: str,
        dataset: str,
        path: str | Path,
        *,
        name: str | None = None,
        limit: int | None = None,
        seed: int = 0,
        **settings: Any,
    ) -> Run:
        """Make a run of predictions that were produced elsewhere.

        Args:
            task: The task's name.
            dataset: The dataset's name.
            path: The file of predictions, or a QA log. An item that it lacks counts as wrong.
            name: What to call the system. By default, the file's name.
            limit: How many items to take, from the first. By default, all.
            seed: The seed under which the items were presented.
            **settings: The task's settings under which the items were presented.

        Returns:
            The finished run.
        """
        settings = _with_named_judge(settings)
        _warn(shortfall(limit, self._dataset(dataset).size, f"items of {dataset}"))
        return files.score_predictions(
            self._workspace, task, self._dataset(dataset), Path(path), settings, seed, limit, name
        )

    def resume(self, run: Run | str) -> Run:
        """Finish a run that was stopped, or try its failed items again.

        Args:
            run: A run, or its name.

        Returns:
            The run as it then is.
        """
        return listing.as_run(control.resume_now(self._workspace, self.get_run(run).job))

    def get_run(self, run: Run | str) -> Run:
        """Read a run from the workspace.

        Args:
            run: A run, or its name.

        Returns:
            The run as it is now, with its `metrics`, `baselines` and `signature`.
        """
        return listing.get_run(self._workspace, run if isinstance(run, str) else run.id)

    def runs(self) -> pd.DataFrame:
        """List the workspace's runs.

        Returns:
            A row for each, oldest first, with its status and the value of each metric.
        """
        names = {one.id: one.name for one in self._workspace.datasets.all()}
        return pd.DataFrame(
            {"run": run.name, "task": run.spec.task, "dataset": names[run.spec.dataset_id]}
            | {"system": run.label, "status": run.job.status, **run.coverage}
            | {name: figure.value for name, figure in run.metrics.items()}
            for run in reversed(listing.list_runs(self._workspace))
        )

    def outputs(self, run: Run | str) -> pd.DataFrame:
        """Read a run's outputs.

        Args:
            run: A run, or its name.

        Returns:
            A row for each item, with the columns of the run's export.
        """
        return pd.DataFrame(files.run_rows(self._workspace, self.get_run(run)))

    def compare(self, first: Run | str, second: Run | str) -> dict[str, Difference]:
        """Test whether two runs differ, on the items that count in both.

        Args:
            first: A run, or its name.
            second: The run to subtract from it, of the same task on the same dataset.

        Returns:
            For each metric, the difference, its 95% interval and a paired p-value.
        """
        return figures.compare(self._workspace, self.get_run(first), self.get_run(second))

    def examples(
        self,
        *runs: Run | str,
        show: str = "all",
        of: str = "any",
        text: str = "",
        where: Mapping[str, object] | None = None,
        sort: str = "",
        path: str | Path | None = None,
        save: str | None = None,
        pin: bool = False,
        **settings: str,
    ) -> pd.DataFrame:
        """List the examples that pass the explorer's filters, with error types, tags and notes.

        Args:
            *runs: Runs of one task on one dataset, or their names.
            show: 'wrong', 'right', 'disagree', 'all-wrong', 'run-1-beats-run-2', or an error's key.
            of: The name of the run that `show` is about.
            text: Words to search for, or an id.
            where: For some columns, the slice to keep, such as {"tag": "odd"}.
            sort: A column, 'of.run-1', 'errors' or 'disagreement'. A '-' before it reverses.
            path: Also write them to this .csv, .xlsx or .jsonl file.
            save: Also make a dataset of their items, under this name.
            pin: Also pin their table.
            **settings: For 'select', loss="sum" compares summed losses.

        Returns:
            A row for each example and run.
        """
        found = explore(self._workspace, list(map(self.get_run, runs)), settings)
        address = found.address(where or {}, show=show, of=of, text=text, sort=sort)
        rows, filters = found.rows(address), found.filters(address)
        if path is not None:
            found.export(rows, Path(path))
        if save is not None:
            found.save(rows, save, filters)
        if pin:
            pins.add_pin(self._workspace, exhibits.examples_exhibit(found, rows, filters))
        return pd.DataFrame(found.records(rows))

    def slices(
        self,
        *runs: Run | str,
        by: str | None = None,
        metric: str | None = None,
        topics: bool = True,
    ) -> pd.DataFrame:
        """Break runs' metrics down by a column, or search every column for weak spots.

        Args:
            *runs: Runs of one task on one dataset, or their names.
            by: 'length', 'speakers', 'error', 'tag', 'cluster', or a column of `meta`.
            metric: Only this metric. Weak spots are by default those of the headline metric.
            topics: Search topic clusters too, which takes an embedding model.

        Returns:
            A row for each slice, metric and system, and for each paired difference. Without `by`,
            a row for each weak spot.
        """
        found = explore(self._workspace, list(map(self.get_run, runs)))
        if by is not None:
            return pd.DataFrame(summaries.slice_records(*found.slices(by, metric)))
        for problem in found.add_topics() if topics else ():
            warnings.warn(problem, stacklevel=2)
        return pd.DataFrame(summaries.spot_records(found.weak_spots(metric)))

    def mark(
        self,
        dataset: str,
        item: str,
        *,
        tags: Sequence[str] = (),
        untag: Sequence[str] = (),
        note: str | None = None,
    ) -> marks.Marks:
        """Tag an item, or write a note on it.

        Args:
            dataset: The dataset's name.
            item: The item's id.
            tags: Tags to add.
            untag: Tags to remove.
            note: Replaces your note on the item.

        Returns:
            Your tags and note on it, as they then are.
        """
        found, tags, untag = self._dataset(dataset), _several(tags), _several(untag)
        return marks.change_marks(self._workspace, found, item, tags, untag, note)

    def why(self, run: Run | str, item: str) -> Explanation:
        """Ask a run's system why it gave its output for one example.

        Args:
            run: A run, or its name.
            item: The example's id, as in `outputs`.

        Returns:
            A `summary` with its `values`, and the `rows` behind it. If the system cannot say why,
            `available` is false.
        """
        return explain_now(self._workspace, self.get_run(run), item)

    def what_if(self, runs: Iterable[Run | str], item: str, **changes: Any) -> pd.DataFrame:
        """Run the runs' systems on an edited example. The runs do not change.

        Args:
            runs: Runs of one task on one dataset, or their names.
            item: The example's id, as in `outputs`.
            **changes: New values of its fields, such as `hypothesis="..."` or `turns=[...]`.

        Returns:
            Each run's exported rows, with the `version` 'original' and then 'edited'.
        """
        found = list(map(self.get_run, [runs] if isinstance(runs, Run | str) else runs))
        edit = try_edit(self._workspace, found, item, changes, "foreground")
        return pd.DataFrame(edit_rows(self._workspace, found, item, edit))

    def save_edits(self, dataset: str, name: str) -> Dataset:
        """Make a dataset of every edited example that was tried, here or on screen.

        Args:
            dataset: The name of the dataset whose examples were edited.
            name: What to call the new one.

        Returns:
            The new dataset.
        """
        return save_edits(self._workspace, self._dataset(dataset), name)

    def leaderboard(self, task: str, dataset: str, metric: str | None = None) -> pd.DataFrame:
        """Rank a task's finished runs on a dataset, with their baselines.

        Args:
            task: The task's name.
            dataset: The dataset's name.
            metric: The metric to rank by. By default, the task's headline metric.

        Returns:
            A row for each system, best first, with every metric and its 95% interval.
        """
        board = leaderboard.leaderboard_of(self._workspace, task, self._dataset(dataset))
        ranked_by = leaderboard.metric_named(task, metric, board.runs)
        table = leaderboard_table(board, leaderboard.rank_runs(board.runs, ranked_by), ranked_by)
        return pd.DataFrame(row.values for row in table.rows)

    def make_round(self, runs: Iterable[Run | str], name: str, **settings: Any) -> Round:
        """Make a round, in which people rate replies, compare them in pairs, or rate dialogues.

        Args:
            runs: At least two runs of 'generate', or their names. For whole dialogues, the names
                of datasets.
            name: What to call the round.
            **settings: As for `coherence round --set`, such as `kind="pairs"`. Each of `aspects`
                is a name, or a map with a `name`, a `question` and `labels`.

        Returns:
            The new round. If it holds less than was asked for, a warning says so.
        """
        names = (
            run if isinstance(run, str) else run.name
            for run in ([runs] if isinstance(runs, str) else runs)
        )
        sources = [rounds.source_named(self._workspace, each) for each in names]
        made = rounds.create_round(self._workspace, name, sources, settings)
        _warn(results.round_warnings(self._workspace, made))
        return made

    def round_progress(self, name: str) -> results.RoundProgress:
        """Read how far a round has come, and what it shows so far.

        Args:
            name: The round's name.

        Returns:
            Its counts and raters and, for each of its `aspects`, the raters' agreement and the
            systems' `means` or, from pairs, their Bradley-Terry `strengths`.
        """
        return results.round_progress(self._workspace, self._workspace.rounds.get(name))

    def rating_sheet(self, name: str, rater: str, path: str | Path) -> int:
        """Write a blind sheet of the replies that a rater has yet to rate.

        Args:
            name: The round's name.
            rater: Whose sheet it is.
            path: The .csv or .xlsx file to write.

        Returns:
            How many replies were written.
        """
        if not rater.strip():
            raise InputError("A sheet is shuffled for one rater. Give their name.")
        refuse_unread_sheet(self._workspace, Path(path))
        found = self._workspace.rounds.get(name)
        return sheets.write_sheet(self._workspace, found, rater, Path(path))

    def rate(self, name: str, path: str | Path, *, rater: str = "") -> int:
        """Add a file's scores to a round, all or none.

        Args:
            name: The round's name.
            path: A filled sheet, or any table with the columns code, rater and score.
            rater: For rows that name nobody.

        Returns:
            How many scores were new.
        """
        found = self._workspace.rounds.get(name)
        return sheets.read_sheet(self._workspace, found, Path(path), rater).added

    def save_ratings(self, name: str) -> Dataset:
        """Save a round's scores so far as a dataset, for `correlate`.

        Args:
            name: The round's name.

        Returns:
            The dataset, which is a new one only if the scores have changed.
        """
        return results.save_ratings(self._workspace, self._workspace.rounds.get(name))

    def correlate(
        self,
        dataset: str,
        aspect: str | None = None,
        *,
        judge: object = None,
        rubric: str | None = None,
    ) -> Correlations:
        """Check whether each metric or judge agrees with people's ratings.

        Args:
            dataset: The name of a dataset of rated replies.
            aspect: Which rated aspect to use, if there are several.
            judge: One to add: a name such as 'reply-fit' or 'openai:MODEL', or your own object.
            rubric: For a chat model: a built-in rubric's name, or your own words.

        Returns:
            Each metric's correlation with the ratings, by system and by reply.
        """
        ratings, judges = self._dataset(dataset), [] if judge is None else [_name_of(judge)]
        checks.add_judges_now(self._workspace, ratings, judges, rubric, aspect)
        return checks.correlations(self._workspace, ratings, aspect)

    def trust(self, dataset: str, judge: object, aspect: str | None = None) -> checks.JudgeCheck:
        """Measure the biases of a judge that `correlate` has added.

        Args:
            dataset: The name of a dataset of rated replies.
            judge: The judge, or a metric that came with the dataset's file.
            aspect: Which rated aspect to use, if there are several.

        Returns:
            Its `trust`, which has `length`, `pairs` and the `replies` furthest from people, and
            its `reason` for each reply.
        """
        found = checks.check_judges(self._workspace, self._dataset(dataset), aspect)
        if (name := _name_of(judge)) not in found:
            raise NotFoundError(f"judge of '{dataset}'", name, found, "Add it with `correlate`.")
        return found[name]

    def fewer_ratings(
        self, dataset: str, judge: object, aspect: str | None = None, *, rubric: str | None = None
    ) -> FewerRatings:
        """Estimate each system's mean rating from people's ratings of a part, and a judge's help.

        Args:
            dataset: A round's saved ratings, or imported ones with unrated replies.
            judge: As for `correlate`; it scores the unrated replies too. Or a metric of the file.
            aspect: Which rated aspect to use, if there are several.
            rubric: For a chat model: a built-in rubric's name, or your own words.

        Returns:
            Its `systems` and `differences`, with prediction-powered intervals, and `ratings_saved`.
        """
        ratings, name = self._dataset(dataset), _name_of(judge)
        if not any(
            name in reply.metrics for reply in checks.rated_replies(self._workspace, ratings)
        ):
            checks.add_judges_now(self._workspace, ratings, [name], rubric, aspect)
            judge_unrated_now(self._workspace, ratings, [name], aspect)
        if found := fewer_ratings(self._workspace, ratings, aspect).get(name):
            return found
        raise InputError(f"'{name}' scores no unrated reply of '{dataset}'. Import those with it.")

    def mine(
        self, dataset: str, repositories: Sequence[str], name: str, **settings: Any
    ) -> CuratedSet:
        """Make a response-selection set for people to judge.

        Args:
            dataset: The dialogues from which its questions are taken.
            repositories: The datasets in which false candidates are searched for.
            name: What to call the set.
            **settings: As for `coherence mine --set`.

        Returns:
            The new set.
        """
        searched = list(map(self._dataset, repositories))
        if "judge" in settings:
            settings["judge"] = _name_of(settings["judge"])
        asked = self._dataset(dataset)
        plan = plan_set(self._workspace, name, asked, searched, settings, allow_code=True)
        curated = create_set_now(self._workspace, plan)
        _warn(growing.too_few(self._workspace, curated))
        return curated

    @staticmethod
    def questions_needed(gap: float, disagreement: float = growing.DISAGREEMENT) -> int:
        """Say about how many questions it takes to tell two models apart.

        Args:
            gap: In accuracy: five points is 0.05.
            disagreement: The share of questions that only one of the two gets right.

        Returns:
            The number that shows the gap four times in five, by a paired test at 5%.
        """
        return growing.questions_needed(gap, disagreement)

    def grow(self, name: str, count: int, dataset: str | None = None) -> int:
        """Add questions to a set. Its judgements and frozen versions stay as they are.

        Args:
            name: The set's name.
            count: How many questions to add.
            dataset: Where they come from. By default, the set's own dialogues.

        Returns:
            How many were added.
        """
        curated, source = (
            self._workspace.sets.get(name),
            self._dataset(dataset) if dataset else None,
        )
        added = growing.add_questions(self._workspace, curated, count, source)
        _warn(shortfall(count, added, "further questions"))
        return added

    def set_aside(self, name: str) -> list[SetAsideQuestion]:
        """List the questions that a model kept out of a set.

        Args:
            name: The set's name.

        Returns:
            Each question, with the model's reason and scores.
        """
        return growing.still_aside(self._workspace, self._workspace.sets.get(name))

    def put_back(self, name: str, ids: Sequence[str]) -> int:
        """Add to a set some of the questions that were set aside, and find their candidates.

        Args:
            name: The set's name.
            ids: The questions' ids.

        Returns:
            How many were not in the set already.
        """
        curated = self._workspace.sets.get(name)
        added = growing.put_back(self._workspace, curated, ids)
        refill_now(self._workspace, curated)
        return added

    def order_candidates(
        self, context: Sequence[Turn], gold: str, pool: Sequence[str], judge: object = "reply-fit"
    ) -> pd.DataFrame:
        """Order replies as a guided set would: first those that look right and probably are not.

        Args:
            context: The turns before the reply.
            gold: The true reply.
            pool: The replies to order.
            judge: The model that reads them: a judge's name, or an object with a method `score`.

        Returns:
            A row for each distinct reply, with the model's suggestion and what that rests on.
        """
        return pd.DataFrame(
            {"text": text, "suggested": said.verdict, **said.model_dump()}
            for text, said in order_pool(self._workspace, context, gold, pool, _name_of(judge))
        )

    def audit(self, name: str) -> dict[str, Estimate]:
        """Score the shortcuts on a set's ready questions, and warn of any that is far from chance.

        Args:
            name: The set's name.

        Returns:
            Each shortcut's accuracy, by its name as a system.
        """
        curated = self._workspace.sets.get(name)
        questions = freezing.require_ready(self._workspace, curated)
        found = audit.audit(self._workspace, curated, questions)
        _warn(audit.findings(found))
        return {shortcut.system: shortcut.accuracy for shortcut in found}

    def judge(self, name: str, path: str | Path) -> int:
        """Add a file's judgements to a set.

        Args:
            name: The set's name.
            path: A filled sheet, or an export of judgements.

        Returns:
            How many judgements were new.
        """
        curated = self._workspace.sets.get(name)
        return batches.read_judgements(self._workspace, curated, Path(path)).added

    def agreement(self, name: str) -> raters.Agreement:
        """Measure how well a set's raters agree.

        Args:
            name: The set's name.

        Returns:
            The agreement among its raters.
        """
        curated = self._workspace.sets.get(name)
        return raters.measure_agreement(self._workspace.sets.questions(curated.id), curated.judging)

    def second_opinion(self, name: str, questions: int = review.SAMPLE_SIZE, seed: int = 0) -> int:
        """Put a random sample of a set's ready questions before other raters, blind.

        Args:
            name: The set's name.
            questions: How many to add to the sample.
            seed: Decides which are drawn.

        Returns:
            How many were drawn. `agreement` has the figures, as `second_opinion`.
        """
        curated = self._workspace.sets.get(name)
        return review.ask_second_opinion(self._workspace, curated, questions, seed)

    def send_back(self, name: str, question: str, reason: str) -> None:
        """Put a question in its curator's queue, to be mended.

        Args:
            name: The set's name.
            question: The question's id.
            reason: What is wrong with it.
        """
        review.send_back(self._workspace, self._workspace.sets.get(name), question, reason)

    def sent_back(self, name: str) -> list[review.SentBack]:
        """List the questions that were sent back, and are not yet mended.

        Args:
            name: The set's name.

        Returns:
            Each reason, with its `question` and whom it is `by`.
        """
        return review.sent_back(self._workspace, self._workspace.sets.get(name))

    def mark_mended(self, name: str, question: str) -> None:
        """Take a question out of the queue of those that were sent back.

        Args:
            name: The set's name.
            question: The question's id.
        """
        review.resolve(self._workspace, self._workspace.sets.get(name), question)

    def freeze(self, name: str) -> Dataset:
        """Freeze a set's ready questions as its next version.

        Args:
            name: The set's name.

        Returns:
            The version, a dataset for the task 'select'.
        """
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
    ) -> TrainingResult:
        """Train a system, and wait for it to end.

        Args:
            recipe: One of `coherence list recipes`.
            data: The name of the dataset to train on.
            name: The name by which `run` will know the system.
            preset: The recipe's settings to start from.
            keep_out: Datasets whose items are removed from the data, as test sets' are.
            allow_overlap: Test sets whose items may stay in the data.
            **settings: The recipe's settings that differ from the preset.

        Returns:
            Its validation metrics, and the overlap that was found.
        """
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
        """Write a dataset, a set or a run to a file.

        Args:
            what: Its name, or a run.
            path: The file to write.
            format: By default, the one that the path's suffix names, else 'jsonl'.
            name_raters: Give raters' names in a datasheet, in place of pseudonyms.

        Returns:
            How many items were written.
        """
        name = what if isinstance(what, str) else what.name
        return export_named(self._workspace, name, Path(path), format, name_raters=name_raters)

    def pin(self, *runs: Run | str, item: str | None = None, note: str = "") -> pins.Pin:
        """Keep a chart or an example for the Present screen and the report.

        Args:
            *runs: Runs of one task, or their names.
            item: An item's id. Without it, the runs' leaderboard is pinned or, if they are on
                several datasets, one table across those.
            note: What people should notice.

        Returns:
            The new pin.
        """
        exhibit = exhibits.exhibit_of(self._workspace, list(map(self.get_run, runs)), item)
        return pins.add_pin(self._workspace, exhibit, note)

    def report(
        self, path: str | Path, title: str = page.DEFAULT_TITLE, *, everything: bool = False
    ) -> Path:
        """Write the pins, with methods and signatures, to one HTML file.

        Args:
            path: The file to write.
            title: Its heading.
            everything: Add every leaderboard, as is also done when nothing is pinned.

        Returns:
            The file's path.
        """
        page.write_report(self._workspace, Path(path), title, everything=everything)
        return Path(path)

    def publish(
        self,
        folder: str | Path,
        *names: Run | str,
        title: str = publishing.DEFAULT_TITLE,
        notes: bool = False,
        name_raters: bool = False,
    ) -> Path:
        """Print what a static site of the pins, leaderboards and examples holds, and write it.

        Args:
            folder: A new or empty folder, or a site to replace.
            *names: Datasets or runs. By default, every run that has finished.
            title: Its heading.
            notes: Include the notes on examples.
            name_raters: Say who wrote each tag and note.

        Returns:
            The folder, which holds index.html.
        """
        chosen = [name if isinstance(name, str) else name.name for name in names]
        contents = choose_contents(self._workspace, chosen, notes=notes, name_raters=name_raters)
        publishing.announce(self._workspace, contents, Path(folder))
        publishing.write_site(self._workspace, contents, Path(folder), title)
        return Path(folder)

    def backup(self, path: str | Path) -> Path:
        """Write the whole workspace to one zip file.

        Args:
            path: The file to write.

        Returns:
            The file's path.
        """
        return housekeeping.back_up(self._workspace, Path(path))

    def _dataset(self, name: str) -> Dataset:
        return self._workspace.datasets.get(name)


def _several(names: Sequence[str]) -> Sequence[str]:
    """One name, given where several may be, is not a list of its letters."""
    return [names] if isinstance(names, str) else names
