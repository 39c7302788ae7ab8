"""A file that Python loads runs the flows of its project's other files, as `flow run` does."""

import pytest

from flow_lsp import ActionRegistry, StatusException, flow


def counting(name, other):
    return f"""flow {name} {{
  in  n:    integer required
  out last: string
  if n > 0 {{
    rest = run {other}(n: n - 1)
    rest.last -> last
  }} else {{
    "{name}" -> last
  }}
}}
"""


FILES = {"flow.toml": "", "a.flow": counting("ping", "pong"), "é/b.flow": counting("pong", "ping")}


async def test_files_that_run_each_other_are_linked(root, write):
    write(FILES)
    ping = flow.load(root / "a.flow").main
    assert [(await ping.invoke(n=n))["last"] for n in (0, 3, 4)] == ["ping", "pong", "ping"]


async def test_the_registry_wins_over_another_file(root, write):
    write(FILES)
    ping, registry = flow.load(root / "a.flow").main, ActionRegistry()
    flow.register('flow pong {\n in n: integer\n out last: string\n "own" -> last\n}', registry)
    assert await ping.invoke(n=1) == {"last": "pong"}
    assert await ping.invoke(n=1, registry=registry) == {"last": "own"}


async def test_a_mistake_in_the_other_file_stops_the_run_and_names_it(root, write):
    write(FILES | {"é/b.flow": counting("pong", "ping").replace("n - 1", "m - 1")})
    with pytest.raises(StatusException, match=r"b\.flow:5"):
        await flow.load(root / "a.flow").main.invoke(n=1)


async def test_a_source_without_a_file_sees_no_project(root, write, monkeypatch):
    write(FILES)
    monkeypatch.chdir(root)
    with pytest.raises(StatusException, match="pong"):
        await flow.loads(FILES["a.flow"]).main.invoke(n=1)
