"""Text in and out of files and programs: nothing is replaced, and nothing is detected."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from flow_lsp.actions.quotas import LineQuota
from flow_lsp.actions.texts import TextDecoder
from tests.actions.calling import fails


def cut(data, size):
    return [data[start : start + size] for start in range(0, len(data), size)]


@settings(derandomize=True, deadline=None)
@given(st.text("aé🙂\r\n"), st.sampled_from(["utf-8", "utf-16", "gb18030"]), st.integers(1, 5))
def test_lines_do_not_depend_on_the_chunks(text, charset, size):
    decoder = TextDecoder("it", charset, lines=True, whole=True)
    batches = [lines for chunk in cut(text.encode(charset), size) for lines in decoder.feed(chunk)]
    batches += decoder.feed(b"", final=True)
    assert [line for lines in batches for line in lines] == text.splitlines()
    assert decoder.whole_text() == text


@settings(derandomize=True, deadline=None)
@given(st.text("a\r\n").map(str.encode), st.integers(1, 4), st.integers(1, 4))
def test_a_limit_on_lines_counts_every_line_end(data, limit, size):
    kept = b"".join(map(LineQuota(limit).take, cut(data, size)))
    assert kept == b"".join(data.splitlines(keepends=True)[:limit])


@pytest.mark.parametrize("chunk_bytes", [1, 3, 65536])
@pytest.mark.parametrize("omit", ["lines", "text"])
@pytest.mark.parametrize("last", [b"caf\xe9 x\n", b"caf\xc3", b"\xc3\n\n"])
async def test_bytes_that_are_not_utf8_fail_with_their_place(host, root, chunk_bytes, omit, last):
    (root / "a.txt").write_bytes("\ufeffé\r\n\r\n\r".encode() + last)
    with fails("INVALID_ARGUMENT", "a.txt`, line 4, is not UTF-8", "`options.charset`"):
        await host.run(
            "read_file", path="a.txt", options={"chunk_bytes": chunk_bytes, "omit": omit}
        )


async def test_any_bytes_can_be_read_as_bytes(host, root):
    (root / "a").write_bytes(b"\xff")
    outputs = await host.run("read_file", path="a", options={"omit": ["lines", "text"]})
    assert outputs["bytes"] == [b"\xff"]


@pytest.mark.parametrize("charset", ["utf-16", "utf-8-sig", "shift_jis", "iso2022_jp"])
async def test_a_charset_in_files(host, root, charset):
    options = {"charset": charset, "append": True}
    await host.run("write_file", path="a", content=["日", "本\n"], options=options)
    await host.run("write_file", path="a", content=[["語"], "語"], options=options)
    assert (root / "a").read_bytes().decode(charset) == '日本\n["語"]語'
    read = await host.run("read_file", path="a", options={"charset": charset, "chunk_bytes": 1})
    assert read["lines"] == ["日本", '["語"]語']


@pytest.mark.parametrize(("text", "charset"), [("5 €", "latin-1"), ("\udce9", "utf-8")])
async def test_a_character_that_cannot_be_written(host, root, text, charset):
    (root / "a").write_text("old")
    with fails("INVALID_ARGUMENT", "cannot encode"):
        await host.run("write_file", path="a", content=[text], options={"charset": charset})
    assert (root / "a").read_text() == "old"


async def test_a_charset_in_programs(host):
    latin = {"charset": "latin-1"}
    outputs = await host.run("spawn_process", program="cat", stdin=["é"], options=latin)
    assert (outputs["stdout"], outputs["stdout_lines"]) == ([b"\xe9"], ["é"])
    with fails("INVALID_ARGUMENT", "`stdout` of `cat`, line 2,"):
        await host.run("spawn_process", program="cat", stdin=[b"\n\xe9"])
    command = "printf '\\351'"
    outputs = await host.run("shell_execute", command=command, parameters=latin)
    assert outputs["output_lines"] == ["é"]
    with fails("INVALID_ARGUMENT", "`parameters.charset`"):
        await host.run("shell_execute", command=command)


async def test_output_that_we_cut_inside_a_character_is_no_failure(host):
    command, limits = "yes é | tr -d '\\n'", {"max_output_bytes": 1025}
    outputs = await host.run("shell_execute", command=command, parameters=limits)
    assert outputs["output_lines"][0] == "é" * 512
