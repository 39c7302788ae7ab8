"""The named flows in a project's strings, which a program may register as actions."""

import re
from collections.abc import Callable, Iterator

from flow_lsp.base.lines import LineIndex
from flow_lsp.base.span import Origin
from flow_lsp.embedded.hosts import language_of, regions_of
from flow_lsp.embedded.openings import candidate_offsets
from flow_lsp.embedded.region import Region
from flow_lsp.project.file_memo import FileMemo
from flow_lsp.project.files import is_utf8
from flow_lsp.project.index import Index
from flow_lsp.project.lookups import Note, digest, no_note
from flow_lsp.project.texts import Texts
from flow_lsp.schema.catalogue import Catalogue
from flow_lsp.schema.signature import Definition, Signature, with_unknown_ports


class StringIndex(Index):
    """Two strings may declare one name. That is not reported, since tests often do it."""

    def __init__(
        self, texts: Texts, list_files: Callable[[], list[str]], note: Note = no_note
    ) -> None:
        super().__init__(texts, list_files, note)
        self.memo: FileMemo[bool] | None = None
        """Whether a file may hold flows."""
        self._sources: dict[str, bytes] = {}
        self._exports: dict[str, list[Signature]] = {}
        self._declared: dict[str, list[Definition]] | None = None

    def definitions(self, name: str) -> list[Definition]:
        return self._declarations().get(name, [])

    def own_definitions(self, name: str, asker: str) -> list[Definition]:
        """The definitions in one file. A search of its text rules most files out."""
        declaration = rb'(?:flow|FLOW)[ \t]+"?%b(?![\w$.-])' % re.escape(name.encode())
        if not re.search(declaration, self._texts.read(asker)[1]):
            return []
        return [each for each in self.definitions(name) if each.path == asker]

    def action_names(self) -> list[tuple[str, str]]:
        """Each file with each name that it declares."""
        return [(d.path, name) for name, found in self._declarations().items() for d in found]

    def answer(self) -> object:
        """A value that changes whenever a lookup's result may."""
        self._catch_up()
        return [(path, digest(self._sources[path])) for path in self._declaring_files()]

    def _read(self, path: str) -> bool:
        if self.memo and path not in self._stamps:
            self._stamps[path], may_hold_flows = self.memo.get(path, _may_hold_flows)
            if not may_hold_flows:
                return False
        return super()._read(path)

    def _take(self, path: str, source: bytes) -> bool:
        kept = source if _may_hold_flows(source) else None
        if kept == self._sources.get(path):
            return False
        self._sources.pop(path, None)
        if kept:
            self._sources[path] = kept
        self._exports.pop(path, None)
        self._declared = None
        return True

    def _declaring_files(self) -> list[str]:
        return sorted(self._sources)

    def _parse(self, path: str) -> None:
        if path in self._sources and path not in self._exports:
            self._exports[path] = list(_exported(self._sources[path], path))

    def _declarations(self) -> dict[str, list[Definition]]:
        self._catch_up()
        self._note("strings", ())
        if self._declared is None:
            self._declared = {}
            for path in self._declaring_files():
                self._parse(path)
                for action in self._exports[path]:
                    self._declared.setdefault(action.name, []).append(Definition(path, action))
        return self._declared


def _may_hold_flows(source: bytes) -> bool:
    return bool(candidate_offsets(source)) and is_utf8(source)


def _exported(source: bytes, path: str) -> Iterator[Signature]:
    from flow_lsp.resolve.export import exported_flows

    lines = LineIndex(source)
    for region in regions_of(source, language_of(path) or ""):
        declared = Catalogue(exported_flows(region.text, path))
        for action in declared.with_origins(_placing(region, lines)).actions.values():
            if not region.holes:
                yield action
            elif "$" not in action.name:
                yield with_unknown_ports(action.name, action.origin)


def _placing(region: Region, host_lines: LineIndex) -> Callable[[Origin], Origin]:
    lines = LineIndex(region.text)

    def in_host(origin: Origin) -> Origin:
        offset = lines.offset(origin.line, origin.column)
        return Origin(origin.file, *host_lines.position(region.to_host(offset, offset + 1)[0]))

    return in_host
