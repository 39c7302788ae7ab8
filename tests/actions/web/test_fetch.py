import asyncio
import gzip
import ssl
import zlib

import h2.config
import h2.connection
import h2.events
import pytest
import trustme

from flow_lsp import Limits, RunOptions, flow
from tests.actions.calling import Host, cancel, fails, outputs_of
from tests.actions.web.serving import NEAR, serving

EVENTS = 'event: x\r\nid: 3\r\ndata: {"a":1}\r\n\r\n: note\n\ndata: hi\ndata:there\nretry: 5\n\n'


async def test_a_body_in_every_form(host, site):
    url = site.url(status=404, body='[1,{"é":2}]', content_type="application/json")
    outputs = await host.run("web-fetch", url=url)
    assert (outputs["status_code"], outputs["ok"]) == (404, False)
    assert outputs["json"] == outputs["items"] == [1, {"é": 2}]
    assert b"".join(outputs["body"]).decode() == outputs["text"] == '[1,{"é":2}]'
    assert outputs["headers"]["content-type"] == "application/json"


@pytest.mark.parametrize(
    ("query", "text"),
    [
        ({"body": b"\xe9", "content_type": "text/plain; charset=latin-1"}, "é"),
        ({"body": "\ufeffé", "content_type": "text/plain; charset=nonsense"}, "é"),
        ({"body": gzip.compress(b"packed"), "content_encoding": "gzip"}, "packed"),
        ({}, ""),
    ],
)
async def test_text_that_is_not_json(host, site, query, text):
    outputs = await host.run("web-fetch", url=site.url(**query))
    assert (outputs["text"], outputs["json"], outputs["items"]) == (text, None, [])


@pytest.mark.parametrize(
    ("kind", "body", "items"),
    [
        ("application/x-ndjson", '1\n\n"two"\r{"a":1}', [1, "two", {"a": 1}]),
        (
            "text/event-stream; charset=utf-8",
            EVENTS,
            [
                {"event": "x", "id": "3", "data": '{"a":1}', "json": {"a": 1}},
                {"event": "message", "id": "3", "data": "hi\nthere", "retry": "5"},
            ],
        ),
    ],
)
async def test_items_come_before_the_body_ends(host, site, kind, body, items):
    action = await host.start("web-fetch", url=site.url("/held", body=body, content_type=kind))
    assert await action["ok"].consume(timeout=20)
    first = await action["items"].next(timeout=20)
    site.released.set()
    assert [first, *(await outputs_of(action))["items"]] == items


@pytest.mark.parametrize(
    ("mode", "framing"), [("buffer", "content-length"), ("stream", "transfer-encoding")]
)
async def test_what_is_sent(host, site, mode, framing):
    options = {"request_body": mode, "user_agent": "me", "headers": {"X-B": 2, "x-a11-own": "é"}}
    outputs = await host.run(
        "web-fetch",
        url=site.url("/echo"),
        method="put",
        request_body=["a", {"b": 1}],
        options=options,
        headers={"x-a": "1", "x-b": "1", "x-a11-auth": "secret"},
    )
    assert outputs["json"] == {"method": "PUT", "body": 'a{"b":1}'}
    [(_, sent)] = site.requests
    assert (sent["x-a"], sent["x-b"], sent["user-agent"]) == ("1", "2", "me")
    assert {framing, "x-a11-own"} <= sent.keys() and "x-a11-auth" not in sent


async def test_each_part_of_a_response(host, site):
    last = site.url(fields=[("A", 1), ("a", 2), ("set-cookie", "x=1"), ("set-cookie", "y=2")])
    first = site.url("/old", status=301, location=last)
    outputs = await host.run("make_http_request", url=first)
    assert outputs["redirects"] == [{"url": first, "status": 301, "location": last}]
    assert (outputs["headers"]["a"], outputs["headers"]["set-cookie"]) == ("1, 2", "x=1\ny=2")
    assert outputs["fields"][2:4] == [["a", "1"], ["a", "2"]]
    assert (outputs["trailers"], outputs["pushes"]) == ({"checksum": "abc"}, [])
    connection = {"url": last, "http_version": "1.1", "secure": False, "reused": False}
    assert outputs["connection"] == connection


async def test_connections_are_reused_and_cookies_are_not(host, site):
    async def reused(**options):
        outputs = await host.run(
            "make_http_request", url=site.url(set_cookie="a=1"), options=options
        )
        assert outputs["trailers"] == {"checksum": "abc"}
        return outputs["connection"]["reused"]

    assert [await reused(), await reused(), await reused(reuse_connection=False)] == [
        False,
        True,
        False,
    ]
    assert not any("cookie" in headers for _, headers in site.requests)


