"""import-linter finds circles among siblings. This also finds those through an `__init__.py`."""

import ast
from graphlib import TopologicalSorter
from pathlib import Path

ROOT = Path(__file__).parent.parent


def imported_by(path, modules):
    for node in ast.walk(ast.parse(path.read_bytes())):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            for alias in node.names:
                child = f"{node.module}.{alias.name}"
                yield child if child in modules else node.module


def test_no_module_imports_itself_through_others():
    modules = {
        ".".join(path.relative_to(ROOT).with_suffix("").parts).removesuffix(".__init__"): path
        for path in (ROOT / "flow_lsp").rglob("*.py")
    }
    graph = {name: set(imported_by(path, modules)) for name, path in modules.items()}
    assert "flow_lsp.runtime.api.actions" in graph["flow_lsp"]
    TopologicalSorter(graph).prepare()  # Its error names the circle.
