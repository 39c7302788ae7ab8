"""`web-render` in the Chromium that is on PATH."""

import asyncio
import struct

import psutil
import pytest

from tests.actions.calling import Host, cancel, eventually, fails, is_gone
from tests.actions.web.serving import far_is_public, far_site, names, site

__all__ = ["far_is_public", "far_site", "names", "site"]

HTML = {"content_type": "text/html; charset=utf-8"}


@pytest.fixture
async def host(tmp_path):
    """It may reach the far site and not the near one."""
    before = set(psutil.Process().children(recursive=True))
    yield Host(tmp_path, allow_net=True)
    assert set(psutil.Process().children(recursive=True)) <= before
    assert len(asyncio.all_tasks()) == 1


async def test_a_page_is_read_after_its_scripts_have_run(host, far_site, site):
    other_origin = far_site.url("/other", host="127.0.0.2")
    hop = far_site.url("/hop", status=302, location=other_origin)
    page = f"""<body style="height: 5000px"><p hidden>unseen</p><p id=p></p>
        <img src="{site.url()}"><img src="{hop}">
        <script>
        new WebSocket("{site.url().replace("http", "ws")}")
        fetch("/late?body=fetched").then(r => r.text()).then(t => p.textContent = t + " é")
        </script>"""
    final = far_site.url("/page", status=404, body=page, x_own="1", **HTML)
    outputs = await host.run(
        "web-render",
        url=far_site.url("/first", status=302, location=final),
        headers={"x-key": "secret"},
        options={"include_image": True, "image_screen_heights": 2, "user_agent": "me"},
    )
    assert outputs["text"].strip() == "fetched é"
    assert '<p id="p">fetched é</p>' in outputs["html"]
    assert (outputs["status_code"], outputs["ok"], outputs["final_url"]) == (404, False, final)
    assert outputs["headers"]["x-own"] == "1"
    assert struct.unpack(">II", outputs["image"][16:24]) == (1280, 1440)

    sent = dict(far_site.requests)
    assert (sent["/page"]["x-key"], sent["/page"]["user-agent"]) == ("secret", "me")
    assert "x-key" not in sent["/other"]
    assert site.requests == []


async def test_a_redirect_to_a_local_address_is_refused(host, far_site, site):
    with fails("PERMISSION_DENIED", "--allow-local-net"):
        await host.run(
            "web-render", url=far_site.url(status=302, location=site.url(host="127.0.0.1"))
        )
    assert site.requests == []


@pytest.mark.parametrize("limit", ["max_redirects", "max_body_bytes", "max_image_bytes"])
async def test_limits(host, far_site, limit):
    url = far_site.url(body="<p>a page", **HTML)
    for _ in range(2):
        url = far_site.url(status=302, location=url)
    with fails("OUT_OF_RANGE", limit):
        await host.run("web-render", url=url, options={limit: 1, "include_image": True})


async def test_a_page_that_never_ends(host, far_site):
    url = far_site.url("/held", body="<p>a page", **HTML)
    action = await host.start("web-render", url=url)
    await eventually(lambda: far_site.requests)
    browser = psutil.Process().children(recursive=True)
    await cancel(action)
    await eventually(lambda: all(is_gone(process.pid) for process in browser))
    with fails("DEADLINE_EXCEEDED", "options.timeout"):
        await host.run("web-render", url=url, options={"timeout": 1})
