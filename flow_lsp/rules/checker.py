"""Checks a document: parses it, resolves it, and gathers what every rule finds."""

from bisect import bisect_right
from itertools import accumulate

from msgspec import Struct
from msgspec.structs import replace

from flow_lsp.base.bulk import bulk_work
from flow_lsp.base.diagnostic import Diagnostic, Severity, in_order
from flow_lsp.base.span import Span
from flow_lsp.resolve.checked import Flow, Program, Record
from flow_lsp.resolve.program import Resolver
from flow_lsp.rules.codes import CODES
from flow_lsp.rules.registry import CHECKS, LINTS
from flow_lsp.schema.environment import Environment
from flow_lsp.schema.signature import Provenance
from flow_lsp.syntax.document import Document, parse
from flow_lsp.syntax.look_alikes import is_misread_name

_ASSUMED = "this is only a warning without a catalogue: a host may have its own action of that name"


class Analysis(Struct, frozen=True, eq=False):
    document: Document
    program: Program
    findings: list[Diagnostic]
    """In order, with the lints that an error hides: that error may yet be suppressed."""

    @property
    def diagnostics(self) -> list[Diagnostic]:
        return shown(self.findings)


class Checker:
    """Checks one version of a document after another, redoing only what an edit affects.

    Versions share their unchanged flows, so only the latest `Analysis` is sure to be whole.
    """

    def __init__(self, *, keep_tree: bool = True) -> None:
        self._keep_tree = keep_tree
        self._document: Document | None = None
        self._resolver: Resolver | None = None
        self._found: dict[Flow | Record, tuple[object, list[Diagnostic]]] = {}

    def check(self, source: bytes, env: Environment) -> Analysis:
        if self._resolver is None or self._resolver.env is not env:
            self._resolver = Resolver(env)
        with bulk_work():
            self._document = parse(source, self._document, keep_tree=self._keep_tree)
            return self.analyse(self._document, self._resolver)

    def analyse(self, document: Document, resolver: Resolver) -> Analysis:
        with bulk_work():
            program = resolver.resolve(document)
            findings = [*program.diagnostics, *self._of_declarations(program, resolver)]
        if document.diagnostics:
            findings = [f for f in findings if not is_misread_name(document.source, f)]
        return Analysis(document, program, in_order([*document.diagnostics, *findings]))

    def _of_declarations(self, program: Program, resolver: Resolver) -> list[Diagnostic]:
        earlier, self._found = self._found, {}
        findings = []
        for offset, checked in program.declarations:
            if checked.duplicate:
                continue
            context = _context_of(checked)
            known = earlier.get(checked)
            if known is None or known[0] != context:
                known = context, _downgrade_assumed_errors(checked, _found_in(checked), resolver)
            self._found[checked] = known
            for found in known[1]:
                owner = None if found.code == "flow.unused.struct" else checked.name or None
                findings.append(found.moved(offset, program.offsets, owner))
        return findings


def check(source: bytes, env: Environment) -> Analysis:
    return Checker(keep_tree=False).check(source, env)


def shown(findings: list[Diagnostic]) -> list[Diagnostic]:
    """The findings to show. Lints are hidden while there are errors, which often cause them."""
    if not any(map(_hides_lints, findings)):
        return findings
    return [f for f in findings if f.severity is Severity.ERROR or f.code not in LINTS]


def _hides_lints(found: Diagnostic) -> bool:
    return found.severity is Severity.ERROR and CODES[found.code] is Severity.ERROR


def _context_of(checked: Flow | Record) -> object:
    """The facts about a declaration that edits to other declarations can change."""
    return (checked.deadlocks, checked.endless_call) if isinstance(checked, Flow) else checked.used


def _found_in(checked: Flow | Record) -> list[Diagnostic]:
    found = list(checked.diagnostics)
    checks = CHECKS[type(checked)]
    if checked.syntax.broken:  # A use that a lint does not find may be in the unparsed part.
        checks = [each for each in checks if not each.lint]
    for each in checks:
        for finding in each.find(checked):
            found.append(finding.coded(each.code, each.severity))
    return _outside(checked.broken_spans, found) if checked.broken_spans else found


def _outside(spans: list[Span], found: list[Diagnostic]) -> list[Diagnostic]:
    spans = sorted(spans, key=lambda span: span.start)
    starts = [span.start for span in spans]
    reach = [-1, *accumulate((span.end for span in spans), max)]
    return [each for each in found if each.start > reach[bisect_right(starts, each.start)]]


def _downgrade_assumed_errors(
    checked: Flow | Record, found: list[Diagnostic], resolver: Resolver
) -> list[Diagnostic]:
    """In an open environment, an error that assumes a standard action's ports is a warning."""
    if not (
        any(each.severity is Severity.ERROR for each in found)
        and isinstance(checked, Flow)
        and checked.name
        and not resolver.env.closed
        and _uses_standard_action(checked)
    ):
        return found
    unassumed = _found_in(resolver.without_standard_actions(checked))
    certain = {(each.code, each.start) for each in unassumed if each.severity is Severity.ERROR}
    return [
        replace(each, severity=Severity.WARNING, notes=(*each.notes, _ASSUMED))
        if each.severity is Severity.ERROR and (each.code, each.start) not in certain
        else each
        for each in found
    ]


def _uses_standard_action(flow: Flow) -> bool:
    signatures = (caller.signature for caller in flow.callers)
    return any(each and each.provenance is Provenance.STANDARD for each in signatures)
