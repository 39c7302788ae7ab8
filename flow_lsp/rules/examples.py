"""Frames for the short examples of a page, which differ only in a line or two."""

from textwrap import indent

_INDENT = "    "


def in_flow(wrong: str, right: str, *, first: str = "", then: str = "") -> str:
    """Statements in a flow that has the streams `words` and `result`, between others."""
    ports = "in  words:  string stream\nout result: string stream"
    return _example("flow example", "\n".join(filter(None, (ports, first))), wrong, right, then)


def in_struct(wrong: str, right: str) -> str:
    return _example("struct Example", "", wrong, right, "")


def _example(head: str, above: str, wrong: str, right: str, below: str) -> str:
    marked = ((above, " "), (wrong, "-"), (right, "+"), (below, " "))
    body = "".join(indent(f"{text}\n", f"{mark}   ") for text, mark in marked if text)
    return "\n\nExample:\n" + indent(f"  {head} {{\n{body}  }}\n", _INDENT)
