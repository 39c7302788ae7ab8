"""The formats by name. Each is a module with a `render`, imported when it is asked for."""

from collections.abc import Iterable, Iterator
from importlib import import_module

from flow_lsp.report.model import FileReport, Style

FORMATS = ("text", "concise", "json", "sarif", "github", "gitlab", "junit")


def render(format_name: str, reports: Iterable[FileReport], style: Style) -> Iterator[str]:
    """The pieces of a report, each as soon as the format allows."""
    pieces: Iterator[str] = import_module(f"flow_lsp.report.{format_name}").render(reports, style)
    return pieces
