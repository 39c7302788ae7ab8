"""What a state graph is made of."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from enum import Enum
from typing import Any, TypeAlias

from pydantic import BaseModel

from flow_lsp.base.status import Status, StatusCode, StatusException


class ConfigError(StatusException, ValueError):
    """A graph, or what it is run with, is wrong."""

    def __init__(self, message: str) -> None:
        super().__init__(Status(StatusCode.INVALID_ARGUMENT, message))
        self.args = (message,)


class Merge(Enum):
    """In a field's `Annotated`: how a node's update is combined with the field's value."""

    replace = "replace"
    append = "append"


@dataclass(frozen=True)
class Call:
    """Runs an action. `args` is an object, or a function of the state that gives one."""

    tool: str
    args: Mapping[str, Any] | Callable[..., Any] | None = None
    into: str | None = None


@dataclass(frozen=True)
class Map:
    """Runs an action for each item of the field `over`. The results keep the items' order."""

    over: str
    tool: str
    into: str


@dataclass(frozen=True)
class Join:
    """Waits for those of `sources` that run, and then calls `fn` as any node's function."""

    sources: Sequence[str]
    fn: Callable[..., Any] | None = None


@dataclass(frozen=True)
class Route:
    """`fn` gives a label for the state, and `targets` has the node for each label."""

    fn: Callable[..., Any]
    targets: Mapping[Any, str]


Step: TypeAlias = Call | Map | Join | Callable[..., Any]


@dataclass(frozen=True)
class Node:
    step: Step
    concurrency: int


@dataclass(frozen=True)
class Routing:
    route: Route
    max_loops: int | None
    on_exhausted: str | None


@dataclass
class Graph:
    name: str
    state: type[BaseModel]
    nodes: dict[str, Node] = field(default_factory=dict)
    """A run starts at the first node."""
    edges: list[tuple[str, str]] = field(default_factory=list)
    routes: dict[str, Routing] = field(default_factory=dict)
    ends: list[str] = field(default_factory=list)


def label_text(label: object) -> str:
    return str(label.value if isinstance(label, Enum) else label)
