"""What a file declares: as a tree for its outline, and as a list for searching the workspace."""

import re
from collections.abc import Iterable, Iterator
from enum import Enum, auto

from msgspec import Struct

from flow_lsp.base.span import Span
from flow_lsp.ide.files import Checked, FlowDocument, Location, SourceFile
from flow_lsp.ide.help import spelt_field, symbol_detail
from flow_lsp.resolve import graph
from flow_lsp.resolve.checked import Flow, SymbolKind
from flow_lsp.syntax import nodes
from flow_lsp.syntax.document import parse

ENTRY_FLOW = "(entry flow)"
_MAX_MATCHES = 1000


class Category(Enum):
    """What kind of thing a name is, for choosing its icon."""

    ACTION = auto()
    FUNCTION = auto()
    STAGE = auto()
    STRUCT = auto()
    TYPE = auto()
    FIELD = auto()
    PORT = auto()
    HEADER = auto()
    CALL = auto()
    NODE_MAP = auto()
    VARIABLE = auto()
    CHOICE = auto()
    KEYWORD = auto()


_CATEGORIES = {
    SymbolKind.INPUT: Category.PORT,
    SymbolKind.OUTPUT: Category.PORT,
    SymbolKind.HEADER: Category.HEADER,
    SymbolKind.CALL: Category.CALL,
    SymbolKind.NODE_MAP: Category.NODE_MAP,
}


def category_of(kind: SymbolKind) -> Category:
    return _CATEGORIES.get(kind, Category.VARIABLE)


class Entry(Struct):
    name: str
    category: Category
    whole: Location
    heading: Location
    """Its name, or the keyword of a flow without one."""
    detail: str = ""
    children: list["Entry"] = []


def heading_of(declaration: nodes.Declaration) -> Span:
    name = declaration.name
    return name if name and name.text else Span(0, len("flow"))


def outline(file: SourceFile) -> list[Entry]:
    return [
        entry_of(document, base, checked)
        for document in file.documents()
        for base, checked in document.declarations
        if checked.name.strip() or (isinstance(checked, Flow) and not checked.name)
    ]


def entry_of(document: FlowDocument, base: int, checked: Checked) -> Entry:
    def entry(name: str, category: Category, whole: Span, heading: Span, detail: str) -> Entry:
        places = (document.place(span, base) for span in (whole, heading))
        return Entry(name, category, next(places), next(places), detail)

    syntax = checked.syntax
    category = Category.ACTION if isinstance(checked, Flow) else Category.STRUCT
    summary = syntax.description.partition("\n")[0]
    made = entry(checked.name or ENTRY_FLOW, category, syntax, heading_of(syntax), summary)
    made.children = [entry(*member) for member in _members(checked) if member[0].strip()]
    return made


def _members(checked: Checked) -> Iterator[tuple[str, Category, Span, Span, str]]:
    if not isinstance(checked, Flow):
        for field, _ in checked.fields:
            name = field.field_name
            detail = spelt_field(name.text, checked.type.fields[name.text]).partition(": ")[2]
            yield name.text, Category.FIELD, field, name, detail
        return
    lines: dict[int, Span] = {port.port_name.start: port for port in checked.syntax.ports}
    lines |= {header.alias.start: header for header in checked.syntax.headers}
    for symbol in checked.symbols:
        is_written = not symbol.implicit or symbol.kind in (SymbolKind.HEADER, SymbolKind.CALL)
        if is_written and not symbol.advanced_from and symbol.kind is not SymbolKind.VARIABLE:
            whole = lines.get(symbol.start, symbol)
            if isinstance(symbol.target, graph.Step):
                whole = Span(min(symbol.start, symbol.target.start), symbol.target.end)
            yield symbol.name, category_of(symbol.kind), whole, symbol, symbol_detail(symbol)


def declared_in(file: SourceFile) -> list[Entry]:
    """The named flows and structs of a file, found without checking it."""
    return file.derived(_declared)


def _declared(file: SourceFile) -> list[Entry]:
    entries = []
    for region in file.regions:
        for base, declared in parse(region.text).declarations:
            if (name := declared.name) and name.text.strip():
                category = Category.ACTION if isinstance(declared, nodes.Flow) else Category.STRUCT
                whole = Location(file, *region.to_host(base, base + declared.end))
                heading = Location(file, *region.to_host(base + name.start, base + name.end))
                entries.append(Entry(name.text, category, whole, heading))
    return entries


def search(files: Iterable[SourceFile], actions: Iterable[Entry], query: str) -> list[Entry]:
    """The flows, structs and actions whose names hold the query's letters in order, best first."""
    wanted = query.lower()
    letters = re.compile("".join(f"[^{each}]*+{each}" for each in map(re.escape, wanted)))
    found = [*(entry for file in files for entry in declared_in(file)), *actions]
    found = [entry for entry in found if letters.match(entry.name.lower())]
    found.sort(key=lambda entry: (wanted not in entry.name.lower(), len(entry.name), entry.name))
    return found[:_MAX_MATCHES]
