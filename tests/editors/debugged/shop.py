from collections.abc import Iterator
from decimal import Decimal

from pydantic import BaseModel

from flow_lsp import ActionRegistry

registry = ActionRegistry()
PRICES = {"tea": Decimal("4.50"), "kettle": Decimal("32.00")}


class Order(BaseModel):
    sku: str
    amount: int


@registry.action(output="orders")
def list_orders(customer: str) -> Iterator[Order]:
    for sku, amount in (("tea", 2), ("kettle", 7), ("spoon", 1)):
        yield Order(sku=sku, amount=amount)


@registry.action
def price(sku: str) -> Decimal:
    return PRICES[sku]
