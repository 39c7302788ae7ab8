"""What Python code inside a run can reach: its headers, its log and the registry's actions."""

from collections.abc import Mapping
from dataclasses import is_dataclass
from secrets import token_hex
from typing import Any, get_origin

from pydantic import BaseModel, TypeAdapter

from flow_lsp.base.status import Status, StatusCode, invalid
from flow_lsp.base.wording import listed, quoted
from flow_lsp.llm.toolbox import feed, outputs_of
from flow_lsp.runtime.actions.action import Action, activation_of
from flow_lsp.runtime.execution.events import Event, ToolAnswered, ToolCalled
from flow_lsp.runtime.schemas import ActionPortSchema, ActionSchema
from flow_lsp.runtime.values.hosts import kind_name, normalize

_ANY: TypeAdapter[Any] = TypeAdapter(Any)


class ToolContext:
    def __init__(self, action: Action, state: dict[str, Any]) -> None:
        self.action = action
        self.state = state
        """The conversation's, or else one that lasts for the run."""

    async def call(self, tool: str, arguments: Any = None, /, **named: Any) -> Any:
        """Run an action as a tool call. Gives its output, or an object if it has several."""
        action, call = self.action.make_nested(tool), f"call_{token_hex(8)}"
        given = _by_port(action.schema, arguments) | named
        step, outputs = activation_of(self.action).step, {}
        self._emit(ToolCalled(step, call, tool, given))
        status = Status(StatusCode.CANCELLED, "the call was cancelled")
        try:
            await feed(action, _values_of(action.schema, given))
            outputs, status = await outputs_of(action.run()), Status()
        except Exception as error:
            status = Status.from_exception(error)
            raise
        finally:
            self._emit(ToolAnswered(step, call, tool, status, outputs))
        return _result(action.schema, outputs)

    def _emit(self, event: Event) -> None:
        if run := activation_of(self.action).run:
            run.emit(event)


def check_arguments(schema: ActionSchema, arguments: Any) -> None:
    """Refuse those that no call would take, for their names."""
    _values_of(schema, _by_port(schema, arguments))


def _by_port(schema: ActionSchema, arguments: Any) -> dict[str, Any]:
    """An object names the inputs. Any other value is for the one input that must be given."""
    if arguments is None:
        return {}
    ports = [port for port in schema.inputs.values() if port.required] or [*schema.inputs.values()]
    if isinstance(given := normalize(arguments), dict):
        is_whole = len(ports) == 1 and _takes_object(ports[0]) and ports[0].name not in given
        return {ports[0].name: arguments} if is_whole else dict(given)
    if len(ports) != 1:
        wanted = f"the arguments of {quoted(schema.name)} must be an object"
        raise invalid(f"{wanted}, not {kind_name(arguments)}")
    return {ports[0].name: arguments}


def _takes_object(port: ActionPortSchema) -> bool:
    kind = get_origin(port.typeinfo) or port.typeinfo
    is_record = isinstance(kind, type) and issubclass(kind, BaseModel | Mapping)
    return port.required and (is_record or is_dataclass(kind))


def _values_of(schema: ActionSchema, given: Mapping[str, Any]) -> dict[str, list[Any]]:
    tool, ports = quoted(schema.name), schema.inputs
    if unknown := [str(name) for name in given if name not in ports]:
        raise invalid(f"{tool} has no input {listed(unknown)}; it has {listed(ports) or 'none'}")
    if missing := [name for name, port in ports.items() if port.required and name not in given]:
        raise invalid(f"{tool} needs a value for {listed(missing)}")
    return {
        name: value if isinstance(value, list) and not ports[name].unary else [value]
        for name, value in given.items()
    }


def _result(schema: ActionSchema, outputs: dict[str, list[Any]]) -> Any:
    """A model becomes a dict, which fits a field of either type."""
    results = {
        name: next(iter(values), None) if schema.outputs[name].unary else values
        for name, values in _ANY.dump_python(outputs, by_alias=True).items()
    }
    return results if len(results) > 1 else next(iter(results.values()), None)
