"""The dialects of JSON Schema: the older ones in the words of 2020-12, and validation in each."""

import re
from collections.abc import Iterator
from functools import cache
from typing import TYPE_CHECKING, Any

from flow_lsp.base.limits import MAX_TYPE_DEPTH
from flow_lsp.language.regexes import MatchingTimeout, RegexError, is_found
from flow_lsp.schema.json_schema.keywords import Schema

if TYPE_CHECKING:
    from jsonschema import ValidationError

_CURRENT = "202012"
_ADDRESS = re.compile(
    r"https?://json-schema\.org/(?:draft-0([467])/|draft/(2019-09|2020-12)/)?schema#?"
)
_WITH_ONE = [
    "additionalItems",
    "additionalProperties",
    "contains",
    "else",
    "if",
    "items",
    "not",
    "propertyNames",
    "then",
    "unevaluatedItems",
    "unevaluatedProperties",
    "allOf",
    "anyOf",
    "oneOf",
    "prefixItems",
]
"""The keywords that hold a schema, or a list of them."""
_WITH_NAMED = [
    "$defs",
    "definitions",
    "dependencies",
    "dependentSchemas",
    "patternProperties",
    "properties",
]
_BESIDE_A_REFERENCE = ("$ref", "$defs", "definitions", "default", "description", "title")


def dialect_of(schema: Schema) -> str | None:
    """`4`, `6`, `7`, `201909` or `202012`. None for one that we do not know."""
    if "$schema" not in schema:
        return _CURRENT
    found = _ADDRESS.fullmatch(str(schema["$schema"]))
    return (found[1] or found[2] or _CURRENT).replace("-", "") if found else None


def upgraded(schema: Schema) -> Schema:
    """The same schema in the dialect 2020-12, which is the one that `read_type` knows."""
    dialect = dialect_of(schema)
    if dialect in (_CURRENT, None):
        return schema
    rest = {key: value for key, value in schema.items() if key != "$schema"}
    current: Schema = _upgraded(rest, dialect != "201909", 4 * MAX_TYPE_DEPTH)
    return current


def _upgraded(part: Any, is_draft: bool, levels: int) -> Any:
    if not levels:
        return {}
    if isinstance(part, list):
        return [_upgraded(each, is_draft, levels - 1) for each in part]
    if not isinstance(part, dict):
        return part
    is_bare = is_draft and "$ref" in part  # The drafts ignore what stands beside a reference.
    new = {key: value for key, value in part.items() if not is_bare or key in _BESIDE_A_REFERENCE}
    for key in new.keys() & _WITH_ONE:
        new[key] = _upgraded(new[key], is_draft, levels - 1)
    for key in new.keys() & _WITH_NAMED:
        if isinstance(named := new[key], dict):
            new[key] = {name: _upgraded(each, is_draft, levels - 1) for name, each in named.items()}
    if isinstance(new.get("items"), list):
        new["prefixItems"] = new.pop("items")
        if "additionalItems" in new:
            new["items"] = new.pop("additionalItems")
    if isinstance(dependencies := new.pop("dependencies", None), dict):
        for name, needs in dependencies.items():
            key = "dependentRequired" if isinstance(needs, list) else "dependentSchemas"
            new[key] = {**new.get(key, {}), name: needs}
    for flag, bound in (("exclusiveMinimum", "minimum"), ("exclusiveMaximum", "maximum")):
        if isinstance(new.get(flag), bool) and new.pop(flag) and bound in new:
            new[flag] = new.pop(bound)
    return new


class Validator:
    """Validates values in a schema's own dialect, with ECMAScript's patterns, and offline.

    `problem` raises `referencing.exceptions.Unresolvable` for a `$ref` that leads nowhere.
    """

    def __init__(self, schema: Schema) -> None:
        from referencing import Registry

        self._kind = _validator_class(dialect_of(schema) or _CURRENT)
        # With `$schema`, a reference to the root would go back to the library's own class.
        self._schema = {key: value for key, value in schema.items() if key != "$schema"}
        self._validator = self._kind(self._schema, registry=Registry())

    def own_problem(self) -> "ValidationError | None":
        """Why the schema itself is not one."""
        from jsonschema.exceptions import best_match

        found: ValidationError | None = best_match(
            self._kind(self._kind.META_SCHEMA).iter_errors(self._schema)
        )
        return found

    def problem(self, value: Any) -> "ValidationError | None":
        from jsonschema import ValidationError
        from jsonschema.exceptions import best_match

        try:
            found: ValidationError | None = best_match(self._validator.iter_errors(value))
        except MatchingTimeout as error:
            return ValidationError(str(error))
        except re.error:  # `unevaluatedProperties` reads `patternProperties` in Python's syntax.
            return None
        return found


@cache
def _validator_class(dialect: str) -> Any:
    import jsonschema

    base = getattr(jsonschema, f"Draft{dialect}Validator")

    def pattern(_: Any, wanted: str, value: Any, _schema: Schema) -> Iterator["ValidationError"]:
        if isinstance(value, str) and _matches(wanted, value) is False:
            yield jsonschema.ValidationError(f"{value!r} does not match {wanted!r}")

    def by_pattern(validator: Any, patterns: Schema, value: Any, _schema: Schema) -> Iterator[Any]:
        for key in value if isinstance(value, dict) else ():
            for wanted, part in patterns.items():
                if _matches(wanted, key):
                    yield from validator.descend(value[key], part, path=key, schema_path=wanted)

    def others(validator: Any, allowed: Any, value: Any, schema: Schema) -> Iterator[Any]:
        if isinstance(value, dict):
            patterns = schema.get("patternProperties", ())
            rest = {
                key: each
                for key, each in value.items()
                if all(_matches(wanted, key) is False for wanted in patterns)
            }
            listed = {"properties": schema.get("properties", {})}
            yield from base.VALIDATORS["additionalProperties"](validator, allowed, rest, listed)

    own = {"pattern": pattern, "patternProperties": by_pattern, "additionalProperties": others}
    return jsonschema.validators.extend(base, own)  # type: ignore[no-untyped-call]


def _matches(pattern: str, text: str) -> bool | None:
    """Whether a pattern matches. None for syntax that we lack, which the schema's owner checks."""
    try:
        return is_found(pattern, text)
    except RegexError:
        return None
