"""A function for each message, which turns it into a question for `flow_lsp.ide`."""

from flow_lsp.server.handlers import (  # noqa: F401
    assistance,
    changes,
    commands,
    documents,
    navigation,
    running,
    views,
)
from flow_lsp.server.handlers.register import install
from flow_lsp.server.server import Server


def new_server() -> Server:
    server = Server()
    install(server)
    return server
