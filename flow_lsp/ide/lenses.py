"""What stands above a declaration: ways to run it and to draw it, and its uses."""

from typing import NamedTuple

from flow_lsp.embedded.standalone import is_computed
from flow_lsp.ide.files import Checked, FlowDocument, Location, SourceFile
from flow_lsp.ide.outline import heading_of
from flow_lsp.resolve.checked import Flow


class Lens(NamedTuple):
    heading: Location
    name: str | None
    """None for the entry flow, to which nothing refers."""
    can_run: bool
    can_draw: bool


def can_run(document: FlowDocument, checked: Checked) -> bool:
    """Only its host can run a flow whose string has an interpolation."""
    return isinstance(checked, Flow) and not checked.duplicate and not is_computed(document.region)


def lenses(file: SourceFile) -> list[Lens]:
    return [
        Lens(
            document.place(heading_of(checked.syntax), base),
            checked.name or None,
            can_run(document, checked),
            isinstance(checked, Flow) and not checked.duplicate,
        )
        for document in file.documents()
        for base, checked in document.declarations
    ]
