"""Collects the handlers and commands, so that each server that is made gets them all."""

from collections.abc import Callable
from typing import Any, TypeVar

from flow_lsp.server.server import Server

Handler = Callable[[Server, Any], object]
_Handler = TypeVar("_Handler", bound=Handler)
_Command = TypeVar("_Command", bound=Callable[..., object])

_HANDLERS: list[tuple[str, object, Handler]] = []
_COMMANDS: dict[str, Callable[..., object]] = {}


def handles(method: str, options: object = None) -> Callable[[_Handler], _Handler]:
    def enter(handler: _Handler) -> _Handler:
        _HANDLERS.append((method, options, handler))
        return handler

    return enter


def command(name: str) -> Callable[[_Command], _Command]:
    """Register a command. It takes the server, then arguments converted to their types."""

    def enter(function: _Command) -> _Command:
        _COMMANDS[name] = function
        return function

    return enter


def install(server: Server) -> None:
    for method, options, handler in _HANDLERS:
        server.feature(method, options)(_bound(server, handler))
    for name, function in _COMMANDS.items():
        server.command(name)(function)


def _bound(server: Server, handler: Handler) -> Callable[[Any], object]:
    return lambda params: handler(server, params)
