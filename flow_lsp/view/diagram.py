"""`flow.graph/v1`: a flow as nodes, edges and groups. Every format of diagram is made from it."""

from collections import defaultdict
from typing import Literal, TypeAlias

from msgspec import Struct

from flow_lsp.base.span import ByteRange

FORMAT = "flow.graph/v1"

NodeKind: TypeAlias = Literal[
    "input", "output", "header", "node", "value", "call", "pipe", "decision", "loop", "step", "fail"
]
EdgeKind: TypeAlias = Literal["value", "stream", "after", "control"]


class Node(Struct, omit_defaults=True):
    id: str
    kind: NodeKind
    label: str
    line: int
    span: ByteRange
    details: list[str] = []
    group: str | None = None
    step: ByteRange | None = None
    """The step that it stands for. A port or a `let` has none."""
    action: str = ""
    remote: bool = False
    approval: bool = False
    description: str = ""
    error: str = ""

    @property
    def lines(self) -> list[str]:
        """All its text, for a format that has no badges."""
        marks = {"remote": self.remote, "needs approval": self.approval, "has an error": self.error}
        return [self.label, *self.details, *(f"({mark})" for mark, holds in marks.items() if holds)]


class Edge(Struct, omit_defaults=True):
    source: str
    target: str
    kind: EdgeKind
    label: str = ""
    type: str = ""
    step: ByteRange | None = None
    """The step that moves its values."""
    to: str = ""
    """The destination, as a trace names it."""
    back: bool = False
    """It leads to the next pass of a loop."""

    @property
    def text(self) -> str:
        type_ = f"{self.type} stream" if self.kind == "stream" and self.type else self.type
        return ": ".join(filter(None, (self.label, type_)))


class Group(Struct, omit_defaults=True):
    """The body of a loop, a branch or a block. It comes after the group that holds it."""

    id: str
    label: str
    parent: str | None = None


class Diagram(Struct):
    flow: str
    """Empty for the entry flow."""
    description: str
    line: int
    nodes: list[Node] = []
    edges: list[Edge] = []
    groups: list[Group] = []
    errors: list[str] = []

    @property
    def title(self) -> str:
        return self.flow or "the entry flow"

    def members(self) -> dict[str | None, list[Node | Group]]:
        """What lies directly in each group, and under None in no group."""
        members: dict[str | None, list[Node | Group]] = defaultdict(list)
        for node in self.nodes:
            members[node.group].append(node)
        for group in self.groups:
            members[group.parent].append(group)
        return members


class Diagrams(Struct):
    """The diagrams of one file, as they are written to JSON."""

    source: str
    flows: list[Diagram]
    format: str = FORMAT
