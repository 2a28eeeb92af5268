"""What is installed, cached and reachable, and what to do about what is not."""

import os
import platform
import shutil
from collections.abc import Iterator, Sequence
from importlib import metadata
from typing import Literal

from sqlalchemy.exc import OperationalError

from coherence import registry
from coherence.backends import hub
from coherence.backends.devices import best_device
from coherence.backends.server_requests import ServerConnection
from coherence.records.base import Record
from coherence.records.errors import InputError
from coherence.records.version import __version__
from coherence.store.database import explain_outage
from coherence.store.workspace import Workspace

_NEEDED = ("streamlit", "torch", "transformers", "sentence-transformers", "faiss-cpu", "wn")
_OPTIONAL = {"psycopg": "PostgreSQL", "ray": "--engine ray", "bitsandbytes": "4-bit models on CUDA"}
_LEAST_GIGABYTES = 2


class Check(Record):
    """One finding of `coherence doctor`, with its fix if it is not 'ok'."""

    name: str
    status: Literal["ok", "optional", "problem"]
    found: str
    fix: str = ""


def checks(downloads: Sequence[tuple[str, int, str]]) -> list[Check]:
    """Check the packages, the workspace, the models and the model server.

    Args:
        downloads: For each model to look for, its name, its megabytes and what it adds.
    """
    where = f"{__version__} on Python {platform.python_version()}, {platform.system()}"
    own = Check(name="Coherence", status="ok", found=where)
    return [own, *_packages(), *_plugins(), *_workspace(), *_models(downloads), _server()]


def _plugins() -> Iterator[Check]:
    for why in registry.problems():
        yield Check(name="Plug-in", status="problem", found="Left out", fix=why)


def _packages() -> Iterator[Check]:
    for name in (*_NEEDED, *_OPTIONAL):
        try:
            yield Check(name=name, status="ok", found=metadata.version(name))
        except metadata.PackageNotFoundError:
            fix = f"pip install {'psycopg[binary]' if name == 'psycopg' else name}"
            if name in _OPTIONAL:
                found = f"Not installed; only for {_OPTIONAL[name]}"
                yield Check(name=name, status="optional", found=found, fix=fix)
            else:
                yield Check(name=name, status="problem", found="Not installed", fix=fix)
    try:
        yield Check(name="Device", status="ok", found=best_device())
    except (ImportError, OSError) as error:
        yield Check(name="Device", status="problem", found=str(error), fix="Install torch again.")


def _workspace() -> Iterator[Check]:
    try:
        workspace = Workspace()
        workspace.database.check()
    except (InputError, OperationalError) as error:
        fix = str(error) if isinstance(error, InputError) else explain_outage(error)
        yield Check(name="Workspace", status="problem", found="Cannot be used", fix=fix)
        return
    database = "SQLite" if workspace.database.is_sqlite else "PostgreSQL"
    yield Check(name="Workspace", status="ok", found=f"{workspace.folder}, on {database}")
    for name, fix in workspace.systems.damaged().items():
        yield Check(name=f"System {name}", status="problem", found="Damaged", fix=fix)
    for path in workspace.removals.damaged():
        fix = f"Put a backup's copy at {path}, or run `coherence undo {path.stem} --forget`."
        yield Check(name=f"Removal {path.stem}", status="problem", found="Damaged", fix=fix)
    free = shutil.disk_usage(workspace.folder).free / 1e9
    if free >= _LEAST_GIGABYTES:
        yield Check(name="Disk", status="ok", found=f"{free:,.0f} GB free")
    else:
        fix = "Free some space. The workspace's folder `cache` can be deleted."
        yield Check(name="Disk", status="problem", found=f"{free:.1f} GB free", fix=fix)


def _models(downloads: Sequence[tuple[str, int, str]]) -> Iterator[Check]:
    try:
        hub.check_reachable(downloads[0][0])
        yield Check(name="Hugging Face", status="ok", found="Reachable")
    except InputError:
        fix = "Connect to the network, or use cached models, folders and the built-in systems."
        yield Check(name="Hugging Face", status="optional", found="Not reachable", fix=fix)
    for model, megabytes, adds in downloads:
        if hub.is_downloaded(model):
            yield Check(name=model, status="ok", found="Cached")
        else:
            found, fix = f"Not cached; it adds {adds}", f"Its first use downloads {megabytes} MB."
            yield Check(name=model, status="optional", found=found, fix=fix)


def _server() -> Check:
    name = "Model server"
    if not (os.environ.get("OPENAI_BASE_URL") or os.environ.get("OPENAI_API_KEY")):
        fix = "For openai: systems, set OPENAI_BASE_URL and OPENAI_API_KEY."
        return Check(name=name, status="optional", found="None is named", fix=fix)
    try:
        models = ServerConnection().models()
    except InputError as error:
        return Check(name=name, status="problem", found="It does not answer", fix=str(error))
    return Check(name=name, status="ok", found=f"It lists {len(models)} models")
