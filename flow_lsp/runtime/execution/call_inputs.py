"""The check of what a step gives a call. The checker has already compared the types."""

from collections.abc import Iterable
from contextlib import suppress
from decimal import Decimal
from functools import partial

from flow_lsp.base.status import StatusException, invalid
from flow_lsp.language.constants import Value
from flow_lsp.language.types import Kind, Type
from flow_lsp.runtime.execution.base_activation import BaseActivation
from flow_lsp.runtime.execution.gate import Relay
from flow_lsp.runtime.execution.inputs import needs_value, own_validators
from flow_lsp.runtime.streams.batches import Batch
from flow_lsp.runtime.values.coercion import Cast, unchanged
from flow_lsp.runtime.values.conversions import Unreadable, whole_number
from flow_lsp.runtime.values.json_values import holds_decimals, with_decimals
from flow_lsp.runtime.values.validation import refusal
from flow_lsp.schema.signature import PortSignature


class CallInputCheck:
    """Checks a call's input: no required value is missing, and each number is of its kind."""

    __slots__ = ("_activation", "_convert", "_is_needed", "_port")

    def __init__(self, activation: BaseActivation, port: PortSignature, convert: Cast) -> None:
        self._activation, self._port = activation, port
        self._convert = unchanged if port.name in own_validators(activation.handler) else convert
        self._is_needed = _is_needed(port)

    @staticmethod
    def conversion_for(action: str, port: PortSignature, given: Iterable[Type]) -> Cast | None:
        """The `convert` for values of these types, or None if they need no check."""
        convert: Cast
        if port.type.kind is Kind.INTEGER and any(t.kind is not Kind.INTEGER for t in given):
            convert = _without_fraction
        elif holds_decimals(port.type):
            convert = partial(with_decimals, type_=port.type)
        else:
            return unchanged if _is_needed(port) else None

        def converted(value: Value) -> Value:
            try:
                return convert(value)
            except Unreadable as error:
                raise invalid(f"{refusal(port.name, action)}: {error.status.message}") from None

        return converted

    def values(self, batch: Batch) -> Batch:
        if self._is_needed and batch[0] is None:
            self._refuse("null")
        self._is_needed, convert = False, self._convert
        if convert is unchanged or (self._port.type.kind is Kind.INTEGER and _are_integers(batch)):
            return batch
        return list(map(convert, batch))

    def end(self) -> None:
        if self._is_needed:
            self._refuse("nothing")

    def _refuse(self, got: str) -> None:
        handler, port = self._activation.handler, self._port
        if isinstance(handler, Relay) and port.type.kind is Kind.UNKNOWN:
            return  # Only the other side knows whether its function takes `None`.
        if validate := own_validators(handler).get(port.name):
            with suppress(StatusException):
                validate(None)
                return
        raise needs_value(self._activation.schema.name, port.name, got=got)


def _is_needed(port: PortSignature) -> bool:
    return port.required and not port.stream and not port.type.nullable


def _are_integers(batch: Batch) -> bool:
    return type(batch[0]) is int if len(batch) == 1 else {*map(type, batch)} == {int}


def _without_fraction(value: Value) -> Value:
    return whole_number(value) if isinstance(value, float | Decimal) else value