async def test_redirects(host, site, far_site):
    post = {"method": "POST", "request_body": ["x"], "headers": {"authorization": "secret"}}
    for status, sent in (303, ["GET", ""]), (307, ["POST", "x"]):
        url = site.url(status=status, location=far_site.url("/echo"))
        assert list((await host.run("web-fetch", url=url, **post))["json"].values()) == sent
    assert not any("authorization" in headers for _, headers in far_site.requests)
    assert (await host.run("web-fetch", url=url, options={"max_redirects": 0}))[
        "status_code"
    ] == 307
    with fails("FAILED_PRECONDITION", "body again"):
        await host.run("web-fetch", url=url, options={"request_body": "stream"}, **post)
    with fails("INVALID_ARGUMENT", "http://"):
        await host.run("web-fetch", url=site.url(status=302, location="ftp://near.test/a"))


@pytest.mark.parametrize(
    "inputs",
    [
        {"url": "near.test/a"},
        {"url": "file:///nothing"},
        {"url": "http://near.test:99999"},
        {"url": "http://near.test/\0"},
        {"url": "http://é_\u200d.test/"},
        {"method": "GET /other"},
        {"options": {"headers": {"a": "secret\r\nb: 1"}}},
        {"options": {"headers": {"a b": "1"}}},
        {"options": {"http_version": "3"}},
        {"options": {"tls": {"ca-file": "x"}}},
    ],
)
async def test_a_bad_request_is_not_sent(host, site, inputs):
    with fails("INVALID_ARGUMENT"):
        await host.run("web-fetch", **{"url": site.url(), **inputs})
    assert site.requests == []


async def test_limits_and_cancelling(host, site):
    with fails("OUT_OF_RANGE", "max_body_bytes"):
        await host.run("web-fetch", url=site.url(body="abc"), options={"max_body_bytes": 2})
    with fails("DEADLINE_EXCEEDED", "options.timeout"):
        await host.run("web-fetch", url=site.url("/held"), options={"timeout": 0.05})
    action = await host.start("web-fetch", url=site.url("/held"))
    await action["ok"].consume()
    await cancel(action)
    assert len(asyncio.all_tasks()) == 1


async def test_a_failure_names_the_cause_and_no_credential(host, site):
    with fails("UNAVAILABLE", "cannot look up `none.test`"):
        await host.run("web-fetch", url="http://none.test")
    with fails("UNAVAILABLE", "cannot look up `xn--`"):
        await host.run("web-fetch", url="http://xn--/")
    assert (await host.run("web-fetch", url=site.url(host="both.test")))["ok"]
    with pytest.raises(
        Exception, match=r"UNAVAILABLE: .*far.test:\d+/a` failed: .*Errno"
    ) as caught:
        await host.run("web-fetch", url=site.url("/a", host="me:secret@far.test", key="secret"))
    assert "secret" not in str(caught.value)


async def test_tls(host, root):
    authority, context = trustme.CA(), ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    authority.issue_cert("near.test").configure_cert(context)
    authority.configure_trust(context)
    authority.cert_pem.write_to_path(root / "ca.pem")
    authority.issue_cert("me.test").private_key_and_cert_chain_pem.write_to_path(root / "me.pem")

    async def is_secure(name=None, **tls):
        outputs = await host.run("make_http_request", url=site.url(host=name), options={"tls": tls})
        return outputs["connection"]["secure"]

    with serving(tls=context) as site:
        assert await is_secure(ca_file="ca.pem") and await is_secure(verify_peer=False)
        with fails("UNAVAILABLE", "certificate verify failed"):
            await is_secure()
        with fails("UNAVAILABLE", "mismatch"):
            await is_secure(NEAR, ca_file="ca.pem")
        with fails("PERMISSION_DENIED", "--root"):
            await is_secure(ca_file="../ca.pem")
        context.verify_mode = ssl.CERT_REQUIRED
        assert await is_secure(ca_file="ca.pem", certificate_file="me.pem")


async def test_http2(host):
    async def answer(reader, writer):
        peer = h2.connection.H2Connection(h2.config.H2Configuration(client_side=False))
        peer.initiate_connection()
        while data := await reader.read(2**16):
            for event in peer.receive_data(data):
                if isinstance(event, h2.events.StreamEnded):
                    peer.send_headers(event.stream_id, [(":status", "200")])
                    peer.send_data(event.stream_id, b"two", end_stream=True)
            writer.write(peer.data_to_send())
        writer.close()

    async with await asyncio.start_server(answer, NEAR, 0) as server:
        url = f"http://near.test:{server.sockets[0].getsockname()[1]}"
        options = {"http_version": "2", "reuse_connection": False}
        outputs = await host.run("make_http_request", url=url, options=options)
    assert (outputs["body"], outputs["connection"]["http_version"]) == ([b"two"], "2")


