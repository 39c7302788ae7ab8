"""A file as the editor has it, the Flow documents in it, and places in both."""

from __future__ import annotations

from bisect import bisect_right
from collections.abc import Callable, Mapping
from operator import itemgetter
from os.path import basename
from typing import Any, NamedTuple, TypeVar

from tree_sitter import Node, Tree

from flow_lsp.base.diagnostic import Diagnostic, Edit
from flow_lsp.base.span import Span
from flow_lsp.embedded import Region, regions_of
from flow_lsp.ide.excerpts import excerpt
from flow_lsp.ide.lines import Lines
from flow_lsp.project.config import Config
from flow_lsp.project.diagnosis import region_diagnostics
from flow_lsp.resolve.checked import Flow, Record
from flow_lsp.rules.checker import Checker
from flow_lsp.schema.environment import Environment
from flow_lsp.syntax.grammar import changed_range, parse_tree, reparse_tree

_Derived = TypeVar("_Derived")

Checked = Flow | Record

_SLOW_BYTES = 64 * 1024
"""A declaration of this size takes about a tenth of a second to check."""


class Settings(NamedTuple):
    """What a file is checked with."""

    env: Environment
    config: Config


class Location(NamedTuple):
    """A range of a file's own text."""

    file: SourceFile
    start: int
    end: int

    def __str__(self) -> str:
        return f"{basename(self.file.path)}:{self.file.lines.line_of(self.start) + 1}"


class SourceFile:
    """A file's text. Everything derived from the text is computed on first use."""

    def __init__(
        self,
        path: str,
        language: str | None,
        source: bytes,
        settings_of: Callable[[SourceFile], Settings],
    ) -> None:
        self.path = path
        """Absolute, or any other name for a text that is not on disk."""
        self.language = language
        self._settings_of = settings_of
        self._documents: list[FlowDocument] = []
        self._lines: Lines | None = None
        self.set_source(source)

    def set_source(self, source: bytes) -> None:
        self.source = source
        self._regions: list[Region] | None = None
        self._derived: dict[object, Any] = {}

    @property
    def lines(self) -> Lines:
        if self._lines is None or self._lines.source is not self.source:
            self._lines = Lines(self.source, self._lines)
        return self._lines

    @property
    def regions(self) -> list[Region]:
        if self._regions is None:
            self._regions = regions_of(self.source, self.language) if self.language else []
        return self._regions

    @property
    def settings(self) -> Settings:
        return self._settings_of(self)

    def derived(self, compute: Callable[[SourceFile], _Derived]) -> _Derived:
        """The result of `compute`, cached until the file's text changes."""
        if compute not in self._derived:
            self._derived[compute] = compute(self)
        found: _Derived = self._derived[compute]
        return found

    def keep(self, compute: Callable[[SourceFile], _Derived], result: _Derived) -> None:
        """Cache a result for `derived` that is known already."""
        self._derived[compute] = result

    def documents(self) -> list[FlowDocument]:
        """The Flow documents of the file, checked against the project as it is now."""
        documents = self._documents
        del documents[len(self.regions) :]
        if self.regions:
            env = self.settings.env
            for document, region in zip(documents, self.regions, strict=False):
                document.update(region, env)
            documents += [FlowDocument(self, new, env) for new in self.regions[len(documents) :]]
        return documents

    def cursor(self, offset: int) -> Cursor | None:
        """Where an offset of the file lies in Flow, if it does."""
        for number, region in enumerate(self.regions):
            if (inside := region.from_host(offset)) is not None:
                return Cursor(self.documents()[number], inside)
        return None

    @property
    def is_slow(self) -> bool:
        """Whether it had a very large declaration when it was last checked."""
        return any(each.is_slow for each in self._documents)

    @property
    def has_slow_check_due(self) -> bool:
        if not (self.is_slow and self.regions):
            return False
        env = self.settings.env
        pairs = zip(self._documents, self.regions, strict=False)
        return any(each.is_slow and not each.is_current(new, env) for each, new in pairs)

    def adopt(self, documents: list[FlowDocument], env: Environment) -> None:
        """Take documents that were checked elsewhere, with a stand-in for `env`."""
        self._documents = documents
        for each in documents:
            each.env = env

    def excerpt_cursor(self, offset: int) -> Cursor | None:
        """As `cursor`, but in a very large flow it checks only what matters at the offset."""
        for document, region in zip(self._documents, self.regions, strict=False):
            if document.is_slow and (inside := region.from_host(offset)) is not None:
                text = excerpt(region.text, document.parsed(region.text).root_node, inside)
                return Cursor(_Excerpt(self, region, self.settings.env, text), inside)
        return self.cursor(offset)

    def diagnostics(self) -> list[Diagnostic]:
        """The diagnostics that `flow-check` reports, with offsets into the file."""
        return [found for document in self.documents() for found in document.diagnostics()]

    def release(self) -> None:
        """Drop the large caches. They are rebuilt on demand."""
        self._documents, self._lines = [], None


