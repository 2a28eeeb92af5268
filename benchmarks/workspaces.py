"""Throwaway workspaces with public data in them."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from coherence.datasets.pulling import pull_now
from coherence.store.workspace import Workspace


@contextmanager
def workspace_with(
    *datasets: str, folder: Path | None = None, url: str | None = None
) -> Iterator[Workspace]:
    """Datasets come from the catalogue, so COHERENCE_DATA_MIRROR saves the download."""
    with TemporaryDirectory() as temporary:
        workspace = Workspace(folder or Path(temporary) / "workspace", url=url)
        for name in datasets:
            pull_now(workspace, name)
        yield workspace
