"""Finds the action of a call, and the ports that a flow names on it."""

from collections.abc import Iterable

from msgspec.structs import replace

from flow_lsp.base.diagnostic import Finding, Label, guessed, replacement
from flow_lsp.base.span import Span
from flow_lsp.base.wording import listed, nearest, quoted
from flow_lsp.resolve import graph
from flow_lsp.resolve.checked import flow_key
from flow_lsp.resolve.missing_actions import report_missing
from flow_lsp.resolve.scope import Scope
from flow_lsp.schema.signature import PortSignature, Provenance, Signature
from flow_lsp.syntax.nodes import Name


def find_action(cx: Scope, name: Name, *, remote: bool) -> Signature | None:
    signature = cx.action(name.text) if name.text else None
    if name.text and signature is None and cx.module.env.action(name.text) is None:
        report_missing(cx, name, remote=remote)
    return signature


def port_of(cx: Scope, call: graph.CallStep, name: Name, *, is_input: bool) -> graph.Channel | None:
    """A port of a call, made when it is first named. None if the action lacks it."""
    channels = call.inputs if is_input else call.outputs
    channel = channels.get(name.text)
    if channel is None:
        port = None
        if signature := call.signature:
            port = (signature.inputs if is_input else signature.outputs).get(name.text)
            is_open = signature.open_inputs if is_input else signature.open_outputs
            if port is None and not is_open and name.text:
                call.unknown_ports += ((name, is_input),)
                call.has_unknown_argument = call.has_unknown_argument or is_input
                cx.report(
                    "flow.name.unknown-port", unknown_port(call.action, signature, name, is_input)
                )
                return None
        role = graph.Role.CALL_INPUT if is_input else graph.Role.CALL_OUTPUT
        channel = graph.Channel(
            name.start, name.end, name.text, call.body, role=role, port=port, call=call
        )
        channel.single = port is not None and not port.stream
        channels[name.text] = channel
        if is_input:
            cx.flow.destinations.append(channel)
    channel.named_at.append(name)
    return channel


def has_input(call: graph.CallStep, name: str) -> bool:
    return name in call.inputs or (call.signature is not None and name in call.signature.inputs)


def declared_label(at: Span, signature: Signature, port: PortSignature | None = None) -> Label:
    """Says where an action or one of its ports is declared. `at` is where the flow names it."""
    what = f"`{port}` is declared" if port else "declared"
    span = port.span if port else signature.span
    if span is not None:
        return Label(span.start, span.end, f"{what} here", declaration=flow_key(signature.name))
    if origin := (port.origin if port else None) or signature.origin:
        return Label(at.start, at.end, what, origin)
    where = "by a standard action" if signature.provenance is Provenance.STANDARD else "by the host"
    return Label(at.start, at.end, f"{what} {where}")


def optional_in_a11(ports: Iterable[PortSignature]) -> tuple[str, ...]:
    """A note for flows that come from A11, where some of these inputs are optional."""
    names = [port.name for port in ports if empty_argument(port)]
    note = f"A11 takes {listed(names)} for optional; here a parameter needs a default for that"
    return (note,) if names else ()


def empty_argument(port: PortSignature) -> str | None:
    """What A11 gives a typed function for this input when a call leaves it out, if anything."""
    if not port.converts:
        return None
    return "[] | flatten" if port.stream else "null" if port.type.nullable else None


def _is_hosts(signature: Signature) -> bool:
    is_flow = signature.span is not None or signature.summary is not None
    return signature.provenance is Provenance.PROJECT and not is_flow


def unknown_port(action: Name, signature: Signature, name: Name, is_input: bool) -> Finding:
    side, other_side = ("input", "output") if is_input else ("output", "input")
    ports, others = signature.inputs, signature.outputs
    if not is_input:
        ports, others = others, ports
    spelt = (str(port).removesuffix(" required") for port in ports.values())
    note = f"its {side}s are {listed(spelt)}" if ports else f"it has no {side}s"
    if len(ports) == 1:
        note = note.replace("s are", " is", 1)
    related = (declared_label(action, signature),)
    if name.text in others:
        message = f"{quoted(name.text)} is an {other_side} of {quoted(signature.name)}"
        hint = "it can only be read" if is_input else "it can only be written"
        return Finding(name, message, hint, related, (note,))
    message = f"{quoted(signature.name)} has no {side} port {quoted(name.text)}"
    if (
        not is_input
        and sorted([name.text, *ports]) == ["output", "result"]
        and _is_hosts(signature)
    ):
        [meant] = ports
        note = "a typed function's output is `output` in A11's registry, and `result` in ours"
        fix = replace(replacement(name, meant), safe=True)
        return Finding(name, message, f"write {quoted(meant)}", related, (note,), (fix,))
    return guessed(name, message, nearest(name.text, ports), note, related)
