"""A project whose Python and flows are changed together, in each editor."""

import subprocess

from tests.editors.setting import OUR_PROGRAMS

ACTIONS = """\
from pydantic import BaseModel

from flow_lsp import ActionRegistry

registry = ActionRegistry()


class Order(BaseModel):
    customer: str


@registry.action(name="get-order", output="order")
def get_order(key: str) -> Order:
    return Order(customer=key.title())
"""
FLOW = """\
flow %s {
  out who: string
  found = run get-order(key: "ada")
  found.order.customer -> who
}
"""
CALLERS = {
    "receipt.flow": FLOW % "receipt",
    "refund.flow": FLOW % "refund",
    "jobs.py": f'NIGHTLY = """\n{FLOW % "nightly"}"""\n',
}


def copy_shop(folder):
    folder.mkdir(exist_ok=True)
    for name, text in {"pyproject.toml": "", "shop.py": ACTIONS, **CALLERS}.items():
        (folder / name).write_text(text)
    return folder


def assert_shop_is_renamed(folder):
    for name in CALLERS:
        assert "find-order(number:" in (folder / name).read_text()
    run = ["run", "refund.flow", "--actions=shop:registry"]
    for words, printed in (["check", "--strict"], ""), (run, "Ada"):
        command = [OUR_PROGRAMS / "flow", *words]
        done = subprocess.run(command, cwd=folder, capture_output=True, text=True)
        assert done.returncode == 0, done
        assert printed in done.stdout
