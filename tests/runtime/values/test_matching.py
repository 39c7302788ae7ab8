import random
import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.runtime.values.calling import at, call, same, secs


@pytest.mark.parametrize("lead", ["", "\n" * 600], ids=["short", "long"])
@pytest.mark.parametrize(
    ("pattern", "text", "captured"),
    [
        (
            "{n:int} x {item} at {p:number}",
            "a +3 x  tea at 4.50!",
            {"n": 3, "item": "tea", "p": 4.5},
        ),
        ("{:number}-{b:number} {}", "+2-1 after time", [2, 1, "after time"]),
        ("{a}/{b}", "x/y/z", {"a": "x", "b": "y/z"}),
        ("{a:word}={b:word}", "set a=b=c now", {"a": "a=b", "b": "c"}),
        ("{a:line}b", "abab", {"a": "aba"}),
        ("{a:int}5", "125", None),
        ("{a:number}.5", "1.5", None),
        ("x {a}", "x   ", None),
        ("re: {a} {b}", "re: one\ntwo", None),
        ("re: {a}\n{b}", "re: one \r\n two", {"a": "one", "b": "two"}),
        ("re: {a:rest}", "re: one\ntwo", {"a": "one\ntwo"}),
        ("é {a}", "é\u2003😀", {"a": "😀"}),
        ("{{{:bool}}} {:json}", "{TRUE} [1]", [True, [1]]),
        ("{:duration} at {:time}", "1m 5s at 1970-01-02", [secs(65), at(86400)]),
    ],
)
def test_patterns(pattern, text, captured, lead):
    assert same(call("match", pattern, lead + text), captured)


@pytest.mark.parametrize(
    ("pattern", "text"),
    [
        ("{a} {b} {c} {d}!", "!" + "a " * 100_000),
        ("{}{}{}{}{}{}{}{}{}{}{}{}!", "!" + "a" * 500),
        ("{a} x", "x" + " " * 200_000),
        ("{:word}{:int}x", "x" + "1" * 200_000),
    ],
    ids=["words", "holes", "spaces", "digits"],
)
def test_what_would_make_a_backtracking_search_hang(pattern, text):
    assert call("match", pattern, text) is None


BACKTRACKING = {
    "{}": r"([^\n]+?)",
    "{:word}": r"(\S+)",
    "{:line}": r"([^\n]+)",
    "{:int}": r"([-+]?\d++)",
    "{:number}": r"((?>[-+]?\d+(?:\.\d+)?))",
    "{:bool}": "((?i:true|false))",
    "a": "a",
    "1": "1",
    ".": r"\.",
    "- ": r"-[^\S\n]++",
    "a\n": r"a[^\S\n]*+\n[^\S\n]*+",
}
ENDINGS = {"{}": r"([^\n]+)", "{:rest}": "((?s:.+))", "{:word}a": r"(\S+)a", "{}1": r"([^\n]+?)1"}
READERS = {"{:int}": int, "{:number}": float, "{:bool}": lambda text: text == "True"}


@settings(derandomize=True, max_examples=200, deadline=None)
@given(
    st.lists(st.sampled_from(list(BACKTRACKING)), max_size=3),
    st.sampled_from(list(ENDINGS)),
    st.integers(),
)
def test_agrees_with_a_backtracking_search(pieces, ending, seed):
    regex = re.compile("".join(BACKTRACKING[piece] for piece in pieces) + ENDINGS[ending])
    readers = [READERS.get(piece, str) for piece in (*pieces, ending) if "{" in piece]
    draw = random.Random(seed)
    for _ in range(30):
        text = "".join(draw.choices([*"aa11.-- \n", "True", "1.1"], k=draw.randrange(16)))
        found = regex.search(text)
        wanted = found and [read(t) for read, t in zip(readers, found.groups(), strict=True)]
        assert call("match", "".join(pieces) + ending, text) == wanted
