"""The catalogue of public datasets, and fetching a verified copy of one."""

import os
from functools import cache
from pathlib import Path

from coherence.formats.catalogue import CatalogueEntry, read_catalogue
from coherence.jobs.progress import Progress
from coherence.records.datasets import Source
from coherence.records.errors import InputError, NotFoundError
from coherence.records.resources import DATA

_TIMEOUT_SECONDS = 20
_CHUNK_BYTES = 1 << 18


@cache
def catalogue() -> dict[str, CatalogueEntry]:
    """Return the public datasets by name."""
    return {entry.name: entry for entry in read_catalogue(DATA / "catalogue.toml")}


def entry_named(name: str) -> CatalogueEntry:
    """Return a public dataset's entry. Raises NotFoundError for an unknown name."""
    if name not in catalogue():
        fix = "`coherence list catalogue` shows them all."
        raise NotFoundError("public dataset", name, catalogue(), fix)
    return catalogue()[name]


def credit(entry: CatalogueEntry, description: str) -> Source:
    """Return a dataset's source, with the entry's licence and citation."""
    return Source(description=description, licence=entry.licence, citation=entry.citation)


def _is_copy(path: Path, entry: CatalogueEntry) -> bool:
    import pooch

    return bool(path.is_file() and pooch.file_hash(path) == entry.sha256)


def source_of(path: Path) -> Source:
    """Describe where a file came from, with a licence and citation if it is in the catalogue."""
    description = f"Imported from {path.name}"
    size = path.stat().st_size
    known = (e for e in catalogue().values() if e.size in (size, None) and e.file == path.name)
    entry = next((entry for entry in known if _is_copy(path, entry)), None)
    return credit(entry, description) if entry else Source(description=description)


class _Bar:
    """Reports to `progress`, with the methods that pooch expects of a progress bar."""

    def __init__(self, progress: Progress) -> None:
        self._progress, self._done, self.total = progress, 0, 0

    def update(self, amount: int) -> None:
        self._done += amount
        self._progress("Downloading", min(self._done, self.total), self.total)

    def reset(self) -> None:
        self._done = 0

    def close(self) -> None:
        self._progress("Checking the download")


def verified_copy(entry: CatalogueEntry, downloads: Path, progress: Progress) -> Path:
    """Return a copy with the right checksum: from the mirror, an earlier download, or the web."""
    import pooch

    if mirror := os.environ.get("COHERENCE_DATA_MIRROR"):
        for path in sorted(Path(mirror).expanduser().rglob(entry.file)):
            if _is_copy(path, entry):
                return path
    if entry.url is None:
        raise InputError(
            f"{entry.title} has no single file to download. Get it from {entry.homepage}, then "
            "import its folder or a zip of it."
        )
    pooch.get_logger().setLevel("ERROR")
    downloader = pooch.HTTPDownloader(
        progressbar=_Bar(progress), chunk_size=_CHUNK_BYTES, timeout=_TIMEOUT_SECONDS
    )
    folder = downloads / entry.sha256[:16]
    try:
        return Path(pooch.retrieve(entry.url, entry.sha256, entry.file, folder, None, downloader))
    except ValueError:
        cause = "the file that came does not have the expected checksum"
    except OSError as error:
        status = getattr(getattr(error, "response", None), "status_code", None)
        cause = f"the server answered {status}" if status else "the network cannot be reached"
    raise InputError(
        f"{entry.title} could not be downloaded: {cause}. Check the connection and try again, or "
        f"fetch {entry.url} on another computer, and import it or put it in a folder that "
        "COHERENCE_DATA_MIRROR names."
    )
