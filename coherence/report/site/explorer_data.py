"""Works out beforehand every answer that the explorer would ask the server for."""

from collections.abc import Iterator

from coherence.evaluation.example_filter import WHERE
from coherence.evaluation.leaderboard import Leaderboard
from coherence.jobs.progress import Progress
from coherence.records.jobs import Json
from coherence.report.site.contents import Contents, board_title
from coherence.report.site.drawings import example_drawings, filters_by_example
from coherence.report.site.privacy import published_marks, readers_view
from coherence.store.workspace import Workspace
from coherence.views.explorer import payloads
from coherence.views.explorer.exploration import Exploration, explore
from coherence.views.explorer.runs import examples_of

EXAMPLES_IN_A_FILE = 50


def explorer_data(
    workspace: Workspace, contents: Contents, board: Leaderboard, progress: Progress
) -> Iterator[tuple[str, object]]:
    """Yield the name and the value of each file that source.js reads for one leaderboard's runs."""
    title, reader = board_title(board), readers_view(workspace)
    progress(f"{title}: the table")
    exploration = explore(reader, board.runs)
    rows = exploration.table.rows
    exploration.marks = published_marks(
        exploration.marks,
        {row.item for row in rows},
        notes=contents.notes,
        name_raters=contents.name_raters,
    )
    table = payloads.table_json(exploration)
    # A task's own filters are set by its charts in the app, which a site does not have.
    table["narrowedBy"] = [WHERE + key for key in table["partColumns"]]
    sliced = [key for key, each in exploration.groupings.items() if len(each.slices) > 1]
    sliced += exploration.part_groupings
    table |= {"sliced": sliced, "total": len(rows)}
    yield "table", table
    starts = range(0, len(rows), EXAMPLES_IN_A_FILE)
    files = [[row.key for row in rows[start : start + EXAMPLES_IN_A_FILE]] for start in starts]
    yield "keys", files
    yield "marks", payloads.marks_json(exploration)
    yield "texts", [row.text for row in rows]
    yield "parts", dict(_part_filters(exploration))

    metrics = [metric["name"] for metric in table["metrics"]]
    for number, key in enumerate(sliced):
        progress(f"{title}: slices", number, len(sliced))
        # Parts have one metric of their own.
        own = metrics[:1] if key in exploration.part_groupings else metrics
        yield f"slices-{number}", {m: payloads.slices_json(exploration, key, m) for m in own}
    progress(f"{title}: weak spots")
    yield "weak-spots", {name: payloads.weak_spots_json(exploration, name) for name in metrics}

    filters = filters_by_example(exploration)
    for number, (start, keys) in enumerate(zip(starts, files, strict=True)):
        progress(f"{title}: examples", start, len(rows))
        # Made anew for each file, since it keeps every result that it has drawn.
        examples = examples_of(reader, board.runs)
        yield f"examples-{number}", {k: example_drawings(examples, k, filters[k]) for k in keys}
        yield f"rows-{number}", _some_rows(table, start, start + len(keys))


def _some_rows(table: Json, start: int, stop: int) -> Json:
    """A short table, which the explorer shows while the whole one loads."""

    def cut(column: Json) -> Json:
        slices = [
            (name, [k - start for k in places if start <= k < stop])
            for name, places in column["slices"]
        ]
        # With two slices or more, a column is shown, as it will be in the whole table.
        return column | {"slices": [each for k, each in enumerate(slices) if each[1] or k < 2]}

    return table | {"rows": table["rows"][start:stop], "columns": list(map(cut, table["columns"]))}


def _part_filters(exploration: Exploration) -> Iterator[tuple[str, Json]]:
    """For each slice of parts: its label and, by system, the examples in which one is wrong."""
    systems = ["any", *(system.key for system in exploration.table.systems)]
    for key, grouping in exploration.part_groupings.items():
        for name in grouping.slices:
            address = {WHERE + key: name}
            keys = {of: [r.key for r in exploration.rows(address | {"of": of})] for of in systems}
            yield f"{WHERE}{key}={name}", {"label": exploration.narrowing(address), "keys": keys}
