"""Walks a value along a type: lists, structs and a host's types, with the path to a mismatch."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import Any, TypeAlias

from msgspec import UNSET

from flow_lsp.base.status import StatusCode, failure, invalid
from flow_lsp.base.wording import quoted
from flow_lsp.language.constants import Value
from flow_lsp.language.constraints import MatchingTimeout, broken_constraint
from flow_lsp.language.types import UNCONSTRAINED, Constraints, Field, Kind, Type
from flow_lsp.runtime.values.conversions import described
from flow_lsp.runtime.values.hosts import kind_name, normalize, to_python
from flow_lsp.runtime.values.kinds import NUMBERS, Chunk
from flow_lsp.runtime.values.models import built, dumped, is_model
from flow_lsp.runtime.values.sizes import deep_normalize, too_deep, with_text_keys

Cast: TypeAlias = Callable[[Value], Value]
HostTypes: TypeAlias = Callable[[str], Any]
"""Finds the pydantic class that has a tag, or gives None."""


class TypeMismatch(Exception):
    """A value does not fit. The reason follows its path, which grows on the way out."""

    def __init__(self, reason: str, *path: str | int) -> None:
        self.reason = reason
        self.path = list(path)

    def describe(self, root: str) -> str:
        steps = "".join(f"[{step}]" if isinstance(step, int) else f".{step}" for step in self.path)
        path = (root + steps).removeprefix(".")
        return f"`{path}` {self.reason}" if path else f"the value {self.reason}"


def expected(wanted: str, value: Value) -> TypeMismatch:
    value = normalize(value)
    if type(value) is str:
        return TypeMismatch(f"must be {wanted}, not the string {quoted(value)}")
    is_shown = type(value) in NUMBERS or isinstance(value, list | dict)
    return TypeMismatch(
        f"must be {wanted}, not {described(value) if is_shown else kind_name(value)}"
    )


def unchanged(value: Value) -> Value:
    return value


def record_in(value: Value) -> dict[str, Value]:
    record = normalize(value)
    if not isinstance(record, dict):
        raise expected("an object", value)
    return record


def fields_in(value: Value) -> dict[str, Value]:
    """As `record_in`, but a model's fields have their own names and not their aliases."""
    return record_in(dumped(value, by_name=True) if is_model(value) else value)


def _under_any_name(value: Value) -> dict[str, Value]:
    return record_in(value) | fields_in(value) if is_model(value) else record_in(value)


class Coercer(ABC):
    """Compiles types into casts that raise `TypeMismatch`. A subclass says how strict those are."""

    def __init__(self, host_types: HostTypes) -> None:
        self._host_types = host_types
        self._structs: dict[Type, Cast] = {}
        self._unfinished: set[Type] = set()
        self._is_recursive = False

    @property
    def is_in_struct(self) -> bool:
        """Whether what is being compiled is a field, or a part of one."""
        return bool(self._unfinished)

    @abstractmethod
    def scalar(self, type_: Type) -> Cast: ...

    @abstractmethod
    def items_in(self, value: Value) -> list[Value]: ...

    @abstractmethod
    def without_host_type(self, type_: Type) -> Cast: ...

    def compile(self, type_: Type) -> Cast:
        cast = self.unconstrained(type_)
        is_free = type_.constraints == UNCONSTRAINED
        return cast if is_free else self.constrained(cast, type_.constraints)

    def constrained(self, cast: Cast, constraints: Constraints) -> Cast:
        def check(value: Value) -> Value:
            if reason := broken_constraint(constraints, deep_normalize(value := cast(value))):
                raise TypeMismatch(reason)
            return value

        return check

    def unconstrained(self, type_: Type) -> Cast:
        if type_.tag:
            model = self._host_types(type_.tag)
            return _model(model) if model else self.without_host_type(type_)
        if type_.is_struct:
            return self.struct(type_)
        if type_.kind is Kind.LIST:
            return self._list_of(self.list_item(type_.element))
        if type_.kind is Kind.RECORD:
            return self.record(type_)
        if type_.kind is Kind.CHUNK:
            return _chunk
        return unchanged if type_.kind in (Kind.UNKNOWN, Kind.NULL) else self.scalar(type_)

    def item(self, type_: Type) -> Cast:
        return self.compile(type_)

    def list_item(self, type_: Type) -> Cast:
        return self.item(type_)

    def record(self, type_: Type) -> Cast:
        return _record_of(self.item(type_.element))

    def _list_of(self, cast: Cast) -> Cast:
        def cast_items(value: Value) -> list[Value]:
            done: list[Value] = []
            items = self.items_in(value)
            try:
                for item in items:
                    done.append(cast(item))
            except TypeMismatch as mismatch:
                mismatch.path.insert(0, len(done))
                raise
            return done

        return self.items_in if cast is unchanged else cast_items

    def struct(self, type_: Type) -> Cast:
        if type_ not in self._structs:
            fields: dict[str, Cast] = {}
            self._structs[type_] = lambda value: cast_fields(fields, _under_any_name(value))
            self._unfinished.add(type_)
            for name, field in type_.fields.items():
                fields[name] = _field(field, self.compile(field.type))
            self._unfinished.remove(type_)
        self._is_recursive |= type_ in self._unfinished
        return self._structs[type_]

    def finished(self, type_: Type, preface: str, root: str = "") -> Cast:
        try:
            cast = self.item(type_)
        except RecursionError:
            message = f"{preface}: its structs are nested too deeply"
            raise failure(StatusCode.RESOURCE_EXHAUSTED, message) from None

        def measured(value: Value) -> Value:
            deep_normalize(value)  # A cast copies a shared part each time that it occurs.
            return cast(value)

        return with_statuses(measured if self._is_recursive else cast, preface, root)


