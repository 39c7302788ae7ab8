"""A web site on loopback, and a network in which nothing else can be looked up or reached."""

import json
import socket
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, urlencode, urlsplit

import pytest

from flow_lsp.actions.web import addresses

NEAR, FAR = "127.0.0.1", "127.0.0.2"
NAMES = {"near.test": [NEAR], "far.test": [FAR], "both.test": [FAR, NEAR], NEAR: [NEAR], FAR: [FAR]}


@pytest.fixture(autouse=True)
def names(monkeypatch):
    """What each name resolves to. A test may change it."""
    table, look_up, connect = dict(NAMES), socket.getaddrinfo, socket.socket.connect

    def resolve(host, port, *arguments, **options):
        if host not in table:
            raise socket.gaierror(socket.EAI_NONAME, "Name or service not known")
        kind = {"type": socket.SOCK_STREAM, "flags": socket.AI_NUMERICHOST}
        return [answer for address in table[host] for answer in look_up(address, port, **kind)]

    def connect_on_loopback(self, address):
        assert address[0] in (NEAR, FAR)
        return connect(self, address)

    monkeypatch.setattr(socket, "getaddrinfo", resolve)
    monkeypatch.setattr(socket.socket, "connect", connect_on_loopback)
    return table


@pytest.fixture
def far_is_public(monkeypatch):
    """Lets one loopback address play a public site."""
    monkeypatch.setattr(addresses, "is_public", lambda address: str(address) == FAR)


class Pages(BaseHTTPRequestHandler):
    """`/echo` tells what it was sent. Any other path answers as its query says."""

    protocol_version = "HTTP/1.1"

    def do_GET(self):
        url, sent = urlsplit(self.path), self._body()
        self.server.requests.append((url.path, {k.lower(): v for k, v in self.headers.items()}))
        query = parse_qsl(url.query, encoding="latin-1")
        body = dict(query).get("body", "").encode("latin-1")
        if url.path == "/echo":
            body = json.dumps({"method": self.command, "body": sent.decode()}).encode()
        self.send_response(int(dict(query).get("status", 200)))
        for name, value in query:
            if name not in ("status", "body"):
                self.send_header(name, value)
        self.send_header("transfer-encoding", "chunked")
        self.end_headers()
        self.wfile.write(b"%x\r\n%s\r\n" % (len(body), body) if body else b"")
        if url.path == "/held":
            self.server.released.wait(30)
        self.wfile.write(b"0\r\nChecksum: abc\r\n\r\n")

    do_POST = do_PUT = do_GET

    def _body(self):
        if self.headers["transfer-encoding"] != "chunked":
            return self.rfile.read(int(self.headers["content-length"] or 0))
        body = b""
        while size := int(self.rfile.readline(), 16):
            body += self.rfile.read(size + 2)[:-2]
        self.rfile.readline()
        return body

    def log_message(self, *_):
        pass


class Site(ThreadingHTTPServer):
    def __init__(self, address, tls):
        super().__init__((address, 0), Pages)
        if tls:
            self.socket = tls.wrap_socket(self.socket, server_side=True)
        self.requests, self.released = [], threading.Event()
        self.scheme, self.host = (
            "https" if tls else "http",
            "far.test" if address == FAR else "near.test",
        )

    def server_bind(self):
        self.socket.bind(self.server_address)  # The usual one looks its own name up.
        self.port = self.socket.getsockname()[1]

    def handle_error(self, *_):
        pass  # Clients hang up on purpose.

    def url(self, path="/", fields=(), host=None, **query):
        query = urlencode([*fields, *((name.replace("_", "-"), v) for name, v in query.items())])
        return f"{self.scheme}://{host or self.host}:{self.port}{path}?{query}".removesuffix("?")


@contextmanager
def serving(address=NEAR, tls=None):
    with Site(address, tls) as site:
        threading.Thread(target=site.serve_forever, args=[0.01], daemon=True).start()
        try:
            yield site
        finally:
            site.released.set()
            site.shutdown()


@pytest.fixture
def site():
    with serving() as near:
        yield near


@pytest.fixture
def far_site(far_is_public):
    with serving(FAR) as far:
        yield far
