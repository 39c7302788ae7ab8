import sys

from tests.actions.calling import fails


async def test_a_missing_extra_is_named(host, site, monkeypatch):
    monkeypatch.setitem(sys.modules, "playwright", None)
    with fails("FAILED_PRECONDITION", "`browser` extra"):
        await host.run("web-render", url=site.url())
