"""How correct documents are read."""

from codecs import BOM_UTF8

import pytest

from flow_lsp.language.constants import Bounds, Duration
from flow_lsp.language.words import KEYWORDS
from flow_lsp.syntax.document import parse
from tests.syntax.parsing import expression_of, flow_of, kinds_of, shown, statements_of

STATEMENT_WORDS = (
    *("run", "call", "try", "let", "advance", "skip", "wait", "drain", "abort", "cancel"),
    *("fail", "log", "logf", "if", "for", "repeat", "until", "while", "nodes"),
)

# Keywords


@pytest.mark.parametrize("word", KEYWORDS)
def test_no_word_is_reserved(word):
    flow = flow_of(f"in {word}: any\n{word} = run {word}({word}: a.{word}, b: {{{word}: 1}})")
    (call,) = flow.body.statements
    names = [flow.ports[0].port_name, call.name, call.action, call.arguments[0].name]
    assert [name.text for name in names] == [word] * 4


@pytest.mark.parametrize("word", [*STATEMENT_WORDS, "flow", "struct", "header", "describe", "out"])
def test_a_first_word_is_a_name_before_what_follows_a_name(word):
    lines = ("% -> y", "% | count -> y", "% = node()", "% <- 1", "%.x -> y", "%[0] -> y")
    assert kinds_of("\n".join(lines).replace("%", word)) == "Pipe Pipe Node Carry Pipe Pipe"


@pytest.mark.parametrize(
    ("text", "reading"),
    [
        ("True", "True"),
        ("NOT a AND b", "((not a) and b)"),
        ("status", "status"),
        ("status job.code", "(status job.code)"),
        ("wait", "wait"),
        ("wait first of a, b", "Several"),
        ("zip", "zip"),
        ("zip(a)", "Combination"),
        ("node", "node"),
        ("it", "It"),
        ("then then then", "(then | then)"),
        ("a | COUNT", "(a | COUNT)"),
    ],
)
def test_words_where_a_value_starts(text, reading):
    assert shown(expression_of(text)) == reading


@pytest.mark.parametrize(
    ("text", "level", "value"),
    [
        ("log info a", "info", "a"),
        ("LOG ERROR 1", "error", "1"),
        ("log info.x", None, "info.x"),
        ("log error[0]", None, "error.[0]"),
        ("log a after b", None, "a"),
    ],
)
def test_a_level_is_one_unless_a_postfix_follows(text, level, value):
    (log,) = statements_of(text)
    assert (log.level, shown(log.values[0])) == (level, value)


def test_after_is_never_an_operand():
    fail, abort = statements_of("fail after a\nabort n internal after b")
    assert (fail.operands, shown(fail.after[0])) == ([], "a")
    assert (len(abort.operands), shown(abort.after[0])) == (1, "b")


# Expressions


@pytest.mark.parametrize(
    ("text", "reading"),
    [
        ("a or b and not c == d + e as int", "(a or (b and (not (c == (d + (e as int))))))"),
        ("a - b + c", "(a - b + c)"),
        ("a - (b + c)", "(a - (b + c))"),
        ("not a in b", "(not (a in b))"),
        ("not not a", "(not not a)"),
        ("a as int as string", "(a as int as string)"),
        ("v as object.x", "(v as object.x)"),
        ("post.Card {text: it}", "(ObjectLiteral as post.Card)"),
        ("text((a | count))", "text((a | count))"),
        ("a-1", "a-1"),
        ("a- 1", "(a - 1)"),
        ("a - -1", "(a - -1)"),
        ("a < -1", "(a < -1)"),
        ("$é😀", "$é😀"),
    ],
)
def test_precedence_and_tokens(text, reading):
    assert shown(expression_of(text)) == reading


def test_operands_side_by_side():
    call, joined, two = statements_of('fail internal ("x")\nfail "a" "b"\nfail internal "x"')
    assert [shown(operand) for operand in call.operands] == ["internal('x')"]
    assert [shown(operand) for operand in joined.operands] == ["'ab'"]
    assert [shown(operand) for operand in two.operands] == ["internal", "'x'"]


def test_parallel_in_a_header_goes_to_the_last_stage():
    staged, loop = statements_of(
        "for x in xs | map it parallel 2 { }\nfor x in (xs | first 5) parallel 3 { }"
    )
    assert (staged.parallel, staged.source.stages[0].parallel.value) == (None, 2)
    assert loop.parallel.value == 3


def test_a_stage_keeps_all_its_parts():
    mapped, folded, ordered = expression_of(
        "a | try map it parallel 4 unordered into bad | fold 0 as t, t | sort by k desc"
    ).stages
    assert mapped.tried and mapped.unordered
    assert (mapped.parallel.value, shown(mapped.into)) == (4, "bad")
    assert (folded.seed.value, folded.variable.text) == (0, "t")
    assert (shown(ordered.values[0]), ordered.descending) == ("k", True)


