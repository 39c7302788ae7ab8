"""Standard actions and MCP tools whose effect is done, and whose end never reaches the disk."""

import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest
from mcp.server.mcpserver import MCPServer
from mcp.types import ToolAnnotations

import flow_lsp
from flow_lsp import flow
from flow_lsp.actions.standard import register_standard_actions
from flow_lsp.runtime.journal import entries
from flow_lsp.status import Status, StatusCode, StatusException
from tests.durable.harness import Bank, MemoryStorage


class DyingStorage(MemoryStorage):
    """Its process dies at the first write that has the end of a call."""

    async def append(self, position, block, record, due):
        ends = (getattr(entry, "end", None) for entry in entries.decode_block(block))
        if not self.has_died and any(ends):
            self.has_died = True
            raise Status(StatusCode.UNAVAILABLE, "it has died").to_exception()
        await super().append(position, block, record, due)


@pytest.fixture
def bank(tmp_path):
    bank = Bank(flow.Store(DyingStorage()))
    bank.registry = flow_lsp.ActionRegistry()
    allowed = {"allow_write": True, "allow_net": True, "allow_local_net": True}
    register_standard_actions(bank.registry, tmp_path, current_directory=tmp_path, **allowed)
    return bank


async def is_in_doubt(bank, call):
    """After one crash. A call that is not in doubt has then run again."""
    source = f"flow main {{\n run {call}\n}}"
    with pytest.raises(StatusException, match="it has died"):
        await bank.run(source)
    try:
        await bank.run(source)
    except flow.RunWaiting:
        [approval] = (await bank.store.get("june")).approvals
        return approval.in_doubt
    return False


@pytest.mark.parametrize(
    ("call", "once", "left"),
    [
        ('move_path(path: "a", to: "b")', True, ["b"]),
        ('copy_path(path: "a", to: "b")', True, ["a", "b"]),
        ('copy_path(path: "a", to: "b", options: {overwrite: true})', False, ["a", "b"]),
        ('remove_path(path: "a", options: {missing_ok: false})', True, []),
        ('remove_path(path: "a")', False, []),
    ],
)
async def test_a_change_of_files_that_would_fail_if_repeated(bank, tmp_path, call, once, left):
    (tmp_path / "a").write_text("text")
    assert await is_in_doubt(bank, call) is once
    assert sorted(file.name for file in tmp_path.iterdir()) == left


@pytest.mark.parametrize("action", ["web-fetch", "make_http_request"])
@pytest.mark.parametrize(
    ("method", "once"), [("POST", True), ("patch", True), ("PUT", False), ("GET", False)]
)
async def test_a_request_whose_method_is_not_idempotent(bank, action, method, once):
    received = []

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            received.append(self.command)
            self.send_response(204)
            self.end_headers()

        do_POST = do_PUT = do_PATCH = do_GET

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        try:
            call = f'{action}(url: "http://127.0.0.1:{server.server_port}/", method: "{method}")'
            assert await is_in_doubt(bank, call) is once
        finally:
            server.shutdown()
    assert received == [method.upper()] * (1 if once else 2)


@pytest.mark.parametrize(
    ("hints", "once"),
    [
        (None, True),
        (ToolAnnotations(destructive_hint=False), True),
        (ToolAnnotations(read_only_hint=True), False),
        (ToolAnnotations(idempotent_hint=True), False),
    ],
)
async def test_an_mcp_tool_that_is_not_marked_as_safe_to_repeat(bank, hints, once):
    server, calls = MCPServer("harbour", log_level="CRITICAL"), []

    @server.tool(annotations=hints)
    def moor(quay: int) -> str:
        calls.append(quay)
        return "moored"

    async with flow_lsp.connect_mcp(server) as bank.registry:
        assert await is_in_doubt(bank, "moor(quay: 4)") is once
    assert calls == [4] * (1 if once else 2)
