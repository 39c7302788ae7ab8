"""The actions and types that a project's Python declares."""

from __future__ import annotations

import os
import re
from collections.abc import Callable, Iterator, Sequence
from typing import TYPE_CHECKING, Any

from msgspec.structs import astuple, replace

from flow_lsp.base.bulk import bulk_work
from flow_lsp.discovery.prescan import ANY_NAME, Prescan, imports_alias, prescan_of
from flow_lsp.language.types import Kind, Type
from flow_lsp.project.file_memo import FileMemo
from flow_lsp.project.index import Index
from flow_lsp.project.lookups import Note, ProbedTexts, no_note
from flow_lsp.project.model_index import ModelIndex, module_paths
from flow_lsp.project.name_index import NameIndex
from flow_lsp.project.nearness import is_test_file
from flow_lsp.project.texts import Texts
from flow_lsp.schema.signature import Definition, Signature, readable_ones, with_unknown_ports
from flow_lsp.schema.standard import standard_catalogue

if TYPE_CHECKING:
    from flow_lsp.discovery.modules import Modules
    from flow_lsp.discovery.scan import Scan
    from flow_lsp.discovery.wiring import RegistryGap
    from flow_lsp.project.configured_registries import ConfiguredRegistry
    from flow_lsp.project.installed_actions import InstalledActions
    from flow_lsp.project.python_registries import Registries


