import re
from textwrap import dedent

import pytest

from flow_lsp.base.diagnostic import Diagnostic, Severity
from flow_lsp.project.suppressions import UNUSED, unsuppressed
from flow_lsp.syntax.document import parse


def remaining(text):
    """What is left when every word that starts with `bad` is an unknown name."""
    source = text.encode()
    findings = [
        Diagnostic("flow.name.unknown", Severity.ERROR, *word.span(), "unknown")
        for word in re.finditer(rb"bad\w*", source)
    ]
    return unsuppressed(findings, parse(source))


def flagged(text):
    return [text.encode()[found.start : found.end].decode() for found in remaining(text)]


def flow(body):
    return "flow f {\n" + dedent(body).replace("IGNORE", "# flow: ignore[name.unknown]") + "\n}\n"


@pytest.mark.parametrize("ending", ["\n", "\r\n"])
@pytest.mark.parametrize(
    "body",
    [
        "bad1 -> x  IGNORE\nbad -> x",
        "bad -> x\n\tIGNORE\nbad1 -> x",
        "IGNORE\n# why\n\nbad1 -> x\nbad -> x",
        "IGNORE\nbad1\n  | map bad2\n  -> bad3\nbad -> x",
        "bad1\n  | map bad2  IGNORE\n  -> bad3\nbad -> x",
        "bad1\n  IGNORE\n  | map bad2\n  -> bad3\nbad -> x",
        "bad1 = run a(\n  b: bad2,\n)  IGNORE\nbad -> x",
        'bad1 | strformat """\n  text\n""" -> bad2  IGNORE\nbad -> x',
        "if bad1 {  IGNORE\n  bad2 -> x\n} else {\n  bad3 -> x\n}\nbad -> x",
        "if bad {\n  bad1 -> x  IGNORE\n}",
        "if bad1 { bad2 -> x }  IGNORE\nbad -> x",
        "in bad1: string  IGNORE\nout bad: string",
        '"😀" | map bad1 -> x  # because # flow:ignore[ flow.name.unknown ] reason\nbad -> x',
        "bad1 -> x  # flow: ignore[name]\nbad -> x",
    ],
)
def test_a_comment_covers_its_statement_and_no_other(body, ending):
    assert flagged(flow(body).replace("\n", ending)) == ["bad"]


@pytest.mark.parametrize("mark", ["", "\ufeff"])
def test_a_comment_above_a_flow_covers_that_flow(mark):
    text = f"{mark}# flow: ignore[name.unknown]\n{flow('bad1 -> x')}{flow('bad -> x')}"
    assert flagged(text) == ["bad"]


def test_ignore_file_covers_all_of_it():
    assert flagged(flow("bad1 -> x") + flow("bad2 -> x") + "# flow: ignore-file[name]") == []


@pytest.mark.parametrize(
    "body",
    [
        '"IGNORE" -> bad',
        '"\\" IGNORE" -> bad',
        '"""\nIGNORE\n# flow: ignore-file[name]\n""" -> bad',
        "bad -> x  # flow: ignore the rest",
    ],
)
def test_strings_and_prose_are_no_directives(body):
    assert flagged(flow(body)) == ["bad"]


@pytest.mark.parametrize(
    "text", [flow("bad -> x\nIGNORE"), flow("bad -> x") + flow("IGNORE")[9:-3]]
)
def test_a_comment_with_nothing_below_it_covers_nothing(text):
    assert flagged(text) == ["bad", "name.unknown"]


@pytest.mark.parametrize(
    ("comment", "message"),
    [
        ("ignore[unused.value]", "there is no `unused.value` to ignore here"),
        ("ignore[unused]", "there is no `unused` to ignore here"),
        ("ignore-file[type]", "there is no `type` to ignore in this file"),
        ("ignore[name.unknwon]", "unknown code `name.unknwon`; did you mean `name.unknown`?"),
        ("ignore", "names no code"),
        ("ignore[]", "names no code"),
        ("ignore[name.unknown", "names no code"),
    ],
)
def test_an_idle_comment_is_reported(comment, message):
    unknown, idle = remaining(flow(f"bad -> x  # flow: {comment}"))
    assert (unknown.code, idle.code) == ("flow.name.unknown", UNUSED)
    assert message in idle.full_message


@pytest.mark.parametrize(
    "body",
    [
        "a -> x  # flow: ignore[type, unused.suppression]",
        "# flow: ignore-file[unused.suppression]\na -> x  IGNORE",
        "a -> ->  IGNORE",
    ],
)
def test_an_idle_comment_is_let_be_when_asked_or_when_the_file_is_broken(body):
    assert remaining(flow(body)) == []


@pytest.mark.parametrize(
    ("before", "after", "safe"),
    [
        ("a -> x  IGNORE", "a -> x", True),
        ("  IGNORE\na -> x", "a -> x", True),
        ("a -> x  # why IGNORE", "a -> x  # why", True),
        ("a -> x  IGNORE for a reason", "a -> x", False),
        ("bad -> x # flow: ignore[type, name]", "bad -> x # flow: ignore[name]", True),
        ("bad -> x # flow: ignore[name, type]", "bad -> x # flow: ignore[name]", True),
    ],
)
def test_the_fix_removes_what_is_idle(before, after, safe):
    text = flow(before)
    ((fix,),) = (found.fixes for found in remaining(text))
    (edit,) = fix.edits
    assert (text[: edit.start] + edit.text + text[edit.end :], fix.safe) == (flow(after), safe)
