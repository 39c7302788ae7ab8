from ipaddress import ip_address

import pytest

from flow_lsp.actions.web import client
from flow_lsp.actions.web.addresses import is_public
from tests.actions.calling import Host, fails
from tests.actions.web.serving import NEAR

NOT_PUBLIC = """
    0.0.0.0 127.8.8.8 10.0.0.1 172.31.0.1 192.168.1.1 169.254.1.1 100.64.0.1 224.0.0.1 240.0.0.1
    255.255.255.255 :: ::1 fe80::1%eth0 fd00::1 fec0::1 ff02::1 ::ffff:127.0.0.1 ::10.0.0.1
    64:ff9b::10.0.0.1 2002:7f00:1:: 2001::1
"""


def test_which_addresses_are_public():
    public = ["11.0.0.1", "172.32.0.1", "2600::1", "::ffff:11.0.0.1", "64:ff9b::11.0.0.1"]
    assert [
        text for text in [*NOT_PUBLIC.split(), *public] if is_public(ip_address(text))
    ] == public


@pytest.fixture
def guarded(root):
    return Host(root, allow_net=True)


@pytest.mark.parametrize("name", ["web-fetch", "make_http_request", "web-render"])
@pytest.mark.parametrize("spelling", [NEAR, "near.test"])
async def test_loopback_is_refused(guarded, site, name, spelling):
    with fails("PERMISSION_DENIED", spelling, "`--allow-local-net`"):
        await guarded.run(name, url=site.url(host=spelling))
    assert site.requests == []


async def test_a_redirect_is_guarded(guarded, site, far_site):
    with fails("PERMISSION_DENIED", "near.test"):
        await guarded.run("web-fetch", url=far_site.url(status=302, location=site.url()))
    assert (len(far_site.requests), site.requests) == (1, [])


async def test_one_local_address_among_the_answers_is_enough(guarded, far_site):
    with fails("PERMISSION_DENIED", NEAR):
        await guarded.run("web-fetch", url=far_site.url(host="both.test"))


async def test_the_address_that_was_judged_is_the_one_used(guarded, far_site, names, monkeypatch):
    async def judge_then_rebind(*arguments):
        allowed = await judge(*arguments)
        names["far.test"] = [NEAR]
        return allowed

    judge = client.allowed_addresses
    monkeypatch.setattr(client, "allowed_addresses", judge_then_rebind)
    assert (await guarded.run("web-fetch", url=far_site.url(body="far")))["text"] == "far"


async def test_connections_are_not_shared_between_registrations(host, guarded, site):
    assert (await host.run("web-fetch", url=site.url()))["ok"]
    with fails("PERMISSION_DENIED"):
        await guarded.run("web-fetch", url=site.url())


async def test_a_proxy_in_the_environment_is_not_used(guarded, site, far_site, monkeypatch):
    monkeypatch.setenv("http_proxy", site.url())
    await guarded.run("web-fetch", url=far_site.url())
    assert (len(far_site.requests), site.requests) == (1, [])
