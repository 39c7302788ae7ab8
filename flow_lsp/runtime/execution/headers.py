"""Which of its caller's headers an action gets."""

from collections.abc import Mapping, Sequence

from flow_lsp.runtime.values.conversions import utf8
from flow_lsp.runtime.values.media import glob_matches

INHERITED_PREFIX = "x-a11-"
API_KEY = "x-a11-llm-api-key"
BASE_URL = "x-a11-llm-base-url"
PROVIDER = "x-a11-llm-provider"
IDENTITY = "x-a11-auth"
IDEMPOTENCY_KEY = "x-flow-idempotency-key"
"""How a call's key reaches a peer. No handler sees it as a header."""


def as_headers(given: Mapping[str, object] | None) -> dict[str, bytes]:
    return {name.lower(): utf8(value) for name, value in given.items()} if given else {}


def passed_on(
    headers: dict[str, bytes], *, wants_key: bool, forwarded: Sequence[str] = ()
) -> dict[str, bytes]:
    """The headers that a callee inherits.

    The API key needs `wants_key`, or a glob in `forwarded`.
    """
    return {
        name: value
        for name, value in headers.items()
        if (name.startswith(INHERITED_PREFIX) and (wants_key or name != API_KEY))
        or any(glob_matches(glob, name) for glob in forwarded)
    }
