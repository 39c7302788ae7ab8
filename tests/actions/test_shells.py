import asyncio

import pytest

from tests.actions.calling import Host, cancel, eventually, fails, is_gone
from tests.remote.hosts import called, connect, gateway


async def new_shell(host):
    return {"x-a11-shell-id": (await host.run("shell_start"))["shell_id"]}


async def lines_of(host, command, shell=None, **parameters):
    outputs = await host.run("shell_execute", command=command, headers=shell, parameters=parameters)
    return outputs["output_lines"]


@pytest.mark.parametrize(
    ("command", "expected"),
    [
        ("echo a; echo b >&2; printf c; false", ["a", "b", "c"]),
        ("echo 'it'\\''s é'; exit 3", ["it's é"]),
        ("cat; cat <<END\nx\nEND", ["x"]),
        ("printf 'a\\0b\\0'", ["a\0b\0"]),
    ],
)
async def test_a_command_on_its_own(host, command, expected):
    assert await lines_of(host, command) == expected
    assert await host.run("shell_list") == {"shell_ids": []}


async def test_a_shell_keeps_its_state_through_mistakes(host, root):
    shell = await new_shell(host)
    await lines_of(host, "mkdir d; cd d; X=1; f() { echo $X $PWD; }; exec >log 2>&1", shell)
    assert await lines_of(host, "echo 'unclosed", shell)
    assert await lines_of(host, "f", shell) == [f"1 {root}/d"]
    assert await host.run("shell_list") == {"shell_ids": list(shell.values())}
    await host.run("shell_exit", headers=shell)
    with fails("NOT_FOUND"):
        await lines_of(host, "f", shell)
    with fails("INVALID_ARGUMENT", "x-a11-shell-id"):
        await host.run("shell_exit")


async def test_commands_take_turns(host):
    shell = await new_shell(host)
    commands = (lines_of(host, f"echo {n}; sleep 0.01; echo {n}", shell) for n in "abc")
    assert await asyncio.gather(*commands) == [[n, n] for n in "abc"]


async def test_long_output_is_cut_short(host):
    shell = await new_shell(host)
    *lines, notice = await lines_of(host, "seq 50000", shell, max_output_lines=2)
    assert lines == ["1", "2"] and notice.startswith("[output truncated after 2 lines and 4 ")
    assert await lines_of(host, "seq 2", shell, max_output_lines=2) == ["1", "2"]
    line, notice = await lines_of(host, "yes | tr -d '\\n'", max_output_bytes=1024)
    assert line == "y" * 1024 and "truncated" in notice


@pytest.mark.parametrize("ending", ["timeout", "cancel", "exit"])
async def test_an_unfinished_command_ends_with_its_shell(host, ending):
    shell, parameters = await new_shell(host), {"timeout_seconds": 1 if ending == "timeout" else 60}
    command = "sleep 60 & echo $!; wait"
    action = await host.start(
        "shell_execute", command=command, headers=shell, parameters=parameters
    )
    pid = await action["output_lines"].next(timeout=20)
    if ending == "timeout":
        with fails("DEADLINE_EXCEEDED", "timeout_seconds"):
            await action.wait()
    elif ending == "cancel":
        await cancel(action)
    else:
        await host.run("shell_exit", headers=shell)
        await action.wait(20)
    await eventually(lambda: is_gone(pid))
    assert await host.run("shell_list") == {"shell_ids": []}


async def test_each_registration_has_up_to_ten_shells_of_its_own(host, root):
    shells = [await new_shell(host) for _ in range(10)]
    with fails("RESOURCE_EXHAUSTED", "shell_exit"):
        await new_shell(host)
    with fails("NOT_FOUND"):
        await lines_of(Host(root, allow_run=True), "true", shells[0])


def test_shells_end_with_their_event_loop(host):
    async def leave_one_open():
        return await lines_of(host, "sleep 60 & echo $!; echo $$", await new_shell(host))

    pids = asyncio.run(leave_one_open())
    assert len(pids) == 2 and all(map(is_gone, pids))


async def test_each_session_of_a_gateway_has_its_own_shells(host):
    async with gateway(host.registry) as server, connect(server.url) as other:
        async with connect(server.url) as owner:
            [shell_id] = (await called(owner, "shell_start"))["shell_id"]
            use = {"headers": {"x-a11-shell-id": shell_id}, "command": "echo $$"}
            [pid] = (await called(owner, "shell_execute", **use))["output_lines"]
            assert await called(owner, "shell_list") == {"shell_ids": [shell_id]}
            assert await called(other, "shell_list") == {"shell_ids": []}
            with fails("NOT_FOUND"):
                await called(other, "shell_execute", **use)
        await eventually(lambda: is_gone(int(pid)))
