"""`web-render`. Playwright is an extra, so it is imported when a page is asked for."""

from flow_lsp.actions.context import ActionContext
from flow_lsp.base.extras import require_extra


async def web_render(call: ActionContext) -> None:
    require_extra("browser", "`web-render`", "playwright")
    from flow_lsp.actions.web.browser import render

    await render(call)
