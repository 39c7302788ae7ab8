"""Breakpoints, failures, threads and steps."""

import re

import pytest

from flow_lsp.runtime.api.traces import decode_trace
from tests.debug.client import Refused

PIPE = """
    flow main {
      in  xs: integer stream
      out o:  any stream
      xs | where it != len("😀") | map it * 10 | fold 0 as total, total + it -> o
    }
    # The end.
"""


def test_a_column_chooses_the_stage_however_the_editor_counts(debug, root):
    client = debug(PIPE.replace("\n", "\r\n"), linesStartAt1=False, columnsStartAt1=False)
    source, line = {"path": str(root / "main.flow")}, client.line_of("xs |") - 1
    offered = client.request("breakpointLocations", source=source, line=line)["breakpoints"]
    assert [each["column"] for each in offered] == [6, 9, 33, 47]
    wanted = [{"line": line, "column": 52, "condition": "total > 0"}]
    client.request("setBreakpoints", source=source, breakpoints=wanted)
    client.launch(inputs={"xs": [2, 3]})
    client.next_stop()
    assert (client.frames()[0]["line"], client.frames()[0]["column"]) == (line, 47)
    assert client.shown("Values") == {"it": "30", "total": "20"}


def test_a_breakpoint_that_can_never_stop_says_why(debug):
    placed = debug(PIPE).break_at(
        "# The end",
        ("xs |", {"condition": "it >"}),
        ("xs |", {"condition": "limit > 1"}),
        ("xs |", {"hitCondition": "often"}),
    )
    assert not any(each["verified"] for each in placed)
    for each, told in zip(placed, ("no Flow", "expected", "`limit`", "hit count"), strict=True):
        assert told in each["message"]


def test_log_points_print_and_a_failing_condition_stops(debug):
    client = debug(PIPE)
    message = 'got {it}, {{half: it / 2}}, {"}"} {nothing} {'
    client.break_at(("xs |", {"logMessage": message, "hitCondition": "% 2"}))
    client.launch(inputs={"xs": [3, 5, 7]}, breakpoints=["main.flow:5 if 1 / (it - 7) > 0"])
    assert client.at_each_stop(lambda: client.evaluate("it")) == ["7"]
    assert "got 5, {half: 2.5}, } <there is nothing named `nothing` here> {\n" in client.output
    assert client.output.count("got ") == 1 and "The condition" in client.output


def test_a_flow_in_a_string_stops_below_the_handler_that_runs_it(debug, root):
    client = debug("""
        flow main {
          out o: integer stream
          for n in [4] | flatten {
            x = run nested(n: n)
            x.result -> o
          }
        }
    """)
    placed = client.break_at("# inner", "import asyncio", file="app.py")
    assert [each["verified"] for each in placed] == [True, False]
    client.launch()
    client.next_stop()
    top = client.frames()[0]
    assert top["source"]["path"] == str(root / "app.py")
    assert (top["line"], top["column"]) == (client.line_of("# inner", "app.py"), 9)
    calls = ["main: run nested(n: n)", "main: for n in [4] | flatten"]
    assert client.stack() == ["inner: map it * 2", *calls]
    assert client.evaluate("[index, n]", frame=1) == "[0, 4]"
    assert client.step("stepOut") == calls[0]


def test_a_flow_that_is_in_no_file_is_shown_from_its_text(debug):
    client = debug("flow main {\n run made_up(n: 0)\n}")
    client.launch()
    client.next_stop()
    reference = client.frames()[0]["source"]["sourceReference"]
    assert "1 / it[0]" in client.request("source", sourceReference=reference)["content"]
    client.go()
    assert client.status() == 1


def test_a_file_that_changed_during_the_run_takes_no_breakpoint(debug, write):
    client = debug(PIPE)
    client.launch(stopOnEntry=True)
    assert client.next_stop()["reason"] == "entry" and client.stack()
    write({"main.flow": "\n" + PIPE})
    assert "restart" in client.break_at("xs |")[0]["message"]


