import asyncio
import time

import psutil
import pytest

from tests.actions.calling import cancel, eventually, fails, is_gone, outputs_of


def script(text, **inputs):
    return {"program": "sh", "arguments": ["-c", text], **inputs}


async def test_a_program_runs(host, root):
    descriptors = psutil.Process().num_fds()
    inputs = script("pwd; printf 'b\\377' >&2; exit 3", options={"omit": "stderr_lines"})
    outputs = await host.run("spawn_process", **inputs)
    assert (outputs["stdout_lines"], outputs["stderr"]) == ([str(root)], [b"b\xff"])
    assert (outputs["exit_code"], outputs["signal"], outputs["output_truncated"]) == (
        3,
        None,
        False,
    )
    assert outputs["usage"]["max_rss_bytes"] > 100_000 and is_gone(outputs["pid"])
    assert outputs["sandbox"].startswith("none")
    assert psutil.Process().num_fds() <= descriptors


async def test_arguments_stay_as_they_are(host):
    outputs = await host.run("spawn_process", program="printf", arguments=["[%s]", "a b;$x", 3, ""])
    assert outputs["stdout_lines"] == ["[a b;$x][3][]"]
    assert (await host.run("spawn_process", program="echo", arguments="a  b"))["stdout"] == [
        b"a  b\n"
    ]


@pytest.mark.parametrize(
    ("inputs", "code", "words"),
    [
        ({"program": "no-such-program"}, "NOT_FOUND", "`no-such-program`"),
        ({"program": "true", "options": {"cwd": "nope"}}, "NOT_FOUND", "/nope`"),
        ({"program": "true", "arguments": {"a": 1}}, "INVALID_ARGUMENT", "a list of strings"),
        ({"program": "true", "arguments": ["\0"]}, "INVALID_ARGUMENT", "null"),
        ({"program": "yes", "options": {"max_output_bytes": 9}}, "RESOURCE_EXHAUSTED", "is 9"),
    ],
)
async def test_failures(host, inputs, code, words):
    with fails(code, words):
        await host.run("spawn_process", **inputs)


async def test_input_and_output_stream_together(host):
    action = await host.start("spawn_process", program="cat", stdin=["a\n"], left_open=["stdin"])
    assert await action["stdout_lines"].next(timeout=20) == "a"
    await action["stdin"].finalize(b"x" * 3_000_000)
    assert (await outputs_of(action))["usage"]["output_bytes"] == 3_000_002


async def test_a_program_need_not_read_its_input(host):
    inputs = script("head -c 1", stdin=[b"x" * 1_000_000], left_open=["stdin"])
    assert (await host.run("spawn_process", **inputs))["stdout"] == [b"x"]


async def test_a_limit_on_lines(host):
    endless = await host.run("spawn_process", program="yes", options={"max_output_lines": 2})
    assert (endless["stdout_lines"], endless["output_truncated"]) == (["y", "y"], True)
    exact = await host.run("spawn_process", **script("seq 2", options={"max_output_lines": 2}))
    assert (exact["stdout_lines"], exact["output_truncated"]) == (["1", "2"], False)


@pytest.mark.parametrize(
    ("trap", "command", "ending"),
    [
        ("", {"command": "stop"}, (143, "SIGTERM")),
        ("trap '' TERM;", {"command": "stop"}, (137, "SIGKILL")),
        ("", {"command": "signal", "signal": "USR1"}, (138, "SIGUSR1")),
    ],
)
async def test_commands(host, trap, command, ending):
    inputs = script(f"{trap} echo ready; exec sleep 60", options={"grace": "50ms"})
    action = await host.start("spawn_process", **inputs, left_open=["control_events"])
    await action["stdout_lines"].next(timeout=20)
    await action["control_events"].put(command)
    outputs = await outputs_of(action)
    assert (outputs["exit_code"], outputs["signal"]) == ending


async def test_a_cancelled_program_is_killed_with_its_children(host):
    family = """
        trap '' TERM
        sleep 60 & echo $!
        (sleep 60 & echo $!)
        bash -c 'set -m; sleep 60 & echo $!'
        python3 -c 'import os, time; os.setsid(); print(os.getpid(), flush=True); time.sleep(60)' &
        echo $$; wait
    """
    action = await host.start("spawn_process", **script(family, options={"grace": 0.05}))
    pids = [await action["stdout_lines"].next(timeout=20) for _ in range(5)]
    assert not any(map(is_gone, pids))
    await cancel(action)
    await eventually(lambda: all(map(is_gone, pids)))
    assert len(asyncio.all_tasks()) == 1


async def test_a_cancelled_program_may_clean_up(host, root):
    tidy = "trap 'touch tidied; exit' TERM; echo ready; while :; do sleep 0.01; done"
    action = await host.start("spawn_process", **script(tidy))
    await action["stdout_lines"].next(timeout=20)
    await cancel(action)
    assert (root / "tidied").exists()


async def test_a_deadline_ends_a_program(host):
    headers = {"x-a11-deadline": time.time_ns() // 10**6 + 500}
    action = await host.start("spawn_process", program="sleep", arguments="60", headers=headers)
    pid = await action["pid"].consume()
    with fails("DEADLINE_EXCEEDED"):
        await action.wait()
    assert is_gone(pid)


@pytest.mark.parametrize(
    ("text", "words"), [("exit 3", "`sh` exited with 3"), ("kill $$", "was ended by SIGTERM")]
)
async def test_a_failure_fails_the_call_if_nobody_reads_the_status(host, text, words):
    unread = {"omit": ["exit_code", "signal"]}
    with fails("FAILED_PRECONDITION", words, "success_codes"):
        await host.run("spawn_process", **script(text, options=unread))
    await host.run("spawn_process", **script(text, options={"omit": "exit_code"}))
    await host.run("spawn_process", **script(text, options=unread | {"success_codes": [3, 143.0]}))


async def test_a_program_that_we_stop_does_not_fail_the_call(host):
    options = {"omit": ["exit_code", "signal"], "max_output_lines": 1}
    assert (await host.run("spawn_process", program="yes", options=options))["output_truncated"]
