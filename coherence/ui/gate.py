"""The middleware that authenticates every request, and signs people in."""

import time
from contextlib import suppress
from urllib.parse import urlsplit

import anyio
from starlette.concurrency import run_in_threadpool
from starlette.requests import ClientDisconnect, HTTPConnection
from starlette.responses import HTMLResponse, RedirectResponse, Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send
from starlette.websockets import WebSocketClose

from coherence.admin import owner
from coherence.records.actors import Actor
from coherence.store.folders import workspace_folder
from coherence.store.workspace import Workspace
from coherence.ui import session
from coherence.views.markup import Html, tag
from coherence.views.text import escape

_NOT_OURS = "Coherence answers only its own pages, on this computer. Open it at localhost."
_PROXIED = "This came through a proxy. Set COHERENCE_PUBLIC_URL to the proxy's address."
_BAD_LINK = "That link is incomplete, has expired, has been revoked, or is for another workspace."
_STYLE = """
body { font: 16px/1.5 system-ui; max-width: 34em; margin: 15vh auto; padding: 1em }
form { display: flex; flex-wrap: wrap; gap: .5em; margin-top: 2em }
label { width: 100% } input { flex: 1 } input, button { font: inherit; padding: .3em .7em }
code { background: #8882; padding: .1em .3em; border-radius: .3em; white-space: nowrap }
[role=alert] { border-left: 4px solid #d33; padding-left: .7em }
"""
_OWNER_SECONDS = 400 * 86400
"""The longest that browsers keep a cookie."""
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
        ours = (host, urlsplit(session.public_url()).netloc or host)
        if origin is not None and urlsplit(origin).netloc not in ours:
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
    if first == "_stcore":
        return second in _SCREEN_ROUTES
    return first != "media" or actor.role == "viewer"


def _page(status: int, title: str, *parts: Html) -> Response:
    body = tag("body", "", tag("main", "", tag("h1", "", title), *parts))
    head = (
        '<meta name="color-scheme" content="light dark"><title>Coherence</title>'
        f'<meta name="viewport" content="width=device-width"><style>{_STYLE}</style>'
    )
    page = f'<!doctype html><html lang="en">{head}{body}</html>'
    return HTMLResponse(page, status, {"Cache-Control": "no-store"})


def _refused(reason: str) -> Response:
    return _page(403, "Refused", tag("p", "", reason))


def _sign_in_page(destination: str, problem: str = "") -> Response:
    return _page(
        401,
        "Sign in to Coherence",
        tag("p", "", problem, role="alert") if problem else Html(),
        Html(
            "<p><b>If this is your workspace,</b> run <code>coherence open</code> (in a clone, "
            "<code>make open</code>), or use the link in the terminal where you started Coherence."
            "<p><b>If you were invited,</b> use the link that you were sent. If it has expired or "
            "been revoked, ask the workspace's owner for a new one."
            '<form action="/join"><label for="link">Paste the link to go on to this page</label>'
            '<input id="link" name="token" autocomplete="off" required><button>Sign in</button>'
        ),
        Html(f'<input type="hidden" name="next" value="{escape(destination)}"></form>'),
    )


def _join(request: HTTPConnection) -> Response:
    """Trade the link's token for a cookie, and leave the address that holds it."""
    folder = workspace_folder()
    token = request.query_params.get("token", "").rpartition("token=")[2].strip()
    # With one slash and no backslash at its start, an address stays on this server.
    destination = "/" + request.query_params.get("next", "").lstrip("/\\")
    name, other = session.owner_cookie(folder), session.guest_cookie(folder)
    seconds = _OWNER_SECONDS
    if not owner.is_token(folder, token):
        invitation = Workspace().invitations.of_token(token)
        if invitation is None or invitation.state != "valid":
            if session.actor_of(request.cookies):
                return RedirectResponse(destination, 303)
            return _sign_in_page(destination, _BAD_LINK)
        name, other, seconds = other, name, int(invitation.expires_at - time.time()) + 1
    response = RedirectResponse(destination, 303, {"Cache-Control": "no-store"})
    secure = session.address().startswith("https:")
    response.set_cookie(name, token, seconds, secure=secure, httponly=True, samesite="lax")
    response.delete_cookie(other)
    return response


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
        if reason := _reason_to_refuse(request):
            return _refused(reason)
        if path == "/join":
            return _join(request)
        if path == _HEALTH:
            return None
        actor = session.actor_of(request.cookies)
        if actor is None:
            return _sign_in_page(f"{path}?{request.url.query}".rstrip("?"))
        request.state.actor = actor
        if not _may_reach(actor, path):
            return _refused(f"A {actor.role} cannot do this. Ask the owner.")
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
