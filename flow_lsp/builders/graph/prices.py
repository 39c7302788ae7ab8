"""Models' prices, given as a table."""

from collections.abc import Iterator, Mapping
from typing import Any, Self

from flow_lsp.builders.graph.parts import ConfigError
from flow_lsp.runtime.api.events import Price


class Prices(Mapping[str, Price]):
    """Prices from a table, for `RunOptions(prices=...)`."""

    def __init__(self, prices: Mapping[str, Price] | None = None) -> None:
        self._prices = dict(prices or {})

    @classmethod
    def empty(cls) -> Self:
        return cls()

    def merged(self, table: Mapping[str, Any]) -> Self:
        """A copy that adds `{"models": {NAME: {"input": DOLLARS, "output": DOLLARS}}}`."""
        prices = dict(self._prices)
        try:
            for name, row in table["models"].items():
                amounts = {key: amount for key, amount in row.items() if key != "provider"}
                model = f"{row['provider']}/{name}" if "provider" in row else name
                prices[model] = Price(**amounts)
        except (KeyError, TypeError, AttributeError):
            wanted = '{"models": {NAME: {"input": DOLLARS, "output": DOLLARS}}}'
            raise ConfigError(f"a table of prices is {wanted}") from None
        return type(self)(prices)

    def __getitem__(self, model: str) -> Price:
        return self._prices[model]

    def __iter__(self) -> Iterator[str]:
        return iter(self._prices)

    def __len__(self) -> int:
        return len(self._prices)
