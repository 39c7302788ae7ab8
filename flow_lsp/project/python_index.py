"""The actions and types that a project's Python declares."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING

from msgspec.structs import replace

from flow_lsp.base.bulk import bulk_work
from flow_lsp.discovery.hints import ANY_NAME, Hints, hints_of, imports_alias
from flow_lsp.discovery.merging import is_of_a_test, is_test_file, merged
from flow_lsp.language.types import Kind, Type
from flow_lsp.project.index import Index
from flow_lsp.project.name_index import NameIndex
from flow_lsp.project.texts import Texts
from flow_lsp.schema.signature import Signature
from flow_lsp.schema.standard import standard_catalogue

if TYPE_CHECKING:
    from flow_lsp.discovery.modules import Modules
    from flow_lsp.discovery.scan import Scan


class PythonIndex(Index):
    """A search of each file's text tells which can hold a name; only those are parsed."""

    def __init__(self, root: str, texts: Texts, list_files: Callable[[], list[str]]) -> None:
        super().__init__(texts, list_files)
        self._root = root
        self._hints: dict[str, Hints] = {}
        self._action_files = NameIndex()
        self._tag_files = NameIndex()
        self._media_files = NameIndex()
        self._registrars = NameIndex()
        self._aliases: set[tuple[bytes, str]] = set()
        self._modules: Modules | None = None
        self._forget_answers()

    def _forget_answers(self) -> None:
        self._scan: Scan | None = None
        self._actions: dict[str, Signature | None] = {}
        self._types: dict[str, Type | None] = {}

    def touch(self, path: str) -> bool:
        return super().touch(path) | self._forget_module(path)

    def refresh(self) -> bool:
        imports_changed = self._modules is not None and self._modules.refresh()
        if imports_changed:
            self._forget_answers()
        return super().refresh() or imports_changed

    def action(self, name: str, asker: str) -> Signature | None:
        self._catch_up()
        if name not in self._actions:
            with bulk_work():
                self._actions[name] = self._find_action(name)
        found = self._actions[name]
        # A test's stand-in for a standard action says nothing of the flows outside the tests.
        if found and name in standard_catalogue().actions and is_of_a_test(found, self._root):
            return found if is_test_file(asker, self._root) else None
        return found

    def action_names(self, asker: str) -> list[str]:
        self._catch_up()
        with bulk_work():
            files = [self._scanned().declared(path) for path in self._action_files.paths()]
        return list(dict.fromkeys(name for declared in files for name in declared.actions))

    def host_type(self, tag: str) -> Type | None:
        self._catch_up()
        if tag not in self._types:
            with bulk_work():
                self._types[tag] = self._find_type(tag)
        return self._types[tag]

    def tags(self) -> list[str]:
        self._catch_up()
        if not self._hints:
            return []
        with bulk_work():
            scan = self._scanned()
            tags = list(scan.tagged_classes(self._tag_files.paths()))
            tags += (
                t for path in self._action_files.paths() for t in scan.declared(path).media_tags
            )
        return [tag for tag in dict.fromkeys(tags) if self.host_type(tag)]

    def unparsed_files(self) -> list[str]:
        """Those read so far that have a syntax error."""
        return [m.path for m in self._modules.loaded() if m.unread] if self._modules else []

    def _declaring_files(self) -> list[str]:
        return self._action_files.paths()

    def _parse(self, path: str) -> None:
        with bulk_work():
            self._scanned().declared(path)

    def _catch_up(self, most: int | None = None) -> bool:
        known = len(self._aliases)
        changed = super()._catch_up(most)
        if len(self._aliases) > known:  # Files that were read before an alias was may use it.
            self._unread.update(self._stamps)
            super()._catch_up(most)
        return changed

    def _take(self, path: str, source: bytes) -> bool:
        hints = hints_of(source)
        if any(imports_alias(source, *alias) for alias in self._aliases):
            hints = replace(hints or Hints(), actions={ANY_NAME})
        mattered = self._hints.pop(path, None) is not None
        if hints:
            self._hints[path] = hints
            self._aliases.update((alias, path) for alias in hints.aliases)
        if hints or mattered:
            hints = hints or Hints()
            self._action_files.note(path, hints.actions)
            self._tag_files.note(path, hints.tags)
            self._media_files.note(path, hints.media_tags)
            self._registrars.note(path, hints.unhandled)
            self._forget_answers()
        return self._forget_module(path) or hints is not None

    def _forget_module(self, path: str) -> bool:
        known = self._modules is not None and self._modules.forget(path)
        if known:
            self._forget_answers()
        return known

    def _scanned(self) -> Scan:
        # Imported here, since most checks never parse any Python.
        from flow_lsp.discovery.modules import Modules
        from flow_lsp.discovery.scan import Scan

        self._modules = self._modules or Modules(self._root, self._texts, self._list_files)
        self._scan = self._scan or Scan(
            self._modules, lambda: self._files(lambda h: h.assigns_tags)
        )
        return self._scan

    def _files(self, wanted: Callable[[Hints], bool]) -> list[str]:
        return sorted(path for path, hints in self._hints.items() if wanted(hints))

    def _find_action(self, name: str) -> Signature | None:
        if not (paths := self._action_files.paths_for(name)):
            return None
        scan = self._scanned()
        found = [action for path in paths for action in scan.declared(path).actions.get(name, ())]
        if not found:
            return scan.unread_action(name, paths)
        action = merged(found, self._root)
        confirm = action.confirm or self._is_registered_to_confirm(name)
        return replace(action, runnable=self._is_runnable(name), confirm=confirm)

    def _is_registered_to_confirm(self, name: str) -> bool:
        scan, paths = self._scanned(), self._files(lambda hints: hints.confirms)
        return any(r.confirm and r.name == name for p in paths for r in scan.registrations(p))

    def _is_runnable(self, name: str) -> bool:
        """False only if the action is registered, and nothing anywhere can give it a handler."""
        scan, near = self._scanned(), self._registrars.paths_for(name)
        own = [r.handled for path in near for r in scan.registrations(path) if r.name == name]
        if not own or any(own):
            return True
        registrars = self._files(lambda hints: hints.registers)
        everywhere = (found for path in registrars for found in scan.registrations(path))
        return any(found.handled and found.name in (name, None) for found in everywhere)

    def _find_type(self, tag: str) -> Type | None:
        is_standard = tag in standard_catalogue().types
        paths = self._tag_files.paths_for(tag)
        if not self._stamps or (is_standard and not paths):
            return None
        scan = self._scanned()
        if code := scan.tagged_classes(paths).get(tag) or scan.model_at(tag):
            return scan.host_type(tag, code)
        if not is_standard and self._media_files.paths_for(tag):
            files = [scan.declared(path).media_tags for path in self._action_files.paths()]
            if given := [tags[tag] for tags in files if tag in tags]:
                return scan.host_type(tag, next(filter(None, given), None))
        origin = scan.unread_mention(tag, paths)
        return Type(Kind.UNKNOWN, tag=tag, origin=origin) if origin else None
