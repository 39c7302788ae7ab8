"""The checker as a whole: any text, any series of edits, and files as people save them."""

import json
import random
import tomllib

import pytest

from flow_lsp.base.diagnostic import Severity
from flow_lsp.base.lines import LineIndex
from flow_lsp.rules.checker import Checker, check
from flow_lsp.schema.catalogue_json import decode_catalogue
from flow_lsp.schema.environment import Environment
from tests.rules.checking import CASES, CLOSED, OPEN, expect, findings, in_flow
from tests.syntax.documents import REALISTIC, drawn, edited

MISTAKES = [
    case["source"]
    for path in sorted((CASES / "faults").glob("*.toml"))
    for case in tomllib.loads(path.read_text(encoding="utf-8"))["case"]
]


def places_are_within(source, diagnostics):
    for found in diagnostics:
        edits = [edit for fix in found.fixes for edit in fix.edits]
        for place in (found, *found.related, *edits):
            assert 0 <= place.start <= place.end <= len(source), (source, found)
            source[place.start : place.end].decode()


@pytest.mark.parametrize("path", REALISTIC, ids=lambda path: path.stem)
def test_every_prefix_is_checked(path):
    text, checker = path.read_text(encoding="utf-8"), Checker()
    for end in range(len(text)):
        source = text[:end].encode()
        places_are_within(source, checker.check(source, CLOSED).findings)


def test_any_document_is_checked():
    chance = random.Random(7)
    for _ in range(1500):
        text = drawn(chance) if chance.random() < 0.5 else chance.choice(MISTAKES)
        for _ in range(chance.randrange(3)):
            text = edited(chance, text)
        source = text.encode()
        places_are_within(source, check(source, chance.choice((OPEN, CLOSED))).findings)


def line_edited(chance, text):
    lines = text.split("\n")
    at, other = chance.randrange(len(lines)), chance.choice(lines)
    lines[at : at + chance.randrange(2)] = chance.choice(([], [other], [chance.choice(MISTAKES)]))
    return "\n".join(lines)


@pytest.mark.parametrize("seed", range(12))
def test_any_series_of_edits_ends_in_the_diagnostics_of_a_fresh_check(seed):
    chance, checker = random.Random(seed), Checker()
    several = [text for text in MISTAKES if text.count("flow ") > 1 or "struct " in text]
    history = ["\n".join(chance.sample(several, 4))]
    for _ in range(60):
        # Going back mends what was broken, which is when stale work would show.
        base = chance.choice(history[-3:] + history[:1])
        history.append(chance.choice((edited, line_edited))(chance, base))
        source = history[-1].encode()
        assert checker.check(source, CLOSED).findings == check(source, CLOSED).findings


def test_an_edit_keeps_the_work_for_other_flows():
    first = (
        b"flow a {\n  out n: integer\n  1 -> n\n}\nflow b {\n  step = run a()\n  step.n -> _\n}\n"
    )
    checker = Checker()
    caller = checker.check(first, OPEN).program.flows["b"]
    assert checker.check(first.replace(b"1 ->", b"12 ->"), OPEN).program.flows["b"] is caller
    renamed = checker.check(first.replace(b" n", b" m"), OPEN)
    assert [found.code for found in renamed.diagnostics] == ["flow.name.unknown-port"]


@pytest.mark.parametrize(
    "saved",
    [
        lambda text: "\ufeff" + text,
        lambda text: text.replace("\n", "\r\n"),
        lambda text: text.replace("\n  ", "\n\t"),
        lambda text: text.rstrip("\n"),
        lambda text: text.replace("{\n", "{  # é 😀 \f \u2028\n"),
    ],
    ids=["bom", "crlf", "tabs", "no final newline", "odd comments"],
)
def test_a_file_as_people_save_it_has_the_same_findings(saved):
    def summary(text):
        lines = LineIndex(text.encode())
        found = check(text.encode(), CLOSED).diagnostics
        return [(lines.line_of(each.start), each.code, each.message) for each in found]

    for text in MISTAKES:
        assert summary(saved(text)) == summary(text)


def test_lints_wait_for_errors():
    in_flow("""
        out spare: string
        out reply: string
        wrod -> reply  # error: name.unknown
    """)


def test_a_broken_line_costs_only_its_statement():
    in_flow("""
        in  words: string stream
        out total: string
        step = run count_words(text: words |)  # error: syntax.unexpected
        words | count -> total                 # error: type.mismatch
    """)


STANDARD = """
    flow {name} {{
      out text: string
      file = run read_file(path: "a")
      file.txet -> text  # {severity}: name.unknown-port
    }}
"""


def test_a_standard_action_is_assumed_only_in_a_named_flow_of_an_open_environment():
    expect(STANDARD.format(name="read", severity="warning"), OPEN)
    expect(STANDARD.format(name="read", severity="error"), CLOSED)
    expect(STANDARD.format(name="", severity="error"), OPEN)


def test_an_error_beside_a_standard_action_stays_one():
    in_flow(
        """
        out size: string
        file = run read_file(path: "a")
        file.lines | count -> size  # error: type.mismatch
        """,
        OPEN,
    )


def test_an_action_of_the_project_wins_over_a_standard_one():
    action = {"name": "read_file", "outputs": [{"name": "txet", "type": "string", "unary": True}]}
    written = json.dumps({"format": "flow.catalogue/v1", "actions": [action]}).encode()
    env = Environment([lambda: decode_catalogue(written, "own.json")])
    assert findings("flow f {\n file = run read_file()\n file.txet -> _\n}", env) == []


LONG = 5000


@pytest.mark.parametrize(
    "body",
    [
        "words" + " | map it" * LONG + " -> _",
        "words" + " then words" * LONG + " -> result",
        " + ".join(["1"] * LONG) + " -> _",
        "let v0 = words\n"
        + "".join(f"let v{n + 1} = v{n}\n" for n in range(LONG))
        + f"v{LONG} -> _",
        "n0 = node()\n"
        + "".join(f"n{n + 1} = node()\nn{n + 1} -> n{n}\n" for n in range(LONG))
        + "n0 -> _",
        'if words == "a" {}' + ' else if words == "b" {}' * LONG,
    ],
    ids=["stages", "then", "sum", "lets", "nodes", "else if"],
)
def test_length_is_no_depth(body):
    text = f"flow f {{\nin words: string stream\nout result: string stream\n{body}\n}}"
    assert not [found for found in findings(text) if found.severity is Severity.ERROR]


def test_a_deadlock_is_found_through_a_thousand_calls():
    ports = "in a: any stream\nout b: any stream"
    relays = "".join(
        f"flow f{n} {{\n{ports}\nnext = run f{n + 1}(a: a)\nnext.b -> b\n}}\n" for n in range(1000)
    )
    last = f"flow f1000 {{\n{ports}\na | count -> b\n}}\n"
    looped = "flow main {\nstep = run f0()\nstep.b -> step.a\n}"
    assert [found.code for found in findings(relays + last + looped)] == ["flow.barrier.deadlock"]
