"""The named flows and the structs of a project's `.flow` files, which its other files can use."""

import os
import re
from collections.abc import Callable, Iterable, Iterator
from functools import partial

from flow_lsp.base.lazy_regex import lazy_regex
from flow_lsp.discovery.prescan import ANY_NAME
from flow_lsp.language.types import Type
from flow_lsp.project.files import is_utf8
from flow_lsp.project.index import Index
from flow_lsp.project.lookups import Note, Topic, digest, no_note
from flow_lsp.project.name_index import NameIndex
from flow_lsp.project.nearness import is_test_file, shared_folders
from flow_lsp.project.recorded_mapping import RecordedMapping
from flow_lsp.project.texts import Texts
from flow_lsp.resolve.export import Exports
from flow_lsp.schema.environment import ForeignStructs
from flow_lsp.schema.signature import Definition

# One pattern for each spelling: `re` finds a literal start much faster than an alternation.
_AFTER_FLOW = [
    lazy_regex(word + rb'(?=[ \t\r]*+("[^"\n]*"|(?<=\s)[^{"#\n]{1,500}))')
    for word in (b"flow", b"FLOW")
]
_AFTER_STRUCT = [
    lazy_regex(word + rb"[ \t\r]++([\w$\x80-\xff-]++)") for word in (b"struct", b"STRUCT")
]


