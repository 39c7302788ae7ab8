"""The ports of a typed function. `discovery/functions.py` reads the same from its source."""

import inspect
from collections import abc
from functools import cached_property, partial
from typing import Annotated, Any, get_args, get_origin

from msgspec import Struct
from pydantic.fields import FieldInfo

from flow_lsp.base.status import invalid
from flow_lsp.base.wording import quoted
from flow_lsp.runtime.actions.annotations import Annotations, layers_of
from flow_lsp.runtime.actions.base_action import BaseAction
from flow_lsp.runtime.schemas import ActionPortSchema, ActionSchema, ParameterSchema
from flow_lsp.schema.port_types import JSON

_ASYNC_STREAMS = (abc.AsyncIterator, abc.AsyncIterable, abc.AsyncGenerator)
_STREAMS = (*_ASYNC_STREAMS, abc.Iterator, abc.Generator)
_UNSTATED = inspect.Parameter.empty


class FunctionPort(Struct, frozen=True):
    name: str
    annotation: Any
    """The annotation of one value, with its constraints."""
    is_stream: bool
    field: FieldInfo

    def schema(self, *, is_input: bool) -> ActionPortSchema:
        bare = _bare(self.annotation)
        is_record = hasattr(bare, "model_fields")  # A model is known by its class, for its tag.
        return (ParameterSchema if is_input else ActionPortSchema)(
            self.name,
            JSON,
            self.field.description or "",
            required=is_input and self.field.is_required(),
            unary=not self.is_stream,
            typeinfo=None if bare is Any else bare if is_record else self.annotation,
        )


class FunctionPorts:
    def __init__(
        self, function: abc.Callable[..., Any], name: str, output: str, annotations: Annotations
    ) -> None:
        self._name, self._annotations = name, annotations
        parameters, layers = inspect.signature(function).parameters, layers_of(function)
        # What a partial binds is no port, so no flow can change it.
        bound = {key for each in layers if isinstance(each, partial) for key in each.keywords}
        self.is_async = any(
            inspect.iscoroutinefunction(layer) or inspect.isasyncgenfunction(layer)
            for layer in layers
        )
        self.yields = any(
            inspect.isgeneratorfunction(layer) or inspect.isasyncgenfunction(layer)
            for layer in layers
        )
        self.inputs: list[FunctionPort] = []
        self.action_parameters: list[str] = []
        """The parameters that are given the `Action` itself."""
        self.outputs: list[FunctionPort] = []
        self.has_named_outputs = False
        self.streams_result = False

        hints = annotations.of_function()
        for parameter in parameters.values():
            if parameter.name not in bound:
                self._add_input(parameter, hints.get(parameter.name, Any))
        self._add_outputs(hints.get("return", Any), output)
        self.schema = ActionSchema(
            name,
            _description(layers),
            {port.name: port.schema(is_input=True) for port in self.inputs},
            {port.name: port.schema(is_input=False) for port in self.outputs},
        )

    @cached_property
    def are_needed(self) -> bool:
        """Whether the function does more than await one result for one value of each input."""
        has_streams = any(port.is_stream for port in (*self.inputs, *self.outputs))
        is_plain = self.is_async and not (self.action_parameters or self.has_named_outputs)
        return has_streams or not is_plain

    def _add_input(self, parameter: inspect.Parameter, annotation: Any) -> None:
        what = f"the parameter {quoted(parameter.name)} of {quoted(self._name)}"
        if parameter.kind not in (parameter.POSITIONAL_OR_KEYWORD, parameter.KEYWORD_ONLY):
            raise invalid(f"{what} cannot be given by name, so it cannot be a port")
        if BaseAction in getattr(_bare(annotation), "__mro__", ()):
            self.action_parameters.append(parameter.name)
            return
        port = _port(parameter.name, annotation, parameter.default)
        if port.is_stream and (_kind(annotation) in _ASYNC_STREAMS) != self.is_async:
            suited = "AsyncIterator" if self.is_async else "Iterator"
            kind = "an async" if self.is_async else "a plain"
            raise invalid(f"{what} must be an `{suited}`, since this is {kind} function")
        self.inputs.append(port)

    def _add_outputs(self, annotation: Any, name: str) -> None:
        if annotation is type(None) and not self.yields:
            return
        whole = _port(name, annotation, is_stream=self.yields)
        self.streams_result = whole.is_stream
        returned = _bare(whole.annotation)
        self.has_named_outputs = _is_named_tuple(returned)
        if not self.has_named_outputs:
            self.outputs.append(whole)
            return
        hints = self._annotations.of_class(returned)
        for field in returned._fields:
            port = _port(field, hints.get(field, Any))
            is_stream = port.is_stream or whole.is_stream
            self.outputs.append(FunctionPort(field, port.annotation, is_stream, port.field))


def _description(layers: list[Any]) -> str:
    """A callable object's is that of its `__call__`, or else of its class."""
    functions_first = sorted(layers, key=lambda layer: not inspect.isroutine(layer))
    written = (layer.__doc__ for layer in functions_first if layer.__doc__ != partial.__doc__)
    return inspect.cleandoc(next(filter(None, written), "")).strip()


def _port(
    name: str, annotation: Any, default: Any = _UNSTATED, *, is_stream: bool = False
) -> FunctionPort:
    if default is _UNSTATED:
        field = FieldInfo.from_annotation(annotation)
    else:
        field = FieldInfo.from_annotated_attribute(annotation, default)
    if is_stream or _kind(annotation) in _STREAMS:
        return FunctionPort(name, next(iter(get_args(_bare(annotation))), Any), True, field)
    return FunctionPort(name, field.rebuild_annotation(), False, field)


def _bare(annotation: Any) -> Any:
    return get_args(annotation)[0] if get_origin(annotation) is Annotated else annotation


def _kind(annotation: Any) -> Any:
    return get_origin(_bare(annotation)) or _bare(annotation)


def _is_named_tuple(cls: Any) -> bool:
    return isinstance(cls, type) and issubclass(cls, tuple) and hasattr(cls, "_fields")
