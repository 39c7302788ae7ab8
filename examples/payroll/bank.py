"""A pretend bank. Its ledger is a folder with a file for each transfer."""

from decimal import Decimal
from pathlib import Path

from flow_lsp import Action, ActionRegistry

registry = ActionRegistry()


def transfer(to: str, amount: Decimal, key: str) -> str:
    """As a real bank does, it counts a repeated key once."""
    Path("ledger").mkdir(exist_ok=True)
    Path("ledger", key).write_text(f"{to}: {amount}\n", encoding="utf-8")
    return f"{amount} to {to}"


@registry.action
def pay(name: str, amount: Decimal, action: Action) -> str:
    return transfer(name, amount, action.idempotency_key)


@registry.action(confirm=True)
def wire_tax(amount: Decimal, action: Action) -> str:
    return transfer("the tax office", amount, action.idempotency_key)