@pytest.mark.parametrize(
    ("name", "compress"), [("gzip", gzip.compress), ("deflate", zlib.compress)]
)
@pytest.mark.parametrize("action", ["web-fetch", "make_http_request"])
async def test_a_compressed_body_that_is_cut_short(host, site, name, compress, action):
    body = compress(b"packed")
    whole = await host.run(action, url=site.url(body=body, content_encoding=name))
    assert whole["body"] == [b"packed"]
    assert (await host.run(action, url=site.url(content_encoding=name)))["body"] == []
    with fails("UNAVAILABLE", "incomplete"):
        await host.run(action, url=site.url(body=body[:-3], content_encoding=name))


@pytest.mark.parametrize(
    ("kind", "body", "words"),
    [
        ("text/plain", b"\n\xe9", "line 2, is not UTF-8"),
        ("text/event-stream", b"data: \xe9\n\n", "line 1, is not UTF-8"),
        ("application/x-ndjson", "1\n\nnope", "line 3, is not JSON"),
        ("application/json", "[1,", "is not JSON"),
    ],
)
async def test_a_body_that_is_not_what_it_says(host, site, kind, body, words):
    with fails("INVALID_ARGUMENT", "the body of", words):
        await host.run("web-fetch", url=site.url(body=body, content_type=kind))


async def test_the_option_charset_wins(host, site):
    url = site.url(body=b"\x80", content_type="text/plain; charset=utf-8")
    assert (await host.run("web-fetch", url=url, options={"charset": "cp1252"}))["text"] == "€"


async def test_an_event_is_held_to_the_size_of_a_value(host, site):
    url = site.url(body="data: 0123456789\n" * 50, content_type="text/event-stream")
    source = 'flow f { out n: integer\n p = run web-fetch(url: "URL")\n p.items | count -> n }'
    program = flow.loads(source.replace("URL", url))["f"]
    assert await program.invoke(registry=host.registry) == {"n": 1}
    with fails("RESOURCE_EXHAUSTED", "max_value_bytes"):
        await program.invoke(
            registry=host.registry, run_options=RunOptions(limits=Limits(max_value_bytes=400))
        )


@pytest.mark.parametrize("mode", ["buffer", "stream"])
@pytest.mark.parametrize(
    ("body", "headers", "sent"),
    [
        ([{"a": 1}], {}, "application/json"),
        ([[1]], {"Content-Type": "text/x"}, "text/x"),
        ([[1]], {"Content-Type": None}, "application/json"),
        (["{}"], {}, None),
        ([], {}, None),
    ],
)
async def test_the_content_type_of_a_request(host, site, mode, body, headers, sent):
    options = {"request_body": mode, "headers": headers}
    await host.run("web-fetch", url=site.url(), method="POST", request_body=body, options=options)
    assert site.requests[0][1].get("content-type") == sent


async def test_no_header_of_ours_follows_a_redirect_to_another_origin(host, site, far_site):
    url = site.url(status=302, location=site.url(status=302, location=far_site.url()))
    await host.run("web-fetch", url=url, options={"headers": {"X-Api-Key": "secret"}})
    requests = site.requests + far_site.requests
    assert [headers.get("x-api-key") for _, headers in requests] == ["secret", "secret", None]
    with fails("OUT_OF_RANGE", "max_redirects"):
        await host.run("web-fetch", url=url, options={"max_redirects": 1})


def test_the_end_of_the_event_loop_logs_nothing(host, site, caplog):
    for _ in range(10):
        assert asyncio.run(host.run("web-fetch", url=site.url()))["ok"]
    assert not [record for record in caplog.records if record.levelname == "ERROR"]


async def test_an_error_page_replaces_no_file(root, site):
    registry = Host(root, allow_write=True, allow_net=True, allow_local_net=True).registry
    steps = "page = run web-fetch(url: url)\n page.ok -> _\n"
    steps += 'run write_file(path: "kept", content: page.body)'
    save = flow.loads(f"flow f {{ in url: string\n {steps} }}")["f"]
    await save.invoke({"url": site.url(body="data")}, registry=registry)
    with fails("FAILED_PRECONDITION", "status 503"):
        await save.invoke({"url": site.url(body="busy", status=503)}, registry=registry)
    assert (root / "kept").read_text() == "data"


@pytest.mark.parametrize("action", ["web-fetch", "make_http_request"])
@pytest.mark.parametrize(
    ("status", "code"), [(400, "FAILED_PRECONDITION"), (404, "NOT_FOUND"), (503, "UNAVAILABLE")]
)
async def test_an_error_page_fails_unless_its_status_is_read(host, site, action, status, code):
    async def read(port):
        steps = f"page = run {action}(url: url)\n page.{port} -> o"
        plan = flow.loads(f"flow f {{ in url: string\n out o: any\n {steps} }}")["f"]
        return await plan.invoke(
            {"url": site.url(body="no", status=status)}, registry=host.registry
        )

    with fails(code, f"status {status}"):
        await read("body | count")
    assert await read("status_code") == {"o": status}
