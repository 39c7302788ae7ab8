import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from flow_lsp.language import regexes
from flow_lsp.language.constraints import MatchingTimeout, regex_problem


@pytest.mark.parametrize(
    ("pattern", "found_in", "not_in"),
    [
        ("^a$", "a", "a\n"),
        ("^[$]$", "$", "Z"),
        (r"\d", "7", "٣"),
        (r"[\d]", "7", "٣"),
        (r"[^\D]", "7", "٣"),
        (r"\w", "_", "é"),
        (r"[\W]", "é", "_"),
        (r"\bx", "éx", "ax"),
        (r"\s", "\u00a0", "s"),
        ("a.b", "aéb", "a\rb"),
        (r"(?<twin>.)\k<twin>", "aa", "ab"),
        (r"(.)\1", "aa", "ab"),
        ("a[^]b", "a\nb", "ab"),
        ("a[]|b", "b", "a]"),
        ("a{e}", "a{e}", "a"),
        ("^a{,2}$", "a{,2}", "aa"),
        ("^a{2,3}$", "aaa", "aaaa"),
        (r"\cJ\u00e9\u{1F600}\x41", "\né😀A", "cJ"),
        (r"^\p{Lu}", "É", "é"),
        (r"\A", "A", "b"),
        ("[[:alpha:]][a[]", "b[", "1["),
    ],
)
def test_ecmascript_syntax(pattern, found_in, not_in):
    assert regexes.is_found(pattern, found_in)
    assert not regexes.is_found(pattern, not_in)


@pytest.mark.parametrize(
    "pattern",
    ["(", "[a", "*a", "a\\", "[z-a]", r"\k<none>", "(" * 5000, "((a{999}){999}){999}"],
    ids=lambda pattern: pattern[:20],
)
def test_malformed(pattern):
    assert regex_problem(pattern)


def test_a_runaway_expression_is_stopped(monkeypatch):
    monkeypatch.setattr(regexes, "MAX_MATCHING_SECONDS", 0.01)
    with pytest.raises(MatchingTimeout, match="takes more than"):
        regexes.is_found("^(a|aa)+$", "a" * 200 + "!")


@settings(derandomize=True, max_examples=300, deadline=None)
@given(st.text(r"()[]{}\^$.*+?|-<>=!:,aiukpcLV019", max_size=10))
def test_any_text_is_an_expression_or_has_a_problem(pattern):
    assert regex_problem(pattern) or regexes.is_found(pattern, "a1") in (True, False)
