"""Diagrams as one graph in Graphviz's DOT language."""

from collections.abc import Iterator, Sequence

from flow_lsp.view.captions import short
from flow_lsp.view.diagram import Diagram, EdgeKind, Group, Node, NodeKind

_PORT = 'style="rounded,filled" fillcolor="#e6f4f1"'
_SHAPES: dict[NodeKind, str] = {
    "input": _PORT,
    "output": _PORT,
    "header": _PORT,
    "node": "shape=cylinder",
    "call": 'fillcolor="#eceefe"',
    "decision": "shape=hexagon",
    "loop": "shape=hexagon",
    "fail": 'fillcolor="#fdecec"',
}
_ARROWS: dict[EdgeKind, str] = {
    "value": "",
    "stream": ' penwidth=2.5 color="#0f8b8d"',
    "after": " style=dashed",
    "control": " style=dotted",
}
_ESCAPES = str.maketrans({"\\": "\\\\", '"': '\\"', "&": "&amp;"})


def as_dot(diagrams: Sequence[Diagram]) -> Iterator[str]:
    yield "digraph flows {"
    yield '  graph [fontname=Helvetica fontsize=11 labeljust=l style=rounded color="#9aa1b2"]'
    yield "  node [fontname=Helvetica fontsize=11 shape=box style=filled fillcolor=white]"
    yield '  edge [fontname=Helvetica fontsize=9 color="#667085"]'
    for number, diagram in enumerate(diagrams):
        chart = _chart(diagram, f"f{number}")
        yield from (f"  {line}" for line in _cluster(f"f{number}", short(diagram.title), chart))
    yield "}"


def _quoted(*lines: str) -> str:
    return '"' + "\\n".join(line.translate(_ESCAPES) for line in lines) + '"'


def _cluster(name: str, label: str, lines: Iterator[str]) -> Iterator[str]:
    yield f"subgraph cluster_{name} {{"
    yield f"  label={_quoted(label)}"
    yield from (f"  {line}" for line in lines)
    yield "}"


def _chart(diagram: Diagram, prefix: str) -> Iterator[str]:
    members = diagram.members()

    def contents(holder: str | None) -> Iterator[str]:
        for member in members[holder]:
            if isinstance(member, Group):
                yield from _cluster(prefix + member.id, member.label, contents(member.id))
            else:
                yield prefix + _node(member)

    yield from contents(None)
    for edge in diagram.edges:
        looks = f"label={_quoted(edge.text)}{_ARROWS[edge.kind]}"
        yield f"{prefix}{edge.source} -> {prefix}{edge.target} [{looks}]"


def _node(node: Node) -> str:
    looks = [f"label={_quoted(*node.lines)}", _SHAPES.get(node.kind), "peripheries=2" * node.remote]
    if node.error or node.approval:
        looks.append(f'penwidth=2 color="{"#dc2626" if node.error else "#d97706"}"')
    return f"{node.id} [{' '.join(filter(None, looks))}]"
