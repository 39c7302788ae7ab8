"""The run that is shown beside the source, as the protocol's hints, hover and diagnostics.

This imports the runtime, so it is imported only when a run is shown.
"""

import msgspec
from lsprotocol import types as lsp

from flow_lsp.ide.files import Location, SourceFile
from flow_lsp.ide.help import Help
from flow_lsp.ide.running import annotations
from flow_lsp.ide.running.lights import lights_of
from flow_lsp.ide.running.trace_summary import read_summary
from flow_lsp.server.positions import Positions
from flow_lsp.view.diagram import Diagram


class LastRun:
    def __init__(self, path: str) -> None:
        """Raises `InputError` if the file is no trace."""
        self._summary = read_summary(path)

    def hints(
        self, file: SourceFile, start: int, end: int, positions: Positions, markup: lsp.MarkupKind
    ) -> list[lsp.InlayHint]:
        found = annotations.annotations(self._summary, file, start, end)
        return [
            lsp.InlayHint(
                position=positions.position(file.lines, each.place.end),
                label=f"▸ {each.label}",
                tooltip=lsp.MarkupContent(markup, each.help.markdown)
                if markup is lsp.MarkupKind.Markdown
                else each.help.plain,
                padding_left=True,
            )
            for each in found
            if start <= each.place.end <= end
        ]

    def help_at(self, file: SourceFile, offset: int) -> tuple[Location, Help] | None:
        """The help of the innermost pipe, stage, call or `let` at an offset."""
        found = annotations.annotations(self._summary, file, offset, offset)
        around = [each for each in found if each.place.start <= offset <= each.place.end]
        inner = min(around, key=lambda each: each.place.end - each.place.start, default=None)
        return (inner.place, inner.help) if inner else None

    def diagnostics(self, file: SourceFile, positions: Positions) -> list[lsp.Diagnostic]:
        details = annotations.failure_details
        return [
            lsp.Diagnostic(
                range=positions.range(place),
                message="\n".join([f"The run failed here: {failure.message}", *details(failure)]),
                severity=lsp.DiagnosticSeverity.Error,
                code=failure.code,
                source="flow run",
            )
            for place, failure in annotations.failures(self._summary, file)
        ]

    def lights(self, file: SourceFile, diagrams: list[Diagram]) -> object:
        return msgspec.to_builtins(lights_of(self._summary, file, diagrams))
