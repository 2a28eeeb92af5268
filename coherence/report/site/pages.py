"""The site's HTML, and the scripts and style sheets that it shares with the app and the report."""

import re
import time
from collections.abc import Iterator, Sequence
from pathlib import Path
from urllib.parse import parse_qs, urlencode, urlsplit

from coherence.analysis.correlation_results import join_with_and
from coherence.evaluation.leaderboard import Leaderboard, metric_named, rank_runs
from coherence.evaluation.listing import run_labels
from coherence.evaluation.task import task_named
from coherence.records.texts import redacted, without_system_folders
from coherence.records.version import __version__
from coherence.report import exhibits
from coherence.report.page import exhibit_body
from coherence.report.pins import Pin
from coherence.report.site.contents import Contents, board_title, dataset_title
from coherence.store.workspace import Workspace
from coherence.views import explorer
from coherence.views.leaderboard import short_estimate
from coherence.views.markup import SCRIPTS, Html, join, stylesheet, table_html, tag

_HERE = Path(__file__).parent
_DOM, _BOARD_STYLES = SCRIPTS / "dom.js", SCRIPTS / "board.css"
_BUNDLES = {
    "index": (_DOM, SCRIPTS / "board.js", _HERE.parent / "report.js", _HERE.parent / "report.css"),
    "explorer": (_DOM, *explorer.FILES, _HERE / "source.js"),
}
# The browser itself then refuses any request that is not for one of the site's files.
_POLICY = (
    "default-src 'none'; script-src 'self' file:; style-src 'self' file: 'unsafe-inline'; "
    "img-src data: blob:"
)


def assets() -> Iterator[tuple[str, str]]:
    """Yield the path and the text of each script and style sheet."""
    from plotly.offline import get_plotlyjs

    def joined(files: Sequence[Path], ending: str) -> str:
        return "\n".join(
            file.read_text(encoding="utf-8") for file in files if file.suffix == ending
        )

    for name, files in _BUNDLES.items():
        yield f"assets/{name}.js", joined(files, ".js")
        yield f"assets/{name}.css", stylesheet() + joined((*files, _HERE / "site.css"), ".css")
    yield "assets/plotly.js", get_plotlyjs()


def page_name(board: Leaderboard) -> str:
    """Name the page of a leaderboard's examples. Links outlive publishing again, and renaming."""
    return f"{re.sub(r'[^a-zA-Z0-9_-]', '_', board.task)}-{board.dataset.id}"


def data_folder(board: Leaderboard) -> str:
    """Return the folder of the data that a leaderboard's explorer reads."""
    return f"data/{page_name(board)}"


def _document(title: str, body: Html, bundle: str, version: str, *libraries: str) -> str:
    """`version` is in each file's address, so that no browser mixes two publications' files."""
    sources = (f"assets/{name}.js?v={version}" for name in (*libraries, bundle))
    scripts = join(tag("script", "", src=source, defer="") for source in sources)
    return (
        '<!doctype html><html lang="en"><head><meta charset="utf-8">'
        f'<meta http-equiv="Content-Security-Policy" content="{_POLICY}">'
        '<meta name="viewport" content="width=device-width, initial-scale=1">'
        f'{tag("title", "", title)}<link rel="icon" href="data:,">'
        f'<link rel="stylesheet" href="assets/{bundle}.css?v={version}">{scripts}'
        f"</head><body>{body}</body></html>"
    )


def explorer_page(board: Leaderboard, title: str, version: str) -> str:
    """Write the page on which a leaderboard's examples are explored."""
    licence = board.dataset.source.licence or "not recorded"
    header = tag(
        "header",
        "",
        tag("h1", "", board_title(board)),
        tag("a", "", "Leaderboard", href=f"index.html#{page_name(board)}"),
        tag("a", "co-muted", f"Licence: {licence}", href="index.html#sources"),
        tag("a", "", title, href="index.html"),
    )
    waiting = tag("noscript", "", "The examples are drawn with JavaScript. Turn it on to see them.")
    root = tag(
        "div", "", waiting, id="explorer", data_folder=data_folder(board), data_version=version
    )
    body = tag("main", "site-explorer", header, root)
    return _document(f"{board_title(board)} · {title}", body, "explorer", version)


