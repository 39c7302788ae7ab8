"""What a peer may use of this process, beside the limits of each run."""

from msgspec import Struct


class PeerLimits(Struct, frozen=True, kw_only=True):
    max_sessions: int = 1024
    max_runs: int = 1024
    """Calls that one session has running here."""
    max_streams: int = 16_384
    """Ports and nodes that one session has open."""
    max_published_bytes: int = 64 * 2**20
    """How much is kept of the streams that a peer sends with `tee`."""
    max_published_nodes: int = 1024
    idle_seconds: float = 900
    """How long a session with no call stays open."""
    silence_seconds: float = 8
    """How long a peer with a call under way may send nothing before it counts as lost."""
    drain_seconds: float = 30
    """How long calls get to finish once the host is told to stop."""
