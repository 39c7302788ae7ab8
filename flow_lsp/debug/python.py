"""`python: true`: Python's own debugger in the same process, for breakpoints in handlers."""

import sys
from importlib import import_module

from flow_lsp.base.errors import InputError
from flow_lsp.debug.connection import Connection


def wait_for_python_debugger(connection: Connection, debugpy_path: str) -> None:
    """Tell the editor where debugpy listens, and return when it has set its breakpoints there."""
    if debugpy_path:
        sys.path.append(debugpy_path)
    try:
        debugpy = import_module("debugpy")
    except ImportError:
        raise InputError("`python` needs Python's debugger: `pip install debugpy`") from None
    finally:
        if debugpy_path:
            sys.path.remove(debugpy_path)
    debugpy.configure(subProcess=False)
    try:
        host, port = debugpy.listen(("127.0.0.1", 0))
    except RuntimeError as error:
        raise InputError(f"Python's debugger did not start: {error}") from None
    connection.event("flow/attachPython", host=host, port=port)
    debugpy.wait_for_client()
