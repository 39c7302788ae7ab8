"""What every format is given."""

from msgspec import Struct

from flow_lsp.base.diagnostic import Diagnostic

STANDARD_INPUT = "-"


class FileReport(Struct):
    """The outcome for one file. Its diagnostics are in order, with offsets into `source`."""

    name: str
    source: bytes = b""
    diagnostics: list[Diagnostic] = []
    failure: str | None = None
    """Why the file could not be checked."""


class Style(Struct, frozen=True):
    """Choices that only the formats for people heed."""

    colour: bool = False
    quiet: bool = False
