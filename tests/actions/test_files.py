import asyncio
import os

import pytest

from flow_lsp import Duration, Status, StatusCode
from tests.actions.calling import Host, cancel, eventually, fails, outputs_of

SAVED = "\ufeffné\r\n🙂 two\n\nla\rst".encode()


@pytest.mark.parametrize("chunk_bytes", [1, 2, 5, 65536])
async def test_a_file_as_bytes_lines_and_text(host, root, chunk_bytes):
    (root / "a b.txt").write_bytes(SAVED)
    outputs = await host.run("read_file", path="a b.txt", options={"chunk_bytes": chunk_bytes})
    assert b"".join(outputs["bytes"]) == SAVED
    assert max(map(len, outputs["bytes"])) == min(chunk_bytes, len(SAVED))
    assert outputs["lines"] == ["né", "🙂 two", "", "la", "st"]
    assert outputs["text"] == "né\r\n🙂 two\n\nla\rst"


async def test_the_record_of_a_file(host, root):
    (root / "a").write_bytes("é".encode())
    (root / "a").chmod(0o640)
    os.utime(root / "a", (0, 86400))
    (root / "link").symlink_to("a")
    info = {"path": str(root / "a"), "name": "a", "kind": "file", "exists": True, "size": 2}
    info |= {"modified": "1970-01-02T00:00:00Z", "mode": "0640"}
    read = await host.run("read_file", path="link", options={"omit": ["bytes", "text"]})
    assert read == {"info": info, "lines": ["é"], "bytes": [], "text": None}
    assert await host.run("stat_path", path="a") == {"exists": True, "info": info}


@pytest.mark.parametrize("path", ["nope", "a/nope"])
async def test_a_missing_path_is_an_answer(host, root, path):
    (root / "a").touch()
    info = {"path": str(root / path), "name": "nope", "kind": "absent", "exists": False}
    assert await host.run("stat_path", path=path) == {"exists": False, "info": info}


async def test_part_of_a_file(host, root):
    async def text(**options):
        return (await host.run("read_file", path="a", options=options))["text"]

    (root / "a").write_text("0123456789")
    assert await text(offset=2, length=3, max_bytes=3) == "234"
    assert await text(offset=8, max_bytes=2) == "89"
    assert await text(offset=50) == await text(length=0) == ""
    with fails("RESOURCE_EXHAUSTED", "`options.max_bytes`, which is 9"):
        await text(max_bytes=9)


async def test_what_cannot_be_read(host):
    with fails("NOT_FOUND", "/nope`", "No such file"):
        await host.run("read_file", path="nope")
    with fails("FAILED_PRECONDITION", "list_directory"):
        await host.run("read_file", path=".")


async def test_a_named_pipe_streams_and_can_be_cancelled(host, root):
    os.mkfifo(root / "pipe")
    action = await host.start("read_file", path="pipe")
    assert (await action["info"].consume())["kind"] == "fifo"
    with open(root / "pipe", "wb", buffering=0) as pipe:
        pipe.write(b"one\ntw")
        assert await action["lines"].next() == "one"
        await cancel(action)


async def test_what_is_written(host, root):
    content = ["é", b"\xff", None, 1.0, {"b": [1, True], "a": "é"}, Duration(5)]
    expected = b"\xc3\xa9\xff" + 'null1.0{"b":[1,true],"a":"é"}5'.encode()
    outputs = await host.run("write_file", path="a", content=content, options={"sync": True})
    assert (root / "a").read_bytes() == expected
    assert outputs["bytes_written"] == outputs["info"]["size"] == len(expected)
    assert outputs["resolved"] == str(root / "a")
    assert os.listdir(root) == ["a"]


async def test_appending_and_parents(host, root):
    with fails("NOT_FOUND", "d/e/log`"):
        await host.run("write_file", path="d/e/log", content=["0"])
    for piece in "12":
        options = {"append": True, "create_parents": True}
        await host.run("write_file", path="d/e/log", content=[piece], options=options)
    assert (root / "d/e/log").read_text() == "12"
    with fails("INVALID_ARGUMENT", "both"):
        await host.run("write_file", path="a", options={"append": True, "atomic": True})
    with fails("FAILED_PRECONDITION", "directory"):
        await host.run("write_file", path="d")


async def test_a_mode_is_set_or_else_kept(host):
    async def mode(**options):
        return (await host.run("write_file", path="a", options=options))["info"]["mode"]

    assert await mode(mode="0600") == await mode() == "0600"
    assert await mode(mode=0o777) == "0777"
    for decimal in (644, 400, 444):
        with fails("INVALID_ARGUMENT", '"0644"'):
            await mode(mode=decimal)


@pytest.mark.parametrize("ending", ["cancelled", "aborted", "too long"])
async def test_an_unfinished_write_leaves_the_old_file(host, root, ending):
    (root / "a").write_text("old")
    action = await host.start(
        "write_file", path="a", content=["new"], options={"max_bytes": 5}, left_open=["content"]
    )
    await eventually(lambda: len(os.listdir(root)) == 2)
    if ending == "cancelled":
        action.cancel()
    elif ending == "aborted":
        await action["content"].abort_with_status(Status(StatusCode.DATA_LOSS))
    else:
        await action["content"].put("more")
    with pytest.raises(Exception, match=r"CANCELLED|DATA_LOSS|RESOURCE_EXHAUSTED"):
        await action.wait()
    assert {path.name: path.read_text() for path in root.iterdir()} == {"a": "old"}
    assert len(asyncio.all_tasks()) == 1


async def test_a_write_that_is_not_atomic_shows_at_once(host, root):
    (root / "a").write_text("older")
    action = await host.start(
        "write_file", path="a", content=["new"], options={"atomic": False}, left_open=["content"]
    )
    await eventually(lambda: (root / "a").read_text() == "new")
    await action["content"].close()
    assert (await outputs_of(action))["bytes_written"] == 3


async def test_hard_links_are_kept(host, root):
    (root / "a").write_text("older")
    os.link(root / "a", root / "b")
    assert (await host.run("write_file", path="a", content=["new"]))["info"]["size"] == 3
    assert (root / "b").read_text() == "new"


async def test_a_file_is_read_as_far_as_it_went_when_it_was_opened(host, root):
    (root / "a").write_bytes(b"a" * 3_000_000)
    action, size = await host.start("read_file", path="a", options={"omit": ["lines", "text"]}), 0
    with (root / "a").open("ab", buffering=0) as file:
        async for chunk in action["bytes"]:
            size += file.write(chunk)
            assert size <= 3_000_000
    assert size == 3_000_000


@pytest.mark.skipif(not os.path.exists("/proc/version"), reason="needs Linux")
async def test_a_generated_file_has_content_though_its_size_is_zero():
    assert "Linux" in (await Host("/proc").run("read_file", path="version"))["text"]
