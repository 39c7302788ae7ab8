"""Three pretend shops, for `best-price.flow`. One of them is always down."""

import asyncio
from collections.abc import AsyncIterator

from pydantic import BaseModel

from flow_lsp import ActionRegistry, Status, StatusCode

registry = ActionRegistry()

PRICES = {"north": [31.0, 27.5], "south": [29.9, 24.0, 26.5]}


class Offer(BaseModel):
    shop: str
    price: float


@registry.action(output="offers")
async def search(shop: str, item: str) -> AsyncIterator[Offer]:
    """The offers that a shop has for an item, as it finds them."""
    if shop not in PRICES:
        raise Status(StatusCode.UNAVAILABLE, f"{shop} does not answer").to_exception()
    for price in PRICES[shop]:
        await asyncio.sleep(0.3)
        yield Offer(shop=shop, price=price)
