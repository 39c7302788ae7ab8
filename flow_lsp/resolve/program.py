"""Resolves a document, keeping the work for each declaration that an edit does not affect."""

from collections.abc import Sequence

from msgspec.structs import replace

from flow_lsp.base.diagnostic import Diagnostic, Finding, label
from flow_lsp.base.graphs import components
from flow_lsp.base.span import Span
from flow_lsp.base.wording import quoted
from flow_lsp.language.types import Type
from flow_lsp.resolve.call_graph import WaitAnalysis, link_flows
from flow_lsp.resolve.checked import Flow, Program, Record, flow_key, struct_key
from flow_lsp.resolve.flows import resolve_flow
from flow_lsp.resolve.inference import infer
from flow_lsp.resolve.interfaces import Interface, outline_of, resolve_interface, resolve_structs
from flow_lsp.resolve.scope import ModuleScope
from flow_lsp.resolve.summaries import summary_of
from flow_lsp.schema.environment import Environment
from flow_lsp.schema.flow_summary import FlowSummary
from flow_lsp.syntax import nodes
from flow_lsp.syntax.document import Document


class Resolver:
    """Resolves one version of a document after another, against one environment."""

    def __init__(self, env: Environment, flow_names: Sequence[str] = ()) -> None:
        """`flow_names` are the candidates for suggestions when only part of a document is given."""
        self.env = env
        self._records: dict[nodes.Struct, Record] = {}
        self._interfaces: dict[nodes.Flow, Interface] = {}
        self._flows: dict[nodes.Flow, Flow] = {}
        self._summaries: dict[str, FlowSummary] = {}
        self._waits: dict[Flow, WaitAnalysis] = {}
        self._module_scope = ModuleScope({}, {}, env, flow_names=flow_names)

    def resolve(self, document: Document) -> Program:
        declared = [declaration for _, declaration in document.declarations]
        structs = self._resolve_structs([d for d in declared if isinstance(d, nodes.Struct)])
        self._resolve_flows([d for d in declared if isinstance(d, nodes.Flow)], structs)

        program = Program(self.env, [], {}, {}, {}, [])
        for offset, syntax in document.declarations:
            if isinstance(syntax, nodes.Flow):
                flow = self._flows[syntax]
                flow.duplicate = program.flows.setdefault(flow.name, flow) is not flow
                _place(program, offset, flow, flow_key(flow.name))
            elif isinstance(syntax, nodes.Struct):
                record = self._records[syntax]
                program.records.setdefault(record.name, record)
                _place(program, offset, record, struct_key(record.name))
        self._waits = link_flows(program.flows, self._waits)
        _mark_used_structs(program, broken=any(d.broken for d in declared))
        return program

    def without_standard_actions(self, flow: Flow) -> Flow:
        """The same flow, as it would be if nothing were known of the standard actions."""
        around = replace(self._module_scope, standard=False)
        doubted = resolve_flow(flow.syntax, self._interfaces[flow.syntax], around)
        infer(doubted, flow.used_summaries or {})
        doubted.deadlocks, doubted.endless_call = flow.deadlocks, flow.endless_call
        return doubted

    def _resolve_structs(self, declared: list[nodes.Struct]) -> dict[str, Type]:
        if declared == list(self._records):
            return self._module_scope.structs
        self._records = {record.syntax: record for record in resolve_structs(declared, self.env)}
        return {r.name: r.type for r in self._records.values() if not r.duplicate}

    def _resolve_flows(self, declared: list[nodes.Flow], structs: dict[str, Type]) -> None:
        before = self._module_scope
        self._update_interfaces(declared, structs)
        signatures = {i.signature.name: i.signature for i in reversed(self._interfaces.values())}
        signatures.pop("", None)  # No flow can run the entry flow.
        self._module_scope = replace(before, structs=structs, signatures=signatures)

        nothing_changed = structs is before.structs and signatures == before.signatures
        same_names = list(structs) == list(before.structs) and list(signatures) == list(
            before.signatures
        )
        flows = {}
        for syntax, interface in self._interfaces.items():
            flow = self._flows.get(syntax)
            if (
                flow is None
                or flow.signature is not interface.signature
                or not (nothing_changed or self._still_holds(flow, same_names))
            ):
                flow = resolve_flow(syntax, interface, self._module_scope)
            flows[syntax] = flow
        self._flows = flows
        self._infer_callees_first()

    def _infer_callees_first(self) -> None:
        flows = self._flows
        named = {flow.name: syntax for syntax, flow in reversed(flows.items())}
        called = {n for flow in flows.values() for n, found in flow.used_actions.items() if found}
        summaries: dict[str, FlowSummary] = {}

        def callees(name: str) -> list[str]:
            return [each for each, found in flows[named[name]].used_actions.items() if found]

        def inferred(syntax: nodes.Flow) -> Flow:
            flow = flows[syntax]
            used = {name: summaries[name] for name in flow.used_actions if name in summaries}
            if flow.used_summaries != used:
                if flow.used_summaries is not None:
                    interface = self._interfaces[syntax]
                    flow = flows[syntax] = resolve_flow(syntax, interface, self._module_scope)
                infer(flow, used)
            return flow

        # Flows that run one another see none of their own summaries.
        for group in components((name for name in named if name in called), callees):
            for flow in [inferred(named[name]) for name in group]:
                summaries[flow.name] = summary_of(flow)
        is_changed, self._summaries = summaries != self._summaries, summaries
        for syntax, flow in flows.items():
            is_done = flow.name in called and named[flow.name] is syntax
            if (is_changed or flow.used_summaries is None) and not is_done:
                inferred(syntax)

    def _still_holds(self, flow: Flow, same_names: bool) -> bool:
        around = self._module_scope
        return (
            # A diagnostic's suggestion may be any name that the document declares.
            (same_names or not flow.diagnostics)
            and all(around.signatures.get(name) is s for name, s in flow.used_actions.items())
            and all(around.structs.get(name) is t for name, t in flow.used_structs.items())
        )

    def _update_interfaces(self, declared: list[nodes.Flow], structs: dict[str, Type]) -> None:
        """Reuse the signature of a flow with unchanged ports, so that its callers stay cached."""
        same_structs = structs is self._module_scope.structs
        by_name = {each.signature.name: each for each in self._interfaces.values()}
        interfaces = {}
        for syntax in declared:
            interface = self._interfaces.get(syntax)
            if interface is None:
                interface = by_name.get(syntax.name.text if syntax.name else "")
                if interface and interface.outline != outline_of(syntax):
                    interface = None
            if interface is None or (not same_structs and interface.type_names.used_structs):
                interface = resolve_interface(syntax, structs, self.env)
            interfaces[syntax] = interface
        self._interfaces = interfaces


