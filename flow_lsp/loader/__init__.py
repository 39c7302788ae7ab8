"""Source and an environment to a runnable program, for a command, Python, a peer or a model."""

from flow_lsp.base import plugins


def _register_flow(
    registry: object, source: str | bytes, name: str | None, source_name: str
) -> object:
    """The checker and the runtime are imported only when a flow is registered."""
    from flow_lsp.loader.programs import register_one

    return register_one(source, registry, name, source_name)


plugins.register_flow = _register_flow
