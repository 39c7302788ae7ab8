"""The named flows of a project's `.flow` files, which its other files can run."""

import os
import re
from collections.abc import Callable, Iterator

from flow_lsp.discovery.hints import ANY_NAME
from flow_lsp.project.files import is_utf8
from flow_lsp.project.index import Index
from flow_lsp.project.name_index import NameIndex
from flow_lsp.project.texts import Texts
from flow_lsp.schema.signature import Definition, Signature

_AFTER_KEYWORD = re.compile(rb'(?:flow|FLOW)(?=[ \t\r]*+("[^"\n]*"|(?<=\s)[^{"#\n]{1,500}))')


class FlowIndex(Index):
    """A search for `flow NAME` tells which files can hold a name; only those are parsed."""

    def __init__(self, texts: Texts, list_files: Callable[[], list[str]]) -> None:
        super().__init__(texts, list_files)
        self._sources: dict[str, bytes] = {}
        self._mentions = NameIndex()
        self._exports: dict[str, dict[str, Signature]] = {}
        self._declarations: dict[str, list[Definition]] = {}

    def definitions(self, name: str, asker: str) -> list[Definition]:
        """The flows of that name in other files than `asker`."""
        self._catch_up()
        if name not in self._declarations:
            if (paths := self._mentions.paths_for(name)) == [asker]:
                return []
            self._declarations[name] = list(self._declared(name, paths))
        return [each for each in self._declarations[name] if each.path != asker]

    def action_names(self, asker: str) -> list[tuple[str, str]]:
        """Each other file with each name that it declares."""
        self._catch_up()
        others = (path for path in self._mentions.paths() if path != asker)
        return [(path, name) for path in others for name in self._exported(path)]

    def likely_names(self) -> list[str]:
        """The names that follow the word `flow` in any file. Some may be no flow's."""
        self._catch_up()
        return self._mentions.names()

    def _take(self, path: str, source: bytes) -> bool:
        if source == self._sources.get(path, b""):
            return False
        self._mentions.note(path, _mentioned(source))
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
            if action := self._exported(path).get(name):
                yield Definition(path, action)

    def _exported(self, path: str) -> dict[str, Signature]:
        if path not in self._exports:
            from flow_lsp.resolve.export import exported_flows

            source = self._sources[path]
            actions = exported_flows(source, path) if is_utf8(source) else ()
            self._exports[path] = {action.name: action for action in reversed(actions)}
        return self._exports[path]


def _mentioned(source: bytes) -> set[str]:
    """Every name that a flow of this source may have, and some that none has."""
    return {_name(written.decode(errors="replace")) for written in _AFTER_KEYWORD.findall(source)}


def _name(written: str) -> str:
    if written.startswith('"'):
        return ANY_NAME if "\\" in written else written[1:-1]
    return re.sub(r"[ \t\r]", "", written)
