"""What stands above a declaration: ways to run it and to draw it, and its uses."""

from typing import NamedTuple

from flow_lsp.embedded import FLOW
from flow_lsp.ide.files import Location, SourceFile
from flow_lsp.ide.outline import heading_of
from flow_lsp.resolve.checked import Flow


class Lens(NamedTuple):
    heading: Location
    name: str | None
    """None for the entry flow, to which nothing refers."""
    can_run: bool
    can_draw: bool


def lenses(file: SourceFile) -> list[Lens]:
    """The code lenses of a file. A flow in a string gets no Run lens, as its host runs it."""
    return [
        Lens(
            document.place(heading_of(checked.syntax), base),
            checked.name or None,
            isinstance(checked, Flow) and file.language == FLOW and not checked.duplicate,
            isinstance(checked, Flow) and not checked.duplicate,
        )
        for document in file.documents()
        for base, checked in document.declarations
    ]
