import pytest
import trustme

from flow_lsp.base.errors import InputError
from flow_lsp.remote.safety import Token, foreign_host, foreign_request, server_tls


def test_the_token_is_that_of_the_environment_or_else_made(monkeypatch):
    monkeypatch.setenv("FLOW_TOKEN", "sesame\n")
    token = Token()
    assert not token.is_made and token.authorizes("Bearer sesame")
    assert not any(map(token.authorizes, [None, "", "sesame", "Bearer ", "Bearer sésame"]))
    monkeypatch.setenv("FLOW_TOKEN", "")
    assert Token().is_made and Token().text != Token().text


@pytest.mark.parametrize(
    ("bound", "host", "origin", "is_refused"),
    [
        ("127.0.0.1", "127.0.0.1:80", None, False),
        ("127.0.0.1", "localhost:81", "http://localhost:81", False),
        ("::1", "[::1]:81", "https://[::1]:81", False),
        ("127.0.0.1", "127.0.0.1:81", "https://app.example", False),
        ("0.0.0.0", "flows.example", "https://flows.example", False),
        ("127.0.0.1", "localhost:81", "http://localhost:82", True),
        ("127.0.0.1", "rebound.example:81", "http://rebound.example:81", True),
        ("127.0.0.1", "127.0.0.1:81", "null", True),
        ("127.0.0.1", "127.0.0.1:81", "http://[", True),
    ],
)
def test_foreign_origins_are_refused(bound, host, origin, is_refused):
    assert bool(foreign_request(bound, host, origin, ["https://app.example/"])) == is_refused


def test_a_server_of_pages_on_loopback_wants_a_loopback_name():
    assert foreign_host("127.0.0.1", "rebound.example:81") and foreign_host("127.0.0.1", None)
    assert not foreign_host("127.0.0.1", "localhost:81")
    assert not foreign_host("0.0.0.0", "flows.example")


def test_a_bad_certificate_is_named(tmp_path):
    pem = tmp_path / "both.pem"
    with pytest.raises(InputError, match="No such file"):
        server_tls(str(pem))
    pem.write_text("hello")
    with pytest.raises(InputError, match="not a PEM certificate"):
        server_tls(str(pem))
    trustme.CA().issue_cert("127.0.0.1").private_key_and_cert_chain_pem.write_to_path(pem)
    assert server_tls(str(pem)) and server_tls(None) is None
