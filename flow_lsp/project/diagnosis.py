"""A file's final diagnostics, the same on the command line and in an editor."""

from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace

from flow_lsp.base.diagnostic import Diagnostic, in_order
from flow_lsp.embedded import FLOW, Region, language_of, regions_of
from flow_lsp.embedded.interpolation import certain_findings
from flow_lsp.project.config import Config
from flow_lsp.project.suppressions import UNUSED, unsuppressed
from flow_lsp.resolve.missing_actions import UNCHECKED_ACTION, UNKNOWN_ACTION
from flow_lsp.rules.checker import Analysis, check, shown
from flow_lsp.rules.parts import Spread, findings_in_parts
from flow_lsp.rules.portability import rejected_by_a11
from flow_lsp.schema.environment import Environment
from flow_lsp.syntax.document import Document

_NEED_A_CLOSED_ENVIRONMENT = frozenset({UNKNOWN_ACTION, UNCHECKED_ACTION, "flow.form.unknown-type"})


class Diagnosis(Struct, frozen=True):
    """All that fixes, baselines and reports know of a file. Offsets count into its `source`."""

    source: bytes
    diagnostics: list[Diagnostic]
    syntax_errors: list[Diagnostic]
    """What the parser reports, whether or not it is wanted among the `diagnostics`."""


def final_diagnostics(analysis: Analysis, config: Config, path: Path | str) -> list[Diagnostic]:
    """A document's diagnostics, after its suppression comments and configuration are applied."""
    findings = analysis.findings
    if config.target:
        findings = in_order([*findings, *rejected_by_a11(analysis.document, analysis.program)])
    return _wanted(findings, analysis.document, config, path)


def _wanted(
    findings: list[Diagnostic], document: Document, config: Config, path: Path | str
) -> list[Diagnostic]:
    unchecked = frozenset() if config.is_closed else _NEED_A_CLOSED_ENVIRONMENT
    return _first_unchecked_only(
        shown(config.apply(unsuppressed(findings, document, unchecked), path))
    )


def _first_unchecked_only(findings: list[Diagnostic]) -> list[Diagnostic]:
    """Report each unchecked action at its first call only."""
    first = {f.message: f for f in reversed(findings) if f.code == UNCHECKED_ACTION}
    return [f for f in findings if f.code != UNCHECKED_ACTION or first[f.message] is f]


def region_diagnostics(
    region: Region, analysis: Analysis, config: Config, path: Path | str
) -> list[Diagnostic]:
    """The final diagnostics of one document of a file, with offsets into the file."""
    if region.layers:
        analysis = replace(analysis, findings=certain_findings(region, analysis))
    if region.holes:
        # The finding that a comment ignores may be inside an interpolation.
        config = replace(config, disabled=config.disabled | {UNUSED})
    return list(map(region.host_diagnostic, final_diagnostics(analysis, config, path)))


def diagnose(
    source: bytes, env: Environment, config: Config, path: Path | str, spread: Spread = map
) -> Diagnosis:
    """Check the text of a file. One whose name tells no language is taken for Flow."""
    language = language_of(path) or FLOW
    in_parts = language == FLOW and not config.target
    if in_parts and (found := findings_in_parts(source, env, spread)) is not None:
        return Diagnosis(source, _wanted(found, Document(source, [], []), config, path), [])
    diagnostics: list[Diagnostic] = []
    syntax_errors: list[Diagnostic] = []
    for region in regions_of(source, language):
        analysis = check(region.text, env)
        diagnostics += region_diagnostics(region, analysis, config, path)
        syntax_errors += map(region.host_diagnostic, analysis.document.diagnostics)
    return Diagnosis(source, in_order(diagnostics), syntax_errors)
