import re
from textwrap import dedent

import pytest

from flow_lsp.base.diagnostic import Edit, Fix, Label, Severity
from flow_lsp.base.span import Origin
from flow_lsp.report.model import FileReport
from tests.report.samples import rendered, report


def excerpt(marked, **details):
    """The source and underlines of the only diagnostic."""
    return rendered("text", report(marked, **details)).split("\n")[3:-3]


def test_a_diagnostic_shows_its_source_labels_notes_and_fix(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    found = report(
        "s = run search()\ns.«hit» -> answer\n",
        message="`search` has no output port `hit`",
        hint="did you mean `hits`?",
        related=(Label(8, 14, "declared", Origin(str(tmp_path / "actions/search.py"), 14)),),
        notes=("its outputs are `hits` and `total`",),
        fixes=(Fix("Replace with `hits`", (Edit(19, 22, "hits"),)),),
    )
    assert rendered("text", found) == dedent("""\
        error[flow.name.unknown]: `search` has no output port `hit`
         --> a.flow:2:3
          |
        1 | s = run search()
          |         ------ declared at actions/search.py:14
        2 | s.hit -> answer
          |   ^^^ did you mean `hits`?
          |
          = its outputs are `hits` and `total`
          = unsafe fix: Replace with `hits`

        Found 1 error in 1 file.
        """)


@pytest.mark.parametrize(
    ("marked", "line", "underline"),
    [
        ("\ta\t«b»", "    a    b", "         ^"),
        ('"日本" «語»', '"日本" 語', "       ^^"),
        ('"😀" «b»', '"😀" b', "     ^"),
        ('"👩‍💻" «b»', '"👩‍💻" b', "     ^"),
        ("e\u0301 «b»", "e\u0301 b", "  ^"),
        ("\ufeffa «b»\r\n", "a b", "  ^"),
        ("a ->«»\r\nb", "a ->", "    ^"),
        ("a«\r\n»b", "a", " ^"),
        ('"\x1b[2J" «b»', r'"\x1b[2J" b', "          ^"),
        ('"\f\u2028\u202e" «b»', r'"\x0c\u2028\u202e" b', "                   ^"),
    ],
)
def test_the_underline_is_below_the_word(marked, line, underline):
    assert excerpt(marked) == [f"1 | {line}", f"  | {underline}"]


@pytest.mark.parametrize(("marked", "line"), [("«»", 1), ("«»\ufeff", 1), ("a {\n«»", 2)])
def test_an_empty_line_can_be_pointed_at(marked, line):
    assert excerpt(marked) == [f"{line} |", "  | ^"]


def test_a_span_of_many_lines_shows_its_first_and_last():
    assert excerpt("a «{\n" + "b\n" * 10 + "  }» c", hint="all this") == [
        " 1 | a {",
        "   |   ^",
        "   :",
        "12 |   } c",
        "   |   ^ all this",
    ]


def test_a_huge_line_is_cut_around_the_word():
    line, underline = excerpt("é" * 500_000 + " «word» " + "z" * 500_000)
    assert re.fullmatch(r"1 \| \.\.\.é+ word z+\.\.\.", line) and len(line) < 140
    assert underline.index("^^^^") == line.index("word")


def test_a_crowded_line_gives_a_report_in_proportion():
    text = rendered("text", report("«é», " * 20_000))
    assert "a.flow:1:59998\n" in text and len(text) < 20_000 * 300


@pytest.mark.parametrize("format_name", ["text", "concise", "json", "github", "gitlab", "junit"])
def test_nothing_reaches_the_terminal_that_it_would_obey(format_name):
    evil = "\x1b]0;x\x07\x9b\r\u202e"
    labels = (Label(0, 1, evil, Origin(f"{evil}\udce9")),)
    found = report(f"«{evil}»", f"{evil}\udce9", evil, hint=evil, notes=(evil,), related=labels)
    assert rendered(format_name, found).replace("\n", "").isprintable()


def test_colour_adds_nothing_but_colour():
    coloured = rendered("text", report("«a»", notes=("note",)), colour=True)
    assert "\x1b[1;31merror[" in coloured
    assert re.sub(r"\x1b\[[\d;]*m", "", coloured) == rendered(
        "text", report("«a»", notes=("note",))
    )


def test_the_count_covers_all_files():
    weak = report("«a»", severity=Severity.WEAK_WARNING)
    text = rendered("text", report("«a» «b»"), weak, report("«a»", severity=Severity.WARNING))
    assert text.endswith("\n\nFound 2 errors, 1 warning and 1 weak warning in 3 files.\n")


@pytest.mark.parametrize("format_name", ["text", "concise"])
def test_a_clean_file_is_named_unless_quiet(format_name):
    reports = (report("a"), report("a", "-"), FileReport("b.flow", failure="gone"))
    assert rendered(format_name, *reports) == "a.flow: no problems found\nno problems found\n"
    assert rendered(format_name, *reports, quiet=True) == ""


def test_concise_is_one_line_and_standard_input_has_no_path():
    text = rendered("concise", report("\n😀 «a»", hint="try `b`"), report("«a»", "-"))
    assert text.splitlines() == [
        "a.flow:2:3: error: wrong; try `b` [flow.name.unknown]",
        "1:1: error: wrong [flow.name.unknown]",
    ]
