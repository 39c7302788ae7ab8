"""What Python code inside a run can reach: its headers, its log and the registry's actions."""

from secrets import token_hex
from typing import Any

from pydantic import TypeAdapter

from flow_lsp.base.status import invalid
from flow_lsp.base.wording import quoted
from flow_lsp.language.types import Kind
from flow_lsp.runtime.api.actions import Action, ActionSchema, call_tool, check_names, reported_call
from flow_lsp.runtime.api.values import kind_name, normalize
from flow_lsp.schema.live import signature_of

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
        with reported_call(self.action, call, tool, given) as outputs:
            outputs |= await call_tool(action, given)
        return _result(action.schema, outputs)


def check_arguments(schema: ActionSchema, arguments: Any) -> None:
    """Refuse those that no call would take, for their names."""
    check_names(signature_of(schema), _by_port(schema, arguments))


def _by_port(schema: ActionSchema, arguments: Any) -> dict[str, Any]:
    """An object names the inputs. Any other value is for the one input that must be given."""
    if arguments is None:
        return {}
    inputs = signature_of(schema).inputs.values()
    ports = [port for port in inputs if port.required] or [*inputs]
    if isinstance(given := normalize(arguments), dict):
        takes_object = len(ports) == 1 and ports[0].required and ports[0].type.kind is Kind.RECORD
        is_whole = takes_object and ports[0].name not in given
        return {ports[0].name: arguments} if is_whole else dict(given)
    if len(ports) != 1:
        wanted = f"the arguments of {quoted(schema.name)} must be an object"
        raise invalid(f"{wanted}, not {kind_name(arguments)}")
    return {ports[0].name: arguments}


def _result(schema: ActionSchema, outputs: dict[str, list[Any]]) -> Any:
    """A model becomes a dict, which fits a field of either type."""
    results = {
        name: next(iter(values), None) if schema.outputs[name].unary else values
        for name, values in _ANY.dump_python(outputs, by_alias=True).items()
    }
    return results if len(results) > 1 else next(iter(results.values()), None)
