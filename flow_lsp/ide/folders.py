"""The editor's folders, and which files `flow-check` would check if it were given them."""

import os
from contextlib import suppress

from flow_lsp.base.errors import InputError
from flow_lsp.embedded import MARKDOWN, language_of
from flow_lsp.project.projects import Projects
from flow_lsp.project.walk import WalkedTree


class Folders:
    def __init__(self, projects: Projects) -> None:
        self.paths: list[str] = []
        self._projects = projects
        self._trees: dict[str, WalkedTree] = {}
        self._checked: dict[str, bool] = {}

    def change_to(self, paths: set[str]) -> None:
        self.paths = sorted(paths)
        self._projects.join(self.paths)
        self.forget_settings()

    def forget_settings(self) -> None:
        self._trees.clear()
        self._checked.clear()

    def contain(self, path: str) -> bool:
        return any(path.startswith(os.path.join(folder, "")) for folder in self.paths)

    def is_checked(self, path: str) -> bool:
        if path not in self._checked:
            self._checked[path] = any(self._is_checked_in(each, path) for each in self.paths)
        return self._checked[path]

    def _is_checked_in(self, folder: str, path: str) -> bool:
        project, is_wanted = self._projects.project_of(path), language_of(path) != MARKDOWN
        with suppress(InputError):  # It is reported when a file is checked.
            is_wanted |= project.config.markdown
            if not project.loose and project is not self._projects.project_in(folder):
                is_wanted &= not project.config.exclude.covers(path)
        return is_wanted and self._tree(folder).includes(path, is_folder=False)

    def _tree(self, folder: str) -> WalkedTree:
        if folder not in self._trees:
            exclude = None
            with suppress(InputError):
                exclude = self._projects.project_in(folder).config.exclude
            self._trees[folder] = WalkedTree(folder, exclude, loose=False)
        return self._trees[folder]
