"""Resolves the names of one flow, given what its document declares. `inference.py` goes on."""

from flow_lsp.base.diagnostic import Finding, label
from flow_lsp.base.wording import quoted
from flow_lsp.resolve import graph
from flow_lsp.resolve.checked import Flow, SymbolKind
from flow_lsp.resolve.interfaces import Interface
from flow_lsp.resolve.scope import ModuleScope, Scope
from flow_lsp.resolve.statements import resolve_block
from flow_lsp.syntax import nodes


def resolve_flow(syntax: nodes.Flow, interface: Interface, module: ModuleScope) -> Flow:
    signature = interface.signature
    body = graph.Body(syntax.body.start, syntax.body.end, None)
    flow = Flow(syntax, signature.name, signature, body, lost_writes=syntax.broken)
    cx = Scope(flow, module)
    _declare_members(cx)
    resolve_block(cx, syntax.body)
    cx.report_unknown_names()
    for type_names in (interface.type_names, cx.type_names):
        flow.diagnostics += type_names.diagnostics
        flow.type_uses += type_names.uses
        flow.used_structs |= type_names.used_structs
    flow.feeds_back = _feeds_back(flow)
    return flow


def _declare_members(cx: Scope) -> None:
    flow, syntax = cx.flow, cx.flow.syntax
    for port in flow.signature.inputs.values():
        if port.span is None:
            keyword = flow.token_at(0)
            name = nodes.Name(keyword.start, keyword.end, port.name)
            cx.declare(name, SymbolKind.INPUT, _port(flow, name, True), 0).implicit = True
    members: list[nodes.Port | nodes.Header] = [*syntax.ports, *syntax.headers]
    for member in sorted(members, key=lambda each: each.start):
        name = member.port_name if isinstance(member, nodes.Port) else member.alias
        if member.broken:
            flow.broken_spans.append(member)
        if (earlier := cx.visible(name.text)) and name.text != "_":
            message = f"{quoted(name.text)} is already the name of a port or header"
            first = "the entry flow always has it" if earlier.implicit else "first declared here"
            finding = Finding(name, message, "choose another name", (label(earlier, first),))
            cx.report("flow.form.duplicate-port", finding)
            cx.declare(name, SymbolKind.UNKNOWN, None, 0)
        elif isinstance(member, nodes.Port):
            kind = SymbolKind.INPUT if member.is_input else SymbolKind.OUTPUT
            cx.declare(name, kind, _port(flow, name, member.is_input), 0)
        else:
            symbol = cx.declare(name, SymbolKind.HEADER, _header(flow, member), 0)
            symbol.implicit = name.start == member.header_name.start


def _port(flow: Flow, name: nodes.Name, is_input: bool) -> graph.Channel:
    port = (flow.signature.inputs if is_input else flow.signature.outputs)[name.text]
    role = graph.Role.INPUT if is_input else graph.Role.OUTPUT
    channel = graph.Channel(
        name.start, name.end, name.text, flow.body, role=role, port=port, single=not port.stream
    )
    (flow.inputs if is_input else flow.outputs)[name.text] = channel
    if not is_input:
        flow.destinations.append(channel)
    return channel


def _header(flow: Flow, written: nodes.Header) -> graph.Header:
    header = graph.Header(
        written.alias.start,
        written.alias.end,
        written.alias.text,
        flow.body,
        header_name=written.header_name.text,
        default=written.default,
        description=written.description,
        single=True,
    )
    flow.headers.append(header)
    return header


def _feeds_back(flow: Flow) -> bool:
    """Whether anything is read or awaited above its last writer, as every cycle requires."""
    for channel in flow.destinations:
        first_use = channel.call.first_use if channel.call else channel.first_use
        if first_use != graph.NOWHERE:
            for write in channel.writes:
                if write.how is not graph.Writing.DRAIN and first_use < (write.writer or write).end:
                    return True
    return any(call.first_use < call.end for call in flow.calls)
