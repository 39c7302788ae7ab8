"""Types as a model that writes flows is shown them: each record once, by its name."""

import json
import re
from collections import deque
from typing import Any

from msgspec import UNSET

from flow_lsp.language.constants import Value
from flow_lsp.language.types import Constraints, Field, Kind, Type
from flow_lsp.schema.json_schema.writer import json_constant, write_type

_LENGTHS = {Kind.STRING: "characters", Kind.BYTES: "bytes", Kind.LIST: "items", Kind.RECORD: "keys"}
_NO_LIMITS = ("default", "description", "examples", "prefixItems", "title")
"""The keywords of JSON Schema that say nothing new beside a type's spelling."""


class TypeListing:
    def __init__(self) -> None:
        self._names: dict[tuple[str, str], str] = {}
        """The listed names, by own name and schema, since two classes may share a name."""
        self._by_identity: dict[int, str] = {}
        self._pending: deque[tuple[str, Type]] = deque()
        self._records: list[Type] = []
        """Kept, so that no identity is used again."""

    def spelt(self, type_: Type, place: str) -> str:
        """A type's spelling, with its choices, range and null.

        `place` names a record without a name.
        """
        limits = _limits(type_.constraints, type_.kind) if not type_.members else []
        spelling = " ".join([self._bare(type_, place), *limits])
        return f"{spelling} or null" if type_.nullable else spelling

    def described(self) -> dict[str, Any]:
        """The records that `spelt` has named, and those within them."""
        described = {}
        while self._pending:
            name, record = self._pending.popleft()
            fields = {key: self._field(field, key) for key, field in record.fields.items()}
            about = {"description": record.description} if record.description else {}
            others = {"other_fields": self.spelt(record.item, name)} if record.item else {}
            described[name] = about | {"fields": fields} | others
        return described

    def _bare(self, type_: Type, place: str) -> str:
        if type_.members:
            return " or ".join(self.spelt(member, place) for member in type_.members)
        if type_.fields:
            return self._name_of(type_, place)
        if type_.positions:
            return "[" + ", ".join(self.spelt(each, place) for each in type_.positions) + "]"
        if type_.item and not type_.tag:
            return f"{type_.kind.value}[{self.spelt(type_.item, place)}]"
        return str(type_)

    def _name_of(self, record: Type, place: str) -> str:
        if (name := self._by_identity.get(id(record.fields))) is None:
            title = record.title if record.title.isidentifier() else ""
            own = record.tag or record.name or title or re.sub(r"[\W_]", "", place.title())
            shape = write_type(Type(Kind.RECORD, record.item, fields=record.fields))
            key = own, json.dumps(shape, default=str)
            if (name := self._names.get(key)) is None:
                name, number, taken = own, 1, set(self._names.values())
                while name in taken:
                    name = f"{own}{(number := number + 1)}"
                self._names[key] = name
                self._pending.append((name, record))
            self._by_identity[id(record.fields)] = name
            self._records.append(record)
        return name

    def _field(self, field: Field, name: str) -> dict[str, Any]:
        if field.alias_of:
            return {"same_as": field.alias_of}
        facts = {
            "type": self.spelt(field.value_type, name),
            "required": field.must_be_given,
            "read_only": field.read_only,
            "description": field.description,
        }
        default = {} if field.default is UNSET else {"default": json_constant(field.default)}
        return {key: fact for key, fact in facts.items() if fact} | default


def _limits(constraints: Constraints, kind: Kind) -> list[str]:
    limits = []
    if constraints.one_of:
        limits.append(f"one of {_json(constraints.one_of)}")
    if constraints.bounds:
        low, high = ("" if end is None else json_constant(end) for end in constraints.bounds)
        limits.append(f"{low}..{high} {_LENGTHS.get(kind, '')}".rstrip())
    if constraints.matching:
        limits.append(f"matching {_json(constraints.matching)}")
    if constraints.unique:
        limits.append("unique")
    for keyword, value in constraints.keywords.items():
        if keyword not in _NO_LIMITS and not keyword.startswith("x-"):
            limits.append(f"({keyword}: {_json(value)})")
    return limits


def _json(value: Value) -> str:
    return json.dumps(json_constant(value), ensure_ascii=False, default=str)
