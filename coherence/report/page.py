"""The report: one HTML file, with its methods section, that needs no server or network."""

import base64
import hashlib
import json
import re
import time
from collections.abc import Sequence
from itertools import groupby
from pathlib import Path

from coherence.analysis.correlation_results import join_with_and
from coherence.evaluation.leaderboard import leaderboards, metric_named
from coherence.evaluation.listing import changed_settings, label_of, list_runs, system_label
from coherence.evaluation.task import task_named, task_names
from coherence.records.datasets import Dataset
from coherence.records.errors import InputError
from coherence.records.jobs import Run
from coherence.records.texts import redacted, within_limit, without_system_folders
from coherence.records.version import __version__
from coherence.report import exhibits
from coherence.report.exhibits import Exhibit
from coherence.report.pins import Pin, pins
from coherence.store.atomic import atomic_write
from coherence.store.workspace import Workspace
from coherence.views.blocks import Block
from coherence.views.markup import SCRIPTS, Html, join, stylesheet, table_html, tag

DEFAULT_TITLE = "Evaluation report"
_HERE = Path(__file__).parent
# Why an item failed is said in a server's or a library's words, which may hold anything.
_FAILURE = re.compile(r'(<span class="co-badge co-wrong">failed</span>)[^<]*')


def methods(workspace: Workspace, runs: Sequence[Run]) -> tuple[list[str], list[str]]:
    """Write a paragraph of methods for each task and dataset, and list the works that they cite."""
    cited: list[str] = []

    def cite(work: str | None) -> str:
        if work and work not in cited:
            cited.append(work)
        return f" [{cited.index(work) + 1}]" if work else ""

    def section(run: Run) -> tuple[int, int]:
        return task_names().index(run.spec.task), run.spec.dataset_id

    paragraphs = [
        f"The task '{name}' is not installed here, so only signatures describe its runs."
        for name in sorted({run.spec.task for run in runs} - set(task_names()))
    ]
    runs = [run for run in runs if run.spec.task in task_names()]
    for (_, dataset_id), group in groupby(sorted(runs, key=section), section):
        own, dataset = list(group), workspace.datasets.get(dataset_id)
        task = task_named(own[0].spec.task)
        common = [s for s in _settings(own[0]) if all(s in _settings(run) for run in own)]
        systems = dict.fromkeys(_system(run, common) for run in own)
        sentences = [
            f"On {_data(dataset)}{cite(dataset.source.citation)}, {join_with_and(systems)} "
            f"{task.action}{cite(task.citation)}.",
            *([f"The settings were {join_with_and(common)}."] if common else ()),
            f"The headline measure is '{metric_named(task.name, None, own).label}', with "
            f"{join_with_and(task.baselines)} for comparison.",
            *(f"{run.label} ({run.name}): {said}" for run in own for said in run.caveats.values()),
        ]
        paragraphs.append(" ".join(sentences))
    paragraphs.append(
        "Intervals are 95%, from the jackknife over whole dialogues. Differences were "
        "tested by paired permutation, with Holm's correction. An item on which a system failed "
        "counts as wrong; one that a server did not answer, or that the system was trained on, is "
        f"left out. The figures were made with Coherence {__version__}."
    )
    return paragraphs, cited


def _data(dataset: Dataset) -> str:
    written = "model-written " if dataset.source.model_written else ""
    return f"{dataset.name} ({dataset.size:,} {written}{dataset.noun})"


def _settings(run: Run) -> list[str]:
    # A system can overrule a setting, as the orderer does free decoding.
    used = {key: run.provenance.get(key, value) for key, value in run.spec.settings.items()}
    spec = run.spec
    stated = [f"{key}={used[key]}" for key in task_named(spec.task).stated_settings if key in used]
    limit = [f"the first {spec.limit:,} items"] if spec.limit else []
    return list(dict.fromkeys([*stated, *changed_settings(spec), *limit, f"seed={spec.seed}"]))


def _system(run: Run, common: Sequence[str]) -> str:
    revision = [f"revision {found}"] if (found := run.provenance.get("revision")) else []
    said = ", ".join([*revision, *(each for each in _settings(run) if each not in common)])
    name = system_label(run.spec.system)
    if run.label != label_of(run.spec):
        name, said = run.label, ", ".join(filter(None, (name, said)))
    return name + (f" ({said})" if said else "")