Changes = Mapping[SourceFile, tuple[Edit, ...]]
"""Edits to make together, with offsets into their files."""


class FlowDocument:
    """A `.flow` file, or one string of a host file. Its offsets count into `text`."""

    def __init__(
        self, file: SourceFile, region: Region, env: Environment, text: bytes | None = None
    ) -> None:
        self.file = file
        self.region = region
        self.env = env
        self._checker = Checker()
        self._check(region.text if text is None else text)
        self._offsets: dict[Checked, int] = {}
        self._derived: dict[Checked, dict[object, Any]] = {}

    def update(self, region: Region, env: Environment) -> None:
        self.region = region
        if not self.is_current(region, env):
            self.env = env
            self._check(region.text)
            known, self._offsets = self._derived, {}
            self._derived = {c: known[c] for _, c in self.declarations if c in known}

    @property
    def text(self) -> bytes:
        return self.analysis.document.source

    def _check(self, text: bytes) -> None:
        self.analysis = self._checker.check(text, self.env)
        self._parse = text, self.analysis.document.tree
        self.is_slow = len(text) > _SLOW_BYTES and any(
            checked.syntax.end > _SLOW_BYTES for _, checked in self.declarations
        )

    def is_current(self, region: Region, env: Environment) -> bool:
        return env is self.env and region.text == self.text

    def parsed(self, text: bytes) -> Tree:
        """The tree of a newer text, which is parsed but not checked."""
        old, tree = self._parse
        if tree is None or old != text:
            tree = (
                reparse_tree(text, old, tree, changed_range(old, text))
                if tree
                else parse_tree(text)
            )
            self._parse = text, tree
        return tree

    @property
    def declarations(self) -> list[tuple[int, Checked]]:
        return self.analysis.program.declarations

    @property
    def root(self) -> Node | None:
        """The root of the concrete tree, or None for a document that is too large."""
        tree = self.analysis.document.tree
        return tree.root_node if tree else None

    def declaration_at(self, offset: int) -> tuple[int, Checked] | None:
        if after := bisect_right(self.declarations, offset, key=itemgetter(0)):
            base, checked = self.declarations[after - 1]
            if offset <= base + checked.syntax.end:
                return base, checked
        return None

    def flow_at(self, offset: int) -> tuple[int, Flow | None]:
        """The flow around an offset, with the offset that its own count from."""
        base, checked = self.declaration_at(offset) or (0, None)
        return base, checked if isinstance(checked, Flow) else None

    def node_of(self, checked: Checked) -> tuple[int, Node]:
        """The offset of a declaration, and its part of the concrete tree."""
        self._offsets = self._offsets or {each: base for base, each in self.declarations}
        base, root = self._offsets[checked], self.root
        assert root
        return base, root.descendant_for_byte_range(base, base + checked.syntax.end) or root

    def declarations_in(self, start: int, end: int) -> list[tuple[int, Checked]]:
        """The declarations that touch a range of the file."""
        places = ((self.place(c.syntax, base), base, c) for base, c in self.declarations)
        return [(base, c) for at, base, c in places if at.start <= end and start <= at.end]

    def derived(
        self, checked: Checked, compute: Callable[[FlowDocument, Checked], _Derived]
    ) -> _Derived:
        """The result of `compute`, cached until the declaration is resolved again."""
        known = self._derived.setdefault(checked, {})
        if compute not in known:
            known[compute] = compute(self, checked)
        found: _Derived = known[compute]
        return found

    def diagnostics(self) -> list[Diagnostic]:
        config = self.file.settings.config
        return region_diagnostics(self.region, self.analysis, config, self.file.path)

    def place(self, span: Span, base: int = 0) -> Location:
        return Location(self.file, *self.region.to_host(base + span.start, base + span.end))


class _Excerpt(FlowDocument):
    def diagnostics(self) -> list[Diagnostic]:
        """None, since the statements that are left out would cause false ones."""
        return []


class Cursor(NamedTuple):
    document: FlowDocument
    offset: int
