"""The diagrams of a file's flows, whether they are the whole file or stand in its strings."""

from flow_lsp.base.lines import LineIndex
from flow_lsp.ide.files import SourceFile
from flow_lsp.view.diagram import Diagram
from flow_lsp.view.drawing import diagrams_of


def diagrams_in(file: SourceFile) -> list[Diagram]:
    lines = LineIndex(file.source)
    return [
        diagram
        for each in file.documents()
        for diagram in diagrams_of(
            each.analysis.program, lines, each.diagnostics(), each.region.to_host
        )
    ]
