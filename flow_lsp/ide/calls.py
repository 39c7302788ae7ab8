"""A file's calls, kept after its analysis is dropped, so that they can be counted with no check."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

from flow_lsp.ide.files import FlowDocument, Location, SourceFile
from flow_lsp.resolve.checked import Flow
from flow_lsp.schema.signature import Provenance, Signature

_Placed = tuple[FlowDocument, int, Flow]
"""A flow with its document, and its offset in that."""


class Call(NamedTuple):
    action: str
    place: Location
    flow: int
    """The position of the calling flow in its file."""


def calls_in(file: SourceFile) -> list[Call]:
    """The file's calls of actions that are declared outside the calling document."""
    return file.derived(_calls)


def note_calls(file: SourceFile, flows: Iterable[_Placed]) -> None:
    """Keep the calls of flows that were just checked, so that `calls_in` needs no check."""
    file.keep(_calls, _calls_of(flows))


def _calls(file: SourceFile) -> list[Call]:
    return _calls_of(flows_in(file))


def _calls_of(flows: Iterable[_Placed]) -> list[Call]:
    return [
        Call(caller.action.text, document.place(caller.action, base), number)
        for number, (document, base, flow) in enumerate(flows)
        for caller in flow.callers
        if not (caller.signature and caller.signature.provenance is Provenance.DOCUMENT)
    ]


def flows_in(file: SourceFile) -> Iterator[_Placed]:
    for document in file.documents():
        yield from ((document, at, e) for at, e in document.declarations if isinstance(e, Flow))


def home_of(signature: Signature | None) -> str:
    return signature.origin.file if signature and signature.origin else ""
