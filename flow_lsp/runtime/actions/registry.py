"""The actions and value types that a host offers to flows."""

from collections.abc import Callable, MutableMapping
from functools import partial
from typing import Any, TypeVar, overload

from flow_lsp.base.status import StatusCode, failure, invalid
from flow_lsp.base.wording import nearest, quoted
from flow_lsp.language.words import media_type_tag
from flow_lsp.runtime.actions.action import Action
from flow_lsp.runtime.execution.options import Handler
from flow_lsp.runtime.schemas import ActionSchema
from flow_lsp.runtime.streams.node_map import NodeMap
from flow_lsp.schema.python_types import TAG_ATTRIBUTE

_Function = TypeVar("_Function", bound=Callable[..., Any])


class ActionRegistry:
    def __init__(self) -> None:
        self._actions: MutableMapping[str, tuple[ActionSchema, Handler | None]] = {}
        self.types: dict[str, type] = {}
        """The pydantic models by tag. It is replaced, never changed, so runs can cache by it."""
        self.withheld: dict[str, str] = {}
        """For an action that the host could offer and does not, how to get it."""

    def register(
        self,
        name: str,
        schema: ActionSchema,
        handler: Handler | None = None,
        *,
        confirm: bool = False,
    ) -> None:
        """Add or replace an action. Without a handler, only a peer can run it."""
        if name != schema.name:
            raise invalid(f"the schema of {quoted(schema.name)} cannot be named {quoted(name)}")
        if handler is not None and not callable(handler):
            raise invalid(f"the handler of {quoted(name)} is not a function")
        if confirm:
            schema = schema.model_copy(update={"confirm": True})
        self._actions[name] = schema, handler
        for port in (*schema.inputs.values(), *schema.outputs.values()):
            if _is_model(port.typeinfo):
                tag = media_type_tag(port.type) or vars(port.typeinfo).get(TAG_ATTRIBUTE)
                if tag and "." in tag and tag not in self.types:
                    self.register_type(port.typeinfo, tag)

    @overload
    def action(
        self,
        function: _Function,
        /,
        *,
        name: str | None = None,
        output: str = "result",
        confirm: bool = False,
    ) -> _Function: ...
    @overload
    def action(
        self,
        given: str | None = None,
        /,
        *,
        name: str | None = None,
        output: str = "result",
        confirm: bool = False,
    ) -> Callable[[_Function], _Function]: ...
    def action(
        self,
        given: Any = None,
        /,
        *,
        name: Any = None,
        output: str = "result",
        confirm: bool = False,
    ) -> Any:
        """Make an action of a typed function, which stays as it is for Python's own calls.

        Parameters are inputs, and `AsyncIterator[T]` is a stream. What is returned or yielded is
        the port that `output` names, or several ports if it is a `NamedTuple`.
        """
        if not callable(given):
            return partial(self.action, name=given or name, output=output, confirm=confirm)
        from flow_lsp.runtime.actions.functions import FunctionHandler

        if not (name := name or getattr(given, "__name__", None)):
            raise invalid(f"{given!r} has no name of its own, so give it one with `name=`")
        handler = FunctionHandler(given, name, output)
        self.register(name, handler.schema, handler, confirm=confirm)
        return given

    def register_type(self, model: type, tag: str | None = None) -> None:
        """Let flows build a pydantic model with `TAG{...}` and `as TAG`."""
        if not _is_model(model):
            raise invalid(f"{model!r} is not a pydantic model")
        tag = tag or vars(model).get(TAG_ATTRIBUTE)
        if not tag or "." not in tag:
            example = quoted(f"app.{model.__name__}")
            raise invalid(f"{quoted(model.__name__)} needs a tag with a dot, such as {example}")
        self.types = {**self.types, tag: model}

    def unregister(self, name: str) -> None:
        self._entry(name)
        del self._actions[name]

    def is_registered(self, name: str) -> bool:
        return name in self._actions

    def list_registered_actions(self) -> list[str]:
        return list(self._actions)

    def get_schema(self, name: str) -> ActionSchema:
        return self._entry(name)[0]

    def get_handler(self, name: str) -> Handler | None:
        return self._entry(name)[1]

    def make_action(
        self, name: str, action_id: str = "", node_map: NodeMap | None = None
    ) -> Action:
        """An action that is ready to `run`."""
        schema, handler = self._entry(name)
        return Action(schema, action_id, handler, node_map=node_map, registry=self)

    def copy(self) -> "ActionRegistry":
        copied = ActionRegistry()
        copied.update(self)
        return copied

    def update(self, other: "ActionRegistry") -> None:
        """Add the actions and types of another, which replace those of the same names."""
        other = own_registry(other)
        self._actions.update(other._actions)
        self.types = {**self.types, **other.types}
        self.withheld.update(other.withheld)

    def _entry(self, name: str) -> tuple[ActionSchema, Handler | None]:
        if name not in self._actions:
            meant = nearest(name, self._actions)
            hint = f"; did you mean {quoted(meant)}?" if meant else ""
            hint = f"; {self.withheld[name]}" if name in self.withheld else hint
            raise failure(StatusCode.NOT_FOUND, f"no action {quoted(name)} is registered{hint}")
        return self._actions[name]


def own_registry(given: object) -> ActionRegistry:
    """One of ours, or else a view of an `a11.ActionRegistry`, whose handlers A11 still runs."""
    if isinstance(given, ActionRegistry):
        return given
    if not any(cls.__module__.startswith("a11.") for cls in type(given).__mro__):
        raise invalid(f"a `{type(given).__name__}` is not an `ActionRegistry`, ours or A11's")
    from flow_lsp.a11_bridge.registry import view_of

    return view_of(given)


def _is_model(candidate: object) -> bool:
    return isinstance(candidate, type) and hasattr(candidate, "model_validate")