def test_modifiers_come_in_any_order_and_may_repeat():
    (call,) = statements_of(
        'call f() after a timeout 1ns with "x": 1 tee after b, c timeout 2ns with "y": 2 via m'
    )
    assert [name.text for name in call.after] == ["a", "b", "c"]
    assert [name.text for name, _ in call.headers] == ["x", "y"]
    assert call.timeout.value == Duration(2)
    assert (call.tee, call.via.text, call.remote) == (True, "m", True)


# Line breaks


@pytest.mark.parametrize(
    ("text", "kinds"),
    [
        ("a\n# note\n\n| count\n-> b", "Pipe"),
        ("a |\ncount -> b", "Pipe"),
        ("(a |\ncount) -> b", "Pipe"),
        ("wait first of a,\nb\n-> c,\nd after e,\nf", "Wait"),
        ("a\nthen b\nwhere it -> c", "Pipe"),
        ("a | fold 0 as t,\nt -> b", "Pipe"),
        ("let a = b\nthen -> c", "Let Pipe"),
        ("let a = b\nwhere = node()", "Let Node"),
        (
            'run f()\ntee\nvia m\ntimeout 1s\nafter a\nwith "h": 1\nid 1\nforward headers "h"',
            "CallStatement",
        ),
        ("run f()\nid -> x", "CallStatement Pipe"),
        ("run f()\nafter | count -> x", "CallStatement Pipe"),
        ("if a { }\nelse { }", "If"),
        ("IF a { }\nELSE { }", "If"),
        ("(a\nor b\nand c\n+ d\n- e\n== f\n) -> x", "Pipe"),
        ("[len(a\n+ b)] -> x", "Pipe"),
        ("run f(\na: 1\n, b: xs\n| count,\n)", "CallStatement"),
        ("if a { b -> c }", "If"),
        ("a\r| count -> b", "Pipe"),
    ],
)
def test_where_a_statement_ends(text, kinds):
    assert kinds_of(text) == kinds


# Braces


@pytest.mark.parametrize(
    ("text", "kinds"),
    [
        ('{"a": 1} -> x', "Pipe"),
        ("{} -> x", "Pipe"),
        ("{...a} -> x", "Pipe"),
        ('{ "a" -> x }', "BlockStatement"),
        ("{\n}", "BlockStatement"),
        ("try { }", "BlockStatement"),
        ("x = { }", "BlockStatement"),
        ("if a { }", "If"),
        ("if at == {x: 0} { }", "If"),
        ("if (S{a: 1}) { }", "If"),
        ("for x in [S{}] { }", "For"),
        ("for x in zip(S{}, b) { }", "For"),
    ],
)
def test_what_a_brace_opens(text, kinds):
    assert kinds_of(text) == kinds


# Declarations


def test_strings_alone_on_a_line_describe_the_port_above():
    flow = flow_of('in a: any "x"\n"y" "z"\n# note\n"!"\nin b: any\n"w" -> c')
    assert [port.description for port in flow.ports] == ["xyz!", ""]
    assert len(flow.body.statements) == 1


def test_a_second_describe_replaces_the_first():
    assert flow_of('describe "a"\na -> b\ndescribe\n"b"\n"c"').description == "bc"


def test_a_header_without_an_alias_gets_one():
    assert flow_of('header "x-page.size"').headers[0].alias.text == "x_page_size"


def test_fields():
    source = b'struct S {\na: int[][] 1..5 unique\nb: string matching "p" "d"\nc: int ..-1\n}'
    a, b, c = parse(source).declarations[0].declaration.fields
    assert (a.bounds, a.unique, a.type.list_suffixes) == (Bounds(1, 5), True, 2)
    assert (b.matching.value, b.description) == ("p", "d")
    assert c.bounds == Bounds(None, -1)


def test_declarations_may_share_a_line_and_follow_a_byte_order_mark():
    document = parse(BOM_UTF8 + b'flow a.b { } struct S { } flow "c d" { } flow { }')
    names = [found.name and found.name.text for _, found in document.declarations]
    assert (names, document.diagnostics) == (["a.b", "S", "c d", None], [])


@pytest.mark.parametrize(
    ("text", "targets"),
    [
        ("skip mic.events", ["mic.events"]),
        ("skip job, a | first 1", ["job", "(a | first)"]),
        ("skip a, b of job", ["job.a", "job.b"]),
        ("skip (a, b) of job, (c of other) after x", ["job.a", "job.b", "other.c"]),
    ],
)
def test_skip_without_a_count(text, targets):
    assert [shown(target) for target in statements_of(text)[0].targets] == targets


def test_a_number_after_skip_is_its_count():
    assert kinds_of("skip 2 a") == "CountedSkip"


def test_an_action_can_stand_as_a_function():
    (stage,) = expression_of("urls | map fetch_page(it) parallel 8").stages
    assert shown(stage.values[0]) == "fetch_page(It)"
