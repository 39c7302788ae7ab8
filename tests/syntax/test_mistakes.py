"""Each code that the parser alone can see, with its range. An empty range is a line break."""

import pytest

from tests.syntax.parsing import check_error, errors_in, in_flow

IN_A_FLOW = {
    "syntax.unexpected": [
        "a «-1» -> b",
        "3«-1» -> b",
        "pair.«0» -> b",
        "a «b» -> c",
        "a | count«»",
        "a |\n«x» = node()",
        "a ->«»\nb",
        "x =«»\nrun f()",
        "a +«»\nb -> c",
        "a«»\n.b -> c",
        "a then«»\nb",
        "a\nthen«»",
        'run f() with "a": 1,«»',
        "let a,«»\nb",
        "if a«»\n{\n}",
        "(a\n«|» count) -> b",
        "(a «then» b) -> c",
        "len(a\n«+» b) -> c",
        "text(a «|» count) -> b",
        "run f()\nid«.»n -> x",
        "a -> b\nafter «c»",
        "run f«»",
        "run f(a«)»",
        "run f(a «|» count)",
        "run f() timeout «30»",
        "x = «a» -> b",
        "x = «if» a { }",
        "a -> «1»",
        "a -> «b»[0]",
        'a | try map it into «"x"» into b -> c',
        "{a«:» 1} -> x",
        '{\n"a"«:» 1\n} -> x',
        "{ }«»",
        "if len(S«{»}) { }",
        "if a {\nin «b»: string\n}",
        "log «+» 1 -> y",
        "xs | sum then «ys» -> b",
        "(xs | log«)» -> b",
        "a < b «<» c -> d",
        "a == «not» b -> c",
        "a «not» in b -> c",
        "a | map «->» b",
        "a | pace «5» -> b",
        "[1, 2\n«a» -> b",
        "in a: string[«»",
        "skip «a.b» of c",
    ],
    "syntax.statement-end": [
        "a -> b «c» -> d",
        "if a { } «a» -> b",
        "if a { } «after» b",
        "let a = b «after» c",
        "in a: string «out» b: string",
        "run f() «->» b",
        'fail internal«,» "x"',
        "wait a after b«.»c",
    ],
    "syntax.unclosed": ["if a { run f(«}»", "if a { [1, «}»"],
    "syntax.unterminated-string": ['«"a -> b»', 'a -> b «"c»', 'in a «"»', 'log «"a\\"»'],
    "syntax.unexpected-character": ["a «^» 2 -> b", "a -> b«;»", "«'»a' -> b", "[«…»a] -> b"],
    "syntax.constant-required": [
        'header "h" default «1» as n',
        'header "h" default «[»a]',
        "repeat n = «a» { }",
        "repeat n = 1 «+» 2 { }",
        "repeat n = a.b«.»c { }",
    ],
    "form.bad-number": ["«1.2.3» -> b", "«1.2.3»s -> b", f"«{'9' * 1001}» -> b"],
    "form.duration-unit": ["14«w» -> b", "30«S» -> b", "2«e»6 -> b", "1m30«x» -> b"],
    "form.port-modifier-order": ["in a: «stream» string", "out a: «REQUIRED»"],
    "form.zip-empty": ["«zip»() -> b", "«interleave»() -> b"],
    "form.unknown-stage": ["a | «frist» 1 -> b", "a | «Count» -> b", "(a | «try» json) -> b"],
    "form.stage-argument": ["a | chunk «n» -> b", 'a | drop «"1"» -> b', "a | match «->» b"],
    "form.node-parentheses": ["x = «node»", "x = «node» in m"],
    "form.forward-headers": ['run f() «headers» "h"'],
    "form.log-value": ["log«»", "log info «after» a"],
    "form.log-format": ["logf «a»", "logf info «1»", "a | logf «->» b"],
    "form.unknown-log-level": ['log «warn» "x"', "a | log «Info» it -> b"],
    "form.fold-start": ["a | fold «b» as t, t -> c", "a | scan «{»k: b} as t, t -> c"],
    "form.fold-name": ["a | fold 0«,» it -> c"],
}
IN_A_STRUCT = {
    "syntax.unexpected": ["a«»", "a «string»", "a: int 5«»", "«1»: int", "a: int one «[»1]"],
    "syntax.statement-end": ["a: int«,» b: int"],
    "syntax.constant-required": ["a: int default «b»", "a: int one of «[»b]"],
    "form.empty-range": ["a: int «..»"],
    "form.repeated-modifier": ["a: int 1..2 «3»..4"],
    "form.one-of-empty": ["a: int one of «[»]"],
    "form.one-of-not-a-list": ["a: int one of «1»"],
}
WHOLE_DOCUMENTS = {
    "syntax.unexpected": ["«»", "«Flow» f { }", "flow f { }\n«}»", "struct «{» }", "«a» -> b"],
    "syntax.unclosed": [
        "flow f {«»",
        "flow f {\na -> b\n«»",
        "flow f { run g(«»",
        "flow { ({a: 1«»",
    ],
    "syntax.unterminated-string": ['flow f {\nlog «"""»a\n\n}\n', 'flow {\r\nlog «"a»\r\n}'],
    "syntax.statement-end": ['\ufeffflow f { # \f\n"😀\u2028" -> b «é»\n}'],
}