def write_report(
    workspace: Workspace, path: Path, title: str = DEFAULT_TITLE, *, everything: bool = False
) -> int:
    """Write the pins in order, and return the number of exhibits.

    Args:
        everything: Add every leaderboard, as is also done when nothing is pinned.
    """
    title = within_limit("title", title)
    shown: list[Exhibit] = list(pins(workspace))
    if everything or not shown:
        shown += (exhibits.leaderboard(workspace, board) for board in leaderboards(workspace))
    if not shown:
        raise InputError(
            "There is nothing to report yet. Run a system, or try `coherence demo`, and ask again."
        )
    behind = {key for exhibit in shown for key in exhibit.runs}
    runs = [run for run in reversed(list_runs(workspace)) if run.id in behind]
    with atomic_write(path, "html", "htm") as file:
        file.write(_document(workspace, title, shown, runs).encode(errors="replace"))
    return len(shown)


def _document(
    workspace: Workspace, title: str, shown: Sequence[Exhibit], runs: Sequence[Run]
) -> str:
    from plotly.offline import get_plotlyjs

    own = (SCRIPTS / "dom.js", SCRIPTS / "board.js", _HERE / "report.js")
    scripts = ["\n".join(path.read_text(encoding="utf-8") for path in own)]
    if any(block.kind == "chart" for exhibit in shown for block in exhibit.blocks):
        scripts.insert(0, get_plotlyjs().replace("\r\n", "\n"))
    digests = (base64.b64encode(hashlib.sha256(s.encode()).digest()).decode() for s in scripts)
    # The browser itself then refuses every request, and every script but these.
    policy = "default-src 'none'; style-src 'unsafe-inline'; img-src data: blob:; script-src "
    policy += " ".join(f"'sha256-{digest}'" for digest in digests)
    styles = stylesheet() + (_HERE / "report.css").read_text(encoding="utf-8")
    board_styles = stylesheet() + (SCRIPTS / "board.css").read_text(encoding="utf-8")
    links = (tag("a", "", one.title, href=f"#exhibit-{k}") for k, one in enumerate(shown, 1))
    contents = (tag("li", "", link) for link in links)
    main = tag(
        "main",
        "",
        tag("h1", "", title),
        tag("p", "co-muted", f"Made with Coherence on {time.strftime('%d %B %Y')}"),
        tag("nav", "", tag("ol", "", *contents), aria_label="Contents") if len(shown) > 2 else None,
        *(_section(number, exhibit) for number, exhibit in enumerate(shown, 1)),
        _provenance(workspace, runs) if runs else None,
    )
    code = "".join(f"<script>{script}</script>" for script in scripts)
    return (
        '<!doctype html><html lang="en"><head><meta charset="utf-8">'
        f'<meta http-equiv="Content-Security-Policy" content="{policy}">'
        '<meta name="viewport" content="width=device-width, initial-scale=1">'
        f"{tag('title', '', title)}<style>{styles}</style></head><body>{main}"
        f'<template id="board"><style>{board_styles}</style>'
        f'<div class="root"></div></template>{code}</body></html>'
    )


def _section(number: int, exhibit: Exhibit) -> Html:
    note = exhibit.note if isinstance(exhibit, Pin) else ""
    heading = tag("h2", "co-title", exhibit.title)
    remark = tag("p", "co-note", note, dir="auto") if note else None
    return tag("section", "", heading, remark, *map(_block, exhibit.blocks), id=f"exhibit-{number}")


def _block(block: Block) -> Html:
    if block.kind == "html":
        return tag("div", "", Html(_FAILURE.sub(r"\1", without_system_folders(block.content))))
    return tag("div", block.kind, data_content=without_system_folders(json.dumps(block.content)))


def _provenance(workspace: Workspace, runs: Sequence[Run]) -> Html:
    paragraphs, cited = methods(workspace, runs)
    signed = ((run.name, redacted(run.label), redacted(run.signature)) for run in runs)
    signatures = table_html(("Run", "System", "Signature"), signed)
    written = [tag("p", "", redacted(paragraph)) for paragraph in paragraphs]
    works = tag("ol", "co-muted", *(tag("li", "", work) for work in cited)) if cited else None
    described = tag("section", "", tag("h2", "co-title", "Methods"), *written, works)
    heading = tag("h2", "co-title", "Signatures")
    return join([described, tag("section", "co-signatures", heading, signatures)])