FAILURES = {
    "a call": ('run price(sku: "x")', "run price", "UNKNOWN"),
    "a let": ("let n = 1 / zero\n n -> o", "1 / zero", "INVALID_ARGUMENT"),
    "fail": ('if zero == 0 {\n fail not_found "gone"\n }', "fail not", "NOT_FOUND"),
    "a timeout": ("run hang() timeout 50ms", "timeout", "DEADLINE_EXCEEDED"),
    "in parallel": ('["x"] | flatten\n | map price(it) parallel 2 -> o', "| map", "UNKNOWN"),
    "a called flow": ("run other(n: zero)", "2 / n", "INVALID_ARGUMENT"),
}


@pytest.mark.parametrize(("body", "place", "code"), FAILURES.values(), ids=FAILURES)
@pytest.mark.parametrize("is_caught", [False, True], ids=["uncaught", "caught"])
def test_a_failure_is_one_stop_at_its_place(debug, root, body, place, code, is_caught):
    client = debug(
        f"""
        flow main {{
          in  zero: integer default 0
          out o: any stream
          {"try" * is_caught} {{
            run hang()
            {body}
          }}
        }}
        flow other {{
          in  n: integer required
          out o: any
          2 / n -> o
        }}
    """.replace("run hang()\n", "waiting = run hang()\n")
    )
    client.launch(filters=["caught", "uncaught"], args=["-q"])
    assert client.next_stop()["reason"] == "exception", client.output
    assert client.frames()[0]["line"] == client.line_of(place)
    info = client.request("exceptionInfo", threadId=client.thread)
    assert (info["exceptionId"], info["breakMode"] == "always") == (code, is_caught)
    assert not (root / "cancelled").exists()
    client.go()
    assert client.status() == (0 if is_caught else 1)


PLACES = {name: body for name, (body, _, _) in FAILURES.items()} | {
    "a later stage": "[1, 0] | flatten\n | map it + zero\n | map 4 / it\n | map it + 1 -> o",
    "an argument": "run pay(\n amount: (1 / zero) as integer\n)",
    "a let that is read later": "let n = 1 / zero\n p = run slow()\n [n, p.result] -> o",
    "a failed call's reader": 'p = run price(sku: "x")\n p.result | map it + 1 -> o',
    "a condition": "if 1 / zero > 1 {\n 1 -> o\n }",
    "a loop's pass": "for n in [1, 0] | flatten {\n 6 / (n + zero) -> o\n }",
    "until": "repeat n = 0 max 3 {\n n <- n + 1\n until 1 / zero > 1\n }",
    "a handler's flow": "run made_up(n: zero)",
    "the run's timeout": "run hang()",
}


@pytest.mark.parametrize("kind", PLACES)
def test_the_debugger_the_trace_and_the_report_give_a_failure_one_place(debug, root, kind):
    ports = "in zero: integer default 0\n out o: any stream"
    other = "flow other {\n in n: integer required\n out o: any\n 2 / n -> o\n}"
    client = debug(f"flow main {{\n {ports}\n {PLACES[kind]}\n}}\n{other}")
    client.launch(args=["-q", "--trace=run.jsonl", *["--timeout=0.2"] * ("run's" in kind)])
    assert client.next_stop(), client.output
    frame = client.frames()[0]
    client.go()
    assert client.status() == 1
    trace = decode_trace((root / "run.jsonl").read_bytes(), "").records
    [failure] = (each for each in trace if getattr(each, "id", None) == trace[-1].failure)
    [source] = (each for each in trace if getattr(each, "source", None) == failure.at.source)
    column = len(source.text.encode()[: failure.at.start].rpartition(b"\n")[2]) + 1
    assert (frame["line"], frame["column"]) == (failure.at.line, column)
    assert re.search(r"--> .*:(\d+:\d+)", client.output)[1] == f"{failure.at.line}:{column}"


