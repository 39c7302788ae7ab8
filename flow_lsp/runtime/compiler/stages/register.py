"""The implementation of each stage. A module of stages registers its own when imported."""

from collections.abc import Callable
from typing import TypeAlias, TypeVar

from flow_lsp.resolve import graph
from flow_lsp.runtime.compiler.context import Context
from flow_lsp.runtime.compiler.stages.evaluation import Stage

_Compile: TypeAlias = Callable[[Context, graph.Stage], Stage]
_Implementation = TypeVar("_Implementation", bound=_Compile)

IMPLEMENTATIONS: dict[str, _Compile] = {}


def implements(name: str) -> Callable[[_Implementation], _Implementation]:
    def enter(implementation: _Implementation) -> _Implementation:
        IMPLEMENTATIONS[name] = implementation
        return implementation

    return enter
