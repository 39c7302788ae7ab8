"""What models' tokens cost, and how much a run may spend."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from decimal import Decimal
from typing import Self

from flow_lsp.base.status import StatusCode, invalid
from flow_lsp.base.wording import quoted
from flow_lsp.runtime.execution.events import Event, ModelUsed, StepStarted
from flow_lsp.runtime.execution.provider_names import names_of, vendor_name
from flow_lsp.runtime.failures import FlowFailure, failed

_MILLION = 10**6


@dataclass(frozen=True)
class Price:
    """Dollars for a million tokens.

    Unless their own price is given, tokens from or to a cache cost `input`, and those that are
    stored for an hour cost twice that, as Anthropic charges.
    """

    input: float
    output: float
    cached_input: float | None = None
    cache_write: float | None = None
    cache_write_1h: float | None = None

    def __post_init__(self) -> None:
        for name, amount in vars(self).items():
            is_left_out = amount is None and name.startswith("cache")
            if not is_left_out and not (type(amount) in (int, float) and 0 <= amount < 10**9):
                raise invalid(f"the price `{name}` must be a number from 0 up, not {amount!r}")


def cost_of(used: ModelUsed, prices: Mapping[str, Price]) -> Decimal | None:
    """In dollars, by the user's `prices` or else the published ones. None if unknown."""
    if used.input_tokens is None or used.output_tokens is None:
        return None
    cached, stored = used.cached_input_tokens or 0, used.cache_write_tokens or 0
    if (price := _users_price(used, prices)) is None:
        return _published_cost(used)
    for_an_hour = min(used.cache_write_1h_tokens or 0, stored)
    parts = (
        (max(used.input_tokens - cached - stored, 0), price.input),
        (cached, price.input if price.cached_input is None else price.cached_input),
        (stored - for_an_hour, price.input if price.cache_write is None else price.cache_write),
        (for_an_hour, 2 * price.input if price.cache_write_1h is None else price.cache_write_1h),
        (used.output_tokens, price.output),
    )
    return sum((tokens * Decimal(str(rate)) for tokens, rate in parts), Decimal()) / _MILLION


def _users_price(used: ModelUsed, prices: Mapping[str, Price]) -> Price | None:
    """The user's price.

    `PROVIDER/MODEL` beats `MODEL`, and the answering model the requested one.
    """
    models = list(filter(None, (used.model, used.requested_model)))
    with_provider = (f"{name}/{model}" for model in models for name in names_of(used.provider))
    return next((prices[name] for name in (*with_provider, *models) if name in prices), None)


def _published_cost(used: ModelUsed) -> Decimal | None:
    try:
        import genai_prices

        usage = genai_prices.Usage(
            input_tokens=used.input_tokens,
            output_tokens=used.output_tokens,
            cache_read_tokens=used.cached_input_tokens,
            cache_write_tokens=used.cache_write_tokens,
            cache_write_1h_tokens=used.cache_write_1h_tokens,
        )
        provider = vendor_name(used.provider)
        return genai_prices.calc_price(usage, used.model, provider_id=provider).total_price
    except (ImportError, LookupError, ValueError):  # genai-prices comes with the `llm` extra.
        return None


@dataclass(frozen=True)
class Usage:
    """A total over requests to models."""

    requests: int = 0
    input_tokens: int = 0
    output_tokens: int = 0
    known_cost: Decimal = Decimal()
    """In dollars, of the requests that have a price."""
    unpriced: frozenset[str] = frozenset()
    """The models whose cost is not known."""
    unmetered: frozenset[str] = frozenset()
    """The models that answered without saying how many tokens they used."""

    @property
    def cost(self) -> Decimal | None:
        return None if self.unpriced else self.known_cost

    @property
    def tokens(self) -> int:
        return self.input_tokens + self.output_tokens

    @classmethod
    def of(cls, used: ModelUsed) -> Self:
        unpriced = frozenset({used.model} if used.cost is None else ())
        is_metered = used.input_tokens is not None and used.output_tokens is not None
        unmetered = frozenset(() if is_metered else {used.model})
        tokens = used.input_tokens or 0, used.output_tokens or 0
        return cls(1, *tokens, used.cost or Decimal(), unpriced, unmetered)

    def __add__(self, other: "Usage") -> "Usage":
        return Usage(
            self.requests + other.requests,
            self.input_tokens + other.input_tokens,
            self.output_tokens + other.output_tokens,
            self.known_cost + other.known_cost,
            self.unpriced | other.unpriced,
            self.unmetered | other.unmetered,
        )


class Meter:
    """A listener that adds up the usage of the runs that it is given to."""

    def __init__(self) -> None:
        self.requests: list[ModelUsed] = []
        self._parents: dict[int, int | None] = {}

    def __call__(self, event: Event) -> None:
        if isinstance(event, StepStarted):
            self._parents[event.step] = event.parent
        elif isinstance(event, ModelUsed):
            self.requests.append(event)

    @property
    def total(self) -> Usage:
        return sum(map(Usage.of, self.requests), Usage())

    def by_step(self) -> dict[int, Usage]:
        """For each step that used a model, itself or through the steps inside it."""
        totals: dict[int, Usage] = {}
        for used in self.requests:
            for step in self._outwards(used.step):
                totals[step] = totals.get(step, Usage()) + Usage.of(used)
        return totals

    def _outwards(self, step: int | None) -> Iterable[int]:
        while step is not None:
            yield step
            step = self._parents.get(step)


class Budget:
    """The most that the runs which share it may spend. A request is counted once it has ended."""

    def __init__(
        self, *, dollars: float | None = None, tokens: int | None = None, spent: Usage | None = None
    ) -> None:
        for name, amount in (("dollars", dollars), ("tokens", tokens)):
            if amount is not None and not (isinstance(amount, int | float) and amount >= 0):
                raise invalid(f"a budget's `{name}` must be a number from 0 up, not {amount!r}")
        self.dollars = dollars
        self.tokens = tokens
        self.spent = spent or Usage()

    def breach(self) -> FlowFailure | None:
        """The failure that stops a run, once the budget is overspent or a cost is unknown."""
        spent, code = self.spent, StatusCode.RESOURCE_EXHAUSTED
        if self.tokens is not None and spent.tokens > self.tokens:
            message = f"models used {spent.tokens:,} tokens, and the budget is {self.tokens:,}"
        elif self.dollars is not None and spent.known_cost > Decimal(str(self.dollars)):
            cost, most = _money(spent.known_cost), _money(self.dollars)
            message = f"models cost {cost}, and the budget is {most}"
        elif spent.unmetered and (self.dollars is not None or self.tokens is not None):
            code = StatusCode.FAILED_PRECONDITION
            lack = f"{quoted(min(spent.unmetered))} answered without its usage of tokens"
            message = f"{lack}, so a budget cannot be kept"
        elif self.dollars is not None and spent.unpriced:
            code = StatusCode.FAILED_PRECONDITION
            lack = f"the cost of {quoted(min(spent.unpriced))} is not known"
            message = f"{lack}, so a budget cannot be kept; give it a price, or count tokens"
        else:
            return None
        return failed(code, message, fatal=True)


def _money(dollars: Decimal | float) -> str:
    return f"${Decimal(str(dollars)).normalize():f}"
