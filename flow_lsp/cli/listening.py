"""The flags of every command that listens: where, and with which certificate."""

import argparse

from flow_lsp.remote.safety import LOOPBACK


def add_listening_arguments(parser: argparse.ArgumentParser, default_port: int) -> None:
    """They give `host`, `port`, `tls_cert`, `tls_key` and `allow_origin`."""
    add = parser.add_argument_group("listening").add_argument
    add("--host", default=LOOPBACK, help="the address to listen on (default: %(default)s)")
    purpose = "the port to listen on, or 0 for any free one (default: %(default)s)"
    add("--port", type=_port, default=default_port, metavar="N", help=purpose)
    add("--tls-cert", metavar="FILE", help="serve TLS with this PEM certificate chain")
    add("--tls-key", metavar="FILE", help="its private key, if that is in another file")
    purpose = "let the pages of this origin connect, as in https://app.example (repeatable)"
    add("--allow-origin", action="append", default=[], metavar="ORIGIN", help=purpose)


def _port(written: str) -> int:
    if not (written.isascii() and written.isdigit() and int(written) < 2**16):
        raise argparse.ArgumentTypeError("a port is a number from 0 to 65535")
    return int(written)
