"""An action as a tool: the definition that a model is shown, and its arguments as inputs."""

import re
from collections.abc import Iterable, Mapping
from functools import cached_property
from hashlib import sha256
from itertools import islice
from typing import Any

from pydantic import BaseModel, ValidationError

from flow_lsp.base.status import invalid
from flow_lsp.base.wording import listed, nearest, quoted
from flow_lsp.llm.json_schemas import Schema, object_schema, port_schema, without_read_only
from flow_lsp.runtime.actions.action import ActionRegistry
from flow_lsp.runtime.schemas import ActionSchema
from flow_lsp.runtime.values.edges import compile_validator
from flow_lsp.runtime.values.sizes import too_deep
from flow_lsp.schema.catalogue import Catalogue
from flow_lsp.schema.environment import Environment
from flow_lsp.schema.live import live_action, live_types
from flow_lsp.schema.signature import PortSignature

_TOOL_NAME = re.compile(r"[A-Za-z_][A-Za-z0-9_-]{0,63}")
_MOST_PROBLEMS = 10
_LONGEST_PROBLEM = 300
_HOSTS_PORTS = {("flow_run", "input_streams")}
"""Inputs that only a program can make use of."""


def tool_name(action: str) -> str:
    """A name that every provider takes, and that is the same in every turn."""
    if _TOOL_NAME.fullmatch(action):
        return action
    readable = re.sub(r"^[^A-Za-z]|[^A-Za-z0-9_-]", "_", action)[:55]
    return f"{readable}_{sha256(action.encode(errors='replace')).hexdigest()[:8]}"


class Tool:
    def __init__(self, schema: ActionSchema, registry: ActionRegistry) -> None:
        self.schema = schema
        self._types = registry.types
        entry = live_action(schema)
        env = Environment([lambda: Catalogue((entry,), tuple(live_types(schema)))])
        signature = env.action(schema.name)
        assert signature is not None
        self._stated = {port.name: port.json_schema for port in (*entry.inputs, *entry.outputs)}
        self._outputs = signature.outputs
        self._inputs = {
            name: port
            for name, port in signature.inputs.items()
            if (schema.name, name) not in _HOSTS_PORTS
        }

    @property
    def definition(self) -> dict[str, Any]:
        name, description = self.schema.name, self.schema.description
        return {"name": name, "description": description, "input_schema": self.input_schema}

    @cached_property
    def input_schema(self) -> Schema:
        schema: Schema = without_read_only(self._schema_of(self._inputs))
        return schema

    @property
    def output_schema(self) -> Schema:
        return self._schema_of(self._outputs)

    def _schema_of(self, side: Mapping[str, PortSignature]) -> Schema:
        ports = {n: port_schema(port, self._stated[n], self._types) for n, port in side.items()}
        return object_schema(ports, [name for name, port in side.items() if port.required])

    def inputs(self, arguments: dict[str, Any]) -> dict[str, list[Any]]:
        """The values for each port. A null is no value, and a stream may be given just one."""
        given = {
            name: value
            for name, value in arguments.items()
            if value is not None or self._needs_null(name)
        }
        for name, port in self._inputs.items():
            if port.stream and name in given and not isinstance(given[name], list):
                given[name] = [given[name]]
        try:
            problems = list(islice(self._problems(given), _MOST_PROBLEMS))
        except RecursionError:
            raise too_deep() from None
        if problems:
            raise invalid(f"bad arguments for {quoted(self.schema.name)}: {'; '.join(problems)}")
        return {name: self._converted(name, value) for name, value in given.items()}

    def _needs_null(self, name: str) -> bool:
        """Whether an input cannot be left out, and yet has null among its values."""
        port = self._inputs.get(name)
        if port is None or port.stream or not port.required:
            return False
        schema = self.input_schema["properties"][name]
        return bool(self._validator.evolve(schema=schema).is_valid(None))

    @cached_property
    def _validator(self) -> Any:
        from jsonschema import Draft202012Validator
        from referencing import Registry

        # With a registry of its own, a validator does not fetch what a `$ref` points to.
        return Draft202012Validator(self.input_schema, registry=Registry())

    def _problems(self, given: dict[str, Any]) -> Iterable[str]:
        for name in given:
            if name not in self._inputs:
                meant = nearest(name, self._inputs)
                known = f"it has {listed(self._inputs) or 'none'}"
                hint = f"did you mean {quoted(meant)}?" if meant else known
                yield f"there is no input {quoted(name)} ({hint})"
        for error in self._validator.iter_errors(given):
            path = error.json_path.removeprefix("$").removeprefix(".")
            message = error.message
            if len(message) > _LONGEST_PROBLEM:  # It starts with the value, and ends with why.
                message = f"...{message[-_LONGEST_PROBLEM:]}"
            yield f"{quoted(path)}: {message}" if path else message

    def _converted(self, name: str, given: Any) -> list[Any]:
        port, model = self._inputs[name], self.schema.inputs[name].typeinfo
        values = given if port.stream else [given]
        if not (isinstance(model, type) and issubclass(model, BaseModel)):
            return list(map(compile_validator(port.type, name, self._types.get), values))
        if self._stated[name] == {}:
            return list(values)
        try:
            return [model.model_validate(value, by_name=True) for value in values]
        except ValidationError as error:
            first = error.errors()[0]
            path = quoted(".".join(map(str, (name, *first["loc"]))))
            raise invalid(f"{path} is refused: {first['msg']}") from None
