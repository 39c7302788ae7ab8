"""Importing and using the network packages leaves the host's process as it was."""

import subprocess
import sys

IMPORTS = """
import logging, pkgutil
from importlib import import_module

def state():
    loggers = logging.root, logging.getLogger("asyncio")
    return [(each.level, each.filters[:], each.handlers[:]) for each in loggers]

before = state()
for name in ("remote", "mcp", "builders", "chat", "ui"):
    package = import_module(f"flow_lsp.{name}")
    for module in pkgutil.walk_packages(package.__path__, f"{package.__name__}."):
        if "a11" not in module.name:
            import_module(module.name)
assert state() == before, state()
"""
SERVES = """
import signal
from flow_lsp import ui

def own(*_):
    pass

signal.signal(signal.SIGTERM, own)
ui.serve(port=0)
assert signal.getsignal(signal.SIGTERM) is own
"""


def test_importing_changes_no_shared_logger():
    subprocess.run([sys.executable, "-c", IMPORTS], check=True)


def test_the_page_puts_back_the_hosts_signal_handler():
    with subprocess.Popen([sys.executable, "-c", SERVES], stdout=subprocess.PIPE) as host:
        assert b"The page is at" in host.stdout.readline()
        host.terminate()
        assert host.wait(20) == 0
