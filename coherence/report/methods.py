"""The report's sections on data, methods and signatures, from what its exhibits recorded."""

from collections.abc import Iterable, Iterator, Sequence

from coherence.analysis.correlation_results import join_with_and
from coherence.records.texts import redacted
from coherence.report.exhibits import Exhibit
from coherence.report.provenance import DataRecord, Provenance, RunRecord
from coherence.views.markup import Html, join, table_html, tag


class _Works:
    """The works that are cited, numbered as they first appear."""

    def __init__(self) -> None:
        self.cited: list[str] = []

    def cite(self, work: str | None) -> str:
        if work and work not in self.cited:
            self.cited.append(work)
        return f" [{self.cited.index(work) + 1}]" if work else ""


def closing_sections(shown: Sequence[Exhibit]) -> Html:
    """Describe all that these exhibits rest on, and nothing else. Each has its provenance."""
    records, works = [exhibit.provenance or Provenance() for exhibit in shown], _Works()
    # Of a dataset that was recorded twice, the later exhibit's record stands.
    data = {(d.name, d.hash): d for one in records for d in (*one.datasets, *one.origins)}
    runs = list({(r.name, r.label, r.signature): r for one in records for r in one.runs}.values())
    described = [part for dataset in data.values() for part in _dataset(dataset, works)]
    methods = [*_experiments(runs, works), *_systems(runs), *_figures(shown)]
    cited = [tag("ol", "co-muted", *(tag("li", "", work) for work in works.cited))]
    signed = [(run.name, redacted(run.label), redacted(run.signature)) for run in runs]
    signatures = [table_html(("Run", "System", "Signature"), signed)]
    sections = (
        _section("Data", described),
        _section("Methods", methods),
        _section("Works cited", cited if works.cited else []),
        _section("Signatures", signatures if runs else [], "co-signatures"),
    )
    return join(sections)


def _section(title: str, parts: Sequence[Html], classes: str = "") -> Html | None:
    return tag("section", classes, tag("h2", "co-title", title), *parts) if parts else None


def _listed(title: str, lines: Iterable[str]) -> Iterator[Html]:
    if items := [tag("li", "", redacted(line), dir="auto") for line in lines]:
        yield tag("h3", "", title)
        yield tag("ul", "", *items)


def _dataset(dataset: DataRecord, works: _Works) -> Iterator[Html]:
    sentences = (
        dataset.contents + works.cite(dataset.citation),
        redacted(dataset.description),
        f"Licence: {dataset.licence or 'not recorded'}",
    )
    yield tag("h3", "", dataset.name)
    yield tag("p", "", " ".join(f"{each.rstrip('.')}." for each in sentences if each))
    entries = (
        (
            tag("dt", "", part.title),
            tag("dd", "", *(tag("div", "", s, dir="auto") for s in part.lines)),
        )
        for part in dataset.datasheet
    )
    if dataset.datasheet:
        yield tag("dl", "datasheet", *map(join, entries))


def _experiments(runs: Sequence[RunRecord], works: _Works) -> Iterator[Html]:
    """A paragraph for each task and dataset."""
    for task, dataset in dict.fromkeys((run.task, run.dataset) for run in runs):
        own = [run for run in runs if (run.task, run.dataset) == (task, dataset)]
        if not own[0].action:
            said = f"The task '{task}' is not installed here, so only signatures describe its runs."
            yield tag("p", "", said)
            continue
        common = [each for each in own[0].settings if all(each in run.settings for run in own)]
        systems = dict.fromkeys(_system(run, common) for run in own)
        sentences = [
            f"On {dataset}, {join_with_and(systems)} {own[0].action}{works.cite(own[0].citation)}.",
            *([f"The settings were {join_with_and(common)}."] if common else ()),
            *(f"{run.label} ({run.name}): {said}" for run in own for said in run.remarks),
        ]
        yield tag("p", "", redacted(" ".join(sentences)))


def _system(run: RunRecord, common: Sequence[str]) -> str:
    said = [run.system] * run.is_renamed + [f"revision {run.revision}"] * bool(run.revision)
    said += (each for each in run.settings if each not in common)
    return (run.label if run.is_renamed else run.system) + f" ({', '.join(said)})" * bool(said)


def _systems(runs: Sequence[RunRecord]) -> Iterator[Html]:
    lines = dict.fromkeys(f"{run.system}: {run.description}" for run in runs if run.description)
    return _listed("Systems", lines)


def _figures(shown: Sequence[Exhibit]) -> Iterator[Html]:
    """Each sentence once, under the exhibits that it is true of."""
    places: dict[str, list[str]] = {}
    for number, exhibit in enumerate(shown, 1):
        for sentence in dict.fromkeys(s for block in exhibit.blocks for s in block.methods):
            places.setdefault(sentence, []).append(str(number))
    together: dict[tuple[str, ...], list[str]] = {}
    for said, numbers in places.items():
        together.setdefault(tuple(numbers), []).append(said)
    for where, lines in together.items():
        sections = f"section{'s' * (len(where) > 1)} {join_with_and(where)}"
        yield from _listed(f"Measures and statistics of {sections}", lines)