def test_a_failure_under_try_has_the_handlers_traceback(debug):
    client = debug('flow main {\n try run price(sku: "x")\n}')
    client.launch(filters=["caught"])
    client.next_stop()
    trace = client.request("exceptionInfo", threadId=client.thread)["details"]["stackTrace"]
    assert "KeyError: 'x'" in trace and "app.py" in trace.splitlines()[1]


def test_pause_names_what_each_step_waits_for(debug):
    client = debug("""
        flow main {
          out o: any stream
          stuck = run hang() retry 1
          let word = stuck.result
          word -> o
          log "late" after stuck
        }
    """)
    client.launch(args=["-q"])
    client.until(lambda: "hanging" in client.output)
    client.request("pause", threadId=0)
    assert client.next_stop()["reason"] == "pause"
    assert {each["name"] for each in client.request("threads")["threads"]} == {
        "run hang() retry 1 (waits for the action `hang`)",
        "let word = stuck.result (waits for `stuck.result`)",
        "word -> o (waits for the `let` on line 5)",
        'log "late" after stuck (waits for `run hang() retry 1` to end)',
    }
    with pytest.raises(Refused, match="no value yet"):
        client.evaluate("word")


def test_steps_follow_a_value_through_nodes_loops_and_flows(debug):
    client = debug("""
        flow main {
          in  xs: integer stream
          out o:  any stream
          a = node()
          b = node()
          xs
            | where it > 1
            | map double(it)
            -> a
          a -> b
          for n in b {
            n + 1 -> o
          }
        }
        flow double {
          in  n: integer required
          out o: integer
          n * 2 -> o
        }
    """)
    client.break_at("| where")
    client.launch(inputs={"xs": [1, 2, 3]})
    client.next_stop()
    assert (client.step(), client.evaluate("it")) == ("main: where it > 1", "2")
    assert client.step() == "main: map double(it)"
    assert (client.step(), client.evaluate("it")) == ("main: a -> b", "4")
    assert (client.step(), client.evaluate("n")) == ("main: n + 1 -> o", "4")
    client.go()
    client.next_stop()
    assert [client.step("stepIn") for _ in range(3)] == [
        "main: map double(it)",
        "double: n * 2 -> o",
        "main: map double(it)",
    ]


def test_a_step_over_a_call_goes_to_what_reads_it_or_else_to_the_next_statement(debug):
    client = debug("""
        flow main {
          out o: any stream
          run slow()
          "next" -> o
          tea = run price(sku: "tea")
          tea.result + 1 -> o
        }
    """)
    client.launch(stopOnEntry=True)
    client.next_stop()
    assert [client.step() for _ in range(3)] == [
        'main: "next" -> o',
        'main: run price(sku: "tea")',
        "main: tea.result + 1 -> o",
    ]
    assert client.evaluate("tea.result") == "4"


def test_a_step_from_a_parallel_stage_keeps_to_its_value(debug):
    client = debug("""
        flow main {
          out o: any stream
          [1, 2, 3] | flatten
            | map nested(it) parallel 3
            | map it + 1
            -> o
        }
    """)
    client.break_at(("parallel", {"condition": "it == 2"}))
    client.launch()
    client.next_stop()
    assert (client.step(), client.evaluate("it")) == ("main: map it + 1", "4")


def test_a_failure_in_until_has_the_variables_of_its_pass(debug):
    client = debug("flow main {\n repeat max 3 {\n until 1 / (1 - index) == 7\n }\n}")
    client.launch()
    client.next_stop()
    assert client.frames()[0]["line"] == 3 and client.shown("Values") == {"index": "1"}


def test_a_host_file_can_be_the_program(debug, root):
    client = debug("flow main {}")
    client.break_at("# inner", file="app.py")
    client.launch(program="app.py", flow="inner", inputs={"n": 2})
    assert client.next_stop(), client.output
    top = client.frames()[0]
    assert top["source"]["path"] == str(root / "app.py")
    assert (top["line"], top["column"]) == (client.line_of("# inner", "app.py"), 9)
    client.go()
    assert client.status() == 0 and "o: 4" in client.output