class FlowIndex(Index):
    """A search for `flow NAME` tells which files can hold a name; only those are parsed."""

    def __init__(
        self, root: str, texts: Texts, list_files: Callable[[], list[str]], note: Note = no_note
    ) -> None:
        super().__init__(texts, list_files, note)
        self._root = root
        self._sources: dict[str, bytes] = {}
        self._mentions = NameIndex()
        self._struct_mentions = NameIndex()
        self._exports: dict[str, Exports] = {}
        self._unresolved: list[str] = []
        self._wanted_structs: dict[str, set[str]] = {}
        """By file, the structs that its exports have looked for in other files."""
        self._real_folders: dict[str, str] = {}
        self._declarations: dict[str, list[Definition]] = {}

    def definitions(self, name: str, asker: str) -> list[Definition]:
        """The flows of that name in other files than `asker`."""
        self._catch_up()
        self._note("flow", (name,))
        if name not in self._declarations:
            if (paths := self._mentions.paths_for(name)) == [asker]:
                return []
            self._declarations[name] = list(self._declared(name, paths))
        found = [each for each in self._declarations[name] if each.path != asker]
        self._note_structs_of(each.path for each in found)
        return found

    def action_names(self, asker: str) -> list[tuple[str, str]]:
        """Each other file with each name that it declares."""
        self._catch_up()
        self._note("all sources", ())
        others = (path for path in self._mentions.paths() if path != asker)
        return [(path, name) for path in others for name in self._exported(path).flows]

    def likely_names(self) -> list[str]:
        """The names that follow the word `flow` in any file. Some may be no flow's."""
        self._catch_up()
        self._note("flow names", ())
        return self._mentions.names()

    def source_of(self, path: str) -> bytes | None:
        self._catch_up()
        self._note("source", (path,))
        return self._sources.get(path)

    def struct(self, name: str, asker: str) -> Type | None:
        found = self.nearest_structs(name, asker)
        return found[0] if len(found) == 1 else None

    def nearest_structs(self, name: str, asker: str) -> list[Type]:
        """The structs of that name in the other files that are nearest. A test's are for tests."""
        self._catch_up()
        self._note("struct", (name,))
        self._note("source", (asker,))
        paths = {os.path.realpath(path): path for path in self._struct_mentions.paths_for(name)}
        paths.pop(os.path.realpath(asker), None)
        in_test = is_test_file(asker, self._root)
        visible = (p for p in paths.values() if in_test or not is_test_file(p, self._root))
        homes = [path for path in visible if name in self._exported(path).structs]
        self._note_structs_of(homes)
        most = max((shared_folders(path, asker) for path in homes), default=0)
        return [self._exports[p].structs[name] for p in homes if shared_folders(p, asker) == most]

    def struct_names(self) -> list[str]:
        """The names that follow the word `struct` in any file. Some may be no struct's."""
        self._catch_up()
        self._note("struct names", ())
        return self._struct_mentions.names()

    def is_named_outside(self, word: str, asker: str) -> bool:
        self._catch_up()
        self._note("word", (word, asker))
        spelt = word.encode()
        whole = re.compile(rb"(?<![\w.$-])%b(?![\w$-])" % re.escape(spelt))
        own = {asker, *self._struct_mentions.paths_for(word)}
        sources = (source for path, source in self._sources.items() if path not in own)
        return any(spelt in source and whole.search(source) for source in sources)

    def answer(self, topic: Topic, names: tuple[str, ...]) -> object:
        """A value that changes whenever the result of the lookup may. It parses nothing."""
        self._catch_up()
        match topic:
            case "flow":
                return self._identities(self._mentions.paths_for(*names))
            case "struct":
                return self._identities(self._struct_mentions.paths_for(*names))
            case "source":
                return self._identities(names)
            case "flow names":
                return self._mentions.names()
            case "struct names":
                return self._struct_mentions.names()
            case "word":
                return self.is_named_outside(*names)
        return self._identities(self._mentions.paths())

    def _identities(self, paths: Iterable[str]) -> list[tuple[str, str, bytes]]:
        return [(p, self._real_path(p), digest(self._sources.get(p, b""))) for p in paths]

    def _note_structs_of(self, paths: Iterable[str]) -> None:
        """The exports of a file rest on the structs that they use, and so on from file to file."""
        pending, seen = list(paths), set[str]()
        while pending and self._wanted_structs:
            for name in self._wanted_structs.get(pending.pop(), set()) - seen:
                seen.add(name)
                self._note("struct", (name,))
                pending += self._struct_mentions.paths_for(name)

    def _real_path(self, path: str) -> str:
        folder, name = os.path.split(path)
        if os.path.islink(path):
            return os.path.realpath(path)
        if folder not in self._real_folders:
            self._real_folders[folder] = os.path.realpath(folder)
        return os.path.join(self._real_folders[folder], name)

    def _take(self, path: str, source: bytes) -> bool:
        if source == self._sources.get(path, b""):
            return False
        self._mentions.note(path, _mentioned(source))
        names = set(_found(_AFTER_STRUCT, source))
        if names or self._struct_mentions.has_names(path):
            while self._wanted_structs:
                self._exports.pop(self._wanted_structs.popitem()[0], None)
        self._struct_mentions.note(path, names)
        self._sources[path] = source
        if not source:
            del self._sources[path]
        self._exports.pop(path, None)
        self._declarations.clear()
        return True

    def _declaring_files(self) -> list[str]:
        return self._mentions.paths()

    def _parse(self, path: str) -> None:
        if path in self._sources:
            self._exported(path)

    def _declared(self, name: str, paths: list[str]) -> Iterator[Definition]:
        # A file and a link to it are one declaration.
        for path in {os.path.realpath(path): path for path in paths}.values():
            if action := self._exported(path).flows.get(name):
                yield Definition(path, action)

    def _exported(self, path: str) -> Exports:
        """A file's exports. If another file is being resolved, their fields are filled in later."""
        if path not in self._exports:
            source = self._sources[path]
            self._exports[path] = Exports(source if is_utf8(source) else b"", path)
            self._unresolved.append(path)
            if len(self._unresolved) == 1:
                try:
                    for each in self._unresolved:
                        foreign = RecordedMapping(partial(self._struct_for_export, each), list)
                        self._exports[each].resolve(ForeignStructs(foreign))
                finally:
                    self._unresolved.clear()
        return self._exports[path]

    def _struct_for_export(self, path: str, name: str) -> Type | None:
        self._wanted_structs.setdefault(path, set()).add(name)
        return self.struct(name, path)


def _mentioned(source: bytes) -> set[str]:
    """Every name that a flow of this source may have, and some that none has."""
    return set(map(_name, _found(_AFTER_FLOW, source)))


def _found(patterns: list[re.Pattern[bytes]], source: bytes) -> list[str]:
    return [found.decode(errors="replace") for each in patterns for found in each.findall(source)]


def _name(written: str) -> str:
    if written.startswith('"'):
        return ANY_NAME if "\\" in written else written[1:-1]
    return written.replace(" ", "").replace("\t", "").replace("\r", "")
