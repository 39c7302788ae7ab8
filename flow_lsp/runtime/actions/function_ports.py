"""The ports of a typed function. `discovery/functions.py` reads the same from its source."""

import inspect
from collections import abc
from functools import cached_property, partial
from typing import Annotated, Any, get_args, get_origin

from msgspec import Struct
from msgspec.structs import replace
from pydantic.fields import FieldInfo

from flow_lsp.base.status import invalid
from flow_lsp.base.wording import quoted
from flow_lsp.runtime.actions.annotations import Annotations, layers_of
from flow_lsp.runtime.actions.base_action import BaseAction
from flow_lsp.runtime.actions.function_headers import HeaderParameter
from flow_lsp.runtime.actions.markers import (
    DEFAULT_OUTPUT,
    Header,
    OutputPort,
    PortMarker,
    is_marker,
    split_marker,
    union_members,
)
from flow_lsp.runtime.schemas import (
    ActionHeaderSchema,
    ActionPortSchema,
    ActionSchema,
    ParameterSchema,
)
from flow_lsp.runtime.streams.node import AsyncNode
from flow_lsp.runtime.values.hosts import is_named_tuple
from flow_lsp.schema.port_types import JSON

_ASYNC_STREAMS = (abc.AsyncIterator, abc.AsyncIterable, abc.AsyncGenerator)
_STREAMS = (*_ASYNC_STREAMS, abc.Iterator, abc.Generator)
_UNSTATED = inspect.Parameter.empty
_UNMARKED = PortMarker()


class FunctionOptions(Struct, frozen=True):
    """What `registry.action` and `action_from_callable` are told beside the function."""

    name: str
    description: str | None
    output: str | OutputPort
    headers: abc.Mapping[str, ActionHeaderSchema] | None


class FunctionPort(Struct, frozen=True):
    parameter: str
    """The parameter's name. For a returned output, the name that the port has by default."""
    name: str
    annotation: Any
    """The annotation of one value, with its constraints."""
    is_stream: bool
    field: FieldInfo
    marker: PortMarker

    def schema(self, *, is_input: bool, is_node: bool = False) -> ActionPortSchema:
        """A node's count is unknown unless its marker states it."""
        marker = self.marker
        annotation = marker.typeinfo or (Any if is_node else self.annotation)
        bare = _bare(annotation)
        is_record = hasattr(bare, "model_fields")  # A model is known by its class, for its tag.
        unary = marker.unary if is_node or marker.unary is not None else not self.is_stream
        return (ParameterSchema if is_input and not is_node else ActionPortSchema)(
            self.name,
            marker.mimetype or JSON,
            marker.description or self.field.description or "",
            is_input and self.field.is_required() if marker.required is None else marker.required,
            *([] if unary is None else [unary]),
            typeinfo=None if bare is Any else bare if is_record else annotation,
        )