def _place(program: Program, offset: int, checked: Flow | Record, key: str) -> None:
    program.declarations.append((offset, checked))
    first_offset = program.offsets.setdefault(key, offset)
    if checked.duplicate and not (checked.syntax.broken and not checked.name):
        first = program.flows if isinstance(checked, Flow) else program.records
        program.diagnostics.append(_duplicate(checked, offset, first[checked.name], first_offset))


def _duplicate(later: Flow | Record, offset: int, first: Flow | Record, at: int) -> Diagnostic:
    def name_of(checked: Flow | Record, base: int) -> Span:
        name = checked.syntax.name or Span(0, len("flow"))
        return Span(base + name.start, base + name.end)

    kind = "flow" if isinstance(later, Flow) else "struct"
    message = f"there is already a {kind} named {quoted(later.name)}"
    finding = Finding(
        name_of(later, offset),
        message if later.name else "a document can have only one flow without a name",
        "give this one another name",
        (label(name_of(first, at), "first declared here"),),
    )
    return finding.coded(f"flow.form.duplicate-{kind}").moved(0, {}, later.name or None)


def _mark_used_structs(program: Program, *, broken: bool) -> None:
    if not program.records:
        return
    named = {name for flow in program.flows.values() for name in flow.used_structs}
    named.update(use.name for record in program.records.values() for use in record.type_uses)
    for name, record in program.records.items():
        is_used = name in named or broken or not program.flows
        record.used = is_used or program.env.structs.is_named_elsewhere(name)
