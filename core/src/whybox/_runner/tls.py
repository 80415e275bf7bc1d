"""Encryption between local workers, in which one broken connection does not break the others.

With OpenSSL 3.6, which conda's Python has, a connection that is reset leaves its error in OpenSSL's queue. Python then
reports it for every other connection of the thread, and Dask loses all its workers.
"""

from __future__ import annotations

import contextlib
import ssl
from collections.abc import Iterator
from typing import Any

import distributed


class _Socket(ssl.SSLSocket):
    def read(self, *arguments: Any) -> Any:
        with self._forgetting_errors():
            return super().read(*arguments)

    def send(self, *arguments: Any) -> int:
        with self._forgetting_errors():
            return super().send(*arguments)

    @contextlib.contextmanager
    def _forgetting_errors(self) -> Iterator[None]:
        try:
            yield
        except ConnectionError:
            # Python empties the queue whenever it begins a connection, even one that is never used.
            self.context.wrap_bio(ssl.MemoryBIO(), ssl.MemoryBIO(), self.server_side)
            raise


class Security(distributed.Security):
    """Dask's own, with those sockets. `Security.temporary()` makes one with a new key."""

    def get_connection_args(self, role: str) -> dict[str, Any]:
        return _with_our_sockets(super().get_connection_args(role))

    def get_listen_args(self, role: str) -> dict[str, Any]:
        return _with_our_sockets(super().get_listen_args(role))


def _with_our_sockets(arguments: dict[str, Any]) -> dict[str, Any]:
    arguments["ssl_context"].sslsocket_class = _Socket
    return arguments
