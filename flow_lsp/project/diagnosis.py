"""A file's final diagnostics, the same on the command line and in an editor."""

from pathlib import Path

from msgspec import Struct

from flow_lsp.base.diagnostic import Diagnostic
from flow_lsp.project.config import Config
from flow_lsp.project.suppressions import unsuppressed
from flow_lsp.rules.checker import Analysis, check, shown
from flow_lsp.schema.world import World

_NEED_A_CLOSED_WORLD = frozenset({"flow.name.unknown-action", "flow.form.unknown-type"})


class Diagnosis(Struct, frozen=True):
    """All that fixes, baselines and reports know of a file. Offsets count into its `source`."""

    source: bytes
    diagnostics: list[Diagnostic]
    syntax_errors: list[Diagnostic]
    """What the parser reports, whether or not it is wanted among the `diagnostics`."""


def final_diagnostics(analysis: Analysis, config: Config, path: Path | str) -> list[Diagnostic]:
    """What to show for a document, after its comments and its configuration have had their say."""
    unchecked = frozenset() if config.closes_world else _NEED_A_CLOSED_WORLD
    findings = unsuppressed(analysis.findings, analysis.document, unchecked)
    return shown(config.apply(findings, path))


def diagnose(source: bytes, world: World, config: Config, path: Path | str) -> Diagnosis:
    """Check the text of a file. Only here is it known how a file's text holds its documents."""
    analysis = check(source, world)
    diagnostics = final_diagnostics(analysis, config, path)
    return Diagnosis(source, diagnostics, analysis.document.diagnostics)
