"""Registers the standard actions that a host allows, with the schemas that the checker has."""

import os
from collections.abc import Awaitable, Callable, Iterable
from contextlib import nullcontext
from functools import partial
from importlib import import_module
from typing import NamedTuple

from flow_lsp.actions.context import ActionContext
from flow_lsp.actions.errors import quoted_path
from flow_lsp.actions.permissions import Permissions, how_to_allow
from flow_lsp.base.status import invalid
from flow_lsp.runtime.api.actions import (
    Action,
    ActionRegistry,
    ActionSchema,
    Handler,
    in_time,
    own_registry,
    register_lazily,
    standard_schema,
)

StrPath = str | os.PathLike[str]

_FILE_MODULES = ("files", "listing", "trees")
_TIMERS = ("sleep_for", "ticker")
"""The actions that end with success when the deadline passes."""


class Group(NamedTuple):
    """Actions whose handlers are the functions of the same names in one module."""

    module: str
    permission: str | None
    """The field of `Permissions` that must be set for these actions to be registered."""
    names: tuple[str, ...]


GROUPS = (
    Group("streams", None, ("read_stdin", "write_stdout", "write_stderr")),
    Group("files", None, ("read_file", "stat_path")),
    Group("listing", None, ("list_directory",)),
    Group("files", "allow_write", ("write_file",)),
    Group("trees", "allow_write", ("make_directory", "make_temp")),
    Group("trees", "allow_write", ("copy_path", "move_path", "remove_path")),
    Group("processes", "allow_run", ("spawn_process",)),
    Group("shells", "allow_run", ("shell_start", "shell_execute", "shell_list", "shell_exit")),
    Group("environment", "allow_env", ("env_get",)),
    Group("clock", None, _TIMERS),
    Group("randomness", None, ("new_uuid", "random_bytes")),
    Group("web.fetch", "allow_net", ("web-fetch", "make_http_request")),
    Group("web.render", "allow_net", ("web-render",)),
    Group("speech.handlers", "allow_audio", ("list_audio_inputs", "capture_audio")),
    Group("speech.handlers", "allow_audio", ("transcribe_audio", "capture_transcription")),
)


def register_standard_actions(
    registry: ActionRegistry,
    roots: StrPath | Iterable[StrPath] | None = None,
    *,
    allow_write: bool = False,
    allow_run: bool = False,
    allow_net: bool = False,
    allow_local_net: bool = False,
    allow_audio: bool = False,
    allow_env: str | Iterable[str] | None = None,
    unrestricted: bool = False,
    current_directory: StrPath = ".",
    inherit_environment: bool = False,
    standard_streams: bool = True,
) -> None:
    """Add the standard actions that these permissions allow. A name already taken is left alone.

    `roots` are the directories that file actions may reach: by default `current_directory`, from
    which relative paths start. With an empty list there is no file action.
    `unrestricted` lifts that limit and no other. `allow_env` names
    the variables that `env_get` may read. A spawned program gets those and a few such as `PATH`,
    or with `inherit_environment` all. Without `standard_streams`, reading or printing fails.
    """
    if allow_run and os.name != "posix":
        raise invalid("running programs needs a POSIX system, such as Linux or macOS")
    if isinstance(roots, str | os.PathLike):
        roots = [roots]
    permissions = Permissions(
        roots=tuple(map(_directory, [current_directory] if roots is None else roots)),
        current_directory=_directory(current_directory),
        allow_write=allow_write,
        allow_run=allow_run,
        allow_net=allow_net,
        allow_local_net=allow_local_net,
        allow_audio=allow_audio,
        allow_env=frozenset([allow_env] if isinstance(allow_env, str) else allow_env or ()),
        unrestricted=unrestricted,
        inherit_environment=inherit_environment,
        standard_streams=standard_streams,
    )
    registry = own_registry(registry)
    for group in GROUPS:
        _register_group(registry, group, permissions)


def _register_group(registry: ActionRegistry, group: Group, permissions: Permissions) -> None:
    for name in group.names:
        if registry.is_registered(name):
            continue
        if group.permission and not getattr(permissions, group.permission):
            registry.withheld[name] = how_to_allow(group.permission)
            continue
        if group.module in _FILE_MODULES and not (permissions.roots or permissions.unrestricted):
            registry.withheld[name] = how_to_allow("roots")
            continue
        if group.permission:
            registry.register(name, *_action(group, name, permissions))
        else:  # Every run has these, and most use few of them.
            register_lazily(registry, name, partial(_action, group, name, permissions))


def _action(group: Group, name: str, permissions: Permissions) -> tuple[ActionSchema, Handler]:
    module = import_module(f"{__package__}.{group.module}")
    work = getattr(module, name.replace("-", "_"))
    return standard_schema(name), partial(_handle, work, permissions)


async def _handle(
    work: Callable[[ActionContext], Awaitable[None]], permissions: Permissions, action: Action
) -> None:
    call = ActionContext(action, permissions)
    async with nullcontext() if action.schema.name in _TIMERS else in_time(action):
        await work(call)


def _directory(path: StrPath) -> str:
    if not os.path.isdir(path):
        raise invalid(f"{quoted_path(os.fspath(path))} is not a directory")
    return os.path.realpath(path)
