"""The one check of values from outside a run, whichever way they come in.

`check_names` refuses an unknown or a missing input, and `bind_inputs` holds each port to its
count, type and constraints. What passes between the steps of a flow was checked before the run,
apart from what only a value can show, which `call_inputs.py` checks.
"""

from collections.abc import Collection, Mapping
from contextlib import suppress
from functools import partial
from typing import Any
from weakref import WeakKeyDictionary

from flow_lsp.base.status import StatusException, invalid
from flow_lsp.base.wording import listed, nearest, quoted
from flow_lsp.language.constants import Value
from flow_lsp.language.constraints import TOLERATED_KEYS
from flow_lsp.language.types import UNCONSTRAINED, Kind, Type
from flow_lsp.runtime.execution.base_activation import BaseActivation
from flow_lsp.runtime.failures import FlowFailure
from flow_lsp.runtime.schemas import ActionSchema, RequiredHeaderSchema
from flow_lsp.runtime.streams.batches import Batch
from flow_lsp.runtime.streams.channel import Channel
from flow_lsp.runtime.streams.checks import apply_check
from flow_lsp.runtime.values.coercion import Cast, unchanged
from flow_lsp.runtime.values.validation import admits_null, compile_validator, refusal
from flow_lsp.schema.live import python_type_of, signature_of
from flow_lsp.schema.signature import PortSignature, Signature

_HostTypes = Mapping[str, type]
_validators: WeakKeyDictionary[Signature, tuple[_HostTypes, dict[str, Cast]]] = WeakKeyDictionary()
_NO_VALIDATORS: dict[str, Cast] = {}
_NONE: frozenset[type] = frozenset()
_FITTING: dict[Kind, frozenset[type]] = {
    Kind.BOOL: frozenset({bool}),
    Kind.INTEGER: frozenset({int}),
    Kind.NUMBER: frozenset({int, float}),
    Kind.STRING: frozenset({str}),
    Kind.BYTES: frozenset({bytes}),
}


class PortValues(list[Value]):
    """The values for one port, where a plain list could also be its one value."""


class ValidatingHandler:
    """A handler that converts its own inputs, and so decides what they may be."""

    validators: Mapping[str, Cast]
    """One for each input, apart from those that it hands to its function as nodes."""


def own_validators(handler: object) -> Mapping[str, Cast]:
    return handler.validators if isinstance(handler, ValidatingHandler) else _NO_VALIDATORS


def check_names(action: Signature, given: Collection[str]) -> None:
    ports = action.inputs
    for name in given:
        if name not in ports:
            meant = nearest(name, ports) if isinstance(name, str) else None
            hint = (
                f"did you mean {quoted(meant)}?" if meant else f"it has {listed(ports) or 'none'}"
            )
            raise invalid(f"{quoted(action.name)} has no input {quoted(str(name))}; {hint}")
    if missing := [name for name, port in ports.items() if port.required and name not in given]:
        raise needs_value(action.name, *missing)


def needs_value(action: str, *ports: str, got: str = "") -> StatusException:
    return invalid(
        f"{quoted(action)} needs a value for {listed(ports)}{got and f', and got {got}'}"
    )


def needs_header(action: str, name: str) -> StatusException:
    return invalid(f"{quoted(action)} needs the header {quoted(name)}")


def check_call(activation: BaseActivation, arguments: Mapping[str, Value]) -> None:
    """Refuse a missing header or a wrong argument now, as the typed function would on starting."""
    schema, handler = activation.schema, activation.handler
    if not isinstance(handler, ValidatingHandler):
        return
    for name, header in schema.headers.items():
        if isinstance(header, RequiredHeaderSchema) and name not in activation.headers:
            raise needs_header(schema.name, name)
    for name, validate in handler.validators.items():
        if (given := arguments.get(name)) is not None:
            for value in [given] if schema.inputs[name].unary else given:
                validate(value)


def values_for(schema: ActionSchema, name: str, given: Any, host_types: _HostTypes) -> list[Value]:
    """A Python argument as a port's values. A list is several values, unless the port takes a list.

    So a port of type `list[integer]` takes `[1, 2]` as well as `[[1, 2]]`.
    """
    if not isinstance(given, list | tuple):
        return [given]
    port = signature_of(schema).inputs[name]
    if port.stream or port.type.kind is not Kind.LIST or isinstance(given, PortValues):
        return list(given)
    if len(given) == 1:
        with suppress(StatusException):
            return [_validators_of(schema, host_types)[name](given[0])]
    return [given]


def check_values(
    schema: ActionSchema, inputs: Mapping[str, list[Value]], host_types: _HostTypes
) -> dict[str, list[Value]]:
    """Refuse or convert now what `bind_inputs` would, for a caller that starts the run later."""
    check_names(signature_of(schema), inputs)
    converted = {}
    for name, values in inputs.items():
        port, cast = signature_of(schema).inputs[name], _validators_of(schema, host_types)[name]
        check = _PortCheck(schema.name, port, cast, converts=True)
        converted[name] = list(check.values(values)) if values else []
        check.end()
    return converted


