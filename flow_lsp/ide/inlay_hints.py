"""Inlay hints: the types that a flow does not spell."""

from collections.abc import Iterator
from typing import NamedTuple

from flow_lsp.base.span import Span
from flow_lsp.base.wording import shortened
from flow_lsp.ide.files import SourceFile
from flow_lsp.ide.help import spelt_stream
from flow_lsp.language.types import ANYTHING, Type
from flow_lsp.resolve import graph
from flow_lsp.resolve.checked import Flow, SymbolKind
from flow_lsp.schema.environment import Environment
from flow_lsp.syntax.tokens import next_token

_INFERRED = (SymbolKind.VALUE, SymbolKind.VARIABLE, SymbolKind.NODE)
_LONGEST = 40


class InlayHint(NamedTuple):
    offset: int
    text: str
    """After a name it starts with a colon, and after a stage it does not."""


def inlay_hints_in(file: SourceFile, start: int, end: int) -> list[InlayHint]:
    found = []
    for document in file.documents():
        for base, checked in document.declarations_in(start, end):
            for at, text in _hints_of(checked, document.env) if isinstance(checked, Flow) else ():
                offset = document.place(Span(at, at), base).start
                if start <= offset <= end:
                    found.append(InlayHint(offset, shortened(text, _LONGEST)))
    return sorted(found)


def _is_known(type_: Type) -> bool:
    return type_.kind not in ANYTHING or type_.tag is not None


def _hints_of(flow: Flow, env: Environment) -> Iterator[tuple[int, str]]:
    for symbol in flow.symbols:
        target = symbol.target
        is_declared = symbol.kind in _INFERRED and not (symbol.implicit or symbol.advanced_from)
        if is_declared and isinstance(target, graph.Named) and _is_known(target.type):
            yield symbol.end, f": {spelt_stream(target, env)}"
    for stage in flow.stages:
        spelt = spelt_stream(stage, env)
        is_news = _is_known(stage.type) and spelt != spelt_stream(stage.upstream, env)
        if is_news and _pipe_goes_on_below(flow.syntax.text, stage.end):
            yield stage.end, spelt


def _pipe_goes_on_below(text: bytes, offset: int) -> bool:
    following = next_token(text, offset, across_lines=True).start
    return text.startswith((b"|", b"->"), following) and b"\n" in text[offset:following]
