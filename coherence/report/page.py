"""The report: one HTML file, with its methods section, that needs no server or network."""

import base64
import hashlib
import json
import re
import time
from collections.abc import Sequence
from pathlib import Path

from coherence.evaluation.leaderboard import leaderboards
from coherence.records.errors import InputError
from coherence.records.texts import redacted, within_limit, without_system_folders
from coherence.records.version import __version__
from coherence.report import exhibits
from coherence.report.exhibits import Exhibit
from coherence.report.methods import closing_sections
from coherence.report.pins import Pin, pins
from coherence.store.atomic import atomic_write
from coherence.store.workspace import Workspace
from coherence.views.blocks import Block
from coherence.views.markup import SCRIPTS, Html, join, stylesheet, tag

DEFAULT_TITLE = "Evaluation report"
_HERE = Path(__file__).parent
# Why an item failed is said in a server's or a library's words, which may hold anything.
_FAILURE = re.compile(r'(<span class="co-badge co-wrong">failed</span>)[^<]*')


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
    shown = [exhibits.with_provenance(workspace, exhibit) for exhibit in shown]
    with atomic_write(path, "html", "htm") as file:
        file.write(_document(title, shown).encode(errors="replace"))
    return len(shown)


def _document(title: str, shown: Sequence[Exhibit]) -> str:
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
    links = (tag("a", "", _title(one), href=f"#exhibit-{k}") for k, one in enumerate(shown, 1))
    contents = (tag("li", "", link) for link in links)
    main = tag(
        "main",
        "",
        tag("h1", "", title),
        tag("p", "co-muted", f"Made with Coherence {__version__} on {time.strftime('%d %B %Y')}"),
        tag("nav", "", tag("ol", "", *contents), aria_label="Contents") if len(shown) > 2 else None,
        *(_section(number, exhibit) for number, exhibit in enumerate(shown, 1)),
        closing_sections(shown),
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
    heading = tag("h2", "co-title", f"{number}. {_title(exhibit)}")
    return tag("section", "", heading, exhibit_body(exhibit), id=f"exhibit-{number}")


def _title(exhibit: Exhibit) -> str:
    return without_system_folders(exhibit.title)


def exhibit_body(exhibit: Exhibit) -> Html:
    """Write what stands under an exhibit's title, without anything private to this machine."""
    note = exhibit.note if isinstance(exhibit, Pin) else ""
    basis = tag("p", "co-muted", redacted(exhibit.basis)) if exhibit.basis else None
    remark = tag("p", "co-note", note, dir="auto") if note else None
    return join([basis, remark, *map(_block, exhibit.blocks)])


def _block(block: Block) -> Html:
    if block.kind == "html":
        return tag("div", "", Html(_FAILURE.sub(r"\1", without_system_folders(block.content))))
    return tag("div", block.kind, data_content=without_system_folders(json.dumps(block.content)))
