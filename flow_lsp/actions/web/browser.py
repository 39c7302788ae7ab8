"""A page loaded in Chromium, which reaches the network through the guarded proxy alone."""

import asyncio
import os
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from shutil import which
from typing import Any

import httpx2
from playwright import async_api as playwright

from flow_lsp.actions.context import ActionContext
from flow_lsp.actions.options import RenderOptions
from flow_lsp.actions.quotas import Quota
from flow_lsp.actions.web.addresses import allowed_addresses
from flow_lsp.actions.web.inputs import (
    body_quota,
    check_status,
    headers_to_send,
    in_time,
    quoted_url,
    too_many_redirects,
    url_of,
)
from flow_lsp.actions.web.proxy import Proxy
from flow_lsp.base.status import StatusCode, StatusException, failure

_BROWSERS = ("chromium", "chromium-browser", "google-chrome", "google-chrome-stable", "chrome")
# The proxy carries no UDP, so QUIC and WebRTC would bypass it.
_NO_UDP = ["--disable-quic", "--force-webrtc-ip-handling-policy=disable_non_proxied_udp"]
_WIDTH, _HEIGHT = 1280, 720
_SETTLING_MILLISECONDS = 3000
"""How long a loaded page may go on fetching before it is read as it stands."""


async def render(call: ActionContext) -> None:
    url, options = await url_of(call), await call.options(RenderOptions)
    headers = {
        name: str(value, "latin-1") for name, value in headers_to_send(call, options).items()
    }
    await allowed_addresses(call.permissions, url.raw_host.decode(), url.port or 0)
    proxy = Proxy(call.permissions)
    async with proxy.serving() as proxy_url, _browser(proxy_url) as browser:
        page_load = _PageLoad(url, options, proxy)
        try:
            async with in_time(options.timeout, url):
                await page_load.load(browser, headers)
                await page_load.report(call)
        except playwright.Error as error:
            raise page_load.failure_for(error) from None


@asynccontextmanager
async def _browser(proxy_url: str) -> AsyncIterator[playwright.Browser]:
    """The first Chromium on PATH, or else the one that Playwright installed."""
    starting = asyncio.create_task(playwright.async_playwright().start())
    try:
        driver = await asyncio.shield(starting)
        yield await _launched(driver, proxy_url)
    finally:
        # Stopping the driver ends its browsers. Cancelling its start would leak it.
        await (await starting).stop()


async def _launched(driver: playwright.Playwright, proxy_url: str) -> playwright.Browser:
    try:
        return await driver.chromium.launch(
            executable_path=next(filter(None, map(which, _BROWSERS)), None),
            args=_NO_UDP,
            proxy={"server": proxy_url, "bypass": "<-loopback>"},
            # Chromium's sandbox refuses to start as root.
            chromium_sandbox=not (hasattr(os, "geteuid") and os.geteuid() == 0),
        )
    except playwright.Error as error:
        advice = "put `chromium` on PATH, or run `playwright install chromium`"
        message = f"cannot start Chromium ({error.message.splitlines()[0]}); {advice}"
        raise failure(StatusCode.FAILED_PRECONDITION, message) from None


class _PageLoad:
    _page: playwright.Page

    def __init__(self, url: httpx2.URL, options: RenderOptions, proxy: Proxy) -> None:
        self._url = url
        self._options = options
        self._proxy = proxy
        self._navigations: list[playwright.Request] = []

    async def load(self, browser: playwright.Browser, headers: dict[str, str]) -> None:
        self._page = await browser.new_page(
            viewport={"width": _WIDTH, "height": _HEIGHT},
            user_agent=headers.pop("user-agent", None),
            accept_downloads=False,
            service_workers="block",
        )
        self._page.set_default_timeout(0)
        self._page.on("request", self._on_event)
        if headers:
            await self._send_to_own_origin(headers)
        await self._page.goto(str(self._url))
        with suppress(playwright.TimeoutError):
            await self._page.wait_for_load_state("networkidle", timeout=_SETTLING_MILLISECONDS)

    def _on_event(self, request: playwright.Request) -> None:
        if request.is_navigation_request() and request.frame is self._page.main_frame:
            self._navigations.append(request)

    async def _send_to_own_origin(self, headers: dict[str, str]) -> None:
        """Headers may hold credentials, which Playwright's routing would send on a redirect."""
        session = await self._page.context.new_cdp_session(self._page)

        async def add_headers(paused: dict[str, Any]) -> None:
            own = {name.lower(): value for name, value in paused["request"]["headers"].items()}
            fields = [{"name": name, "value": value} for name, value in (own | headers).items()]
            with suppress(playwright.Error):  # The page may have closed.
                request = {"requestId": paused["requestId"], "headers": fields}
                await session.send("Fetch.continueRequest", request)

        session.on("Fetch.requestPaused", add_headers)
        origin = f"{self._url.scheme}://{self._url.netloc.decode()}"
        await session.send("Fetch.enable", {"patterns": [{"urlPattern": f"{origin}/*"}]})

    async def report(self, call: ActionContext) -> None:
        page, options = self._page, self._options
        if len(self._navigations) - 1 > options.max_redirects:
            raise too_many_redirects(self._url, options)
        if (response := await self._navigations[-1].response()) is None:
            raise playwright.Error(self._navigations[-1].failure or "there was no response")
        check_status(call, response.status, "html", "text", "image")
        await call.finish("status_code", response.status)
        await call.finish("ok", response.status < 400)
        await call.finish("headers", await response.all_headers())
        await call.finish("final_url", page.url)
        if call.has_readers("html"):
            await self._write_text(call, "html", await page.content())
        if call.has_readers("text"):
            visible = await page.evaluate("(document.body ?? document.documentElement).innerText")
            await self._write_text(call, "text", visible or "")
        if options.include_image and call.has_readers("image"):
            await call.finish("image", await self._picture())

    async def _write_text(self, call: ActionContext, port: str, text: str) -> None:
        body_quota(self._options).check(len(text.encode(errors="surrogatepass")))
        await call.finish(port, text)

    async def _picture(self) -> bytes:
        height = _HEIGHT * self._options.image_screen_heights
        area: playwright.FloatRect = {"x": 0, "y": 0, "width": _WIDTH, "height": height}
        image = await self._page.screenshot(full_page=True, clip=area)
        limit = self._options.max_image_bytes
        Quota(limit, "max_image_bytes", "the image", StatusCode.OUT_OF_RANGE).check(len(image))
        return image

    def failure_for(self, error: playwright.Error) -> StatusException:
        """The browser's error for a refused connection has no reason, so prefer the proxy's."""
        last = httpx2.URL(self._navigations[-1].url) if self._navigations else self._url
        if refusal := self._proxy.refusals.get(last.raw_host.decode()):
            return refusal
        reason = error.message.splitlines()[0].partition(" at http")[0]
        return failure(StatusCode.UNAVAILABLE, f"cannot render {quoted_url(last)}: {reason}")
