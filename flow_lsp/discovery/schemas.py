"""`ActionSchema(...)` and `ActionSchema.model_validate({...})` as signatures."""

import ast
from collections.abc import Callable
from typing import Any

import msgspec
from msgspec import UNSET
from msgspec.structs import replace

from flow_lsp.discovery.annotations import Annotations
from flow_lsp.discovery.callees import inlined
from flow_lsp.discovery.library_schemas import StandardPort, StandardSchema, parts_of
from flow_lsp.discovery.names import External
from flow_lsp.discovery.scopes import Code, last_name
from flow_lsp.discovery.values import Table, Values
from flow_lsp.language.words import media_type_tag
from flow_lsp.schema.json_schema.keywords import Schema
from flow_lsp.schema.python_types import typed_port
from flow_lsp.schema.signature import PortSignature, Signature, by_name, header

_PARAMETERS = {
    "ActionSchema": ("name", "description", "inputs", "outputs", "headers", "output_to_json_field"),
    "ActionPortSchema": (
        *("name", "type", "description", "required", "unary"),
        *("autofills", "typeinfo", "json_schema"),
    ),
    "ActionHeaderSchema": ("name", "description", "default"),
}
_FROM_DICTIONARY = "model_validate"


class SchemaReader:
    """Reads one call. A side with a part that is computed is left open."""

    def __init__(self, values: Values, tag_of: Callable[[Code], str | None]) -> None:
        self._values = values
        self._annotations = Annotations(values, tag_of)
        self.tags: dict[str, Code | None] = {}
        """The tags in the media types of the ports, each with the class given beside it."""

    def action(self, call: Code) -> Signature | None:
        """The action that a call declares, if it is a schema and its name is known."""
        given = self._given(call, "ActionSchema")
        if given is None or not (name := self._values.text(given.entries.get("name"))):
            return None
        if self._is_standard(call):
            return None  # The standard action is found by itself.
        module = call.scope.module
        altered = not module.altered.isdisjoint(module.holders.get(call.node, ()))
        inputs, open_inputs = self._side(given, "inputs")
        outputs, open_outputs = self._side(given, "outputs")
        return Signature(
            name,
            self._description(given),
            {} if altered else inputs,
            {} if altered else outputs,
            self.headers(given),
            open_inputs=open_inputs or altered,
            open_outputs=open_outputs or altered,
            origin=call.origin,
            confirm=self._constant(given, "confirm") is True,
            once=self._constant(given, "once") is True,
        )

    def makes_schema(self, call: Code) -> bool:
        return self._given(call, "ActionSchema") is not None

    def name_of(self, written: Code | None) -> str | None:
        """The name of the action whose schema an expression is."""
        call = self._values.definition(written)
        given = self._given(call, "ActionSchema") if call else None
        return self._values.text(given.entries.get("name")) if given else None

    def written(self, call: Code) -> Table:
        """What an action's schema is made from."""
        return self._given(call, "ActionSchema") or Table(open=True)

    def written_port(self, port: Code) -> Table:
        return self._part(port, "ActionPortSchema")

    def _given(self, call: Code, wanted: str) -> Table | None:
        """What a schema of the `wanted` class is made from, if `call` makes one."""
        schema_class = self._values.names.schema_class
        match call.node:
            case StandardSchema(action=action) if wanted == "ActionSchema":
                return Table({key: call.at(part) for key, part in parts_of(action).items()})
            case ast.Call(func=ast.Attribute(value=original, attr="model_copy")):
                return self._copied(call, call.at(original), wanted)
            case ast.Call(func=ast.Attribute(value=owner, attr=method), args=[data]) if (
                method == _FROM_DICTIONARY and schema_class(call.at(owner)) == wanted
            ):
                return self._values.table(call.at(data))
            case ast.Call(func=callee) if schema_class(call.at(callee)) == wanted:
                return self._values.arguments(call, _PARAMETERS[wanted])
        if result := self._result_of(call):
            return None if result.altered else self._given(result, wanted)
        return None

    def _result_of(self, call: Code) -> Code | None:
        """What a helper returns, if its text says that it may be a schema or a port."""
        node = call.node
        helper = self._values.definition(call.at(node.func)) if isinstance(node, ast.Call) else None
        if helper is None or not isinstance(helper.node, ast.FunctionDef):
            return None
        text = "".join(helper.scope.module.lines[helper.node.lineno - 1 : helper.node.end_lineno])
        if "schema" not in text.lower() and "Port" not in text:
            return None
        return self._values.definition(inlined(call, self._values))

    def _is_standard(self, call: Code) -> bool:
        result = self._result_of(call) or call
        return isinstance(result.node, StandardSchema)

    def _copied(self, call: Code, written: Code, wanted: str) -> Table | None:
        original = self._values.definition(written)
        if original is None or (given := self._given(original, wanted)) is None:
            return None
        if update := self._values.arguments(call).entries.get("update"):
            changes = self._values.table(update)
            given = Table(open=True) if changes.open else given
            given.update(changes)
        return given

    def _part(self, written: Code, wanted: str) -> Table:
        """What a port or header is made from: its class's arguments, or a plain dictionary."""
        code = self._values.definition(written)
        if code is None or code.altered:
            return Table(open=True)
        return self._given(code, wanted) or self._values.table(code)

    def _side(self, given: Table, side: str) -> tuple[dict[str, PortSignature], bool]:
        if side not in given.entries:
            return {}, given.open
        table = self._values.table(given.entries[side])
        ports = [self._port(name, code) for name, code in table.entries.items()]
        return by_name(ports), table.open or None in ports

    def _port(self, name: str, code: Code) -> PortSignature | None:
        """A port, or None if we cannot tell whether it is a stream: either guess could be wrong."""
        if (found := self._values.definition(code)) and isinstance(found.node, StandardPort):
            return replace(found.node.port, name=name)
        given = self._part(code, "ActionPortSchema")
        unary = self._values.constant(given.entries["unary"]) if "unary" in given.entries else False
        if unary is UNSET or (given.open and "unary" not in given.entries):
            return None
        port = PortSignature(
            name,
            stream=not unary,
            unknown_count="unary" not in given.entries,
            description=self._description(given),
            origin=(self._values.definition(code) or code).origin,
        )
        if given.open:
            return port
        filled = "autofills" in given.entries and self._constant(given, "autofills") not in (
            None,
            [],
        )
        required = self._constant(given, "required") is True and not filled
        return self._typed(replace(port, required=required), given)

    def _typed(self, port: PortSignature, given: Table) -> PortSignature:
        """Give a port the first type that it has of: tag, `json_schema`, `typeinfo`, `type`."""
        declared, python_type = given.entries.get("type"), given.entries.get("typeinfo")
        if python_type and self._values.constant(python_type) is None:
            python_type = None
        if (media := self._values.text(declared)) is not None:
            port = replace(port, media_type=media)
        elif declared:
            port, python_type = (
                replace(port, media_type=self._class_name(declared)),
                python_type or declared,
            )
        if "." in (tag := media_type_tag(port.media_type) or ""):
            self.tags[tag] = self._values.definition(python_type) or self.tags.get(tag)
        schema = self._stated_schema(given.entries.get("json_schema"))
        if schema is None and python_type:
            schema = self._annotations.schema_of(python_type)
        return typed_port(port, schema)

    def _class_name(self, code: Code) -> str:
        meaning = self._values.resolve(code)
        if isinstance(meaning, Code) and isinstance(meaning.node, ast.ClassDef):
            return meaning.node.name
        return meaning.name if isinstance(meaning, External) and meaning.name != "Any" else ""

    def _stated_schema(self, written: Code | None) -> Schema | None:
        """A port's own `json_schema`: JSON text, a dictionary, or that of a model."""
        if written is None or self._values.constant(written) in (None, ""):
            return None
        code = self._values.definition(written) or written
        match code.node:
            case ast.Call(args=[inner]) if self._values.callee(code) == "json.dumps":
                return self._stated_schema(code.at(inner))
            case ast.Call(func=ast.Attribute(value=model) as method):
                if last_name(method) == "model_json_schema":
                    return self._annotations.schema_of(code.at(model))
        value = self._values.constant(code)
        try:
            value = msgspec.json.decode(value) if isinstance(value, str) else value
        except msgspec.DecodeError:
            return {}
        return value if isinstance(value, dict) else {}

    def headers(self, given: Table) -> dict[str, PortSignature]:
        return {
            name: header(
                name, self._description(self._part(code, "ActionHeaderSchema")), code.origin
            )
            for name, code in self._values.table(given.entries.get("headers")).entries.items()
        }

    def _description(self, given: Table) -> str:
        return (self._values.text(given.entries.get("description")) or "").strip()

    def _constant(self, given: Table, key: str) -> Any:
        return self._values.constant(given.entries.get(key))
