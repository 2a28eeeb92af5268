"""Signing in and out: the pages, and the cookies that they set.

Every address here is relative and no cookie names a path, so both follow a proxy's prefix. On a
host that several people's servers share, the browser then sends a cookie only to this one.
"""

import time

from starlette.requests import HTTPConnection
from starlette.responses import HTMLResponse, RedirectResponse, Response

from coherence.admin import owner
from coherence.store.folders import workspace_folder
from coherence.store.workspace import Workspace
from coherence.ui import session
from coherence.views.markup import Html, tag
from coherence.views.text import escape

JOIN, SIGN_OUT = "/join", "/sign-out"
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


def _page(status: int, title: str, *parts: Html) -> Response:
    body = tag("body", "", tag("main", "", tag("h1", "", title), *parts))
    head = (
        '<meta name="color-scheme" content="light dark"><title>Coherence</title>'
        f'<meta name="viewport" content="width=device-width"><style>{_STYLE}</style>'
    )
    page = f'<!doctype html><html lang="en">{head}{body}</html>'
    return HTMLResponse(page, status, {"Cache-Control": "no-store"})


def refusal(reason: str) -> Response:
    """Return the page that says why a request is refused."""
    return _page(403, "Refused", tag("p", "", reason))


def sign_in_page(path: str, destination: str, problem: str = "") -> Response:
    """Return the page that asks for a link. It is shown at `path`, and leads to `destination`."""
    action = "../" * (path.count("/") - 1) + JOIN.lstrip("/")
    return _page(
        401,
        "Sign in to Coherence",
        tag("p", "", problem, role="alert") if problem else Html(),
        Html(
            "<p><b>If this is your workspace,</b> run <code>coherence open</code> (in a clone, "
            "<code>make open</code>), or use the link in the terminal where you started Coherence."
            "<p><b>If you were invited,</b> use the link that you were sent. If it has expired or "
            "been revoked, ask the workspace's owner for a new one."
            f'<form action="{action}">'
            '<label for="link">Paste the link to go on to this page</label>'
            '<input id="link" name="token" autocomplete="off" required><button>Sign in</button>'
        ),
        Html(f'<input type="hidden" name="next" value="{escape(destination)}"></form>'),
    )


def _redirect(destination: str = "") -> Response:
    return RedirectResponse(f"./{destination}", 303, {"Cache-Control": "no-store"})


def _set_cookie(response: Response, name: str, value: str = "", seconds: int = 0) -> None:
    """Without a value, it is deleted."""
    secure = session.address().startswith("https:")
    response.set_cookie(name, value, seconds, path=None, secure=secure, httponly=True)


def join(request: HTTPConnection) -> Response:
    """Trade the link's token for a cookie, and leave the address that holds it."""
    folder = workspace_folder()
    token = request.query_params.get("token", "").rpartition("token=")[2].strip()
    destination = request.query_params.get("next", "").lstrip("/\\")
    response = _redirect(destination)
    if owner.is_token(folder, token):
        _set_cookie(response, session.owner_cookie(folder), token, _OWNER_SECONDS)
        _set_cookie(response, session.guest_cookie(folder))
    elif (invitation := Workspace().invitations.of_token(token)) and invitation.state == "valid":
        # The owner's cookie stays, so that an owner who tries an invitation can go back.
        seconds = int(invitation.expires_at - time.time()) + 1
        _set_cookie(response, session.guest_cookie(folder), token, seconds)
    elif not session.actor_of(request.cookies):
        return sign_in_page(JOIN, destination, _BAD_LINK)
    return response


def sign_out(request: HTTPConnection) -> Response:
    """Sign this browser out. An owner who was trying an invitation becomes the owner again."""
    folder, response = workspace_folder(), _redirect()
    if not session.is_trying_invitation(request.cookies):
        _set_cookie(response, session.owner_cookie(folder))
    _set_cookie(response, session.guest_cookie(folder))
    return response
