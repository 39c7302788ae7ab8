"""Colour for a terminal."""

import os
from typing import TextIO

from flow_lsp.base.diagnostic import Severity
from flow_lsp.report.model import Style

BOLD = "1"
BLUE = "1;34"
SEVERITY_COLOURS = {
    Severity.ERROR: "1;31",
    Severity.WARNING: "1;33",
    Severity.WEAK_WARNING: "1;36",
    Severity.INFORMATION: "1;32",
}


def takes_colour(stream: TextIO) -> bool:
    return stream.isatty() and not os.environ.get("NO_COLOR") and os.environ.get("TERM") != "dumb"


def painted(text: str, colour: str, style: Style) -> str:
    return f"\x1b[{colour}m{text}\x1b[0m" if style.colour else text
