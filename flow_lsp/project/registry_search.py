"""Which registry of a project has an action, as the file and the name that `--actions` takes."""

import ast
import os
from collections.abc import Iterator
from typing import NamedTuple

from flow_lsp.base.paths import as_argument
from flow_lsp.discovery.contents import RegistryContents
from flow_lsp.discovery.registrations import Registration
from flow_lsp.discovery.scan import Scan
from flow_lsp.discovery.scopes import Function
from flow_lsp.project.nearness import is_test_file, shared_folders
from flow_lsp.project.project import Project
from flow_lsp.project.texts import Texts
from flow_lsp.schema.signature import Definition


class FoundRegistry(NamedTuple):
    path: str
    name: str

    def reference(self, folder: str) -> str:
        """Its `FILE:NAME`, for a command that starts in `folder`."""
        return f"{as_argument(self.path, folder)}:{self.name}"


def find_registry(project: Project, caller: str, action: str) -> FoundRegistry | None:
    """A registry that holds the action which this name means in the file `caller`."""
    meant = project.scope_of(caller).meaning(action).definitions
    if not (meant and project.modules):
        return None
    scan, likely = Scan(project.modules, list), None
    for path in _candidate_files(project, caller, meant):
        for name, root in _registries_in(scan, path):
            for each in _registrations(scan, path, root, action, meant):
                if each.registry is not None:
                    return FoundRegistry(path, name)
                likely = likely or FoundRegistry(path, name)
    return likely


def is_configured(project: Project, caller: str, action: str) -> bool:
    """Whether a registry of the setting `actions` has it, so that a run needs no flag."""
    meant = project.scope_of(caller).meaning(action).definitions
    if not (meant and project.modules):
        return False
    scan = Scan(project.modules, list)
    roots = (
        (each.path, scan.registry_named(each.path, each.name)) for each in project.registries()
    )
    return any(root and _registrations(scan, path, root, action, meant) for path, root in roots)


def _registrations(
    scan: Scan, path: str, root: ast.AST, action: str, meant: list[Definition]
) -> list[Registration]:
    origins, paths = {each.action.origin for each in meant}, {each.path for each in meant}

    def is_meant(found: Registration) -> bool:
        defined = scan.defined_by([found])
        return found.path in paths or all(
            d.is_opaque or d.action.origin in origins for d in defined
        )

    held = RegistryContents(scan, path, {root, None}).registrations
    return [each for each in held if each.name == action and each.handled and is_meant(each)]


def _candidate_files(project: Project, caller: str, meant: list[Definition]) -> Iterator[str]:
    """The files that define the action, and then those that mention a registry, nearest first."""
    own = [each.path for each in meant if each.path.endswith(".py")]
    yield from dict.fromkeys(own)
    others = (path for path in project.python_files() if path not in own)
    for path in sorted(others, key=lambda path: -shared_folders(path, os.path.abspath(caller))):
        is_visible = not is_test_file(path, str(project.root))
        if is_visible and b"registry" in Texts().read(path)[1].lower():
            yield path


def _registries_in(scan: Scan, path: str) -> Iterator[tuple[str, ast.AST]]:
    """The module's variables that are registries, and then its functions that make one."""
    module = scan.modules.load(path)
    functions = {
        each.node.name: each.node
        for each in module.functions
        if isinstance(each.node, ast.FunctionDef | ast.AsyncFunctionDef)
        and each.scope is module.scope
    }
    for name in sorted(module.scope.bindings, key=functions.__contains__):
        if name in functions and not _takes_a_bare_call(functions[name]):
            continue
        if isinstance(root := scan.registry_named(path, name), ast.Call):
            yield name, root


def _takes_a_bare_call(function: Function) -> bool:
    given = function.args
    needs_more = len(given.posonlyargs) + len(given.args) > len(given.defaults)
    return isinstance(function, ast.FunctionDef) and not (needs_more or None in given.kw_defaults)