class PythonIndex(Index):
    """A search of each file's text tells which can hold a name; only those are parsed."""

    def __init__(
        self,
        root: str,
        texts: Texts,
        list_files: Callable[[], list[str]],
        setting: Callable[[], Sequence[ConfiguredRegistry]] = list,
        note: Note = no_note,
    ) -> None:
        super().__init__(texts, list_files, note)
        self.files = files = ProbedTexts(texts)
        self.memo: FileMemo[Prescan | None] | None = None
        self._setting = setting
        self._root = root
        self._prescans: dict[str, Prescan] = {}
        self._action_files = NameIndex()
        self._tag_files = NameIndex()
        self._media_files = NameIndex()
        self._registrars = NameIndex()
        self._models = ModelIndex(lambda path: files.read(path)[1])
        self._aliases: set[tuple[bytes, str]] = set()
        self._modules: Modules | None = None
        self._scan: Scan | None = None
        self._installed: InstalledActions | None = None
        self._forget_answers()

    def _forget_answers(self, only: str | None = None) -> None:
        """Drop cached results. With `only`, keep what does not depend on that file."""
        if only and self._scan and self._modules and only not in self._modules.referred_to:
            self._scan.forget(only)
        else:
            self._scan = None
        self._registries: Registries | None = None
        self._names: list[tuple[str, str]] | None = None
        self._types: dict[tuple[str, ...], Type | None] = {}

    def touch(self, path: str) -> bool:
        return super().touch(path) | self._forget_module(path)

    def refresh(self) -> bool:
        imports_changed = self._modules is not None and self._modules.refresh()
        if imports_changed:
            self._installed = None
            self._forget_answers()
        return super().refresh() or imports_changed

    @property
    def modules(self) -> Modules | None:
        """None until some Python has been parsed."""
        return self._modules

    @property
    def has_setting(self) -> bool:
        return bool(self._setting())

    def definitions(self, name: str, counts: Callable[[str], bool] = bool) -> list[Definition]:
        """The action's definitions in the files whose prescan may have its name."""
        self._catch_up()
        with bulk_work():
            paths = filter(counts, self._action_files.paths_for(name))
            return [each for path in paths for each in self._scanned().definitions(name, path)]

    def plain_definitions(self, name: str) -> list[Definition]:
        """The definitions in files that spell the name out, which takes the least parsing."""
        return self.definitions(name, lambda path: name in self._prescans[path].actions)

    def own_definitions(self, name: str, path: str) -> list[Definition]:
        """The definitions in one module, which need not be among the indexed files."""
        if not self._declares(path):
            return []
        scan = self._scanned()
        if found := scan.definitions(name, path):
            return readable_ones(found)
        computed = next((each for each in scan.registrations(path) if each.name is None), None)
        mention = re.compile(rf"""["']{re.escape(name)}["']|\bdef {re.escape(name)}\b""")
        if computed and any(map(mention.search, scan.modules.load(path).lines)):
            action = with_unknown_ports(name, computed.place.origin)
            return [Definition(path, action, is_opaque=True)]
        return []

    def is_set_at_import(self, name: str, path: str) -> bool:
        """Whether a module registers an action at its top level, and not just in a function."""
        scan = self._scanned()
        places = [each.place.scope for each in scan.registrations(path) if each.name == name]
        places = places or [call.scope for call in scan.declared(path).calls.get(name, ())]
        return not places or not all(scope.is_in_function for scope in places)

    def in_registries_of(self, path: str, name: str, paths: list[str]) -> list[Definition]:
        with bulk_work():
            return self._registry_finder().in_registries_of(path, name, paths)

    def imports_test(self, path: str, test_file: str) -> bool:
        return self._registry_finder().imports_test(path, test_file)

    def configured(self, name: str, declared: list[Definition] | None) -> list[Definition]:
        """The definitions in the registries of the setting `actions`.

        `declared` are those that the prescan found. With None, every import is followed.
        """
        return self._registry_finder().configured(name, declared) if self.has_setting else []

    def is_setting_read(self) -> bool:
        return self._registry_finder().gap_of_setting() is None

    def registered(self, name: str, counts: Callable[[str], bool] = bool) -> list[Definition]:
        """The definitions of any `register` call, even one whose name the prescan cannot see."""
        self._catch_up()
        with bulk_work():
            paths = filter(counts, self._files(lambda prescan: prescan.adds_schemas))
            found = [
                r for p in paths for r in self._scanned().all_registrations(p) if r.name == name
            ]
            return self._scanned().defined_by(found) if found else []

    def installed(self, name: str, asker: str) -> list[Definition]:
        """The definitions in the installed packages that the project or `asker` imports."""
        paths = self._installed_files(asker)
        return [d for path in paths for d in self._scanned().definitions(name, path)]

    def unparsed(self, name: str, counts: Callable[[str], bool]) -> list[Definition]:
        """An action that may be declared in text that could not be parsed."""
        paths = self._action_files.paths_for(name)
        action = self._scanned().unread_action(name, paths) if paths else None
        path = action.origin.file if action and action.origin else ""
        return [Definition(path, action, is_opaque=True)] if action and counts(path) else []

    def first_gap(
        self, asker: str, counts: Callable[[str], bool], *, by_setting: bool
    ) -> RegistryGap | None:
        """A registration that could not be read, and so may give `asker` any action."""
        self._catch_up()
        with bulk_work():
            if self.has_setting and (
                (gap := self._registry_finder().gap_of_setting()) or by_setting
            ):
                return gap
            paths = [asker] if self._declares(asker) else []
            paths += filter(counts, self._files(lambda prescan: prescan.registers))
            paths += self._installed_files(asker)
            return next((gap for path in paths for gap in self._scanned().gaps(path)), None)

    def action_names(self, asker: str) -> list[tuple[str, str]]:
        """Each file with each name that it declares or registers."""
        self._catch_up()
        with bulk_work():
            if self._names is None:
                paths = self._declaring_files()
                self._names = list(self._names_in(paths))
            others = [asker] if asker not in self._stamps and self._declares(asker) else []
            return [*self._names, *self._names_in([*others, *self._installed_files(asker)])]

    def likely_names(self, asker: str, counts: Callable[[str], bool]) -> Iterator[str]:
        """Like `action_names`, but from the prescan where possible. Some may be no action's."""
        self._catch_up()
        for path in filter(counts, self._action_files.paths()):
            names = self._prescans[path].actions
            yield from self._scanned().action_names(path) if ANY_NAME in names else sorted(names)
        others = [asker] if asker not in self._stamps and self._declares(asker) else []
        yield from (name for _, name in self._names_in([*others, *self._installed_files(asker)]))

    def as_registered(self, action: Signature, counts: Callable[[str, bool], bool]) -> Signature:
        """The signature with `runnable`, `confirm` and `once` as its registrations set them.

        `counts` is given a file and whether it supplies a handler, and says whether the file is
        relevant.
        """
        runnable = self._is_runnable(action.name, counts)
        own = [
            each
            for path in self._files(lambda prescan: prescan.marks_calls)
            for each in self._scanned().registrations(path)
            if (each.confirm or each.once) and each.name == action.name and counts(path, False)
        ]
        confirm = action.confirm or any(each.confirm for each in own)
        once = action.once or any(each.once for each in own)
        return replace(action, runnable=runnable, confirm=confirm, once=once)

    def host_type(self, tag: str, distance: Callable[[str], Any] = str) -> Type | None:
        """The type with this tag. Of several classes, the one at the least `distance` wins."""
        self._catch_up()
        paths = sorted(self._tag_files.paths_for(tag), key=distance)
        media_paths = sorted(self._media_files.paths_for(tag), key=distance)
        if (key := (tag, *paths, "", *media_paths)) not in self._types:
            with bulk_work():
                self._types[key] = self._find_type(tag, paths, media_paths)
        return self._types[key]

    def parse_ahead(self) -> Iterator[float]:
        yield from (share / 2 for share in super().parse_ahead())
        yield from ((1 + share) / 2 for share in self._installed_actions().read_ahead())

    def tags(self) -> list[str]:
        self._catch_up()
        if not self._prescans:
            return []
        with bulk_work():
            scan = self._scanned()
            tags = list(scan.tagged_classes(self._tag_files.paths()))
            tags += (
                t for path in self._action_files.paths() for t in scan.declared(path).media_tags
            )
        return [tag for tag in dict.fromkeys(tags) if self.host_type(tag)]

    def model_files(self) -> dict[str, list[str]]:
        """By the name of a class, the files that seem to declare it as a pydantic model."""
        self._catch_up()
        return self._models.files_by_name(self._stamps)

    def model_tag(self, name: str, path: str) -> str | None:
        """The import path of a model. None if it has none, or has a tag of its own instead."""
        scan = self._scanned()
        with bulk_work():
            tagged = scan.tagged_classes([path] if path in self._tag_files.paths() else [])
        if any(
            c.origin.file == path and getattr(c.node, "name", "") == name for c in tagged.values()
        ):
            return None
        found = [
            (folder == self._root and not dotted.startswith("src."), dotted)
            for dotted, folder in module_paths(path, self._root)
            if scan.modules.base_of(dotted) == folder
            and not scan.modules.exists(os.path.join(folder, "__init__"))
        ]
        # A path from the project's root stays right when another folder gains a module of the name.
        return f"{max(found, key=lambda each: each[0])[1]}.{name}" if found else None

    def scan(self) -> tuple[Scan, list[str]]:
        """What is known of the Python as it is now, and the files that may declare an action."""
        self._catch_up()
        return self._scanned(), self._declaring_files()

    def unparsed_files(self) -> list[str]:
        """The files read so far that have a syntax error."""
        return [m.path for m in self._modules.loaded() if m.unread] if self._modules else []

    def answer(self) -> object:
        """A value that changes whenever a lookup's result may, apart from what probes cover."""
        from flow_lsp.discovery.installed import package_folders

        self._catch_up()
        prescans = [
            (path, [sorted(part) if isinstance(part, set) else part for part in astuple(prescan)])
            for path, prescan in sorted(self._prescans.items())
        ]
        return sorted(self._stamps), prescans, package_folders(self._root)

    def _declaring_files(self) -> list[str]:
        return self._files(lambda prescan: prescan.registers or bool(prescan.actions))

    def _parse(self, path: str) -> None:
        with bulk_work():
            scan = self._scanned()
            scan.declared(path)
            scan.defined_by(each for each in scan.all_registrations(path) if each.name)

    def _declares(self, path: str) -> bool:
        self._catch_up()
        if not path.endswith(".py"):
            return False
        is_followed = path in self._stamps
        prescan = self._prescans.get(path) if is_followed else self._scanned().modules.prescan(path)
        return bool(prescan and (prescan.registers or prescan.actions))

    def _names_in(self, paths: list[str]) -> Iterator[tuple[str, str]]:
        return ((path, name) for path in paths for name in self._scanned().action_names(path))

    def _installed_files(self, asker: str) -> list[str]:
        self._catch_up()
        more = [each.path for each in self._setting()] + [asker] * asker.endswith(".py")
        with bulk_work():
            return self._installed_actions().files(more) if self._stamps or more else []

    def _installed_actions(self) -> InstalledActions:
        from flow_lsp.project.installed_actions import InstalledActions

        if self._installed is None:
            importers = [path for path in self._stamps if not is_test_file(path, self._root)]
            modules = self._scanned().modules
            self._installed = InstalledActions(modules, importers, self._stamps.keys())
        return self._installed

    def _registry_finder(self) -> Registries:
        from flow_lsp.project.python_registries import Registries

        self._catch_up()
        if self._registries is None:
            self._registries = Registries(
                self._scanned(),
                self._setting(),
                self._stamps,
                lambda: self._files(lambda prescan: prescan.registers),
                lambda path: is_test_file(path, self._root),
            )
        return self._registries

    def _catch_up(self, most: int | None = None) -> bool:
        self._note("python", ())
        known = len(self._aliases)
        changed = super()._catch_up(most)
        if len(self._aliases) > known:  # Files that were read before an alias was may use it.
            self._unread.update(self._stamps)
            super()._catch_up(most)
        return changed

    def _read(self, path: str) -> bool:
        if not self.memo or self._aliases or path in self._stamps:
            return super()._read(path)
        self._stamps[path], prescan = self.memo.get(path, prescan_of)
        return self._take_prescan(path, prescan)

    def _take(self, path: str, source: bytes) -> bool:
        prescan = prescan_of(source)
        if any(imports_alias(source, *alias) for alias in self._aliases):
            prescan = replace(prescan or Prescan(), actions={ANY_NAME})
        return self._take_prescan(path, prescan) | self._models.note(path, source)

    def _take_prescan(self, path: str, prescan: Prescan | None) -> bool:
        before = self._prescans.pop(path, None)
        mattered = before is not None
        with_a11 = {bool(each and each.has_a11_registry) for each in (before, prescan)}
        if len(with_a11) > 1 or any(each and each.assigns_tags for each in (before, prescan)):
            self._forget_answers()
        if prescan:
            self._prescans[path] = prescan
            self._aliases.update((alias, path) for alias in prescan.aliases)
        if prescan or mattered:
            prescan = prescan or Prescan()
            self._action_files.note(path, prescan.actions)
            self._tag_files.note(path, prescan.tags)
            self._media_files.note(path, prescan.media_tags)
            self._registrars.note(path, prescan.unhandled)
            self._forget_answers(only=path)
        # Once imports have been read, any file may bring an installed package with it.
        if self._installed and not is_test_file(path, self._root):
            self._installed.touch(path)
        return self._forget_module(path) or prescan is not None or self._installed is not None

    def _forget_module(self, path: str) -> bool:
        known = self._modules is not None and self._modules.forget(path)
        if known:
            self._forget_answers(only=path)
        return known

    def _scanned(self) -> Scan:
        # Imported here, since most checks never parse any Python.
        from flow_lsp.discovery.modules import Modules
        from flow_lsp.discovery.scan import Scan

        self._note("python", ())
        self._modules = self._modules or Modules(self._root, self.files, self._list_files)
        self._scan = self._scan or Scan(
            self._modules,
            lambda: self._files(lambda prescan: prescan.assigns_tags),
            lambda: bool(self._files(lambda prescan: prescan.has_a11_registry)),
        )
        return self._scan

    def _files(self, wanted: Callable[[Prescan], bool]) -> list[str]:
        return sorted(path for path, prescan in self._prescans.items() if wanted(prescan))

    def _is_runnable(self, name: str, counts: Callable[[str, bool], bool]) -> bool:
        """False only if the action is registered, and nothing can give it a handler."""
        scan = self._scanned()
        near = [path for path in self._registrars.paths_for(name) if counts(path, False)]
        own = [r.handled for path in near for r in scan.registrations(path) if r.name == name]
        if not own or any(own):
            return True
        registrars = (p for p in self._files(lambda prescan: prescan.registers) if counts(p, True))
        everywhere = (found for path in registrars for found in scan.registrations(path))
        return any(found.handled and found.name in (name, None) for found in everywhere)

    def _find_type(self, tag: str, paths: list[str], media_paths: list[str]) -> Type | None:
        is_standard = tag in standard_catalogue().types
        if not self._stamps or (is_standard and not paths):
            return None
        scan = self._scanned()
        if code := scan.tagged_classes(paths).get(tag) or scan.model_at(tag):
            return scan.host_type(tag, code)
        if not is_standard and media_paths:
            # The media type may be a constant, which a schema in any other file uses.
            is_declared = False
            for path in dict.fromkeys([*media_paths, *self._action_files.paths()]):
                if code := scan.declared(path).media_tags.get(tag):
                    return scan.host_type(tag, code)
                is_declared |= tag in scan.declared(path).media_tags
            if is_declared:
                return scan.host_type(tag, None)
        origin = scan.unread_mention(tag, paths)
        return Type(Kind.UNKNOWN, tag=tag, origin=origin) if origin else None
