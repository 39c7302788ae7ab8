"""Rules about the default of an input, and the defaults that other rules hold to their places."""

from collections.abc import Iterator

from flow_lsp.base.diagnostic import Finding, Severity, label
from flow_lsp.base.wording import quoted
from flow_lsp.language.constants import Value
from flow_lsp.language.functions import Accepts, reads_as
from flow_lsp.language.types import Kind, Type
from flow_lsp.resolve import graph
from flow_lsp.resolve.checked import Flow
from flow_lsp.rules.field_values import broken_by, constant_fits, constant_name
from flow_lsp.rules.registry import rule
from flow_lsp.rules.terms import Source, conditions_of
from flow_lsp.syntax.nodes import Literal

_READ_AS = {Kind.DURATION: Accepts.DURATION, Kind.TIME: Accepts.TIME}


@rule("flow.form.port-default", Severity.ERROR)
def wrong_default(flow: Flow) -> Iterator[Finding]:
    """A port has a default that it cannot have.

    Only an input of one value has one, and it must be a value of the input's type.

    Example:
          flow top {
        -   in  size: integer default "ten"
        +   in  size: integer default 10
            out most: integer
            size -> most
          }
    """
    for port in flow.syntax.ports:
        if (default := port.default) is None:
            continue
        name, declared = port.port_name, flow.signature.inputs.get(port.port_name.text)
        if not port.is_input or port.stream:
            what = "a stream" if port.is_input else "an output"
            yield Finding(default, f"{what} cannot have a default", "remove it")
        elif declared and (reason := _misfit(default.value, declared.type, name.text)):
            related = (label(name, f"this is `{declared.type}`"),)
            yield Finding(default, f"the default does not fit: {reason}", "", related)


def _misfit(value: Value, type_: Type, path: str) -> str | None:
    is_object = type_.kind is Kind.RECORD and value is not None
    if not constant_fits(value, type_) or (is_object and not isinstance(value, dict)):
        return f"{quoted(path)} is `{type_}`, and is given {constant_name(value)}"
    wanted = _READ_AS.get(type_.kind)
    if wanted and isinstance(value, str) and not reads_as(wanted, value):
        return f"{quoted(path)} needs {wanted.value}"
    if reason := broken_by(type_, value):
        return f"{quoted(path)} {reason}"
    parts: list[tuple[Value, Type, str]] = []
    if isinstance(value, list):
        parts = [(item, type_.element, f"{path}[{n}]") for n, item in enumerate(value)]
    elif isinstance(value, dict):
        if missing := type_.missing_fields([k for k, each in value.items() if each is not None]):
            return f"{quoted(f'{path}.{missing[0]}')} is required"
        for key, item in value.items():
            if key not in type_.fields and type_.closed:
                return f"`{type_}` has no field {quoted(key)}"
            part = type_.fields[key].type if key in type_.fields else type_.element
            parts.append((item, part, f"{path}.{key}"))
    return next(filter(None, (_misfit(*each) for each in parts)), None)


@rule("flow.form.default-on-required", Severity.WARNING)
def required_with_default(flow: Flow) -> Iterator[Finding]:
    for port in flow.syntax.ports:
        if port.required and port.default and port.is_input and not port.stream:
            message = f"{quoted(port.port_name.text)} is required, yet has a default"
            yield Finding(port.port_name, message, "remove one of the two")


def default_of(flow: Flow, named: Source) -> Literal | None:
    """The default of an input or a header, unless the flow tests that value."""
    default = None
    if isinstance(named, graph.Header):
        default = named.default
    elif isinstance(named, graph.Channel) and named.role is graph.Role.INPUT:
        ports = (port for port in flow.syntax.ports if port.is_input)
        default = next((port.default for port in ports if port.port_name.text == named.name), None)
    return None if default is None or _is_tested(flow, named) else default


def _is_tested(flow: Flow, named: Source) -> bool:
    """Whether any condition reads the value. If so, the flow is taken to handle its default."""
    choices = (each for each in flow.operations if each.operators[0].text in ("and", "or"))
    tests = [*conditions_of(flow), *(term for each in choices for term in each.operands[:-1])]
    return any(
        test.start <= read.start < test.end
        for read in flow.reads
        if read.target is named
        for test in tests
    )
