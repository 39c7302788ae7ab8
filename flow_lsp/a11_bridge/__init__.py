"""A11's registries and actions, used through its public API. Only the `a11` extra needs this."""

from flow_lsp.base.plugins import registry_adapters


def _adapt_registry(given: object) -> object:
    """A11 and the runtime are imported only when one of A11's objects turns up."""
    if not any(cls.__module__.startswith("a11.") for cls in type(given).__mro__):
        return None
    from flow_lsp.a11_bridge.registry import view_of

    return view_of(given)


registry_adapters.append(_adapt_registry)
