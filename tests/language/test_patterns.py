import pytest

from flow_lsp.language.patterns import Hole, PatternError, read_pattern


def test_parts():
    parts = read_pattern("{{{on:bool}}} {}").parts
    assert parts == ("{", Hole("on", "bool"), "} ", Hole("", "string"))


def test_named_holes_give_a_record_and_others_a_tuple():
    assert str(read_pattern("{a:int} {b}").type) == "{a: integer, b: string}"
    assert str(read_pattern("{a:int} {}").type) == "[integer, string]"


@pytest.mark.parametrize(
    ("pattern", "reason"),
    [
        ("{open", "a lone `{`"),
        ("{a}}", "a lone `}`"),
        ("{a b}", "not a name"),
        ("{a:Int}", "not a kind"),
        ("{a} {a}", "two holes"),
        ("{{a}}", "no hole"),
        ("{a:rest} ", "nothing can follow"),
    ],
)
def test_malformed(pattern, reason):
    with pytest.raises(PatternError, match=reason):
        read_pattern(pattern)
