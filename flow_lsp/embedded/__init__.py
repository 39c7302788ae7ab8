"""Flows that stand inside other files: in a program's strings, or in Markdown's fences.

`regions_of` finds them. Check each region's `text` as a document of its own, and give the result
to `diagnosis.region_diagnostics` for what to show in the file.
"""

from flow_lsp.embedded.hosts import (
    FLOW,
    HOST_SUFFIXES,
    MARKDOWN,
    PROGRAM_SUFFIXES,
    language_of,
    regions_of,
)
from flow_lsp.embedded.region import Region

__all__ = [
    "FLOW",
    "HOST_SUFFIXES",
    "MARKDOWN",
    "PROGRAM_SUFFIXES",
    "Region",
    "language_of",
    "regions_of",
]
