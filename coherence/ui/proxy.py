"""The middleware that makes a request through a proxy look like one that came directly."""

from urllib.parse import unquote, urlsplit

from starlette.datastructures import MutableHeaders
from starlette.responses import RedirectResponse
from starlette.types import ASGIApp, Receive, Scope, Send

from coherence.ui import session


class ProxyMiddleware:
    """Take the public address's prefix off a request, unless the proxy has done so.

    The app is always at the root, and its pages use only relative addresses.
    """

    def __init__(self, app: ASGIApp) -> None:
        self._app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "lifespan" or not session.public_url():
            return await self._app(scope, receive, send)
        public, scope = urlsplit(session.public_url()), dict(scope)
        prefix = unquote(public.path)
        if scope["type"] == "http" and scope["path"] == prefix:
            # Relative addresses stay under the prefix only if it ends in a slash.
            within = f"./{public.path.rpartition('/')[2]}/"
            return await RedirectResponse(within)(scope, receive, send)
        if scope["path"].startswith(f"{prefix}/"):
            scope["path"] = scope["path"].removeprefix(prefix)
        headers = MutableHeaders(scope=scope)
        if headers.get("origin", "").partition("://")[2] == public.netloc:
            # Where the two differ, Streamlit asks an outside service for this computer's address,
            # and then refuses the screen's connection.
            headers["host"] = public.netloc
        return await self._app(scope, receive, send)
