"""Values on the command line: read from `--input`, and printed as outputs."""

from collections.abc import Mapping

from flow_lsp.base.errors import InputError
from flow_lsp.base.wording import quoted
from flow_lsp.language.constants import Value
from flow_lsp.report.escapes import visible
from flow_lsp.runtime.api.actions import PortValues
from flow_lsp.runtime.api.values import (
    displayed,
    escape_surrogates,
    jsonable,
    read_port,
    utf8_json,
)
from flow_lsp.schema.signature import PortSignature


def inputs_from(
    assignments: list[tuple[str, str]], ports: Mapping[str, PortSignature]
) -> dict[str, list[Value]]:
    """The values of each input. A stream takes a JSON list of them, or its flag many times."""
    inputs: dict[str, list[Value]] = {}
    for name, written in assignments:
        port = ports.get(name)
        if port and name in inputs and not port.stream:
            raise InputError(f"{quoted(name)} takes one value, and `--input` gives it more")
        inputs.setdefault(name, PortValues()).extend(read_port(written, port) if port else ())
    return inputs


def output_line(name: str, value: Value, *, for_terminal: bool) -> str:
    shown = jsonable(value, displayed)
    line = f"{name}: {escape_surrogates(shown) if isinstance(shown, str) else utf8_json(shown)}"
    # A value may come from anywhere, and must not be able to command the terminal.
    return ("\n".join(map(visible, line.split("\n"))) if for_terminal else line) + "\n"


def outputs_as_json(outputs: Mapping[str, Value]) -> str:
    return utf8_json({name: jsonable(value) for name, value in outputs.items()}, indent=2) + "\n"
