"""`value as T`."""

from flow_lsp.base.wording import quoted
from flow_lsp.language.constants import Value
from flow_lsp.language.nulls import CASTS_THAT_PASS_NULL
from flow_lsp.language.types import Kind, Type
from flow_lsp.runtime.values import conversions
from flow_lsp.runtime.values.coercion import (
    Cast,
    Coercer,
    HostTypes,
    TypeMismatch,
    expected,
    unchanged,
)
from flow_lsp.runtime.values.hosts import normalize

_CASTS: dict[Kind, Cast] = {
    Kind.STRING: conversions.text,
    Kind.BYTES: conversions.utf8,
    Kind.BOOL: conversions.boolean,
    Kind.INTEGER: conversions.integer,
    Kind.NUMBER: conversions.number,
    Kind.NUMERIC: conversions.number,
    Kind.DECIMAL: conversions.decimal,
    Kind.DURATION: conversions.duration,
    Kind.TIME: conversions.instant,
}
_FIELD_CASTS = _CASTS | {
    Kind.INTEGER: conversions.whole_number,
    Kind.NUMBER: conversions.float_or_decimal,
    Kind.NUMERIC: conversions.float_or_decimal,
}


def compile_cast(target: Type, host_types: HostTypes) -> Cast:
    """The cast to a type. A tag that the host lacks fails only when a value is cast."""
    if not target.tag and target.kind in _CASTS:
        convert = _CASTS[target.kind]
        if target.kind not in CASTS_THAT_PASS_NULL:
            return convert
        return lambda value: None if value is None else convert(value)
    return _Caster(host_types).finished(target, f"cannot cast to {quoted(str(target))}")


class _Caster(Coercer):
    """Converts whatever it can, except that a struct's integer and object fields refuse some."""

    def scalar(self, type_: Type) -> Cast:
        convert = (_FIELD_CASTS if self.is_in_struct else _CASTS)[type_.kind]
        passes_null = type_.kind in CASTS_THAT_PASS_NULL

        def cast(value: Value) -> Value:
            try:
                return None if value is None and passes_null else convert(value)
            except conversions.Unreadable as error:
                raise expected(error.wanted, value) from None

        return cast

    def record(self, type_: Type) -> Cast:
        return super().record(type_) if self.is_in_struct else unchanged

    def items_in(self, value: Value) -> list[Value]:
        items = normalize(value)
        return items if isinstance(items, list) else [value]

    def without_host_type(self, type_: Type) -> Cast:
        def refuse(_value: Value) -> Value:
            raise TypeMismatch(
                f"needs the type {quoted(str(type_))}, which the host has not registered"
            )

        return refuse
