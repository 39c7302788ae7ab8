import logging
import os

import pytest

from flow_lsp import ActionRegistry, Status, StatusCode
from tests.remote.hosts import PEEK, called, connect, fails, server, session_with

registry = ActionRegistry()


@registry.action
async def open_database() -> str:
    secret = os.environ["DB_PASSWORD"]
    details = [{"tried": secret, "accessToken": "zq81", "port": 5432}]
    raise Status(StatusCode.UNAVAILABLE, f"{secret} was refused", details).to_exception()


@registry.action
async def log_in(account: dict) -> None:
    raise RuntimeError(f"{account['password']} is wrong")


@pytest.fixture(autouse=True)
def _password(monkeypatch):
    monkeypatch.setenv("DB_PASSWORD", "zq81-made-up")


async def test_a_status_loses_its_secrets_and_keeps_the_rest():
    async with session_with(registry) as session:
        with fails("UNAVAILABLE", r"\*{12} was refused") as caught:
            await called(session, "open_database")
    assert caught.value.status.details == [{"tried": "*" * 12, "accessToken": "***", "port": 5432}]


async def test_a_sent_flow_cannot_read_them_from_a_status():
    source = "flow main { out o: string\n d = try run open_database()\n d.status.message -> o }"
    async with session_with(registry) as session:
        assert await session.run(source) == {"o": "************ was refused"}


@pytest.mark.parametrize("width", ["", "parallel 2"])
async def test_nor_from_the_failure_of_an_action_in_a_stage(width):
    source = f"""flow main {{
      out o: string stream
      bad = node()
      ({{password: "zq81-other"}}) | try map log_in(it) {width} into bad -> _
      bad | map it.message -> o
    }}"""
    async with session_with(registry) as session:
        assert await session.run(source) == {"o": ["********** is wrong"]}


async def test_a_secret_among_the_inputs_is_in_neither_status_nor_log(caplog):
    caplog.set_level(logging.INFO, "flow_lsp.remote")
    async with session_with(registry) as session:
        with fails("UNKNOWN", r"\*{10} is wrong"):
            await called(session, "log_in", account={"password": "zq81-other"})
    logged = str([getattr(record, "facts", "") for record in caplog.records])
    assert "is wrong" in logged
    assert "zq81" not in logged


@pytest.mark.parametrize("flags", [[], ["--allow-write"], ["--root", "."], ["--unrestricted"]])
async def test_a_gateway_has_file_actions_only_with_a_root(tmp_path, flags):
    (tmp_path / ".env").write_text("private")
    (tmp_path / "peek.flow").write_text(PEEK)
    async with (
        server("gateway", "peek.flow", "--port", 0, *flags, cwd=tmp_path) as gateway,
        connect(gateway.address) as session,
    ):
        if flags in ([], ["--allow-write"]):
            offered = await session.list_actions()
            assert not {"read_file", "stat_path", "list_directory", "make_temp"} & set(offered)
            with fails("NOT_FOUND", "--root"):
                await called(session, "peek")
        else:
            assert await called(session, "peek") == {"o": ["private"]}
