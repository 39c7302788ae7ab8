import os

import pytest

from tests.actions.calling import Host, cancel, fails, outputs_of


@pytest.fixture
def typist():
    """The writing end of a pipe that stands in for standard input."""
    original, (reading, writing) = os.dup(0), os.pipe()
    os.dup2(reading, 0)
    with open(writing, "wb", buffering=0) as pipe:
        yield pipe
    os.dup2(original, 0)
    os.close(original)
    os.close(reading)


async def test_a_line_is_given_as_soon_as_it_is_whole(host, typist):
    action = await host.start("read_stdin")
    typist.write(b"one\r\ntw")
    assert await action["lines"].next(timeout=20) == "one"
    typist.write(b"o")
    typist.close()
    outputs = await outputs_of(action)
    assert outputs == {"lines": ["two"], "bytes": [b"one\r\ntw", b"o"], "is_tty": False}


async def test_silent_input_can_be_stopped_or_cancelled(host, typist):
    assert (await host.run("read_stdin", control_events=[{"command": "stop"}]))["lines"] == []
    action = await host.start("read_stdin")
    await action["is_tty"].consume()
    await cancel(action)
    assert os.get_blocking(0)


async def test_printing(host, capfd):
    content = ["é", b"\n", {"b": 1, "a": [None]}]
    assert await host.run("write_stdout", content=content) == {"bytes_written": 21}
    await host.run("write_stderr", content=[1, 2])
    assert tuple(capfd.readouterr()) == ('é\n{"b":1,"a":[null]}', "12")


@pytest.mark.parametrize("name", ["read_stdin", "write_stdout", "write_stderr"])
async def test_a_host_without_standard_streams(root, name):
    with fails("FAILED_PRECONDITION", "standard_streams"):
        await Host(root, standard_streams=False).run(name)
