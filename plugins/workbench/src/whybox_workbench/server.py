"""The workbench on a loopback port."""

from __future__ import annotations

import contextlib
import os
import secrets
import socket
import threading
import webbrowser
import zlib
from pathlib import Path

import uvicorn

from whybox import Registry, WhyboxError
from whybox.errors import Remedy
from whybox_workbench.app import create_app
from whybox_workbench.guard import LOOPBACK, Guard
from whybox_workbench.session import Session

_PORTS = range(20_000, 30_000)
"""Above those that browsers refuse, and below those that systems hand out."""


def _listen(port: int | None, root: Path) -> socket.socket:
    """A project has the same port at each start if it can, as a browser keeps unsent labels for one port."""
    if port is None:
        usual = _PORTS[zlib.crc32(os.fsencode(root)) % len(_PORTS)]
        with contextlib.suppress(OSError):
            return socket.create_server((LOOPBACK, usual))
    try:
        return socket.create_server((LOOPBACK, port or 0))
    except OSError as error:
        raise WhyboxError(
            "invalid_config",
            f"Cannot listen on port {port or 0}: {error.strerror}.",
            Remedy("Choose another, or drop {--port}."),
        ) from error


class Workbench:
    """Listens from the moment it is made, so `address` works as soon as it is known.

    Args:
        folder: A project, or a folder that is to become one.
        port: By default, the project's usual one, or any free one.
        registry: The plugins to use. By default, those that are installed.
    """

    def __init__(
        self, folder: str | os.PathLike[str], *, port: int | None = None, registry: Registry | None = None
    ) -> None:
        self.session = Session(folder, registry)
        self._socket = _listen(port, self.session.root)
        # Without it, a reply's body waits 40 ms for its header to be acknowledged.
        self._socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        token = secrets.token_urlsafe(24)
        self.address = f"http://{LOOPBACK}:{self._socket.getsockname()[1]}/{token}/"
        self.app = create_app(self.session)
        config = uvicorn.Config(
            Guard(self.app, token), ws="none", log_config=None, access_log=False, timeout_graceful_shutdown=2
        )
        self._server = uvicorn.Server(config)

    def serve(self, *, browser: bool = False) -> None:
        """Answer until Ctrl-C or `stop`. Jobs are then stopped, and go on at the next start."""
        if browser:  # a text-mode browser would keep the caller waiting
            threading.Thread(target=webbrowser.open, args=[self.address], daemon=True).start()
        # A second Ctrl-C skips the app's own ending, and the process would wait for a whole run.
        with self._socket, contextlib.closing(self.session):
            self._server.run([self._socket])

    def stop(self) -> None:
        self._server.should_exit = True
