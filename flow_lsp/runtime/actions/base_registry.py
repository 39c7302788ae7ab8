"""Registering actions and value types, and looking them up."""

from collections.abc import Callable, Iterator, Mapping, MutableMapping
from contextlib import suppress
from functools import partial
from typing import Any, Generic, TypeAlias, TypedDict, TypeVar, Unpack, overload

from flow_lsp.base import plugins
from flow_lsp.base.status import StatusCode, StatusException, failure, invalid
from flow_lsp.base.wording import nearest, quoted
from flow_lsp.language.words import media_type_tag
from flow_lsp.runtime.actions.markers import DEFAULT_OUTPUT, OutputPort
from flow_lsp.runtime.scheduling.limiter import limiter_for
from flow_lsp.runtime.schemas import ActionHeaderSchema, ActionSchema
from flow_lsp.runtime.values.models import is_model_class
from flow_lsp.schema.python_types import TAG_ATTRIBUTE

_Handler = TypeVar("_Handler")
Entry: TypeAlias = tuple[ActionSchema, _Handler | None]
_Function = TypeVar("_Function", bound=Callable[..., Any])
_NO_TYPES: dict[str, type] = {}


class _ActionOptions(TypedDict, total=False):
    name: str | None
    description: str | None
    output: str | OutputPort
    headers: Mapping[str, ActionHeaderSchema] | None
    confirm: bool
    once: bool
    concurrency: int | None
    rate: str | None


