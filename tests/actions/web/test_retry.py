"""`retry` on `web-fetch`, which writes the head of a response before it fails on its status."""

import asyncio

from flow_lsp import ActionRegistry, flow
from flow_lsp.actions.standard import register_standard_actions

SOURCE = """
flow fetch {
  in  url:  string required
  out page: string
  got = run web-fetch(url: url) retry 2 backoff 0s
  got.text -> page
}
"""


async def test_an_error_page_and_a_cut_body_are_fetched_again():
    answers = [(503, 4, "down"), (200, 9, "cut"), (200, 5, "whole")]

    async def answer(reader, writer):
        await reader.readuntil(b"\r\n\r\n")
        head = "HTTP/1.1 {} X\r\nconnection: close\r\ncontent-length: {}\r\n\r\n{}"
        writer.write(head.format(*answers.pop(0)).encode())
        writer.close()

    registry = ActionRegistry()
    register_standard_actions(registry, allow_net=True, allow_local_net=True)
    async with await asyncio.start_server(answer, "127.0.0.1") as server:
        url = f"http://127.0.0.1:{server.sockets[0].getsockname()[1]}"
        assert await flow.register(SOURCE, registry).main.invoke(url=url) == {"page": "whole"}