def index_page(workspace: Workspace, contents: Contents, title: str, version: str) -> str:
    """Write the first page: the pins, the leaderboards, and where their data came from."""
    made = f"Made with Coherence {__version__} on {time.strftime('%d %B %Y')}"
    cards = tag("nav", "site-cards", *map(_card, contents.boards), aria_label="Contents")
    main = tag(
        "main",
        "site-index",
        tag("h1", "", title),
        tag("p", "co-muted", made),
        cards if contents.boards else None,
        *(_pin(pin, contents.boards) for pin in contents.pins),
        *(_leaderboard(workspace, board) for board in contents.boards),
        _sources(contents) if contents.runs else None,
    )
    styles = Html(stylesheet() + _BOARD_STYLES.read_text(encoding="utf-8"))
    board = tag("template", "", tag("style", "", styles), tag("div", "root"), id="board")
    return _document(title, join([main, board]), "index", version, "plotly")


def _explore(board: Leaderboard) -> Html:
    return tag("a", "site-button", "Explore the examples", href=f"{page_name(board)}.html")


def _card(board: Leaderboard) -> Html:
    systems = without_system_folders(join_with_and(run_labels(board.runs).values()))
    about = tag("div", "", tag("b", "", board_title(board)), tag("p", "co-muted", systems))
    leaderboard = tag("a", "", "Leaderboard", href=f"#{page_name(board)}")
    return tag("div", "", about, tag("p", "site-links", _explore(board), leaderboard))


def _pin(pin: Pin, boards: Sequence[Leaderboard]) -> Html:
    return tag(
        "section",
        "",
        tag("h2", "co-title", without_system_folders(pin.title)),
        exhibit_body(pin),
        _link_to_example(pin, boards),
        id=pin.id,
    )


def _link_to_example(pin: Pin, boards: Sequence[Leaderboard]) -> Html | None:
    items = parse_qs(urlsplit(pin.address).query).get("item")
    for board in boards if items and pin.runs else ():
        if {run.id for run in board.runs}.issuperset(pin.runs):
            address = f"{page_name(board)}.html?{urlencode({'item': items}, doseq=True)}"
            return tag("p", "", tag("a", "", "Open it among the other examples", href=address))
    return None


def _leaderboard(workspace: Workspace, board: Leaderboard) -> Html:
    headline = metric_named(board.task, None, board.runs)
    rows = rank_runs(board.runs, headline)
    figures = (
        [tag("div", "", metric.label, tag("div", "co-muted", metric.description))]
        + [short_estimate(row.figure(metric), metric.is_rate) for row in rows]
        for metric in task_named(board.task).metrics
        if any(row.figure(metric).value is not None for row in rows)
    )
    labels = (without_system_folders(r.marked_label) + " (baseline)" * r.is_baseline for r in rows)
    every = tag("summary", "", "Every metric, and what it means")
    return tag(
        "section",
        "",
        tag("h2", "co-title", f"Leaderboard: {board_title(board)}"),
        tag("p", "co-muted", f"{headline.label}: {headline.description}"),
        exhibit_body(exhibits.leaderboard(workspace, board)),
        tag("details", "", every, table_html(["Metric", *labels], figures)),
        tag("p", "site-links", _explore(board)),
        id=page_name(board),
    )


def _sources(contents: Contents) -> Html:
    credits = (
        (dataset_title(each), each.source.licence or "Not recorded", each.source.citation or "")
        for each in contents.datasets
    )
    signed = ((run.name, redacted(run.label), redacted(run.signature)) for run in contents.runs)
    signatures = table_html(("Run", "System", "Signature"), signed)
    return tag(
        "section",
        "",
        tag("h2", "co-title", "Data, licences and runs"),
        table_html(("Dataset", "Licence", "Citation"), credits),
        tag("details", "co-signatures", tag("summary", "", "How each run was made"), signatures),
        id="sources",
    )
