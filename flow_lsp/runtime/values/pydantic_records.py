"""Dataclasses with the methods of pydantic's models, which import pydantic only to validate.

Defining a `BaseModel` takes a third of the time of a small `flow run`, which validates nothing.
"""

import copy
from collections.abc import Callable, Mapping
from dataclasses import MISSING, fields
from typing import Any, ClassVar, Self, TypeVar

from flow_lsp.base.status import invalid
from flow_lsp.base.wording import listed, quoted

_Record = TypeVar("_Record", bound="PydanticRecord")
_adapters: dict[type, Any] = {}


class PydanticRecord:
    """Takes its fields by position too, and refuses bad ones with `INVALID_ARGUMENT`."""

    __pydantic_config__ = {"extra": "forbid"}
    _POSITIONAL: ClassVar[tuple[str, ...]] = ()
    _stated_fields: frozenset[str]
    """The fields that were given, rather than left to their defaults."""

    def __init__(self, *positional: Any, **named: Any) -> None:
        if len(positional) > len(self._POSITIONAL):
            only = listed(self._POSITIONAL)
            raise TypeError(f"{type(self).__name__} takes only {only} by position")
        given = dict(**dict(zip(self._POSITIONAL, positional, strict=False)), **named)
        vars(self).update(vars(self.model_validate(given)))

    @classmethod
    def _spelt_out(cls, given: Mapping[str, Any]) -> Mapping[str, Any]:
        """The fields, with any short spelling made whole."""
        return given

    def _check(self) -> None:
        """Refuse fields that contradict each other."""

    @classmethod
    def __get_pydantic_core_schema__(cls, source: Any, handler: Any) -> Any:
        from pydantic_core import core_schema

        def validate(given: Any, validate_fields: Callable[[Any], Self]) -> Self:
            if not isinstance(given, Mapping):
                return validate_fields(given)
            made = validate_fields(dict(cls._spelt_out(given)))
            made._stated_fields = frozenset(given)
            made._check()
            return made

        # pydantic gives a second use of the class whatever has its `ref`, so the wrapper takes it.
        own = handler.resolve_ref_schema(handler(source)).copy()
        return core_schema.no_info_wrap_validator_function(validate, own, ref=own.pop("ref"))

    @classmethod
    def model_validate(cls, given: Any, /, **options: Any) -> Self:
        return _validated(cls, _adapter(cls).validate_python, given, options)

    @classmethod
    def model_validate_json(cls, given: str | bytes, /, **options: Any) -> Self:
        return _validated(cls, _adapter(cls).validate_json, given, options)

    @classmethod
    def model_json_schema(cls, **options: Any) -> dict[str, Any]:
        return dict(_adapter(cls).json_schema(**options))

    def model_dump(self, **options: Any) -> dict[str, Any]:
        return dict(_adapter(type(self)).dump_python(self, **options))

    def model_dump_json(self, **options: Any) -> str:
        return str(_adapter(type(self)).dump_json(self, **options), "utf-8")

    def model_copy(self, *, update: Mapping[str, Any] | None = None, deep: bool = False) -> Self:
        made = copy.deepcopy(self) if deep else copy.copy(self)
        vars(made).update(update or {})
        made._stated_fields = self._stated_fields.union(update or ())
        return made

    def __getstate__(self) -> dict[str, Any]:
        """A copy may be changed, so it goes without what a slot has cached."""
        return vars(self)


def unvalidated(cls: type[_Record], **given: Any) -> _Record:
    """A record of fields that are known to have the right types."""
    made: Any = object.__new__(cls)
    for each in fields(made):
        if each.name in given:
            setattr(made, each.name, given[each.name])
        else:
            factory = each.default_factory
            setattr(made, each.name, each.default if factory is MISSING else factory())
    record: _Record = made
    record._stated_fields = frozenset(given)
    record._check()
    return record


def _adapter(cls: type) -> Any:
    if cls not in _adapters:
        from pydantic import TypeAdapter

        _adapters[cls] = TypeAdapter(cls)
    return _adapters[cls]


def _validated(
    cls: type[_Record], validate: Callable[..., _Record], given: Any, options: dict[str, Any]
) -> _Record:
    from pydantic import ValidationError

    try:
        return validate(given, **options)
    except ValidationError as error:
        first = error.errors()[0]
        field = f"{quoted('.'.join(map(str, first['loc'])))} of " if first["loc"] else ""
        raise invalid(f"{field}an {cls.__name__} is wrong: {first['msg']}") from None
