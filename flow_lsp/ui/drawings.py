"""A document's diagrams with its text, and a trace in the form that the page reads."""

from collections.abc import Iterable
from functools import lru_cache

import msgspec
from msgspec import Struct

from flow_lsp.base.lines import LineIndex
from flow_lsp.project.suppressions import unsuppressed
from flow_lsp.rules.checker import check
from flow_lsp.runtime.api.traces import records
from flow_lsp.schema.catalogue_json import decode_catalogue
from flow_lsp.schema.environment import Environment
from flow_lsp.view.diagram import Diagram
from flow_lsp.view.drawing import diagrams_of


class Drawing(Struct, tag_field="type", tag="source"):
    """A document's diagrams. In a trace it replaces a `source` record, with its number and time."""

    name: str
    text: str
    flows: list[Diagram]
    source: int = 0
    t: float = 0


def drawing_of(name: str, text: str, env: Environment, *, with_errors: bool = False) -> Drawing:
    """A document's diagrams. Errors are off by default, since `env` may lack a run's actions."""
    source = text.encode()
    analysis = check(source, env)
    found = unsuppressed(analysis.findings, analysis.document) if with_errors else []
    return Drawing(name, text, diagrams_of(analysis.program, LineIndex(source), found))


def for_the_page(trace: Iterable[records.Record]) -> list[records.Record | Drawing]:
    shown = (each for each in trace if not isinstance(each, records.Exchange))
    return [_drawn(each) if isinstance(each, records.Document) else each for each in shown]


def _drawn(document: records.Document) -> Drawing:
    drawing = _drawing(document.name, document.text, msgspec.json.encode(document.catalogue))
    return msgspec.structs.replace(drawing, source=document.source, t=document.t)


@lru_cache(32)
def _drawing(name: str, text: str, catalogue: bytes) -> Drawing:
    actions = None if catalogue == b"{}" else decode_catalogue(catalogue, f"the trace of {name}")
    return drawing_of(name, text, Environment([lambda: actions] if actions else [], standard=False))
