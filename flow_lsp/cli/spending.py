"""The flags for models' prices and a budget."""

import argparse
from functools import partial

from flow_lsp.base.status import StatusException
from flow_lsp.base.wording import counted, listed
from flow_lsp.cli import flags
from flow_lsp.runtime.api.events import Budget, Price, Usage

_amount = partial(flags.at_least, 0)


def add_spending_arguments(parser: argparse.ArgumentParser, spender: str) -> None:
    add = parser.add_argument_group("the cost of models").add_argument
    purpose = "dollars for a million tokens read, and written (repeatable)"
    add("--price", action="append", default=[], type=_price, metavar="MODEL=IN,OUT", help=purpose)
    add("--budget", type=_amount, metavar="DOLLARS", help=f"stop {spender} that costs more")
    add("--token-budget", type=_amount, metavar="N", help=f"stop {spender} that uses more tokens")


def budget_from(options: argparse.Namespace) -> Budget | None:
    if options.budget is None and options.token_budget is None:
        return None
    return Budget(dollars=options.budget, tokens=options.token_budget)


def _price(written: str) -> tuple[str, Price]:
    model, rates = flags.assignment(written)
    if not 2 <= len(amounts := [_amount(rate) for rate in rates.split(",")]) <= 5:
        raise argparse.ArgumentTypeError("write a price such as `my-model=0.5,1.5`")
    try:
        return model, Price(*amounts)
    except StatusException as error:
        raise argparse.ArgumentTypeError(error.status.message) from None


def usage_line(usage: Usage) -> str:
    tokens = f"{counted(usage.input_tokens, 'token')} in, {usage.output_tokens:,} out"
    unpriced = f"no price for {listed(sorted(usage.unpriced))}"
    cost = unpriced if usage.cost is None else f"${usage.cost:.6f}"
    return f"{counted(usage.requests, 'request')} to models: {tokens}, {cost}"
