"""Collects the handlers, so that each server that is made gets them all."""

from collections.abc import Callable
from typing import Any, TypeVar

from flow_lsp.server.server import Server

Handler = Callable[[Server, Any], object]
_Handler = TypeVar("_Handler", bound=Handler)

_HANDLERS: list[tuple[str, object, Handler]] = []


def handles(method: str, options: object = None) -> Callable[[_Handler], _Handler]:
    def enter(handler: _Handler) -> _Handler:
        _HANDLERS.append((method, options, handler))
        return handler

    return enter


def install(server: Server) -> None:
    for method, options, handler in _HANDLERS:
        server.feature(method, options)(_bound(server, handler))


def _bound(server: Server, handler: Handler) -> Callable[[Any], object]:
    return lambda params: handler(server, params)
