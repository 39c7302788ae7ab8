"""What every format is given."""

from msgspec import Struct

from flow_lsp.base.diagnostic import Diagnostic, Severity


class FileReport(Struct):
    """The outcome for one file. Its diagnostics are in order, with offsets into `source`."""

    name: str
    source: bytes = b""
    diagnostics: list[Diagnostic] = []
    failing: frozenset[Severity] = frozenset()
    """The severities among its diagnostics that fail the check."""
    failure: str | None = None
    """Why the file could not be checked."""


class Style(Struct, frozen=True):
    """Options that only the human-readable formats use."""

    colour: bool = False
    quiet: bool = False
