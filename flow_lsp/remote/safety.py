"""Where a server of ours listens, and who may reach it. All of them share these rules."""

import hmac
import os
import secrets
import ssl
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from ipaddress import ip_address
from urllib.parse import urlsplit

from flow_lsp.base.errors import InputError
from flow_lsp.base.wording import quoted

TOKEN_VARIABLE = "FLOW_TOKEN"
LOOPBACK = "127.0.0.1"


class Token:
    """The secret that a client must send: the given text, else `FLOW_TOKEN`, else one made now."""

    def __init__(self, given: str | None = None) -> None:
        chosen = given or token_in_environment()
        self.is_made = not chosen
        """Whether the token was generated here, so that the server has to print it."""
        self.text = chosen or secrets.token_urlsafe(24)

    def matches(self, shown: str | None) -> bool:
        return hmac.compare_digest(_bytes(shown or ""), _bytes(self.text))

    def authorizes(self, authorization: str | None) -> bool:
        """Whether an `Authorization` header carries the token."""
        scheme, _, shown = (authorization or "").partition(" ")
        return scheme.lower() == "bearer" and self.matches(shown.strip())


def token_in_environment() -> str:
    token = os.environ.get(TOKEN_VARIABLE, "").strip()
    if not (token.isascii() and token.isprintable()):
        raise InputError(f"{TOKEN_VARIABLE} travels in a header, so it must be printable ASCII")
    return token


def is_loopback(host: str) -> bool:
    try:
        return ip_address(host).is_loopback
    except ValueError:
        return host.lower() == "localhost"


def foreign_request(
    bound_host: str, host: str | None, origin: str | None, allowed_origins: Collection[str] = ()
) -> str | None:
    """Why a request with these `Host` and `Origin` headers is refused, or None if it is not.

    A site can point its own name at a loopback address, and its pages then have an `Origin`
    that equals the `Host`. So a server on loopback takes a page only from a loopback name.
    """
    if origin is None or origin.lower() in (each.lower().rstrip("/") for each in allowed_origins):
        return None
    try:
        page = urlsplit(origin.lower())
        name = page.hostname or ""
    except ValueError:
        return "the Origin header is malformed"
    is_own = page.scheme in ("http", "https") and page.netloc == (host or "").lower()
    if is_own and (is_loopback(name) or not is_loopback(bound_host)):
        return None
    return "pages of another origin may not use this server"


def foreign_host(bound_host: str, host: str | None) -> bool:
    """Whether a server on loopback was reached by another name, as a rebound site's page would.

    A browser sends no `Origin` when it fetches from its own site, so the page checks `Host` too.
    """
    try:
        name = urlsplit(f"//{host or ''}").hostname or ""
    except ValueError:
        return True
    return is_loopback(bound_host) and not is_loopback(name)


def server_tls(certificate: str | None, key: str | None = None) -> ssl.SSLContext | None:
    """`certificate` is a PEM chain, which holds the key too unless `key` is given."""
    if certificate is None:
        if key is not None:
            raise InputError("`--tls-key` needs `--tls-cert`")
        return None
    context = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    try:
        context.load_cert_chain(certificate, key, password=_no_password)
    except OSError as error:
        is_malformed = isinstance(error, ssl.SSLError)
        why = "not a PEM certificate with its key" if is_malformed else error.strerror
        raise InputError(f"{', '.join(filter(None, (certificate, key)))}: {why}") from None
    return context


@contextmanager
def refusing_to_listen(host: str, port: int) -> Iterator[None]:
    """Turns a failure to bind into a message."""
    try:
        yield
    except OSError as error:
        why = os.strerror(error.errno) if error.errno and error.errno > 0 else error
        raise InputError(f"cannot listen on {host}:{port}: {why}") from None
    except (UnicodeError, TypeError):
        message = f"cannot listen on {quoted(host)}: it cannot be the name of a host"
        raise InputError(message) from None


def address_of(scheme: str, host: str, port: int, tls: ssl.SSLContext | None) -> str:
    return f"{scheme}{'s' * bool(tls)}://{f'[{host}]' if ':' in host else host}:{port}"


def _no_password() -> str:
    raise InputError("the TLS key is encrypted; give one without a passphrase")


def _bytes(text: str) -> bytes:
    return text.encode(errors="surrogatepass")


def redacted_url(url: str) -> str:
    """An address without the parts that may hold a credential."""
    parts = urlsplit(url)
    return f"{parts.scheme}://{parts.netloc.rpartition('@')[2]}{parts.path}"
