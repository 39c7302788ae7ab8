"""How many values reach a port, and how often a node is read."""

import pytest

from tests.rules.checking import in_flow

PORTS = """
in  many: string stream
in  one:  string required
in  flag: bool required
out only: string
"""
ERROR = "# error: sequence.too-many-values"
WARNING = "# warning: sequence.too-many-values"


@pytest.mark.parametrize(
    "body",
    [
        f"many -> only  {ERROR}",
        f"many | first 2 -> only  {ERROR}",
        "many | first 2 | drop 1 -> only",
        'many where it == "a" -> only',
        f"many | distinct -> only  {WARNING}",
        f"one then one -> only  {WARNING}",
        f"[one, one] | flatten -> only  {WARNING}",
        "[one] | flatten -> only",
        f"n = node()\nmany -> n\nn | text -> only  {ERROR}",
        "n = node()\nmany -> n\nn.id -> _\nn -> only",
        "if flag { one -> only } else { one -> only }",
        "if flag { one -> only }\nif not flag { one -> only }",
        f"one -> only\nif flag {{ one -> only }}  {WARNING}",
        'one -> only\nif one == "" { "none" -> only }',
        f"for each in many {{ each -> only }}  {WARNING}",
        f"for each in many {{ if flag {{ each -> only }} }}  {WARNING}",
        f"for each in many {{ each | where len(it) > 3 -> only }}  {WARNING}",
        "for each in many { each | where it == one -> only }",
        "for each in many { if each == one { each -> only } }",
        f"many where len(it) > 3 -> only  {WARNING}",
        f"many where it != null -> only  {WARNING}",
        "many where flag and lower(it) == one -> only",
        f"if flag {{ one -> only }}\nif one {{ one -> only }}  {WARNING}",
        'if one == "a" { one -> only }\nif one == "b" { one -> only }',
        'if starts-with(one, "a") { one -> only }\nif starts-with(one, "b") { one -> only }',
        "repeat max 3 {\n  if index > 1 { one -> only }\n  until index > 1\n}",
        f"repeat max 3 {{\n  if index > 0 {{ one -> only }}  {WARNING}\n  until index > 1\n}}",
        "for each in many | first 1 { each -> only }",
        "repeat max 1 { one -> only }",
        f"repeat max 2 {{ one -> only }}  {WARNING}",
    ],
)
def test_a_port_that_takes_one_value(body):
    in_flow(PORTS + body)


def test_a_wrong_type_and_count_are_one_mistake():
    in_flow("in many: string stream\nout all: string[]\nmany -> all  # error: type.mismatch")


def test_a_misspelt_argument_is_not_also_a_missing_one():
    in_flow('run probe(hots: "a")  # error: name.unknown-port')


def test_an_input_may_be_written_after_the_call():
    in_flow('check = run probe()\n"a" -> check.host')


def test_an_optional_input_that_is_tested_first_may_be_passed_on():
    in_flow("""
        in host: string
        if host { run probe(host: host) }
        run probe(host: default(host, "a"))
        run probe(host: host)  # warning: sequence.optional-into-required
    """)


SPENT = "# warning: sequence.spent-node"


@pytest.mark.parametrize(
    "reads",
    [
        f"upper(n) -> _\nlower(n) -> _  {SPENT}",
        "n -> _\nn | text -> _\nupper(n) -> _",
        "if flag { upper(n) -> _ } else { lower(n) -> _ }",
        f"if n {{\n  upper(n) -> _  {SPENT}\n}}",
        "if flag { upper(n) -> _ } else if n {}",
        f"if flag {{ upper(n) -> _ }}\nif not flag {{ lower(n) -> _ }}  {SPENT}",
        f"for each in many {{ [each, n] -> _ }}  {SPENT}",
        "one | map [it, n] -> _",
    ],
)
def test_a_node_that_holds_one_value(reads):
    in_flow(f"{PORTS}one -> only\nn = node()\none -> n\n{reads}")


@pytest.mark.parametrize(
    ("call", "endless"),
    [
        ("run ticker(options: {every: 1s})", True),
        ("run ticker(options: {every: 1s, count: 3})", False),
        ("run ticker(options: {every: 1s}) timeout 1m", False),
        ("run ticker(options: settings)", False),
    ],
)
def test_a_ticker_without_an_end(call, endless):
    finding = "# warning: sequence.endless" * endless
    in_flow(f"in settings: object required\nclock = {call}\nclock.ticks | last 1 -> _  {finding}")


def test_a_union_with_a_list_flattens_to_many():
    in_flow("""
        in  names: list[string] required
        out name:  string
        (names or "none") | flatten -> name  # warning: sequence.too-many-values
    """)