def checked_outputs(
    action: str,
    types: Mapping[str, Type],
    outputs: Mapping[str, list[Value]],
    host_types: _HostTypes,
) -> dict[str, list[Value]]:
    """Validate the outputs that a person gives in place of a handler's."""
    checked = {}
    for name, values in outputs.items():
        cast = compile_validator(types[name], name, refusal(name, action, "output"), host_types.get)
        checked[name] = [cast(value) for value in values if value is not None]
    return checked


def bind_inputs(activation: BaseActivation, host_types: _HostTypes) -> None:
    """Check the values that are there, which may raise. A later one that fails stops the run."""
    schema, validators = activation.schema, own_validators(activation.handler)
    for name, port in signature_of(schema).inputs.items():
        channel, own = activation.inputs.get(name), validators.get(name)
        if own is None and channel and _fits_as_it_is(channel, port):
            continue
        cast = own or _validators_of(schema, host_types).get(name, unchanged)
        check = _PortCheck(schema.name, port, cast, converts=own is None)
        if channel is None:
            check.end()
        elif not port.stream or cast is not unchanged:
            apply_check(channel, check, partial(_stop, activation))


def _stop(activation: BaseActivation, failure: FlowFailure) -> None:
    if activation.run:
        activation.run.stop(failure)


def _fits_as_it_is(channel: Channel, port: PortSignature) -> bool:
    """The quick answer for the commonest input: one plain value, which is there already."""
    only = channel.last
    is_alone = channel.ended and channel.first and channel.first.next is only
    return (
        bool(is_alone)
        and len(only.batch) == 1
        and type(only.batch[0]) in _classes_that_fit(port.type)
    )


class _PortCheck:
    """Checks one input.

    Without `converts`, values pass unchanged, and `cast` only validates them.
    """

    __slots__ = ("_action", "_as_they_are", "_cast", "_converts", "_count", "_port")

    def __init__(self, action: str, port: PortSignature, cast: Cast, *, converts: bool) -> None:
        self._action, self._port, self._cast, self._converts = action, port, cast, converts
        self._count = 0
        self._as_they_are = _classes_that_fit(port.type) if converts else _NONE

    def values(self, batch: Batch) -> Batch:
        self._count += len(batch)
        if not self._port.stream:
            if self._count > 1:
                raise invalid(f"{refusal(self._port.name, self._action)}: it takes only one value")
            if batch[0] is None:
                self._check_null("null")
                return batch
        if self._as_they_are.issuperset(map(type, batch)):
            return batch
        if self._converts and not admits_null(self._port.type):
            self._refuse_nulls(batch)
        converted = list(map(self._cast, batch))
        return converted if self._converts else batch

    def _refuse_nulls(self, batch: Batch) -> None:
        for position, value in enumerate(batch, self._count - len(batch) + 1):
            if value is None:
                raise invalid(f"{refusal(self._port.name, self._action)}: value {position} is null")

    def end(self) -> None:
        if not self._count and not self._port.stream:
            self._check_null("")

    def _check_null(self, got: str) -> None:
        port = self._port
        if not port.required or port.type.nullable:
            return
        if not self._converts:
            with suppress(StatusException):
                self._cast(None)
                return
        raise needs_value(self._action, port.name, got=got)


def _classes_that_fit(type_: Type) -> frozenset[type]:
    """The classes whose every value fits the type, so that the values need no check."""
    is_plain = type_.constraints is UNCONSTRAINED and not type_.members and not type_.tag
    return _FITTING.get(type_.kind, _NONE) if is_plain else _NONE


def _validators_of(schema: ActionSchema, host_types: _HostTypes) -> dict[str, Cast]:
    action = signature_of(schema)
    if (known := _validators.get(action)) is None or known[0] is not host_types:
        casts = {name: _validator(schema, port, host_types) for name, port in action.inputs.items()}
        known = _validators[action] = host_types, casts
    return known[1]


def _validator(schema: ActionSchema, port: PortSignature, host_types: _HostTypes) -> Cast:
    type_, preface = port.type, refusal(port.name, schema.name)
    if TOLERATED_KEYS in type_.constraints.keywords:
        return unchanged  # A standard action checks its own settings, and words that better.
    python_type = python_type_of(schema.inputs[port.name])
    is_described = type_.kind is not Kind.UNKNOWN or type_.members
    is_builtin = isinstance(python_type, type) and python_type.__module__ == "builtins"
    if (
        python_type is None
        or is_builtin
        or not (is_described or type_.constraints != UNCONSTRAINED)
    ):
        return compile_validator(type_, port.name, preface, host_types.get)
    from flow_lsp.runtime.values.python_validation import python_validator

    validate = python_validator(python_type, port.name, preface)
    return lambda value: None if value is None else validate(value)
