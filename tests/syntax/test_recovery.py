"""Broken text is ordinary input."""

from random import Random

import pytest

from flow_lsp.syntax import nodes
from flow_lsp.syntax.document import parse
from tests.syntax.documents import REALISTIC, drawn, edited
from tests.syntax.parsing import errors_in, in_flow


@pytest.mark.parametrize(
    "line",
    [
        *("mic.", "a |", "a ->", "x =", "x = run", "let", "wait", "in a:", "for x in", "if"),
        *("run f(", "run f(a: [1, 2", "(a + ", "a | map {k: ", "a[", "len(a,"),
        *(")", "]", "-> -> ->", "a b c d", "; ; ;", '"open', "a -> b }", "| |"),
        *("if a = 1 {\nc -> d\n}", "if a\n{\nc -> d\n}", "x = run f\na: 1,\nb: 2\n)"),
    ],
)
def test_a_broken_line_costs_only_its_statement(line):
    source = f"flow f {{\n  first = node()\n  {line}\n  last = node()\n}}\nflow g {{ }}\n"
    document = parse(source.encode())
    f, g = (found for _, found in document.declarations)
    made = [s.name.text for s in f.body.statements if isinstance(s, nodes.Node) and not s.broken]
    assert made == ["first", "last"]
    assert len(document.diagnostics) == 1
    assert f.broken and not g.broken


def test_one_mistake_does_not_hide_the_next():
    source = in_flow("a b\nif c {\nd |\n-> e\nf -> 1x\n}\ng ->") + "struct S { a }"
    lines = [source.count("\n", 0, error.start) + 1 for error in errors_in(source)]
    assert lines == [2, 5, 6, 8, 10]


def test_a_flow_left_open_ends_at_the_next():
    document = parse(b"flow f {\n  if a {\n    b -> c\n}\nflow g {\n  a -> b\n}\n")
    assert [(d.name.text, d.broken) for _, d in document.declarations] == [
        ("f", True),
        ("g", False),
    ]
    assert len(document.diagnostics) == 1


def test_a_struct_inside_a_flow_is_one_mistake():
    assert len(errors_in(in_flow("struct S { a: int }\na -> b"))) == 1


def test_the_words_of_a_broken_statement_are_kept():
    flow = parse(in_flow("a -> b\njob run f()").encode()).declarations[0].declaration
    assert flow.unparsed_words == {"job", "run", "f"}


def check_total(text):
    source = text.encode()
    document = parse(source, keep_tree=True)
    assert not document.tree.root_node.has_error, text
    assert all(0 <= found.start <= found.end <= len(source) for found in document.diagnostics)
    assert document.diagnostics or not any(found.broken for _, found in document.declarations)


@pytest.mark.parametrize("path", REALISTIC, ids=lambda path: path.stem)
def test_every_prefix_has_a_whole_tree(path):
    text = path.read_text("utf-8")
    assert errors_in(text) == []
    for length in range(len(text)):
        check_total(text[:length])


def test_every_edited_document_has_a_whole_tree():
    random = Random(1)
    for text in [path.read_text("utf-8") for path in REALISTIC] * 10 + [
        drawn(random) for _ in range(200)
    ]:
        for _ in range(6):
            text = edited(random, text)
            check_total(text)


def test_what_the_grammar_describes_parses():
    random = Random(2)
    for _ in range(500):
        text = drawn(random)
        assert errors_in(text) == [], text
