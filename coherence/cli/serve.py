"""The commands that serve the app and open it."""

import errno
import os
import re
import socket
import subprocess
import sys
from typing import Annotated

import typer

from coherence.cli.output import CommandOutput
from coherence.records.errors import InputError
from coherence.records.resources import ROOT

_USUAL_PORTS = range(8501, 8551)
Browser = Annotated[bool, typer.Option(help="Open the app in a browser.")]


def _is_free(host: str, port: int) -> bool:
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        socket.create_server((host, port), family=family).close()
    except OSError as error:
        if error.errno in (errno.EADDRINUSE, errno.EACCES):
            return False
        raise InputError(
            f"'{host}' is no address of this computer. Give one, or 0.0.0.0 for all of them."
        ) from None
    return True


def _as_browsers_write(url: str) -> str:
    """A request's origin is compared with it, and that has no capitals and no usual port."""
    if not (found := re.fullmatch(r"(https?://[^\s/?#@]+)(/[^\s?#]*)?", url, re.IGNORECASE)):
        raise InputError(
            f"'{url}' is not the address of a proxy. Give it whole, such as "
            "https://hub.example.org/user/ada/proxy/8501."
        )
    origin = found[1].lower()
    return origin.removesuffix(":443" if origin.startswith("https") else ":80") + (found[2] or "")


def serve(
    port: Annotated[
        int | None, typer.Option(min=1, max=65535, help="By default, the first free from 8501.")
    ] = None,
    host: Annotated[
        str, typer.Option(help="0.0.0.0 lets in the people you invite, from other computers.")
    ] = "127.0.0.1",
    public_url: Annotated[
        str,
        typer.Option(
            envvar="COHERENCE_PUBLIC_URL",
            help="The address at which a proxy offers the app, with any path prefix.",
        ),
    ] = "",
    browser: Browser = True,
) -> CommandOutput:
    """Serve the app, with its workers, until Ctrl-C. It prints the link that signs the owner in."""
    from coherence.store.workspace import Workspace

    if public_url:
        os.environ["COHERENCE_PUBLIC_URL"] = _as_browsers_write(public_url)
    chosen = next((p for p in ([port] if port else _USUAL_PORTS) if _is_free(host, p)), None)
    if chosen is None:
        raise InputError(f"Port {port or _USUAL_PORTS[0]} is in use. Choose another with --port.")
    Workspace()  # What is wrong with it is said in a sentence here, not in the server's traceback.
    options = [f"--server.address={host}", f"--server.port={chosen}"]
    options.append(f"--server.headless={not browser}")
    arguments = [sys.executable, "-m", "streamlit", "run", str(ROOT / "app.py"), *options]
    if os.name == "posix":
        # Becoming the server means that a signal sent to this command reaches it.
        os.execv(sys.executable, arguments)
    return {"exit_code": subprocess.call(arguments)}


def open_(browser: Browser = True) -> CommandOutput:
    """Print the owner's link to the running app, and open it."""
    from coherence.admin import access, owner
    from coherence.store.folders import workspace_folder

    folder = workspace_folder()
    try:
        link = access.link(owner.served_at(folder), owner.token(folder))
    except PermissionError:
        raise InputError(
            f"The workspace at {folder} belongs to another account. Ask its owner to invite you."
        ) from None
    return {"link": link, "opened": browser and owner.open_in_browser(folder, link)}
