"""Who is answered: only the workbench's own page, at the address that was printed.

The token is the first part of every path. A cookie would be sent to every other port of this computer too.
"""

from __future__ import annotations

import secrets

from starlette.datastructures import Headers, MutableHeaders
from starlette.responses import PlainTextResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from whybox.errors import Remedy

LOOPBACK = "127.0.0.1"
_NAMES = (LOOPBACK, "localhost")
_HEADERS = {
    "Content-Security-Policy": "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self' data:; "
    "connect-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'; "
    "require-trusted-types-for 'script'",
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "same-origin",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Cache-Control": "no-store",
}
"""For every reply that does not set its own."""


class Guard:
    """Stands before the app. It refuses what is not from the page, and adds the security headers."""

    def __init__(self, app: ASGIApp, token: str) -> None:
        self._app = app
        self._token = token

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                headers = MutableHeaders(scope=message)
                for name, value in _HEADERS.items():
                    headers.setdefault(name, value)
            await send(message)

        refusal = None if scope["type"] == "lifespan" else self._refusal(scope)
        app = PlainTextResponse(refusal, 403) if refusal else self._app
        await app({**scope, "root_path": f"/{self._token}"}, receive, with_headers)

    def _refusal(self, scope: Scope) -> str | None:
        headers = Headers(scope=scope)
        host = headers.get("host", "")
        name, _, port = host.partition(":")
        # Any port will do, as a tunnel may change it. Another site can only come under a name of its own.
        if name not in _NAMES or not (port or "80").isdecimal():
            return f"The workbench answers only as {LOOPBACK}."
        if headers.get("origin", f"http://{host}") != f"http://{host}":
            return "The workbench answers only its own page."
        given = scope["path"].removeprefix("/").partition("/")[0]
        if not secrets.compare_digest(given.encode(errors="replace"), self._token.encode()):
            return str(Remedy("Open the whole address that `whybox view` printed. It is new at each start."))
        return None
