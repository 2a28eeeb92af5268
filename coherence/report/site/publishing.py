"""Makes a site, as a folder or as a zip file of one."""

import secrets
import sys
from collections.abc import Iterator
from io import BytesIO
from pathlib import Path
from zipfile import ZIP_DEFLATED, ZipFile

from coherence.jobs.progress import Progress, ignore_progress
from coherence.records.texts import within_limit
from coherence.report.site import pages
from coherence.report.site.contents import Contents, statement
from coherence.report.site.explorer_data import explorer_data
from coherence.report.site.folder import MANIFEST, check_folder, manifest_text, write_folder
from coherence.report.site.packing import data_script
from coherence.store.workspace import Workspace

DEFAULT_TITLE = "Evaluation results"


def announce(workspace: Workspace, contents: Contents, folder: Path) -> None:
    """Refuse a folder that cannot take a site, and else say on standard error what it will hold."""
    check_folder(folder)
    for heading, lines in statement(workspace, contents).items():
        print(f"{heading}:", *lines, sep="\n  ", file=sys.stderr)


def write_site(
    workspace: Workspace,
    contents: Contents,
    folder: Path,
    title: str = DEFAULT_TITLE,
    progress: Progress = ignore_progress,
) -> None:
    """Write a site into a folder that is new, is empty, or holds a site already."""
    write_folder(folder, _files(workspace, contents, title, progress))


def zipped_site(
    workspace: Workspace,
    contents: Contents,
    title: str = DEFAULT_TITLE,
    progress: Progress = ignore_progress,
) -> bytes:
    """Return a zip file of a site's folder."""
    buffer = BytesIO()
    with ZipFile(buffer, "w", ZIP_DEFLATED) as archive:
        names = set()
        for name, text in _files(workspace, contents, title, progress):
            names.add(name)
            archive.writestr(f"site/{name}", text.encode(errors="replace"))
        archive.writestr(f"site/{MANIFEST}", manifest_text(names))
    return buffer.getvalue()


def _files(
    workspace: Workspace, contents: Contents, title: str, progress: Progress
) -> Iterator[tuple[str, str]]:
    workspace.actor.require("publish a site")
    title, version = within_limit("title", title) or DEFAULT_TITLE, secrets.token_hex(4)
    yield from pages.assets()
    for board in contents.boards:
        for name, value in explorer_data(workspace, contents, board, progress):
            yield f"{pages.data_folder(board)}/{name}.js", data_script(value)
        yield f"{pages.page_name(board)}.html", pages.explorer_page(board, title, version)
    progress("The pins and leaderboards")
    yield "index.html", pages.index_page(workspace, contents, title, version)
