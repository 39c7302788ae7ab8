"""Parsing again after an edit, and the limits on a document."""

from random import Random

import pytest

from flow_lsp.base.limits import MAX_DOCUMENT_BYTES
from flow_lsp.syntax.document import parse
from tests.syntax.documents import REALISTIC, drawn, edited
from tests.syntax.parsing import errors_in, expression_of, in_flow, statements_of


def outcome(document):
    return str(document.tree.root_node), repr(document.declarations), document.diagnostics


def test_parsing_after_an_edit_equals_parsing_afresh():
    random = Random(3)
    starts = [path.read_text("utf-8") for path in REALISTIC] + [drawn(random) for _ in range(60)]
    starts += ["\n# A note.\n".join(drawn(random) for _ in range(6)) for _ in range(60)]
    for start in starts:
        versions = [start]
        for _ in range(5):
            versions.append(edited(random, versions[-1]))
        document = None
        for text in versions + versions[::-1]:
            document = parse(text.encode(), document, keep_tree=True)
            assert outcome(document) == outcome(parse(text.encode(), keep_tree=True)), text


def test_a_declaration_that_only_moved_is_reused():
    before = parse(b"flow a { }\nflow b { x -> y }", keep_tree=True)
    after = parse(b"flow a { x -> y }\nflow b { x -> y }", before)
    assert after.declarations[0].declaration is not before.declarations[0].declaration
    assert after.declarations[1].declaration is before.declarations[1].declaration
    assert after.declarations[1].offset == 18


NESTINGS = {
    "groups": lambda n: "(" * n + "a" + ")" * n + " -> b",
    "lists": lambda n: "[" * n + "a" + "]" * n + " -> b",
    "functions": lambda n: "len(" * n + "a" + ")" * n + " -> b",
    "blocks": lambda n: "{\n" * n + "a -> b\n" + "}\n" * n,
}


@pytest.mark.parametrize("nested", NESTINGS.values(), ids=NESTINGS)
def test_nesting_is_limited_to_128_levels(nested):
    # The pipe and its source are two levels.
    assert errors_in(in_flow(nested(126))) == []
    for depth in (127, 100_000):
        codes = [error.code for error in errors_in(in_flow(nested(depth)))]
        assert codes == ["flow.syntax.nesting-too-deep"]


@pytest.mark.parametrize("opener", ["(", "[", "({a: ", "status ", "wait first of "])
def test_openers_without_end_are_one_error(opener):
    codes = [error.code for error in errors_in(in_flow("let a = " + opener * 100_000 + "b"))]
    assert codes == ["flow.syntax.nesting-too-deep"]


def test_length_is_not_depth():
    assert len(expression_of("a" + " + 1" * 9_999).operands) == 10_000
    assert len(expression_of("a" + " | text" * 50_000).stages) == 50_000
    assert expression_of("not " * 10_000 + "a").times == 10_000
    assert len(statements_of("if a { }" + " else if a { }" * 1_000)[0].arms) == 1_001


def test_a_document_past_the_size_limit_is_not_parsed():
    document = parse(b"flow f { }".ljust(MAX_DOCUMENT_BYTES + 1))
    assert [error.code for error in document.diagnostics] == ["flow.syntax.too-large"]
    assert document.declarations == []


@pytest.mark.parametrize("heading", ["", "# A note.\n"])
def test_lines_that_end_in_a_lone_cr_are_named_as_the_cause(heading):
    source = f"{heading}flow f {{\n  in a: string\n  out b: string\n  a -> b\n}}\n"
    assert "lone CR" in parse(source.replace("\n", "\r").encode()).diagnostics[0].message
    broken = source.replace("->", "-").replace("\n", "\r\n")
    assert "lone CR" not in parse(broken.encode()).diagnostics[0].message
