"""The report: one HTML file, with its methods section, that needs no server or network."""

import base64
import hashlib
import json
import re
import time
from collections.abc import Sequence
from pathlib import Path

from coherence.evaluation.leaderboard import leaderboards
from coherence.evaluation.listing import list_runs
from coherence.records.errors import InputError
from coherence.records.jobs import Run
from coherence.records.redaction import redacted, without_system_folders
from coherence.records.texts import checked
from coherence.report import exhibits
from coherence.report.exhibits import Exhibit
from coherence.report.methods import methods
from coherence.report.pins import Pin, pins
from coherence.store.atomic import replacing
from coherence.store.workspace import Workspace
from coherence.views.blocks import Block
from coherence.views.markup import SCRIPTS, Html, join, stylesheet, table_html, tag

USUAL_TITLE = "Evaluation report"
_HERE = Path(__file__).parent
# Why an item failed is said in a server's or a library's words, which may hold anything.
_FAILURE = re.compile(r'(<span class="co-badge co-wrong">failed</span>)[^<]*')


def write_report(
    workspace: Workspace, path: Path, title: str = USUAL_TITLE, *, everything: bool = False
) -> int:
    """Write the pins in order, and return the number of exhibits.

    Args:
        everything: Add every leaderboard, as is also done when nothing is pinned.
    """
    title = checked("title", title)
    shown: list[Exhibit] = list(pins(workspace))
    if everything or not shown:
        shown += (exhibits.leaderboard(workspace, board) for board in leaderboards(workspace))
    if not shown:
        raise InputError(
            "There is nothing to report yet. Run a system, or try `coherence demo`, and ask again."
        )
    behind = {key for exhibit in shown for key in exhibit.runs}
    runs = [run for run in reversed(list_runs(workspace)) if run.id in behind]
    with replacing(path, "html", "htm") as file:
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
    contents = (
        tag("li", "", tag("a", "", exhibit.title, href=f"#exhibit-{number}"))
        for number, exhibit in enumerate(shown, 1)
    )
    main = tag(
        "main",
        "",
        tag("h1", "", title),
        tag("p", "co-muted", f"Made with Coherence on {time.strftime('%d %B %Y')}"),
        tag("nav", "", tag("ol", "", *contents), aria_label="Contents") if len(shown) > 2 else None,
        *(_section(number, exhibit) for number, exhibit in enumerate(shown, 1)),
        _provenance(workspace, runs) if runs else None,
    )
    return "".join(
        [
            '<!doctype html><html lang="en"><head><meta charset="utf-8">',
            f'<meta http-equiv="Content-Security-Policy" content="{policy}">',
            '<meta name="viewport" content="width=device-width, initial-scale=1">',
            f"{tag('title', '', title)}<style>{styles}</style></head><body>{main}",
            f'<template id="board"><style>{board_styles}</style>',
            '<div class="root"></div></template>',
            *(f"<script>{script}</script>" for script in scripts),
            "</body></html>",
        ]
    )


def _section(number: int, exhibit: Exhibit) -> Html:
    note = exhibit.note if isinstance(exhibit, Pin) else ""
    return tag(
        "section",
        "",
        tag("h2", "co-title", exhibit.title),
        tag("p", "co-note", note, dir="auto") if note else None,
        *map(_block, exhibit.blocks),
        id=f"exhibit-{number}",
    )


def _block(block: Block) -> Html:
    if block.kind == "html":
        return tag("div", "", Html(_FAILURE.sub(r"\1", without_system_folders(block.content))))
    return tag("div", block.kind, data_content=without_system_folders(json.dumps(block.content)))


def _provenance(workspace: Workspace, runs: Sequence[Run]) -> Html:
    paragraphs, cited = methods(workspace, runs)
    signed = ((run.name, redacted(run.label), redacted(run.signature)) for run in runs)
    signatures = table_html(("Run", "System", "Signature"), signed)
    return join(
        [
            tag(
                "section",
                "",
                tag("h2", "co-title", "Methods"),
                *(tag("p", "", redacted(paragraph)) for paragraph in paragraphs),
                tag("ol", "co-muted", *(tag("li", "", work) for work in cited)) if cited else None,
            ),
            tag("section", "co-signatures", tag("h2", "co-title", "Signatures"), signatures),
        ]
    )
