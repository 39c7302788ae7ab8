"""Diagrams as one Mermaid flowchart."""

import re
from collections.abc import Iterator, Sequence

from flow_lsp.view.captions import short
from flow_lsp.view.diagram import Diagram, EdgeKind, Group, Node, NodeKind

_SHAPES: dict[NodeKind, tuple[str, str]] = {
    "input": ("([", "])"),
    "output": ("([", "])"),
    "header": ("([", "])"),
    "node": ("[(", ")]"),
    "call": ("[", "]"),
    "decision": ("{{", "}}"),
    "loop": ("[/", "/]"),
}
_ARROWS: dict[EdgeKind, str] = {"value": "-->", "stream": "==>", "after": "-.->", "control": "-.->"}
_STYLES = {
    "approval": "stroke:#d97706,stroke-width:3px",
    "error": "stroke:#dc2626,stroke-width:3px",
}
# Mermaid reads HTML, Markdown, icons, formulas and some of its own words inside quotes.
_MEANINGFUL = re.compile(
    r"""[^\w .,:()=?/→…-] | ^(?!\()[\W\d] | :(?![ ]) | (?<!\w)_ | _(?![^\W_]) | (?<=www)\.
    | (?<=direction)[ ]""",
    re.VERBOSE,
)


def as_mermaid(diagrams: Sequence[Diagram]) -> Iterator[str]:
    yield "flowchart TD"
    for number, diagram in enumerate(diagrams):
        if len(diagrams) == 1:
            yield from _indented(_chart(diagram, ""))
        else:
            chart = _chart(diagram, f"f{number}")
            yield from _indented(_subgraph(f"f{number}", short(diagram.title), chart))
    for name, style in _STYLES.items():
        if any(getattr(node, name) for diagram in diagrams for node in diagram.nodes):
            yield f"  classDef {name} {style}"


def _quoted(*lines: str) -> str:
    escaped = (_MEANINGFUL.sub(lambda found: f"#{ord(found[0])};", line) for line in lines)
    return f'"{"<br>".join(escaped) or " "}"'


def _indented(lines: Iterator[str]) -> Iterator[str]:
    return (f"  {line}" for line in lines)


def _subgraph(name: str, label: str, lines: Iterator[str]) -> Iterator[str]:
    yield f"subgraph {name} [{_quoted(label)}]"
    yield from _indented(lines)
    yield "end"


def _chart(diagram: Diagram, prefix: str) -> Iterator[str]:
    members = diagram.members()

    def contents(holder: str | None) -> Iterator[str]:
        for member in members[holder]:
            if isinstance(member, Group):
                yield from _subgraph(prefix + member.id, member.label, contents(member.id))
            else:
                yield prefix + _node(member)

    yield from contents(None)
    for edge in diagram.edges:
        label = f"|{_quoted(edge.text)}|" if edge.text else ""
        yield f"{prefix}{edge.source} {_ARROWS[edge.kind]}{label} {prefix}{edge.target}"


def _node(node: Node) -> str:
    opening, closing = ("[[", "]]") if node.remote else _SHAPES.get(node.kind, ("(", ")"))
    style = ":::error" if node.error else ":::approval" * node.approval
    return f"{node.id}{opening}{_quoted(*node.lines)}{closing}{style}"
