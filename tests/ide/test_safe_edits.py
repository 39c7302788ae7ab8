"""Properties of every code action. `FLOW_EDIT_ROUNDS` multiplies the number of seeded trials."""

import json
import os
import re
import shutil
import tomllib
from collections import Counter
from random import Random

import pytest

import flow_lsp
from flow_lsp import StatusException, flow
from flow_lsp.base.edits import edited as with_edits
from flow_lsp.ide.code_actions import fix_all, quick_fixes, refactorings
from flow_lsp.ide.trees import descendants
from flow_lsp.project.diagnosis import diagnose
from tests.conformance.test_run import FIRST_FLOW, comparable
from tests.conformance.toy_actions import build_registry
from tests.ide.marked import Scene
from tests.syntax.documents import REALISTIC, edited

ROUNDS = int(os.environ.get("FLOW_EDIT_ROUNDS", 1))
CASES = REALISTIC[0].parents[1]


def cases_in(folder):
    files = sorted((CASES / folder).glob("*.toml"))
    return [case for file in files for case in tomllib.loads(file.read_text("utf-8"))["case"]]


def mutated(random, text):
    """A slip of the kind that still parses, or else any slip."""
    pattern, new = random.choice(
        [
            (r"(?m)^ *(?:in|out) .*\n", ""),
            (r"(?m)^ .*[^{}]\n", ""),
            (r" stream\b| required\b|\| \w+ \d*", ""),
            (r"\b(?:string|integer|number|bool)\b", random.choice(["string", "integer", "list"])),
            (r"(?<=[a-z]{3})[a-z]\b", ""),
            (r"\w+: [\w.]+,? ?(?=[\w)}])|\.\w+", ""),
            (r"(?= ->)", random.choice([' + "!"', " | collect", " | flatten", ".length"])),
            (r"$^", ""),
        ]
    )
    if not (places := list(re.finditer(pattern, text))):
        return edited(random, text)
    start, end = random.choice(places).span()
    return text[:start] + new + text[end:]


@pytest.fixture
def made(tmp_path):
    shutil.copy(CASES / "faults/catalogue.json", tmp_path)
    return Scene(tmp_path, {"main.flow": "", "flow.toml": 'catalogues = ["catalogue.json"]'})


def check_every_fix(made, text):
    """Judged by a check from scratch, as `flow-check` does it. Gives the number of fixes."""
    file, source, applied = made.file, text.encode(), 0
    made.workspace.edit(file, source)
    before = diagnose(source, *file.settings, file.path)
    had = Counter((each.code, each.message) for each in before.diagnostics)
    places = dict.fromkeys((each.start, each.end) for each in before.diagnostics[: 4 * ROUNDS])
    offered = [a for at in places for a in quick_fixes(made.workspace, file, *at)] + fix_all(file)
    for action in offered:
        result = with_edits(source, action.changes[file])
        after, story = diagnose(result, *file.settings, file.path), f"{action.title}\n{text}"
        assert len(after.syntax_errors) <= len(before.syntax_errors), story
        if found := action.diagnostic:
            left = [
                d for d in after.diagnostics if (d.code, d.message) == (found.code, found.message)
            ]
            assert len(left) < had[found.code, found.message], story
            applied += not action.title.startswith("Ignore")
    return applied


def test_a_fix_of_a_mutated_flow_parses_and_loses_its_finding(made):
    applied = 0
    for path in REALISTIC:
        random, text = Random(path.name), path.read_text("utf-8")
        no_ports = re.sub(r"(?m)^ *(?:in|out) .*\n", "", text)
        slips = [no_ports, *(mutated(random, text) for _ in range(4 * ROUNDS))]
        applied += sum(check_every_fix(made, each) for each in slips)
    assert applied > 3 * len(REALISTIC)


def test_a_fix_of_any_known_mistake_parses_and_loses_its_finding(made):
    """The rules' own examples are here too, so a new rule's fixes are tried without more ado."""
    sources = [case["source"] for case in cases_in("faults") if case["lines"]]
    manual = (CASES.parents[2] / "docs/rules.md").read_text("utf-8")
    sources += re.findall(r"(?s)```flow[^\n]*\n(.*?)```", manual)
    assert sum(check_every_fix(made, source) for source in sources) > 100


async def outcome(source, case):
    program = flow.register(source, build_registry(flow_lsp))
    inputs, headers = (json.loads(case.get(key, "{}")) for key in ("inputs", "headers"))
    plan = program[FIRST_FLOW.search(source)[1]]
    given = {name: value for name, value in inputs.items() if name in plan.inputs}
    try:
        outputs = await plan.invoke(given, headers=headers, timeout=5)
    except StatusException as error:
        return error.status.code
    return comparable(outputs, case.get("unordered", ()))


def selections(document):
    """Every node, every run of stages or statements, and the start of every name."""
    for node in descendants(document.root):
        if node.type == "word":
            yield node.start_byte, node.start_byte
        elif node.is_named:
            yield node.byte_range
        children = node.named_children if node.type in ("pipeline", "block") else []
        for number, first in enumerate(children):
            yield from ((first.start_byte, last.end_byte) for last in children[number + 1 :])


async def test_a_refactoring_keeps_the_outputs(tmp_path):
    made, random, kinds = Scene(tmp_path, {"main.flow": ""}), Random(1), Counter()
    runnable = cases_in("run")
    with_let = [case for case in runnable if "let " in case["source"]]
    for case in with_let[:10] + random.sample(runnable, min(20 * ROUNDS, len(runnable))):
        source = case["source"].encode()
        made.workspace.edit(made.file, source)
        places = sorted(set(selections(made.file.documents()[0])))
        offered = {
            with_edits(source, action.changes[made.file]).decode(): action.title
            for at in random.sample(places, min(30 * ROUNDS, len(places)))
            for action in refactorings(made.workspace, made.file, *at)
        }
        expected = await outcome(case["source"], case) if offered else None
        for text, title in offered.items():
            kinds[title.partition("`")[0]] += 1
            assert await outcome(text, case) == expected, f"{title}\n{case['source']}\n{text}"
    assert len(kinds) >= 4, kinds
