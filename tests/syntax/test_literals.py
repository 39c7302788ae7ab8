import pytest

from flow_lsp.language.constants import Duration
from tests.syntax.parsing import expression_of, flow_of

SECOND = 10**9


@pytest.mark.parametrize(
    ("text", "value"),
    [
        ("007", 7),
        ("-3", -3),
        ("4.", 4.0),
        ("-1.50", -1.5),
        ("123456789012345678901234567890", 123456789012345678901234567890),
        ("5ns", Duration(5)),
        ("5us", Duration(5_000)),
        ("0.1ms", Duration(100_000)),
        ("-1.5s", Duration(-3 * SECOND // 2)),
        ("2h", Duration(7200 * SECOND)),
        ("1m30s", Duration(90 * SECOND)),
        ("-1m30s", Duration(-90 * SECOND)),
        ("TRUE", True),
        ("null", None),
    ],
)
def test_a_literal_has_its_value_and_type(text, value):
    found = expression_of(text).value
    assert (found, type(found)) == (value, type(value))


@pytest.mark.parametrize("ending", ["\n", "\r\n"])
@pytest.mark.parametrize(
    ("text", "value"),
    [
        ('""', ""),
        ('"é😀 # \u2028"', "é😀 # \u2028"),
        (r'"\n\t\r\"\\"', '\n\t\r"\\'),
        (r'"\q\u0041"', "qu0041"),
        ('"a\\\nb"', "a\nb"),
        ('"a" "b" """c"""', "abc"),
        ('("a"\n"b")', "ab"),
        ('""""""', ""),
        ('"""say "hi" now"""', 'say "hi" now'),
        (r'"""a\""" b"""', 'a""" b'),
        ('"""\n  a\n    b\n  """', "a\n  b"),
        ('"""\n\n  a\n\n"""', "\na\n"),
        ('"""\n\ta\n  b"""', "a\n b"),
        ('"""a\n  b"""', "a\n  b"),
        ('"""  a"""', "a"),
        ('"""\n  \\ta\n  b\n"""', "\ta\nb"),
    ],
)
def test_a_string_has_its_value(text, value, ending):
    assert expression_of(text.replace("\n", ending)).value == value


@pytest.mark.parametrize(
    ("text", "value"),
    [
        ("(1)", 1),
        ("[1, ...[2, [3]]]", [1, 2, [3]]),
        ('{a: 1, ...{"a": 2, b: null}}', {"a": 2, "b": None}),
        ('"a" "b"', "ab"),
    ],
)
def test_a_constant_is_worked_out(text, value):
    assert flow_of(f'header "h" default {text}').headers[0].default.value == value
