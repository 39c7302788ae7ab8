"""Which addresses the network actions may reach."""

import asyncio
import socket
from ipaddress import IPv4Address, IPv6Address, IPv6Network, ip_address

from flow_lsp.actions.permissions import Permissions, refusal
from flow_lsp.base.status import StatusCode, failure
from flow_lsp.base.wording import quoted

_UNICAST = IPv6Network("2000::/3")
_TRANSLATED = IPv6Network("64:ff9b::/96")


async def allowed_addresses(permissions: Permissions, host: str, port: int) -> list[str]:
    """Resolve and check a host. Connect to these addresses: a second look-up could differ."""
    loop = asyncio.get_running_loop()
    try:
        answers = await loop.getaddrinfo(host, port, type=socket.SOCK_STREAM)
    except (OSError, UnicodeError) as error:
        reason = getattr(error, "strerror", None) or error
        raise failure(StatusCode.UNAVAILABLE, f"cannot look up {quoted(host)}: {reason}") from None
    addresses = list(dict.fromkeys(str(answer[4][0]) for answer in answers))
    if not permissions.allow_local_net:
        for address in addresses:
            if not is_public(ip_address(address)):
                named = quoted(host) + ("" if host == address else f", at `{address}`,")
                raise refusal(f"{named} is a private or loopback address", "allow_local_net")
    return addresses


def is_public(address: IPv4Address | IPv6Address) -> bool:
    """An IPv6 address that embeds an IPv4 address is judged by the embedded one."""
    if isinstance(address, IPv4Address):
        return address.is_global and not address.is_multicast
    if address in _TRANSLATED:
        return is_public(IPv4Address(address.packed[-4:]))
    if carried := address.ipv4_mapped or address.sixtofour:
        return is_public(carried)
    return address in _UNICAST and address.is_global
