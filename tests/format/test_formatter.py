from random import Random
from textwrap import dedent

import pytest

from flow_lsp.format import formatter
from flow_lsp.format.formatter import format_source
from flow_lsp.format.tokens import tokens_of
from flow_lsp.syntax.grammar import parse_tree
from tests.syntax.documents import REALISTIC, drawn, edited


def formatted(text):
    result = format_source(text.encode())
    assert result.diagnostics == ()
    return result.text.decode()


def check_layout(expected):
    """The text is its own layout, and also that of itself without indentation and padding."""
    expected = dedent(expected).lstrip("\n")
    bare = "".join(" ".join(line.split()) + "\n" for line in expected.splitlines())
    assert formatted(bare) == expected
    assert formatted(expected) == expected


@pytest.mark.parametrize(
    ("line", "expected"),
    [
        ("a in[1]->b", "a in [1] -> b"),
        ("a|map[it]|where(a)->b", "a | map [it] | where (a) -> b"),
        ("run id (a:1)", "run id(a: 1)"),
        ("run f()id(a)", "run f() id (a)"),
        ("skip(a,b)of job", "skip (a, b) of job"),
        ("a then zip (b,S {})->c", "a then zip(b, S{}) -> c"),
        ("a as list [ int ] [ ]->b", "a as list[int][] -> b"),
        ("a- 1 - -1->b", "a - 1 - -1 -> b"),
        ("1 . x->b", "1 .x -> b"),
    ],
)
def test_spaces_in_a_statement(line, expected):
    assert formatted(f"flow f{{{line}}}") == f"flow f {{\n  {expected}\n}}\n"


@pytest.mark.parametrize(
    ("constraints", "expected"),
    [(".. 5", "..5"), ("1 ..required", "1.. required"), ("4. .. 5", "4. ..5")],
)
def test_spaces_in_a_range(constraints, expected):
    assert (
        formatted(f"struct S{{a:int {constraints}}}") == f"struct S {{\n  a: int {expected}\n}}\n"
    )


def test_after_stays_beside_the_brace_of_its_loop():
    check_layout("""
        flow f {
          repeat max 2 {
          } after a,
              b
        }
    """)


def test_comments_stay_where_they_are():
    check_layout("""
        flow f {  # opens
          if a {  # why
            a -> b  # so
            # last
          }  # closes
          # otherwise
          else {
            # nothing
          }
          # last of all
        }

        # flow old {
        # }
    """)


def test_a_string_that_starts_a_statement_is_no_description():
    check_layout("""
        flow f {
          a -> b
          "text"
            -> c
        }
    """)


def test_columns_count_characters_and_take_adjacent_strings():
    check_layout("""
        flow f {
          in  café: string "One" "two."
          out 😀:    int    "Three."
          header "a"  # no padding before a comment
          header "long" as b
        }
    """)


def test_a_long_string_does_not_widen_a_column():
    source = 'struct S {\n  a: string default """x\nyz""" required "A."\n  b: int "B."\n}\n'
    assert formatted(source) == source


@pytest.mark.parametrize(
    ("source", "expected"),
    [
        ("flow f {\r\n# note\r\na -> b\r\n}", "flow f {\r\n  # note\r\n  a -> b\r\n}\r\n"),
        ("flow f {\r\na -> b # c\n}\n", "flow f {\r\n  a -> b  # c\r\n}\r\n"),
        ("flow f {\na -> b\r\n}\r\n", "flow f {\n  a -> b\n}\n"),
        ('flow f {\nlog """a \r\n b"""}', 'flow f {\n  log """a \r\n b"""\n}\n'),
        ("\ufeff\n\nflow f {}", "\ufeffflow f {\n}\n"),
        ("\ufeff # a\nflow f {}# b", "\ufeff# a\nflow f {\n}  # b\n"),
        (
            'flow f {#\fa\u2028b\u00a0\nlog "\u2028"}',
            'flow f {  #\fa\u2028b\u00a0\n  log "\u2028"\n}\n',
        ),
    ],
)
def test_a_file_as_people_save_it(source, expected):
    assert formatted(source) == expected


@pytest.mark.parametrize(
    ("source", "code"),
    [
        (b"", "flow.syntax.unexpected"),
        (b"flow f {a->", "flow.syntax.unexpected"),
        (b"flow f {a|nope->b}", "flow.form.unknown-stage"),
    ],
)
def test_a_syntax_error_stops_it(source, code):
    result = format_source(source)
    assert (result.text, [error.code for error in result.diagnostics]) == (source, [code])


@pytest.mark.parametrize(
    ("faulty", "reason"),
    [
        (b"flow f {\n  a - b -> c\n}\n", "lose a token or a comment"),
        (b"flow f {\n  a-b -> c  # d e\n}\n", "change how it is parsed"),
        (b"flow f {\n  a - b -> c  # de\n}\n", "change how it is parsed"),
        (b"flow f {\n  a - b ->\nc  # d e\n}\n", "change how it is parsed"),
    ],
)
def test_it_refuses_a_layout_that_does_harm(monkeypatch, faulty, reason):
    monkeypatch.setattr(formatter, "_written", lambda lines, source: faulty)
    source = b"flow f { a - b -> c # d e\n}"
    result = format_source(source)
    assert result.text == source
    assert [error.message for error in result.diagnostics] == [f"formatting would {reason}"]


def test_it_refuses_to_pass_the_size_limit(monkeypatch):
    monkeypatch.setattr(formatter, "MAX_DOCUMENT_BYTES", 8)
    assert [error.code for error in format_source(b"flow{}").diagnostics] == ["flow.format.refused"]


def test_a_long_chain_is_no_deep_recursion():
    assert (
        formatted(f"flow f{{a{'+1' * 10_000}->b}}") == f"flow f {{\n  a{' + 1' * 10_000} -> b\n}}\n"
    )


def spellings(source):
    return [token.text for token in tokens_of(source, parse_tree(source))]


def test_formatting_keeps_every_token_and_changes_nothing_the_second_time():
    random = Random(4)
    correct = [path.read_text("utf-8") for path in REALISTIC] + [drawn(random) for _ in range(300)]
    for text in correct:
        for version in (text, text.replace("\n", "\r\n"), edited(random, text)):
            source = version.encode()
            once = format_source(source)
            if once.diagnostics:
                assert version != text and once.diagnostics[0].family != "format", version
                continue
            assert b"".join(once.text.split()) == b"".join(source.split())
            assert spellings(once.text) == spellings(source)
            assert format_source(once.text).text == once.text, version
