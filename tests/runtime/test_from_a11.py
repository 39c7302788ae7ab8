"""`registry.flow`, `describe` and `check_program`, beside A11's own."""

import a11.flow
import pytest

from flow_lsp import ActionRegistry, StatusCode, StatusException, flow

GREET = """
flow greet {
  in  name:  string required
  out reply: string
  step = run shout(word: name)
  step.result -> reply
}"""
DESCRIBED = """
struct Source {
  describe "Where from."
  url:    string required matching "^https?://" "Its address."
  kind:   string one of ["page", "paper"] default "page"
  rank:   number 0..1 default 0.5
  kids:   list[Source] unique
  raw:    bytes
  parent: Source
}
flow work {
  describe "Works."
  in  q: string required "What."
  out a: string stream
  header "x-user" as user
  nodes mine
  step = try run text-upper(text: q) timeout 3s via mine
  step.upper | first 1 -> a
}
flow {
  describe "Greets."
  out exit_code: integer
  0 -> exit_code
}"""


async def test_a_flow_is_registered_before_its_actions_and_under_another_name():
    registry = ActionRegistry()
    plan = registry.flow(GREET, name="hello")

    @registry.action
    def shout(word: str) -> str:
        return word.upper()

    assert registry.list_registered_actions() == ["hello", "shout"]
    assert await plan.invoke(name="a") == {"reply": "A"}
    outer = registry.flow('flow outer {\n out r: string\n h = run hello(name: "b")\n h.reply -> r}')
    assert await outer.invoke() == {"r": "B"}


@pytest.mark.parametrize("source", ["flow {}", "flow a {}\nflow b {}", "flow a {}\nflow {}"])
def test_a_registry_takes_exactly_one_named_flow(source):
    registry = ActionRegistry()
    with pytest.raises(StatusException, match="exactly one"):
        registry.flow(source)
    assert registry.list_registered_actions() == []


def test_an_error_names_the_flow_s_source():
    with pytest.raises(flow.FlowSyntaxError, match=r"^hello:1:"):
        ActionRegistry().flow("flow a { nope -> _ }", name="hello")


def assert_within(theirs, ours):
    if isinstance(theirs, dict):
        for key in theirs.keys() - {"resolved", "description" * ("argument" in str(theirs))}:
            assert_within(theirs[key], ours[key])
    elif isinstance(theirs, list):
        for pair in zip(theirs, ours, strict=True):
            assert_within(*pair)
    else:
        assert ours == theirs


def test_a_description_has_what_a11s_has():
    ours, theirs = (each.loads(DESCRIBED, "s.flow") for each in (flow, a11.flow))
    assert_within(theirs["work"].describe(), ours["work"].describe())
    assert_within(theirs.describe()["structs"], ours.describe()["structs"])
    assert ours.describe().keys() == theirs.describe().keys()
    assert ours.describe()["flows"] == [ours["work"].describe(), ours.entry.describe()]


def test_a_program_is_checked_and_not_run(capfd):
    assert flow.check_program(DESCRIBED).replace(" required", "") == a11.flow.check_program(
        DESCRIBED
    )
    flow.check_program('flow { run write_stdout(content: "hi") }')
    assert capfd.readouterr().out == ""
    with pytest.raises(flow.FlowSyntaxError, match=r"p\.flow:1:.*`pth`"):
        flow.check_program('flow { run read_file(pth: "a") }', "p.flow")
    with pytest.raises(StatusException) as raised:
        flow.check_program(GREET)
    assert raised.value.status.code is StatusCode.NOT_FOUND


def test_with_a_registry_a_program_is_checked_as_its_run_would_be():
    registry = ActionRegistry()

    @registry.action
    def read_file(pth: str) -> None: ...

    assert flow.check_program('flow { run read_file(pth: "a") }', registry=registry)
    assert flow.check_program("flow { run later() }")
    with pytest.raises(flow.FlowSyntaxError, match="`later`"):
        flow.check_program("flow { run later() }", registry=registry)
