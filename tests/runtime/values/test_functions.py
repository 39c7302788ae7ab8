from contextlib import suppress
from datetime import date
from decimal import Decimal
from math import inf, nan

import pytest

from flow_lsp.base.status import StatusException
from flow_lsp.language.functions import FUNCTIONS
from flow_lsp.language.readings import FOREVER
from flow_lsp.runtime.values.functions import IMPLEMENTATIONS, bind_function
from flow_lsp.runtime.values.kinds import KINDS, Chunk, Instant
from flow_lsp.runtime.values.operators import OPERATORS
from flow_lsp.runtime.values.sizes import deep_normalize
from flow_lsp.runtime.values.times import wall_clock
from tests.runtime.values.calling import at, call, fails, same, secs


def test_every_row_has_an_implementation():
    assert IMPLEMENTATIONS.keys() == FUNCTIONS.keys()


@pytest.mark.parametrize(
    ("name", "arguments", "result"),
    [
        ("len", ["naïve"], 5),
        ("len", [42], 0),
        ("len", [], 0),
        ("upper", ["río", "spare"], "RÍO"),
        ("lower", [True], "true"),
        ("trim", ["\u2003a\n"], "a"),
        ("bool", ["false"], True),
        ("keys", [{"b": 1, "C": 2}], ["C", "b"]),
        ("values", [{"b": 1, "C": 2}], [2, 1]),
        ("values", ["s"], []),
        ("get", [{"k": 0}, "k", 1], 0),
        ("get", [{"k": None}, "k", 1], 1),
        ("default", [{}, 1], 1),
        ("default", [b"", 1], b""),
        ("default", [0, 1], 0),
        ("contains", ["plank", "an"], True),
        ("starts-with", ["1st", [2, 1]], True),
        ("ends-with", ["a", []], False),
        ("join", [["a", 1, "", True], "/"], "a/1//true"),
        ("join", [5], "5"),
        ("split", ["", ","], [""]),
        ("split", [" a\u00a00 ", 0], ["a", "0"]),
        ("replace", ["aaa", "aa", "b"], "ba"),
        ("replace", ["abc", "", "-"], "abc"),
        ("replace", ["abc", "b"], "ac"),
        ("slice", ["crêpes", "1", 3.9], "rê"),
        ("slice", [b"abc", -2], b"bc"),
        ("slice", [[1, 2], -inf, inf], [1, 2]),
        ("slice", [77, 1], 77),
        ("merge", [{"a": 1, "b": 2}, 5, {"a": 3}], {"a": 3, "b": 2}),
        ("merge", [], {}),
        ("b64encode", ["??>?"], "Pz8+Pw=="),
        ("b64urlencode", [b"??>?"], "Pz8-Pw"),
        ("b64decode", ["Pz8+\nPw"], b"??>?"),
        ("b64urldecode", ["Pz8-Pw=="], b"??>?"),
        ("utf8encode", ["é"], b"\xc3\xa9"),
        ("utf8decode", [5], "5"),
        ("from_chunk", [5, "spare"], 5),
        ("seconds", ["1m30"], 90.0),
        ("time", ["1970-01-01T00:01:00Z"], at(60)),
    ],
)
def test_functions(name, arguments, result):
    assert same(call(name, *arguments), result)


@pytest.mark.parametrize(
    ("name", "argument"),
    [
        *(("b64decode", text) for text in ("Pw=", "Pz8+P", "Pz8-Pw", "Pz8+=", "P=w=", "é")),
        ("b64urldecode", "Pz8+Pw"),
        ("utf8decode", b"\xc3("),
    ],
)
def test_what_cannot_be_decoded(name, argument):
    with fails():
        call(name, argument)


def test_now_reads_the_clock_of_the_run():
    token = wall_clock.set(iter([5, 7]).__next__)
    assert [call("now"), call("now", "spare")] == [Instant(5), Instant(7)]
    wall_clock.reset(token)


def test_constant_formats_and_patterns():
    assert bind_function("strformat", 2, "<%s>")("<%s>", 1) == "<1>"
    assert bind_function("match", 2, "{:int}")("{:int}", "a1") == [1]
    malformed = bind_function("match", 2, "{open")
    with fails(saying="a lone `{`"):
        malformed("{open", "a")


class Unprintable:
    def __str__(self):
        raise RuntimeError("no text")


CYCLE = []
CYCLE.append(CYCLE)
AWKWARD = [
    *(None, True, 10**5000, nan, -inf, "", "\ud800é", b"\xff", "%(%Y)s%.1f%x", "{:json}"),
    *(
        [(1,), object()],
        {1: 2, "a": None},
        CYCLE,
        [10**5000],
        FOREVER,
        secs(-1),
        Instant(-(10**30)),
    ),
    *(Chunk(b"{", "application/json"), "application/x-msgpack", date.min, Unprintable()),
    *map(Decimal, ("0.10", "NaN", "-Infinity", "1E+999999999", "1E-999999999")),
]


@pytest.mark.parametrize("name", [*FUNCTIONS, *OPERATORS])
def test_any_operands_give_a_value_or_a_status(name):
    results = []
    for left in AWKWARD:
        for right in AWKWARD:
            with suppress(StatusException):
                if name in OPERATORS:
                    results.append(deep_normalize(OPERATORS[name](left, right)))
                else:
                    results.append(deep_normalize(call(name, left, right, right, right)))
    assert results
    assert KINDS.issuperset(map(type, results))