class BaseRegistry(Generic[_Handler]):
    """All of `ActionRegistry` that does not need `Action`."""

    def __init__(self) -> None:
        self._actions: MutableMapping[str, Entry[_Handler] | Callable[[], Entry[_Handler]]] = {}
        """A function stands for an entry of `register_lazily` that nobody has needed yet."""
        self._deferred: dict[str, Callable[[BaseRegistry[_Handler]], None]] = {}
        """The functions with annotations that name something later in their module. Each is
        registered when its schema is first needed."""
        self._types: dict[str, type] = {}
        self.withheld: dict[str, str] = {}
        """For each action that the host has turned off, a hint on how to turn it on."""

    def _defer(self, name: str, register: Callable[["BaseRegistry[_Handler]"], None]) -> None:
        self._actions.pop(name, None)
        self._deferred[name] = register

    def register(
        self,
        name: str,
        schema: ActionSchema,
        handler: _Handler | None = None,
        *,
        confirm: bool = False,
        once: bool = False,
        concurrency: int | None = None,
        rate: str | None = None,
    ) -> None:
        """Add or replace an action. Without a handler, only a peer can run it.

        With `once`, a call that may have had its effect never starts again unasked.
        `concurrency` and `rate`, such as "10/s", limit its starts across all runs of the process.
        """
        if name != schema.name:
            raise invalid(f"the schema of {quoted(schema.name)} cannot be named {quoted(name)}")
        if handler is not None and not callable(handler):
            raise invalid(f"the handler of {quoted(name)} is not a function")
        if confirm:
            schema = schema.model_copy(update={"confirm": True})
        if once:
            schema = schema.model_copy(update={"once": True})
        if limiter := limiter_for(name, concurrency, rate):
            schema = schema.model_copy(update={"limiter": limiter})
        self._actions[name] = schema, handler
        self._deferred.pop(name, None)
        for tag, model in tagged_models(schema):
            if tag not in self._types:
                self.register_type(model, tag)

    @overload
    def action(self, function: _Function, /, **options: Unpack[_ActionOptions]) -> _Function: ...

    @overload
    def action(
        self, given: str | None = None, /, **options: Unpack[_ActionOptions]
    ) -> Callable[[_Function], _Function]: ...

    def action(
        self,
        given: Any = None,
        /,
        *,
        name: Any = None,
        description: str | None = None,
        output: str | OutputPort = DEFAULT_OUTPUT,
        headers: Mapping[str, ActionHeaderSchema] | None = None,
        confirm: bool = False,
        once: bool = False,
        concurrency: int | None = None,
        rate: str | None = None,
    ) -> Any:
        """Make an action of a typed function, which stays as it is for Python's own calls.

        Parameters are inputs, and `AsyncIterator[T]` is a stream. What is returned or yielded is
        the port that `output` names, or several ports if it is a `NamedTuple`. `headers` are
        those that no parameter takes. `confirm`, `once`, `concurrency` and `rate` are those of
        `register`.
        """
        if not callable(given):
            limited = partial(self.action, once=once, concurrency=concurrency, rate=rate)
            described = partial(limited, description=description, output=output, headers=headers)
            return partial(described, name=given or name, confirm=confirm)
        from flow_lsp.runtime.actions.annotations import Annotations, NotDefinedYet
        from flow_lsp.runtime.actions.function_ports import FunctionOptions
        from flow_lsp.runtime.actions.functions import FunctionHandler, action_name

        name = action_name(given, name)
        options = FunctionOptions(name, description, output, headers)
        annotations = Annotations(given, name)
        # Made now, so that copies of a registry share one limiter for a deferred action.
        limiter = limiter_for(name, concurrency, rate)

        def register(registry: BaseRegistry[Any]) -> None:
            handler = FunctionHandler(given, options, annotations)
            handler.schema.limiter = limiter
            registry.register(name, handler.schema, handler, confirm=confirm, once=once)

        try:
            register(self)
        except NotDefinedYet:
            annotations.is_complete = True
            self._defer(name, register)
        return given

    def flow(self, source: str | bytes, *, name: str | None = None, source_name: str = "") -> Any:
        """Add the one flow of a source, under its own name or another, and give its `FlowPlan`.

        Its actions may be registered later, so what rests on them is checked when it is run.
        """
        return plugins.register_flow(self, source, name, source_name or name or "")

    def register_type(self, model: type, tag: str | None = None) -> None:
        """Let flows build a pydantic model with `TAG{...}` and `as TAG`."""
        if not is_model_class(model):
            raise invalid(f"{model!r} is not a pydantic model")
        tag = tag or vars(model).get(TAG_ATTRIBUTE)
        if not tag or "." not in tag:
            example = quoted(f"app.{model.__name__}")
            raise invalid(f"{quoted(model.__name__)} needs a tag with a dot, such as {example}")
        self._types = {**self._types, tag: model}

    def unregister(self, name: str) -> None:
        if not self._deferred.pop(name, None):
            self._entry(name)
            del self._actions[name]

    def is_registered(self, name: str) -> bool:
        return name in self._actions or name in self._deferred

    def list_registered_actions(self) -> list[str]:
        return [*self._actions, *self._deferred]

    def get_schema(self, name: str) -> ActionSchema:
        return self._entry(name)[0]

    def get_handler(self, name: str) -> _Handler | None:
        return self._entry(name)[1]

    def _entry(self, name: str) -> Entry[_Handler]:
        if name in self._deferred:
            self._deferred[name](self)
        if name not in self._actions:
            meant = nearest(name, self._actions)
            hint = f"; did you mean {quoted(meant)}?" if meant else ""
            hint = f"; {self.withheld[name]}" if name in self.withheld else hint
            raise failure(StatusCode.NOT_FOUND, f"no action {quoted(name)} is registered{hint}")
        entry = self._actions[name]
        if callable(entry):
            entry = self._actions[name] = entry()
        return entry


def register_lazily(
    registry: BaseRegistry[_Handler], name: str, make: Callable[[], Entry[_Handler]]
) -> None:
    """Add an action whose ports carry no host type. It is made when it is first looked up."""
    registry._actions[name] = make
    registry._deferred.pop(name, None)


def host_types_of(registry: BaseRegistry[Any] | None) -> dict[str, type]:
    """The pydantic models by tag. The dict is replaced, never changed, so runs can cache by it."""
    if registry is None:
        return _NO_TYPES
    for name in list(registry._deferred) if registry._deferred else ():
        with suppress(StatusException):  # The error is raised again when the action is used.
            registry._entry(name)
    return registry._types


def tagged_models(schema: ActionSchema) -> Iterator[tuple[str, type]]:
    for port in (*schema.inputs.values(), *schema.outputs.values()):
        if is_model_class(model := port.typeinfo):
            tag = media_type_tag(port.type) or vars(model).get(TAG_ATTRIBUTE)
            if tag and "." in tag:
                yield tag, model
