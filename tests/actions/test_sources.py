"""A standard source ends well once all its readers have finished."""

import asyncio
import os

import pytest

from flow_lsp import flow, testing
from tests.actions.test_streams import typist  # noqa: F401


async def outputs(host, body):
    main = flow.loads(f"flow main {{\nout o: any stream\n{body}\n}}")["main"]
    return (await asyncio.wait_for(main.invoke(registry=host.registry), 20))["o"]


@pytest.mark.parametrize(
    ("readers", "expected"),
    [
        ("c.ticks.number | first 3 -> o", [1, 2, 3]),
        ("c.ticks.number | first 0 -> o", []),
        ("c.ticks | first 1 -> _\nc.ticks.number | drop 3 | first 1 -> o", [4]),
        ("let tick = c.ticks\ntick.number -> o", [1]),
        ("if false { c.ticks -> o }", []),
        ("for tick in c.ticks {\ntick.number -> o\nuntil tick.number == 2\n}", [1, 2]),
        ("c.ticks | first 1 -> _\n(status c).ok -> o", [True]),
    ],
)
def test_a_ticker_ends_with_its_readers(host, readers, expected):
    assert testing.run(outputs(host, f"c = run ticker()\n{readers}")) == expected


@pytest.mark.parametrize("readers", ["", "skip c.ticks", "c.ticks | first 1 -> _\nc.count -> _"])
def test_a_ticker_goes_on_if_it_has_no_reader_or_one_is_left(host, readers):
    async def elapsed():
        await outputs(host, f"c = run ticker(options: {{count: 5}})\n{readers}")
        return asyncio.get_running_loop().time()

    assert testing.run(elapsed()) == pytest.approx(5)


async def test_input_that_stays_open(host, typist):  # noqa: F811
    typist.write(b"a\nb\n\xc3")
    assert await outputs(host, "i = run read_stdin()\ni.lines | first 2 -> o") == ["a", "b"]


async def test_a_file_that_never_ends(host, root):
    os.mkfifo(root / "pipe")
    with open(root / "pipe", "r+b", buffering=0) as pipe:
        pipe.write(b"a\nb")
        assert await outputs(host, 'f = run read_file(path: "pipe")\nf.lines | first 1 -> o') == [
            "a"
        ]


async def test_a_listing_stops_early(host, root, monkeypatch):
    for number in range(200):
        (root / f"{number:03}").mkdir()
    listed, listdir = [], os.listdir
    monkeypatch.setattr(os, "listdir", lambda path: listed.append(path) or listdir(path))
    listing = 'l = run list_directory(path: ".", options: {recursive: true})'
    assert await outputs(host, f"{listing}\nl.entries.name | first 1 -> o") == ["000"]
    assert len(listed) < 100
