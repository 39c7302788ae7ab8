"""Finds the Python class behind a record, of which a catalogue keeps only the name."""

import ast
import re
from collections.abc import Iterator

from flow_lsp.base.span import Origin
from flow_lsp.discovery.parsing import Parsed, parse
from flow_lsp.ide.files import SourceFile
from flow_lsp.ide.workspace import Workspace

_KEYWORD = re.compile(r"class\s+")
_MAX_BASES = 20


def class_origins(workspace: Workspace, home: str, name: str, field: str = "") -> list[Origin]:
    """Where a class that the file `home` uses is declared, or one of its fields."""
    classes = list(_classes(workspace, home, name)) if home.endswith(".py") else []
    lineage = classes.copy() if field else []
    for _, (file, node) in zip(range(_MAX_BASES), lineage, strict=False):
        for statement in node.body:
            match statement:
                case ast.AnnAssign(target=ast.Name(id=declared)) if declared == field:
                    return [Origin(file.path, statement.lineno, statement.col_offset + 1)]
        for base in node.bases:
            lineage += _classes(workspace, file.path, ast.unparse(base).rpartition(".")[2])
    return [_origin(file, node) for file, node in classes]


def _classes(
    workspace: Workspace, home: str, name: str
) -> Iterator[tuple[SourceFile, ast.ClassDef]]:
    """The classes of that name in the file itself, or else in its project."""
    own = list(_in_file(workspace, home, name))
    yield from own
    if not own:
        for path in workspace.python_files_with(home, f"class {name}".encode()):
            yield from _in_file(workspace, path, name)


def _in_file(
    workspace: Workspace, path: str, name: str
) -> Iterator[tuple[SourceFile, ast.ClassDef]]:
    if file := workspace.file(path):
        parsed = file.derived(parsed_python)
        for node in [*ast.walk(parsed.tree), *parsed.deferred_statements(name)]:
            if isinstance(node, ast.ClassDef) and node.name == name:
                yield file, node


def parsed_python(file: SourceFile) -> Parsed:
    return parse(file.source)


def _origin(file: SourceFile, node: ast.ClassDef) -> Origin:
    keyword = _KEYWORD.search(file.derived(parsed_python).lines[node.lineno - 1])
    return Origin(file.path, node.lineno, keyword.end() + 1 if keyword else 1)
