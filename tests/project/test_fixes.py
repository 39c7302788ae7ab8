import re

from flow_lsp.base.diagnostic import Diagnostic, Edit, Fix, Severity
from flow_lsp.project.diagnosis import Diagnosis
from flow_lsp.project.fixes import repair


def repaired(source, rules, guesses=(), **options):
    """Each rule replaces a pattern, and every `!` is a syntax error."""

    def found(pattern, text, source):
        for match in re.finditer(pattern.encode(), source):
            fix = Fix("fix", (Edit(*match.span(), text),), safe=pattern not in guesses)
            yield Diagnostic("flow.a.b", Severity.ERROR, *match.span(), "", fixes=(fix,))

    def diagnose(source):
        diagnostics = [each for rule in rules.items() for each in found(*rule, source)]
        return Diagnosis(source, diagnostics, list(found("!", "", source)))

    diagnosis, applied = repair(diagnose(source), diagnose, **options)
    return diagnosis.source, applied


def test_fixes_apply_until_nothing_changes():
    assert repaired(b"a a", {"a": "b", "b": "c"}) == (b"c c", 4)


def test_a_guess_must_be_asked_for():
    assert repaired(b"a b", {"a": "x", "b": "y"}, guesses=["b"]) == (b"x b", 1)
    assert repaired(b"a b", {"a": "x", "b": "y"}, guesses=["b"], unsafe=True) == (b"x y", 2)


def test_of_two_that_overlap_one_applies():
    assert repaired(b"abc", {"ab": "x", "bc": "y"}) == (b"xc", 1)
    assert repaired(b"a", {r"(?<=a)\Z": "x", r"(?<=a)$": "x"}) == (b"ax", 1)


def test_only_the_fix_that_breaks_the_syntax_is_left_out():
    assert repaired(b"a a b a a", {"a": "x", "b": "!"}) == (b"x x b x x", 4)


def test_mending_one_syntax_error_is_no_licence_for_another():
    assert repaired(b"!1 b", {"!1": "", "b": "!"}) == (b" b", 1)


def test_fixes_that_undo_each_other_or_never_end_are_stopped():
    assert repaired(b"a", {"a": "b", "b": "a"}) == (b"b", 1)
    source, applied = repaired(b"a", {"a": "xa"})
    assert source == b"x" * applied + b"a"


def test_added_lines_end_like_the_others():
    assert repaired(b"\xef\xbb\xbfa\r\nb", {"a": "x\ny"}) == (b"\xef\xbb\xbfx\r\ny\r\nb", 1)
    assert repaired(b"a\nb", {"a": "x\ny"}) == (b"x\ny\nb", 1)
