"""What a host lets the standard actions do, and how a refusal is worded."""

from msgspec import Struct

from flow_lsp.base.status import StatusCode, StatusException, failure


class Permissions(Struct, frozen=True, kw_only=True, eq=False):
    """The keywords of one call of `register_standard_actions`."""

    roots: tuple[str, ...]
    """Full paths, with no links in them."""
    current_directory: str
    allow_write: bool = False
    allow_run: bool = False
    allow_net: bool = False
    allow_local_net: bool = False
    allow_audio: bool = False
    allow_env: frozenset[str] = frozenset()
    unrestricted: bool = False
    inherit_environment: bool = False
    standard_streams: bool = True


def how_to_allow(permission: str) -> str:
    """The flag and the keyword that grant a field of `Permissions`."""
    flag = {"roots": "root DIR", "allow_env": "allow-env NAME"}.get(permission, permission)
    return f"allow it with `--{flag.replace('_', '-')}` (in Python, `{permission}`)"


def refusal(reason: str, permission: str) -> StatusException:
    return failure(StatusCode.PERMISSION_DENIED, f"{reason}; {how_to_allow(permission)}")
