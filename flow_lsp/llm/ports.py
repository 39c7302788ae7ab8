"""Reading the inputs of the flow tools and the model steps."""

from typing import Any

from flow_lsp.base.status import invalid
from flow_lsp.runtime.api.actions import Action
from flow_lsp.runtime.api.values import kind_name, normalize


async def optional_input(action: Action, port: str, kind: type, wanted: str) -> Any:
    """The port's one value, or None. An error calls the class `kind` by the words `wanted`."""
    value = normalize(await action[port].consume(allow_none=True))
    if value is not None and type(value) is not kind:
        raise invalid(f"`{port}` must be {wanted}, not {kind_name(value)}")
    return value
