"""Cycles of waiting, and what breaks them."""

import pytest

from tests.rules.checking import OPEN, findings, in_flow

ERROR = "# error: barrier.deadlock"


@pytest.mark.parametrize(
    "body",
    [
        f"x = run a() after x  {ERROR}",
        f"n = node()\nn -> n  {ERROR}",
        "n = node()\n1 -> n\nn | first 1 | map it + 1 -> n",
        "n = node()\nn | timeout 1s -> n",
        "n = node()\nn -> n\nif true { abort n }",
        "n = node()\nn.id -> _\nn -> n",
        "talk = run a()\ntalk.said -> talk.heard",
        f"talk = run a()  {ERROR}\n1 -> talk.heard after talk",
        "talk = run a() timeout 1s\n1 -> talk.heard after talk",
        "n = node()\nended = wait n timeout 1s\n1 -> n after ended",
        "n = node()\nb = run a()\nended = wait first of n, b\n1 -> n after ended",
        f"n = node()\nb = run a()\nended = wait all of n, b  {ERROR}\n1 -> n after ended",
        "n = node()\n1 -> n\nfor each in n {\n  each -> n\n  until true\n}",
        "a = node()\nb = node()\nif true { a -> b }\nif false { b -> a }",
    ],
)
def test_a_cycle_in_one_flow(body):
    in_flow(body, OPEN)


@pytest.mark.parametrize(("stages", "finding"), [("| count", ERROR), ("| first 1", "")])
def test_a_cycle_through_another_flow(stages, finding):
    callee = f"flow relay {{\n  in a: any stream\n  out b: any stream\n  a {stages} -> b\n}}"
    in_flow(f"step = run relay(a: 1)\nstep.b -> step.a  {finding}", above=callee)


def test_the_message_walks_the_cycle():
    (found,) = findings("flow f {\n  a = node()\n  b = node()\n  a -> b\n  b -> a\n}")
    assert found.message == (
        "deadlock: the pipe into `b` waits for `a`, which waits for the pipe into `a`, "
        "which waits for `b`, which waits for the pipe into `b`"
    )
    assert found.notes[0] == "the end of the pipe into `b` waits for the end of `a`"


ENDLESS = "# error: barrier.endless-recursion"


@pytest.mark.parametrize(
    "body",
    [
        f"if true {{\n  run example()  {ENDLESS}\n}} else {{\n  run example()\n}}",
        f"try {{ run example() }}  {ENDLESS}",
        "if true { run example() }",
        "for each in [1] { run example()\n each -> _ }",
        "run example() timeout 1s",
        "call example()",
        "run example()\nif true { fail }",
    ],
)
def test_recursion(body):
    in_flow(body)
