"""Marked-up sources: `<|>` is the cursor, and `«` and `»` enclose a range."""

import re
from textwrap import dedent

from flow_lsp.base.edits import edited
from flow_lsp.embedded import language_of
from flow_lsp.ide.workspace import Workspace

CURSOR = "<|>"
_MARK = re.compile(rf"{re.escape(CURSOR)}|«|»".encode())


def unmarked(text):
    """The source, the offset of its cursor, and its ranges."""
    marked = text.encode()
    cursor, opened, ranges, removed = None, [], [], 0
    for mark in _MARK.finditer(marked):
        offset = mark.start() - removed
        removed += len(mark[0])
        if mark[0].decode() == CURSOR:
            cursor = offset
        elif mark[0].decode() == "«":
            opened.append(offset)
        else:
            ranges.append((opened.pop(), offset))
    return _MARK.sub(b"", marked), cursor, ranges


class Scene:
    """A project on disk, indexed. Its first file is open, and so is the one with the cursor."""

    def __init__(self, root, files):
        self.root = root
        self.complaints = []
        self.workspace = Workspace(self.complaints.append)
        self.marked = []
        (root / ".git").mkdir(exist_ok=True)
        first = next(iter(files))
        self.offset = 0
        for name, text in files.items():
            source, cursor, ranges = unmarked(dedent(text).removeprefix("\n"))
            (root / name).parent.mkdir(parents=True, exist_ok=True)
            (root / name).write_bytes(source)
            self.marked += [(name, *span) for span in ranges]
            if cursor is not None:
                first, self.offset = name, cursor
        self.workspace.add_folder(str(root))
        self.file = self.open(first)
        self.index()

    def open(self, name):
        path = self.root / name
        return self.workspace.open(str(path), language_of(path), path.read_bytes())

    def index(self):
        while not self.workspace.is_indexed:
            self.workspace.index(1)

    @property
    def cursor(self):
        return self.file.cursor(self.offset)

    def name_of(self, file):
        return file.path.removeprefix(f"{self.root}/")

    def assert_marked(self, places):
        """The places are the marked ranges, and no others."""
        found = [(self.name_of(place.file), place.start, place.end) for place in places]
        assert sorted(found) == sorted(self.marked)

    def after(self, edits):
        return edited(self.file.source, edits).decode()

    def codes(self, file=None):
        return [found.code.removeprefix("flow.") for found in (file or self.file).diagnostics()]


def text_of(place):
    return place.file.source[place.start : place.end].decode()


def in_python(flow):
    """The same flow, indented in a string of a Python file that has an emoji before it."""
    lines = "".join(f"        {line}\n" if line else "\n" for line in dedent(flow).split("\n"))
    return f'def make():  # 😀\n    return """\n{lines}    """\n'


ACTIONS = """
from pydantic import BaseModel, Field

from flow_lsp import ActionHeaderSchema, ActionPortSchema, ActionSchema


class Hit(BaseModel):
    url: str = Field(description="Where it is.")
    score: float = 0


SEARCH = ActionSchema(
    name="web-search",
    description="Searches the web.",
    inputs={
        "query": ActionPortSchema(
            name="query", type="text/plain", unary=True, required=True, description="What to find."
        ),
        "limit": ActionPortSchema(name="limit", type="integer", unary=True),
    },
    outputs={
        "hits": ActionPortSchema(name="hits", type="application/json", typeinfo=Hit, unary=False),
        "total": ActionPortSchema(name="total", type="integer", unary=True),
    },
    headers={"x-region": ActionHeaderSchema(name="x-region", description="Where to search.")},
)
"""

AROUND = """
struct Order {
  sku: string required "What was bought."
  size: string one of ["small", "large"]
  lines: Line[]
}
struct Line { units: integer }

flow tidy {
  in pieces: string stream required
  out cleaned: string stream
  pieces -> cleaned
}

flow main {
  in question: string required
  in orders: Order stream
  in scores: number stream
  out count: integer
  out report: string stream
  out order: Order
  header "x-till" as till
  search = run web-search(query: question)
  let first = orders
  spare = node()
  nodes private
  %s
  question -> report
}
"""
"""A document with something of every kind, around one line."""
