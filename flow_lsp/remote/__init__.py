"""Flows across machines. Each part is imported by its own name, so that none loads another."""

from flow_lsp.base.plugins import storage_openers


def _storage_at(address: str) -> object:
    """NATS and the runtime are imported only when a store has an address."""
    from flow_lsp.base.extras import require_extra
    from flow_lsp.remote.connecting import is_nats

    if not is_nats(address):
        return None
    require_extra("nats", "a store on NATS", "nats")
    from flow_lsp.remote.nats.store.storage import JetStreamStorage

    return JetStreamStorage(address)


storage_openers.append(_storage_at)
