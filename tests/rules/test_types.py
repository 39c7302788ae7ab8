"""Types: what fits, and what operators, functions and literals take."""

import pytest

from flow_lsp.schema.environment import Environment
from tests import catalogues
from tests.rules.checking import OPEN, expect, findings, in_flow

PORTS = """
in text: string required
in whole: integer required
in real: number required
in flag: bool required
in pause: duration required
in moment: time required
in texts: string[] required
in bag: object required
in order: shop.Order required
"""


def verdict(expression, port="any stream"):
    found = findings(f"flow f {{{PORTS}out result: {port}\n{expression} -> result\n}}")
    return [each.code.removeprefix("flow.") for each in found]


@pytest.mark.parametrize(
    ("expression", "port", "fitting"),
    [
        ("whole", "number", True),
        ("real", "integer", False),
        ("number(text)", "integer", True),
        ("null", "bytes", True),
        ("text as any", "integer", True),
        ("texts", "string stream", False),
        ("[whole, real]", "number[]", True),
        ("[whole, text]", "number[]", False),
        ("bag", "shop.Order", True),
        ("bag.settings.depth", "integer", True),
        ("order", "shop.Address", False),
        ("{...order, note: text}", "shop.Order", True),
        ("text then whole", "string stream", False),
        ("interleave(text, whole)", "string stream", False),
        ("text then whole | text", "string stream", True),
        ("moment - moment", "duration", True),
        ("moment + pause", "duration", False),
        ("default(text, whole)", "bool", False),
        ('match("{n:int}", text).n', "string", False),
        ("texts | flatten | map len(it) | avg", "integer", False),
        ("texts | flatten | fold 0 as n, n + len(it)", "integer", True),
    ],
)
def test_what_fits(expression, port, fitting):
    assert verdict(expression, port) == ([] if fitting else ["type.mismatch"])


@pytest.mark.parametrize(
    ("expression", "code"),
    [
        ("pause - moment", "type.instant-arithmetic"),
        ("bag.x - moment", None),
        ("text + text", "type.operand"),
        ("text - text", None),
        ('whole + "1"', None),
        ('whole + "one"', "type.operand"),
        ("texts < 3", "type.operand"),
        ('pause > "soon"', "type.operand"),
        ("pause > 30", None),
        ("order | max", "type.operand"),
        ("texts | max", None),
        ("flag == 1", None),
        ("text == null", None),
        ("text != whole", "type.never-equal"),
        ("whole in texts", "type.never-equal"),
        ("whole in text", None),
        ('(status text).code in ["OK", "GONE"]', "type.never-equal"),
        ("len(flag)", "type.argument"),
        ('slice(text, "1")', None),
        ('duration("90")', None),
        ('time("soon")', "type.argument"),
        ("merge(bag, order, texts)", "type.argument"),
        ("merge()", "form.argument-count"),
        ('get(order, "nope", 1)', None),
        ('strformat("%2$s %1$s", text, whole)', None),
        ('strformat("%(m)d%%", pause)', None),
        ('strformat("%f", texts)', "type.format"),
        ("strformat(text, whole)", None),
        ('text | logf "%s and %s" it', "type.format"),
        ('match("{a} {a}", text)', "form.bad-pattern"),
        ("text as shop.Order", "type.mismatch"),
        ("bag as shop.Order", None),
        ("whole.digits", "form.unknown-field"),
        ("order[0]", "form.unknown-field"),
        ("[text, whole][-2]", None),
        ("wrod.a.b + moment + moment", "name.unknown"),
    ],
)
def test_an_expression_has_at_most_one_finding(expression, code):
    assert verdict(expression) == ([code] if code else [])


STRUCTS = """
struct Size {
  width: integer 1..100 required
  pause: duration 1s..1m
}
struct Box {
  size:  Size
  parts: Size[]
  label: string matching "^[a-z]+$"
  tags:  string[] unique
}
"""


@pytest.mark.parametrize(
    ("literal", "finding"),
    [
        ("Box{size: {width: 5}, parts: [{width: 1}]}", ""),
        ("Box{size: {}}", "# error: form.missing-field"),
        ("Box{parts: [{width: 0}]}", "# error: type.constraint"),
        ("Box{size: {widht: 5}}", "# error: form.unknown-field"),
        ("Box{size: 5}", "# error: form.field-type-mismatch"),
        ('Box{label: "A1"}', "# error: type.constraint"),
        ('Box{tags: ["a", "a"]}', "# error: type.constraint"),
        ('[Size{width: 1, pause: "30s"}, Box{}]', ""),
        ('[Size{width: 1, pause: "2m"}, Box{}]', "# error: type.constraint"),
        ("[Size{width: text(1)}, Box{}]", ""),
        ("[{...{}} as Size, Box{}]", ""),
    ],
)
def test_the_literal_of_a_struct(literal, finding):
    in_flow(f"{literal} -> _  {finding}", above=STRUCTS)


def test_a_default_keeps_its_constraints():
    expect("""
        struct S {
          a: integer 1..5 default 9                # error: type.constraint
          b: string one of ["x"] default "y"       # error: type.constraint
          c: string matching "(" default "y"       # error: form.field-constraint
          d: integer 5..1 default 3                # error: form.empty-range
          e: duration ..1m default 30
        }
    """)


def test_an_action_as_a_function_has_its_types():
    in_flow(
        """
        in sizes: integer stream
        out loud: integer stream
        sizes | map shout(it) -> _                 # error: type.mismatch
        sizes | text | map shout(it) -> loud       # error: type.mismatch
        """,
        above="flow shout {\n  in a: string required\n  out b: string\n  upper(a) -> b\n}",
    )


def test_what_is_unknown_fits():
    in_flow(
        """
        in  order: acme.Order required
        out size:  integer
        step = run anything(a: order.x.y)
        step.whatever.deep[3] -> size
        """,
        OPEN,
    )


def test_a_mismatch_shows_both_ends_and_a_repair():
    text = 'flow f {\n  out size: integer\n  "12" -> size\n}'
    (found,) = findings(text)
    shown = [(text[label.start : label.end], label.text) for label in found.related]
    assert shown == [('"12"', "this is `string`"), ("size", "`size: integer` is declared here")]
    assert (found.hint, found.fixes[0].edits[0].text) == ("write `12`", "12")


def test_a_string_for_an_action_is_among_its_choices():
    size = {"type": "string", "enum": ["small", "large"]}
    cups = {"type": "array", "items": {"type": "object", "properties": {"size": size}}}
    inputs = (catalogues.port("size", json_schema=size), catalogues.port("cups", json_schema=cups))
    in_flow(
        """
        in asked: string required
        run brew(size: "small", cups: [{size: "large"}, {size: asked}, {size: null}])
        run brew(size: "smal" | map "small")
        run brew(size: "smal")                            # error: type.constraint
        run brew(cups: [{size: "small"}, {size: "big"}])  # error: type.constraint
        """,
        Environment([lambda: catalogues.catalogue((catalogues.action("brew", inputs=inputs),))]),
    )


def test_a_pasted_character_in_a_name_is_named():
    found = findings("flow f {\n out y: string stream\n “a” -> y\n 1 -> \u200by\n}")
    assert [each.notes for each in found] == [
        ('quote strings with a plain `"`',),
        ("this line has an invisible character, which counts as part of a name",),
    ]
