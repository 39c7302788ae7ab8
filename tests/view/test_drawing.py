import random

import pytest

from flow_lsp.rules.checker import check
from flow_lsp.schema.environment import Environment
from flow_lsp.view.dot import as_dot
from flow_lsp.view.mermaid import as_mermaid
from flow_lsp.view.plan import plan_of
from flow_lsp.view.plan_text import plan_lines
from tests.view.samples import ORDER, drawn


@pytest.fixture(scope="module")
def order():
    (diagram,) = drawn(ORDER)
    assert diagram.errors == []
    return diagram


def edges_of(diagram):
    label = {node.id: node.label for node in diagram.nodes}
    return {(label[e.source], label[e.target], e.kind, e.text) for e in diagram.edges}


def test_streams_single_values_and_after_are_told_apart(order):
    assert edges_of(order) >= {
        ("items", "for item", "stream", "string stream"),
        ("for item", "quote", "value", "item: string"),
        ("prices", "let due", "stream", "number stream"),
        ("let due", "paid", "value", "euros: number"),
        ("paid", "due", "after", "after"),
        ("echo", "first 2", "stream", "hints: string stream"),
        ("till", "quote", "value", "string"),
    }


def test_branches_are_labelled(order):
    assert {edge[:2] + edge[3:] for edge in edges_of(order) if edge[2] == "control"} == {
        ("if due > 100", 'fail out_of_range "too dear"', "yes"),
        ("if due > 100", "if due > 0", "no"),
        ("if due > 0", "paid", "yes"),
        ("if due > 0", '"free"', "no"),
        ("until n > 2", "repeat n = 0", "no: again"),
    }


def test_loops_have_their_bound_and_fan_out_its_width(order):
    groups = {group.id: group.label for group in order.groups}
    inside = {node.label: groups.get(node.group) for node in order.nodes}
    assert inside["quote"] == "fan-out, 3 at a time"
    assert inside["until n > 2"] == "loop, max 4"
    assert inside["echo"] is None


def test_remote_calls_and_approvals_are_marked_in_each_format(order):
    assert [node.label for node in order.nodes if node.remote] == ["quote"]
    assert [node.label for node in order.nodes if node.approval] == ["paid"]
    for lines in (list(as_mermaid([order])), list(as_dot([order]))):
        assert ["call price" in line for line in lines if "remote)" in line] == [True]
        assert ["run pay" in line for line in lines if "needs approval)" in line] == [True]


def test_a_node_knows_its_place(order):
    paid = next(node for node in order.nodes if node.label == "paid")
    assert "paid = run pay" in ORDER.splitlines()[paid.line - 1]
    assert "run pay(euros: due)" in ORDER[slice(*paid.span)]


def test_a_flow_with_errors_draws_what_resolved():
    (diagram,) = drawn(ORDER.replace("echo.hints", "echo.hnts").replace("n + 1", "n +"))
    assert ("let due", "paid", "value", "euros: any") in edges_of(diagram)
    assert "hnts" in next(node.error for node in diagram.nodes if "first 2" in node.lines)
    assert len(diagram.errors) == 2


def test_any_damage_gives_a_whole_diagram():
    dice = random.Random(8)
    for _ in range(300):
        start = dice.randrange(len(ORDER))
        filler = dice.choice(["", "\n", "}", "{", " due ", " after paid ", " -> ", "é"])
        diagrams = drawn(ORDER[:start] + filler + ORDER[start + dice.randrange(30) :])
        for diagram in diagrams:
            ends = {end for edge in diagram.edges for end in (edge.source, edge.target)}
            assert ends <= {node.id for node in diagram.nodes}
        assert list(as_mermaid(diagrams)) and list(as_dot(diagrams))


COMPUTED = """
flow main {
  in rows: list stream
  in top: integer default 3
  in tries: integer required
  in pause: duration required
  in width: integer required
  in rate: number required
  in fallback: number required
  out sums: number stream
  rows | map ((it | flatten | sum it * rate) if it else fallback) | first top -> sums
  job = run work() retry tries timeout pause
  for row in rows parallel width { row -> _ }
}
"""


def test_values_read_in_amounts_arms_and_inner_pipelines_have_edges():
    (diagram,) = drawn(COMPUTED)
    assert {(source, target[:3]) for source, target, *_ in edges_of(diagram)} >= {
        *((name, "map") for name in ("top", "rate", "fallback")),
        ("tries", "job"),
        ("pause", "job"),
        ("width", "for"),
    }
    assert diagram.nodes[1].details == ["integer", "default 3"]


def test_a_description_has_defaults_and_computed_amounts():
    source = COMPUTED.encode()
    lines = list(plan_lines(plan_of(check(source, Environment()).program, source)))
    assert "  input  top: integer default 3" in lines
    assert "  run    job = work (timeout pause; retry tries)" in lines
    assert "  for    rows (parallel width)" in lines
