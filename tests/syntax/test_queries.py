"""The editors' queries in grammar/queries."""

import re
from pathlib import Path

import pytest
from tree_sitter import Query, QueryCursor

from flow_lsp.syntax.grammar import LANGUAGE, parse_tree
from tests.syntax.documents import REALISTIC

QUERIES = Path(__file__).parents[2] / "grammar/queries"
SAMPLE = b"""\
struct Card { text: string matching "^a" }
flow greet {
  in names: string stream "Who."  # everyone
  nodes private { log = node() }
  job = try RUN mail.send(
    to: names | first 2,
  ) timeout 5s
  for name in names {
    if name == null or false { job.sent | map post.Note{line: len(it)} -> _ }
  }
}
"""


def matches(name, source=SAMPLE):
    query = Query(LANGUAGE, (QUERIES / f"{name}.scm").read_text("utf-8"))
    return QueryCursor(query).matches(parse_tree(source).root_node)


def captured(name, capture):
    found = [node for _, captures in matches(name) for node in captures.get(capture, ())]
    return sorted(found, key=lambda node: node.start_byte)


def colours(source):
    """The capture that wins at each token, by its range."""
    winners = {}
    for _, captures in sorted(matches("highlights", source), key=lambda match: match[0]):
        for capture, nodes in captures.items():
            if capture != "spell":
                winners.update({node.byte_range: capture for node in nodes})
    return winners


@pytest.mark.parametrize(
    ("token", "capture"),
    [
        *(("struct", "keyword.type"), ("Card", "type.definition"), ("text", "variable.member")),
        *(("string", "type"), ('"^a"', "string.regexp"), ("greet", "function")),
        *(("names", "variable.parameter"), ("stream", "keyword.modifier")),
        *(('"Who."', "string.documentation"), ("# everyone", "comment"), ("log", "variable")),
        *(("try", "keyword.exception"), ("RUN", "keyword"), ("send", "function.call")),
        *(("first", "function.builtin"), ("5s", "number"), ("for", "keyword.repeat")),
        *(("==", "operator"), ("or", "keyword.operator"), ("false", "boolean")),
        *(("sent", "variable.member"), ("post", "type"), ("Note", "type"), ("line", "property")),
        *(("len", "function.call"), ("it", "variable.builtin"), ("_", "variable.builtin")),
    ],
)
def test_highlights(token, capture):
    place = re.search(rb"(?<!\w)%b(?!\w)" % re.escape(token.encode()), SAMPLE).span()
    assert colours(SAMPLE)[place] == capture


@pytest.mark.parametrize("path", REALISTIC, ids=lambda path: path.stem)
def test_every_token_is_highlighted(path):
    source = path.read_bytes()
    rest = bytearray(source)
    for start, end in colours(source):
        rest[start:end] = b" " * (end - start)
    assert rest.split() == []


def rows(nodes):
    spans = [(node.start_point.row + 1, node.end_point.row + 1) for node in nodes]
    return sorted({(first, last) for first, last in spans if first != last})


def test_folds():
    assert rows(captured("folds", "fold")) == [(2, 11), (5, 7), (8, 10)]


def test_indents():
    assert rows(captured("indents", "indent.begin")) == [(2, 11), (5, 7), (8, 10)]
    assert {node.type for node in captured("indents", "indent.branch")} == {")", "}"}


def test_locals():
    def texts(capture):
        return [node.text.decode() for node in captured("locals", capture)]

    assert [node.type for node in captured("locals", "local.scope")] == ["flow", "for", "block"]
    assert texts("local.definition.var") == ["private", "log", "job", "name"]
    assert texts("local.definition.parameter") == ["names"]
    assert texts("local.definition.function") == ["greet"]
    assert texts("local.reference").count("names") == 3
