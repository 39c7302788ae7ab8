"""Credentials and certificates for a NATS server, from the variables that the `nats` CLI uses."""

import os
import re
import ssl
from base64 import b64encode
from collections.abc import Iterable
from pathlib import Path
from typing import Any
from urllib.parse import SplitResult, unquote

from nats import errors

from flow_lsp.base.wording import quoted

_TEXTS = {"NATS_USER": "user", "NATS_PASSWORD": "password", "NATS_TOKEN": "token"}
_SEED = re.compile(rb"^\s*(SUA[A-Z2-7]{55})\s*$", re.MULTILINE)
_JWT = re.compile(rb"BEGIN NATS USER JWT-+\s+([\w.=-]+)")


class Unusable(errors.Error):
    """A bad credentials file. As a `nats` error, it lets the client keep trying to reconnect."""

    def __init__(self, variable: str, wanted: str, cause: OSError | None = None) -> None:
        # The value is not repeated, since the secret itself may have been put there.
        why = f": {cause.strerror}" if cause and not isinstance(cause, ssl.SSLError) else ""
        super().__init__(f"{quoted(variable)} must name a file with {wanted}{why}")

    def __str__(self) -> str:
        return str(self.args[0])


def credentials_for(servers: Iterable[SplitResult]) -> dict[str, Any]:
    """Arguments for `Client.connect`. Files are checked here, since a bad one hangs the client."""
    for server in servers:
        if server.username and server.password is None:
            return {"token": unquote(server.username)}
        if server.username:
            return {"user": unquote(server.username), "password": unquote(server.password or "")}
    given: dict[str, Any] = {k: os.environ[v] for v, k in _TEXTS.items() if os.environ.get(v)}
    if os.environ.get("NATS_CREDS"):
        _user_jwt()
        _seed_in("NATS_CREDS")
        # The file is read again for each connection, since it is renewed before it expires.
        return given | {"user_jwt_cb": _user_jwt, "signature_cb": _signature}
    if os.environ.get("NATS_NKEY"):
        return given | {"nkeys_seed_str": _seed_in("NATS_NKEY").decode()}
    return given


def _found(variable: str, pattern: re.Pattern[bytes], wanted: str) -> bytes:
    try:
        found = pattern.search(Path(os.environ.get(variable, "")).read_bytes())
    except OSError as error:
        raise Unusable(variable, wanted, error) from None
    if found is None:
        raise Unusable(variable, wanted)
    return found[1]


def _seed_in(variable: str) -> bytes:
    return _found(variable, _SEED, "a user's seed")


def _user_jwt() -> bytes:
    return _found("NATS_CREDS", _JWT, "a user's JWT")


def _signature(nonce: str) -> bytes:
    import nkeys  # type: ignore[import-untyped]

    return b64encode(nkeys.from_seed(bytearray(_seed_in("NATS_CREDS"))).sign(nonce.encode()))


def tls_for(servers: Iterable[SplitResult]) -> ssl.SSLContext | None:
    authority, certificate, key = (
        os.environ.get(f"NATS_{name}") or None for name in ("CA", "CERT", "KEY")
    )
    if not (authority or certificate or any(each.scheme == "tls" for each in servers)):
        return None
    try:
        context = ssl.create_default_context(cafile=authority)
    except OSError as error:
        raise Unusable("NATS_CA", "PEM certificates", error) from None
    try:
        if certificate:
            context.load_cert_chain(certificate, key, password="")  # Or OpenSSL would prompt.
    except OSError as error:
        wanted = "a PEM certificate, whose unencrypted key is there too or in `NATS_KEY`"
        raise Unusable("NATS_CERT", wanted, error) from None
    return context
