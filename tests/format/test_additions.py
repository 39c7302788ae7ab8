import pytest

from flow_lsp.format.formatter import format_source


@pytest.mark.parametrize(
    ("given", "wanted"),
    [
        ("a*b/c%d -> x", "a * b / c % d -> x"),
        ("- a* -  ( b ) -> x", "-a * -(b) -> x"),
        ("- 2 as string -> x", "- 2 as string -> x"),
        ("a  if b  else  c -> x", "a if b else c -> x"),
        ("xs|group  by[1] -> x", "xs | group by[1] -> x"),
        ("xs|group  by  [ it.a,it.b ] -> x", "xs | group by [it.a, it.b] -> x"),
        ("xs|group by  -it -> x", "xs | group by -it -> x"),
        ("xs|first(n+1)|batch n  within  1d -> x", "xs | first (n + 1) | batch n within 1d -> x"),
        (
            "xs|map f( a:it,b :2 ) retry 2 on A,B -> x",
            "xs | map f(a: it, b: 2) retry 2 on A, B -> x",
        ),
        ("run f()\nretry  3 backoff(t)", "run f()\n      retry 3 backoff (t)"),
        ("(a\n* b\nif c\nelse d) -> x", "(a\n    * b\n    if c\n    else d) -> x"),
    ],
)
def test_spacing_and_indentation(given, wanted):
    formatted = format_source(f"flow f {{\n{given}\n}}\n".encode()).text
    assert formatted.decode() == f"flow f {{\n  {wanted}\n}}\n"
    assert format_source(formatted).text == formatted
