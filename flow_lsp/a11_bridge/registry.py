"""An `a11.ActionRegistry` seen as one of ours. What is registered in either is in both."""

from collections.abc import Callable, Iterator, MutableMapping
from contextlib import suppress
from functools import partial
from typing import Any

import a11

from flow_lsp.a11_bridge.bridge import drive, serve
from flow_lsp.a11_bridge.values import is_a11s, our_schema, their_schema
from flow_lsp.runtime.api.actions import (
    Action,
    ActionRegistry,
    ActionSchema,
    Handler,
    host_types_of,
    tagged_models,
)

_Entry = tuple[ActionSchema, Handler | None]
_VIEW = "_flow_lsp_view"
_OURS = "_flow_lsp_entry"


def view_of(theirs: Any) -> ActionRegistry:
    view: ActionRegistry | None = getattr(theirs, _VIEW, None)
    if view is None:
        view = ActionRegistry()
        view._actions = _Actions(theirs, view)
        setattr(theirs, _VIEW, view)
    for name in view._actions:
        for tag, model in tagged_models(view.get_schema(name)):
            if tag not in host_types_of(view) and not is_a11s(model):
                view.register_type(model, tag)
    return view


def as_a11s(ours: ActionRegistry) -> Any:
    """A new registry of A11's, with the actions that ours has now."""
    view_of(theirs := a11.ActionRegistry()).update(ours)
    return theirs


class _Actions(MutableMapping[str, _Entry | Callable[[], _Entry]]):
    def __init__(self, theirs: Any, view: ActionRegistry) -> None:
        self._theirs, self._view = theirs, view

    def __getitem__(self, name: str) -> _Entry:
        theirs, handler = self._theirs, None
        if name not in self:
            raise KeyError(name)
        with suppress(a11.status.StatusException):  # It has none.
            handler = theirs.get_handler(name)
        entry: _Entry | None = getattr(handler, _OURS, None)
        ours = partial(_run_theirs, theirs, name) if handler else None
        return entry or (our_schema(theirs.get_schema(name)), ours)

    def __setitem__(self, name: str, given: _Entry | Callable[[], _Entry]) -> None:
        schema, handler = entry = given() if callable(given) else given

        async def run_ours(action: Any) -> None:
            await serve(action, Action(schema, action.id, handler, registry=self._view))

        setattr(run_ours, _OURS, entry)
        self._theirs.register(name, their_schema(schema), run_ours if handler else None)

    def __delitem__(self, name: str) -> None:
        self._theirs.unregister(name)

    def __contains__(self, name: object) -> bool:
        """A11's own actions, such as `__ping`, are of its protocol."""
        return isinstance(name, str) and name[:2] != "__" and self._theirs.is_registered(name)

    def __iter__(self) -> Iterator[str]:
        return (name for name in self._theirs.list_registered_actions() if name in self)

    def __len__(self) -> int:
        return sum(1 for _ in self)


async def _run_theirs(registry: Any, name: str, action: Action) -> None:
    theirs = registry.make_action(name)
    await drive(action, theirs, theirs.run)
