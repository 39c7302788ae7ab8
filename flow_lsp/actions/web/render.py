"""`web-render`. Playwright is an extra, so it is imported when a page is asked for."""

from importlib.util import find_spec

from flow_lsp.actions.call import Call
from flow_lsp.base.status import StatusCode, failure


async def web_render(call: Call) -> None:
    if find_spec("playwright") is None:
        message = "`web-render` needs Playwright: install flow-lsp with its `browser` extra"
        raise failure(StatusCode.FAILED_PRECONDITION, message)
    from flow_lsp.actions.web.browser import render

    await render(call)
