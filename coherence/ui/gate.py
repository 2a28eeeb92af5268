"""The middleware that authenticates every request."""

from contextlib import suppress
from urllib.parse import urlsplit

import anyio
import streamlit as st
from starlette.concurrency import run_in_threadpool
from starlette.requests import ClientDisconnect, HTTPConnection
from starlette.responses import Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send
from starlette.websockets import WebSocketClose

from coherence.records.actors import Actor
from coherence.ui import session, sign_in

_NOT_OURS = "Coherence answers only its own pages, on this computer. Open it at localhost."
_PROXIED = "This came through a proxy. Give its address to `coherence serve --public-url`."
_BASE_PATH = (
    "Leave server.baseUrlPath unset, and give the prefix in `coherence serve --public-url`."
)
_FORWARDING = ("forwarded", "x-forwarded-for", "x-forwarded-host", "x-real-ip")
_HEALTH = "/_stcore/health"
_RECHECK_SECONDS = 1.0
_REFUSED_SOCKET = 1008

# Anyone who has a download's address is served it, and Streamlit's other routes know no roles.
_SCREEN_ROUTES = ("stream", "host-config", "bidi-components")


def _reason_to_refuse(request: HTTPConnection) -> str | None:
    """A page from elsewhere can reach loopback through the owner's browser, and sends cookies to
    any server. So the page that sent a request, and the host that it names, must be ours."""
    host, origin = request.headers.get("host", ""), request.headers.get("origin")
    try:
        named = urlsplit(f"//{host}").hostname
        if origin is not None and urlsplit(origin).netloc != host:
            return _NOT_OURS
    except ValueError:
        return _NOT_OURS
    if session.is_shared():
        return None
    if any(header in request.headers for header in _FORWARDING):
        return _PROXIED
    is_local = request.client and session.is_loopback(request.client.host)
    return None if is_local and session.is_loopback(named) else _NOT_OURS


def _may_reach(actor: Actor, path: str) -> bool:
    first, second = [*filter(None, path.split("/")), "", ""][:2]
    if actor.role == "owner":
        return True
    if first == session.DEMO_PATH:
        return False
    if first == "_stcore":
        return second in _SCREEN_ROUTES
    return first != "media" or actor.role == "viewer"


class AuthMiddleware:
    """ASGI middleware that lets through only signed-in requests from the app's own pages."""

    def __init__(self, app: ASGIApp) -> None:
        self._app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "lifespan":
            return await self._app(scope, receive, send)
        request = HTTPConnection(scope)
        answer = await run_in_threadpool(self._answer, request)
        if answer is not None:
            refusal = answer if scope["type"] == "http" else WebSocketClose(_REFUSED_SOCKET)
            return await refusal(scope, receive, send)
        if scope["type"] == "websocket":
            return await self._while_signed_in(request, receive, send)
        # A page that is closed while it sends a request wants no answer.
        with suppress(ClientDisconnect):
            await self._app(scope, receive, send)
        return None

    def _answer(self, request: HTTPConnection) -> Response | None:
        """Our own answer, or nothing for a request that may go on."""
        path = request.scope["path"]
        if st.get_option("server.baseUrlPath"):
            # It would move Streamlit's routes away from the paths at which roles are checked.
            return sign_in.refusal(_BASE_PATH)
        if reason := _reason_to_refuse(request):
            return sign_in.refusal(reason)
        if path == sign_in.JOIN:
            return sign_in.join(request)
        if path == sign_in.SIGN_OUT and request.scope.get("method") == "POST":
            return sign_in.sign_out(request)
        if path == _HEALTH:
            return None
        actor = session.actor_of(request.cookies)
        if actor is None:
            return sign_in.sign_in_page(path, f"{path}?{request.url.query}".rstrip("?"))
        request.state.actor = actor
        if not _may_reach(actor, path):
            return sign_in.refusal(f"A {actor.role} cannot do this. Ask the owner.")
        return None

    async def _while_signed_in(self, request: HTTPConnection, receive: Receive, send: Send) -> None:
        """A screen's connection outlasts its first check. It is checked again at each message,
        and every second while it only listens."""

        async def signed_in() -> bool:
            return await run_in_threadpool(session.actor_of, request.cookies) is not None

        async def checked() -> Message:
            message = await receive()
            if message["type"] == "websocket.receive" and not await signed_in():
                await anyio.sleep_forever()
            return message

        async def watch() -> None:
            while await signed_in():
                await anyio.sleep(_RECHECK_SECONDS)
            await send({"type": "websocket.close", "code": _REFUSED_SOCKET})
            tasks.cancel_scope.cancel()

        async with anyio.create_task_group() as tasks:
            tasks.start_soon(watch)
            await self._app(request.scope, checked, send)
            tasks.cancel_scope.cancel()
