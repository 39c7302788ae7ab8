"""Which names of headers, variables, ports, fields and actions suggest a secret."""

import re
from functools import lru_cache

HINTS = ("key", "token", "secret", "pass", "pwd", "auth", "credential", "cookie", "jwt", "bearer")
"""Every secret's name contains one of these, in some case."""

_LONGEST_NAME = 128
_WORD = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+")
_ANYWHERE = re.compile(
    r"(?:api|access|private|secret) ?key|secrets?\b|passw(?:or)?d|passphrase|passcode"
    r"|authorization|credential|cookie"
)
_SETTINGS = frozenset({"dev", "live", "new", "old", "prod", "production", "staging", "test", "v"})
"""Words that may follow a secret's name, as in `STRIPE_KEY_LIVE`."""
_LAST = re.compile(r"[a-z]*token|o?auth|jwt|bearer")
_ORDINARY_KEYS = frozenset(
    {"by", "cache", "composite", "dedup", "foreign", "group", "has", "hash", "idempotency"}
    | {"index", "is", "issue", "join", "lookup", "map", "object", "partition", "primary"}
    | {"project", "public", "range", "routing", "row", "s", "shard", "sort", "unique"}
)
"""The words before `key` that make it a key of data. `s` is what is left of `s3`."""
_ACCOUNTS = frozenset({"admin", "database", "db", "login", "mail", "smtp", "user"})


@lru_cache(4096)
def is_secret_name(name: str) -> bool:
    """Names are compared by words, so `accessToken`, `ACCESS_TOKEN` and `access-token` are one."""
    words = [word.lower() for word in _WORD.findall(name[-_LONGEST_NAME:])]
    if _ANYWHERE.search(" ".join(words)):
        return True
    while len(words) > 1 and words[-1] in _SETTINGS:
        words.pop()
    match words:
        case [*_, before, "key"]:
            return before not in _ORDINARY_KEYS
        case [*_, before, "pass"]:
            return before in _ACCOUNTS or name.isupper()
        case [*_, "pwd"]:
            return name != "PWD"  # The shell's current directory.
    return bool(words and _LAST.fullmatch(words[-1]))