def with_statuses(cast: Cast, preface: str, root: str) -> Cast:
    """The cast, with failures that are statuses and start with `preface`. `root` starts a path."""

    def run(value: Value) -> Value:
        try:
            return cast(value)
        except TypeMismatch as mismatch:
            raise invalid(f"{preface}: {mismatch.describe(root)}") from mismatch.__cause__
        except MatchingTimeout as error:
            raise failure(StatusCode.DEADLINE_EXCEEDED, f"{preface}: {error}") from None
        except RecursionError:
            raise too_deep() from None

    return cast if cast is unchanged else run


def refused_by_pydantic(error: Any, skipped: int = 0) -> TypeMismatch:
    """The first problem of a `ValidationError`, without the first `skipped` steps of its path."""
    first = error.errors()[0]
    reason = "is required" if first["type"] == "missing" else f"is refused: {first['msg']}"
    return TypeMismatch(reason, *first["loc"][skipped:])


def cast_fields(casts: dict[str, Cast], record: dict[str, Value]) -> dict[str, Value]:
    done = {}
    try:
        for name, cast in casts.items():
            done[name] = cast(record.get(name))
    except TypeMismatch as mismatch:
        mismatch.path.insert(0, name)
        raise
    return done


def _field(field: Field, cast: Cast) -> Cast:
    default = None if field.default is UNSET else field.default
    is_required = field.must_be_given

    def cast_field(value: Value) -> Value:
        if value is None and (value := default) is None:
            if is_required:
                raise TypeMismatch("is required")
            return None
        return cast(value)

    return cast_field


def _record_of(cast: Cast) -> Cast:
    def cast_values(value: Value) -> dict[str, Value]:
        record = with_text_keys(record_in(value))
        return cast_fields(dict.fromkeys(record, cast), record)

    return record_in if cast is unchanged else cast_values


def _chunk(value: Value) -> Chunk:
    try:
        return Chunk.from_record(value)
    except ValueError:
        raise expected("a chunk", value) from None


def _model(model: Any) -> Cast:
    from pydantic import ValidationError

    def build(value: Value) -> Value:
        if isinstance(value, model):
            return value
        fields = value if model.__pydantic_root_model__ else fields_in(value)
        deep_normalize(fields)  # `to_python` copies a shared part each time that it occurs.
        try:
            return built(model, to_python(fields))
        except ValidationError as error:
            raise refused_by_pydantic(error) from error
        except Exception as error:  # A host's validators can raise anything.
            raise TypeMismatch(f"is refused: {error}") from error

    return build