def cases(table, wrap):
    return [pytest.param(code, wrap(text), id=text[:40]) for code in table for text in table[code]]


ALL_CASES = [
    *cases(IN_A_FLOW, in_flow),
    *cases(IN_A_STRUCT, "struct S {{\n{}\n}}\n".format),
    *cases(WHOLE_DOCUMENTS, str),
]


@pytest.mark.parametrize(("code", "marked"), ALL_CASES)
def test_a_mistake_has_its_code_and_range(code, marked):
    check_error(code, marked)


@pytest.mark.parametrize(
    ("wrong", "mended"),
    [
        ("[…a] -> b", "[...a] -> b"),
        ("a -> b;", "a -> b"),
        ("x = node", "x = node()"),
        ("a | frist 1 -> b", "a | first 1 -> b"),
        ("a | upper -> b", "a | map upper(it) -> b"),
        ("30sec -> b", "30s -> b"),
        ("log warn a", "log warning a"),
        ('run f() headers "h"', 'run f() forward headers "h"'),
        ("wiat job", "wait job"),
    ],
)
def test_a_fix_mends_the_line(wrong, mended):
    source = in_flow(wrong).encode()
    (error,) = errors_in(in_flow(wrong))
    (edit,) = error.fixes[0].edits
    assert (source[: edit.start] + edit.text.encode() + source[edit.end :]).decode() == in_flow(
        mended
    )


@pytest.mark.parametrize(
    ("slip", "advice"),
    [
        ("// note", "`#`"),
        ("a ** 2 -> b", "arithmetic"),
        ("“a b” -> c", "plain"),
        ("input a: string", "`in NAME: TYPE`"),
        ("in a: list<string>", "`list[T]`"),
        ("in a: string?", "optional"),
        ('in a: string = "x"', "default VALUE"),
        ("var x = 1", "`let NAME"),
        ("let x = run f()", "without `let`"),
        ("x = fetch(url: u)", "`run ACTION"),
        ("run f(a: 1) -> y", "`x.PORT`"),
        ("run f(a = 1)", "`:`"),
        ("return x", "`out` port"),
        ("a => b", "`->`"),
        ("a -> b -> c", "commas"),
        ("a count -> b", "`|`"),
        ("a | count", "`-> _`"),
        ("a | count() -> b", "no parentheses"),
        ("a | map x => x -> b", "`it`"),
        ("a | where it || b -> c", "`or`"),
        ("if a || b { }", "`or`"),
        ("a > 1 ? 1 : 2 -> b", "A if CONDITION else B"),
        ("in a?: string", "optional"),
        ('run f("a")', "`PORT: SOURCE`"),
        ("run f(a: 1, b)", "`PORT: SOURCE`"),
        ('\u200b"a" -> b', "invisible"),
        ("a | where it.x = 1 -> b", "`==`"),
        ("a | map it.upper() -> b", "function first"),
        ("a | run f() -> b", "`map ACTION(it)`"),
        ("a\n+ b -> c", "parentheses"),
        ("if a { } elif b { }", "`else if`"),
        ("while a {\nb -> c\n}", "`repeat"),
        ("try { } catch e { }", "`status x`"),
        ("for i in 1..5 { }", "`index`"),
        ("wait a, b", "`wait all of"),
        ('logf "%s", a', "no comma"),
    ],
)
def test_a_habit_from_elsewhere_gets_advice(slip, advice):
    (error,) = errors_in(in_flow(slip))
    assert advice in error.hint


def test_an_open_bracket_is_named_rather_than_what_it_leads_to():
    source = in_flow("[1, 2\na -> b")
    (error,) = errors_in(source)
    assert error.message == "expected `]`, found `a`"
    assert [source[label.start : label.end] for label in error.related] == ["["]


def test_an_error_names_its_flow_unless_it_is_in_a_single_token():
    assert [error.flow for error in errors_in(in_flow("a b\n1x -> b"))] == ["f", None]
