"""Starts a program that serves the page."""

import os
import re
import subprocess
from contextlib import contextmanager
from pathlib import Path

ROOT = Path(__file__).parents[2]


@contextmanager
def serving(*command, cwd=None, **variables):
    """Gives the address that it prints. It must end well when it is told to."""
    env = {**os.environ, "PYTHONPATH": str(ROOT), "FLOW_TOKEN": "", **variables}
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True, cwd=cwd, env=env) as server:
        try:
            yield re.search(r"(http|ws)s?://[^\s,]+", server.stdout.readline())[0]
        finally:
            server.terminate()
            assert server.wait(20) == 0
