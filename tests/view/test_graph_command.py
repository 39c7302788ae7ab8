import json
from pathlib import Path

import pytest

from flow_lsp.cli.main import main
from tests.cli.commands import CLEAN, MISSPELT, command, save
from tests.view.samples import HOSTILE_FLOW

TWO = CLEAN + CLEAN.replace("ask", "again")


@pytest.fixture
def graph(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    return lambda *arguments: (main(["graph", *arguments]), *capsys.readouterr())


def flows(graph, *arguments):
    status, out, _ = graph(*arguments, "--format", "json")
    assert (status, json.loads(out)["format"]) == (0, "flow.graph/v1")
    return json.loads(out)["flows"]


def test_mermaid_is_the_default():
    assert command("flow", "graph", "-", input=CLEAN).stdout.splitlines() == [
        "flowchart TD",
        '  n0(["question<br>string"])',
        '  n1(["answer<br>string"])',
        '  n0 -->|"string"| n1',
    ]


def test_all_flows_are_drawn_unless_one_is_named(graph):
    save(".", {"a.flow": TWO})
    assert [each["flow"] for each in flows(graph, "a.flow")] == ["ask", "again"]
    assert [each["flow"] for each in flows(graph, "a.flow", "--flow", "again")] == ["again"]
    status, _, error = graph("a.flow", "--flow", "other")
    assert (status, error) == (2, "a.flow: there is no flow `other`, only `ask` and `again`\n")


def test_errors_are_reported_beside_the_diagram(graph):
    save(".", {"a.flow": MISSPELT})
    status, out, error = graph("a.flow")
    assert (status, "answer" in out, "qestion" in error) == (0, True, True)


def test_a_flow_in_a_string_has_the_lines_of_its_host(graph):
    save(".", {"app.py": f'import os\n\nSOURCE = """\n{MISSPELT}"""\n'})
    (diagram,) = flows(graph, "app.py")
    assert [node["line"] for node in diagram["nodes"]] == [5, 7, 6]
    assert diagram["errors"][0].startswith("line 7: ")


def test_a_file_as_windows_saves_it_gives_the_same(graph):
    save(".", {"a.flow": TWO, "my café.flow": "\ufeff" + TWO.replace("\n", "\r\n")})
    assert graph("my café.flow") == graph("a.flow")


def test_the_suffix_chooses_the_format_and_the_input_is_safe(graph):
    save(".", {"a.flow": CLEAN, "empty.flow": "struct S {\n  a: string\n}\n"})
    assert graph("a.flow", "-o", "a.dot")[:2] == (0, "")
    assert Path("a.dot").read_text().startswith("digraph")
    assert "dot -Tsvg" in graph("a.flow", "-o", "a.svg")[2] and not Path("a.svg").exists()
    assert graph("a.flow", "-o", "./a.flow")[0] == 2
    assert Path("a.flow").read_text() == CLEAN
    assert graph("empty.flow") == (2, "", "empty.flow: there is no flow to draw\n")


def test_no_text_of_a_flow_is_markup_in_the_page(graph):
    save(".", {"a.flow": CLEAN, "<b>.flow": HOSTILE_FLOW})
    plain, hostile = (graph(name, "--format", "html")[1] for name in ("a.flow", "<b>.flow"))
    assert hostile.count("<") == plain.count("<")
    assert "onerror" in hostile
