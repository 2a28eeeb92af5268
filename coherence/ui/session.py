"""The workspace, as the person in this browser session may use it."""

import hashlib
import os
import socket
from collections.abc import Mapping
from ipaddress import ip_address
from pathlib import Path
from urllib.parse import urlsplit

import streamlit as st
from starlette.requests import Request

from coherence.admin import owner
from coherence.admin.access import holder_of
from coherence.demo.workspace import demo_workspace
from coherence.records.actors import OWNER, Actor
from coherence.store.folders import workspace_folder
from coherence.store.workspace import Workspace

DEMO_PATH = "demo"
DEMO_HEADER = "x-coherence-demo"
"""The server sets it on a request that came under `DEMO_PATH`, and on no other."""
_EVERY_ADDRESS = ("", "0.0.0.0", "::")


def is_loopback(host: str | None) -> bool:
    """Say whether a host name or address means this computer."""
    try:
        return host == "localhost" or ip_address(host or "").is_loopback
    except ValueError:
        return False


def public_url() -> str:
    """Return the address of the proxy in front of the app, or nothing."""
    return os.environ.get("COHERENCE_PUBLIC_URL", "").rstrip("/")


def is_shared() -> bool:
    """Whether other computers can reach the app, directly or through a proxy."""
    return bool(public_url()) or not is_loopback(st.get_option("server.address"))


def address() -> str:
    """Where people find the app."""
    host = st.get_option("server.address") or ""
    host = socket.gethostname() if host in _EVERY_ADDRESS else host
    host = f"[{host}]" if ":" in host else host
    scheme = "https" if st.get_option("server.sslCertFile") else "http"
    return public_url() or f"{scheme}://{host}:{st.get_option('server.port')}"


def address_for_links() -> str:
    """Where a link made on a screen leads. On loopback that is where this browser found the app,
    which through an SSH tunnel may be another port."""
    seen = urlsplit(st.context.url or "")
    return address() if is_shared() or not seen.netloc else f"{seen.scheme}://{seen.netloc}"


def _cookie_name(key: str | Path) -> str:
    """Browsers share cookies between a host's ports, where other workspaces may be served."""
    return "coherence-" + hashlib.sha256(os.fsencode(key)).hexdigest()[:8]


def guest_cookie(folder: Path) -> str:
    """Return the name of the cookie that holds an invited person's token."""
    return _cookie_name(folder)


def owner_cookie(folder: Path) -> str:
    """Name the owner's cookie after the token, since two hosts' folders may share a name."""
    return _cookie_name(owner.token(folder))


def _guest_of(cookies: Mapping[str, str]) -> Actor | None:
    token = cookies.get(guest_cookie(workspace_folder()))
    return holder_of(Workspace(), token) if token else None


def has_owner_token(cookies: Mapping[str, str]) -> bool:
    """Whether these cookies hold the token from the workspace's folder."""
    return owner.is_token(workspace_folder(), *cookies.values())


def actor_of(cookies: Mapping[str, str]) -> Actor | None:
    """Return the person whom these cookies sign in, if any. The gate has checked their origin.

    An invitation comes first, so that an owner who opens one sees what the guest will.
    """
    return _guest_of(cookies) or (OWNER if has_owner_token(cookies) else None)


def is_trying_invitation(cookies: Mapping[str, str]) -> bool:
    """Whether these are the cookies of an owner who has opened a guest's link."""
    return has_owner_token(cookies) and _guest_of(cookies) not in (None, OWNER)


def in_demo() -> bool:
    """Whether this browser tab shows the demo."""
    return DEMO_HEADER in st.context.headers


def demo_copy() -> str:
    """Name the copy of the demo that this tab shows, if any, for keys that must tell them apart."""
    return demo_workspace().folder.name if in_demo() else ""


def _opened(actor: Actor, headers: Mapping[str, str]) -> Workspace:
    return demo_workspace().acting_as(actor) if DEMO_HEADER in headers else Workspace(actor=actor)


def workspace_of(request: Request) -> Workspace:
    """Return the workspace that a request is for, with the rights of its sender."""
    return _opened(request.state.actor, request.headers)


def workspace() -> Workspace:
    """Return the workspace, with the rights of the person in this browser session."""
    actor = actor_of(st.context.cookies)
    if actor is None:
        st.error("Your link has expired or been revoked. Reload the page to sign in again.")
        st.stop()
    return _opened(actor, st.context.headers)