class FunctionPorts:
    def __init__(
        self, function: abc.Callable[..., Any], options: FunctionOptions, annotations: Annotations
    ) -> None:
        self._name, self._annotations = options.name, annotations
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
        self.nodes: list[FunctionPort] = []
        """The parameters that are given their port itself, an input or an output."""
        self.headers: list[HeaderParameter] = []
        self.outputs: list[FunctionPort] = []
        """The ports that the function's result is written to."""
        self.has_named_outputs = False
        self.streams_result = False
        self._sides: dict[str, dict[str, Any]] = {"inputs": {}, "outputs": {}, "headers": {}}

        hints = annotations.of_function()
        for parameter in parameters.values():
            if parameter.name not in bound:
                self._add_parameter(parameter, hints.get(parameter.name, Any))
        self._add_results(hints.get("return", Any), options.output)
        self.schema = ActionSchema(
            options.name,
            _description(layers) if options.description is None else options.description,
            self._sides["inputs"],
            self._sides["outputs"],
            {**(options.headers or {}), **self._sides["headers"]},
        )

    @cached_property
    def are_needed(self) -> bool:
        """Whether the function does more than await one result for one value of each input."""
        has_streams = any(
            port.is_stream or port.marker.unary is False for port in (*self.inputs, *self.outputs)
        )
        is_plain = self.is_async and not (self.action_parameters or self.has_named_outputs)
        return has_streams or not is_plain or bool(self.nodes or self.headers)

    def _add_parameter(self, parameter: inspect.Parameter, annotation: Any) -> None:
        name, default = parameter.name, parameter.default
        what = f"the parameter {quoted(name)} of {quoted(self._name)}"
        if parameter.kind not in (parameter.POSITIONAL_OR_KEYWORD, parameter.KEYWORD_ONLY):
            raise invalid(f"{what} cannot be given by name, so it cannot be a port")
        if is_marker(default):
            raise invalid(f"{what} has a marker as its default; put that in `Annotated`")
        annotation, marker = split_marker(annotation, what)
        if isinstance(marker, Header):
            header = HeaderParameter(self._name, name, marker, _field(annotation, default))
            self.headers.append(header)
            self._declare("headers", header.schema)
        elif BaseAction in getattr(_bare(annotation), "__mro__", ()):
            self.action_parameters.append(name)
        else:
            port = _port(name, annotation, default, marker or _UNMARKED)
            if _bare(annotation) is AsyncNode or isinstance(marker, OutputPort):
                self._add_node(port, annotation, what)
            else:
                self._add_input(port, annotation, what)

    def _add_node(self, port: FunctionPort, annotation: Any, what: str) -> None:
        if _bare(annotation) is not AsyncNode:
            raise invalid(f"{what} is an output, so its type must be an `AsyncNode`")
        if not self.is_async:
            raise invalid(f"{what} is an `AsyncNode`, which only an async function can use")
        is_input = not isinstance(port.marker, OutputPort)
        self.nodes.append(port)
        self._declare(
            "inputs" if is_input else "outputs", port.schema(is_input=is_input, is_node=True)
        )

    def _add_input(self, port: FunctionPort, annotation: Any, what: str) -> None:
        if port.is_stream and (_kind(annotation) in _ASYNC_STREAMS) != self.is_async:
            suited = "AsyncIterator" if self.is_async else "Iterator"
            kind = "an async" if self.is_async else "a plain"
            raise invalid(f"{what} must be an `{suited}`, since this is {kind} function")
        members = union_members(_bare(annotation))
        if not port.is_stream and any(
            _kind(each) in (*_ASYNC_STREAMS, AsyncNode) for each in members
        ):
            raise invalid(
                f"{what} is a stream, and cannot be `None`; one that is left out is empty"
            )
        if port.marker.unary is False and not port.is_stream:
            raise invalid(f"{what} takes one value, so it cannot have `unary=False`")
        self.inputs.append(port)
        self._declare("inputs", port.schema(is_input=True))

    def _declare(self, side: str, schema: ActionPortSchema | ActionHeaderSchema) -> None:
        if self._sides[side].setdefault(schema.name, schema) is not schema:
            raise invalid(f"two parameters of {quoted(self._name)} both take {quoted(schema.name)}")

    def _add_results(self, annotation: Any, output: str | OutputPort) -> None:
        action = quoted(self._name)
        if annotation is type(None) and not self.yields:
            return
        if self._sides["outputs"]:
            if self.yields or annotation is not Any:
                raise invalid(f"{action} takes its outputs as parameters, so it must return `None`")
            return
        if split_marker(annotation, f"the result of {action}")[1]:
            raise invalid(f"the result of {action} has a marker; give that as `output=`")
        if not isinstance(output, str | OutputPort):
            raise invalid(f"the `output` of {action} must be a name or a `flow_lsp.OutputPort`")
        marker = OutputPort(name=output) if isinstance(output, str) else output
        whole = _port(DEFAULT_OUTPUT, annotation, _UNSTATED, marker, is_stream=self.yields)
        self.streams_result = whole.is_stream
        returned = _bare(whole.annotation)
        self.has_named_outputs = is_named_tuple(returned)
        if self.has_named_outputs:
            hints = self._annotations.of_class(returned)
            fields = (_port(name, hints.get(name, Any)) for name in returned._fields)
            self.outputs += (replace(f, is_stream=f.is_stream or whole.is_stream) for f in fields)
        else:
            self.outputs.append(whole)
        for port in self.outputs:
            self._declare("outputs", port.schema(is_input=False))


def _description(layers: list[Any]) -> str:
    """The docstring. For a callable object, that of `__call__` comes before that of its class."""
    functions_first = sorted(layers, key=lambda layer: not inspect.isroutine(layer))
    written = (layer.__doc__ for layer in functions_first if layer.__doc__ != partial.__doc__)
    return inspect.cleandoc(next(filter(None, written), "")).strip()


def _port(
    parameter: str,
    annotation: Any,
    default: Any = _UNSTATED,
    marker: PortMarker = _UNMARKED,
    *,
    is_stream: bool = False,
) -> FunctionPort:
    field = _field(annotation, default)
    is_stream = is_stream or _kind(annotation) in _STREAMS
    value = (
        next(iter(get_args(_bare(annotation))), Any) if is_stream else field.rebuild_annotation()
    )
    return FunctionPort(parameter, marker.name or parameter, value, is_stream, field, marker)


def _field(annotation: Any, default: Any) -> FieldInfo:
    if default is _UNSTATED:
        return FieldInfo.from_annotation(annotation)
    return FieldInfo.from_annotated_attribute(annotation, default)


def _bare(annotation: Any) -> Any:
    return get_args(annotation)[0] if get_origin(annotation) is Annotated else annotation


def _kind(annotation: Any) -> Any:
    return get_origin(_bare(annotation)) or _bare(annotation)
