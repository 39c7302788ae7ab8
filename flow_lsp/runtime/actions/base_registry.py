"""The actions and value types that a host offers to flows."""

from collections.abc import Iterator, MutableMapping
from typing import Generic, TypeVar

from flow_lsp.base.status import StatusCode, failure, invalid
from flow_lsp.base.wording import nearest, quoted
from flow_lsp.language.words import media_type_tag
from flow_lsp.runtime.schemas import ActionSchema
from flow_lsp.schema.python_types import TAG_ATTRIBUTE

_Handler = TypeVar("_Handler")


class BaseRegistry(Generic[_Handler]):
    """The tables of an `ActionRegistry`."""

    def __init__(self) -> None:
        self._actions: MutableMapping[str, tuple[ActionSchema, _Handler | None]] = {}
        self.types: dict[str, type] = {}
        """The pydantic models by tag. Replaced and never changed, so runs can cache by it."""
        self.withheld: dict[str, str] = {}
        """For each action that the host has turned off, a hint on how to turn it on."""

    def register(
        self,
        name: str,
        schema: ActionSchema,
        handler: _Handler | None = None,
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
        for tag, model in tagged_models(schema):
            if tag not in self.types:
                self.register_type(model, tag)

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

    def get_handler(self, name: str) -> _Handler | None:
        return self._entry(name)[1]

    def _entry(self, name: str) -> tuple[ActionSchema, _Handler | None]:
        if name not in self._actions:
            meant = nearest(name, self._actions)
            hint = f"; did you mean {quoted(meant)}?" if meant else ""
            hint = f"; {self.withheld[name]}" if name in self.withheld else hint
            raise failure(StatusCode.NOT_FOUND, f"no action {quoted(name)} is registered{hint}")
        return self._actions[name]


def tagged_models(schema: ActionSchema) -> Iterator[tuple[str, type]]:
    for port in (*schema.inputs.values(), *schema.outputs.values()):
        if _is_model(model := port.typeinfo):
            tag = media_type_tag(port.type) or vars(model).get(TAG_ATTRIBUTE)
            if tag and "." in tag:
                yield tag, model


def _is_model(candidate: object) -> bool:
    return isinstance(candidate, type) and hasattr(candidate, "model_validate")
