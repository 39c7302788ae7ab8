"""Selectors: a code or a whole family, with or without its `flow.` prefix."""

from collections.abc import Iterable, Sequence
from functools import cache

from flow_lsp.base.errors import InputError
from flow_lsp.base.wording import nearest, quoted

_PREFIX = "flow."
_EVERYTHING = "flow"


class UnknownCode(InputError):
    """A selector names no code and no family."""

    def __init__(self, selector: str) -> None:
        short, selectors = _short(selector), _selectors()
        ending = "." + short.rpartition(".")[2]
        same_name = (known for known in selectors if known.endswith(ending))
        guess = nearest(short, selectors) or next(same_name, None)
        self.message = f"unknown code {quoted(selector)}"
        self.hint = f"did you mean {quoted(guess)}?" if guess else "`flow codes` lists them"
        super().__init__(f"{self.message}; {self.hint}")


def codes_of(selector: str) -> frozenset[str]:
    """The full codes that a selector names. Raises `UnknownCode` if there are none."""
    if (codes := _selectors().get(_short(selector))) is None:
        raise UnknownCode(selector)
    return codes


def disabled_by(select: Sequence[str] | None, ignore: Sequence[str]) -> frozenset[str]:
    """The codes that are off. A code beats its family, and otherwise `ignore` beats `select`."""
    disabled = frozenset() if select is None else codes_of(_EVERYTHING)
    for selector in narrowest_last([*(select or ()), *ignore]):
        codes = codes_of(selector)
        disabled = disabled | codes if selector in ignore else disabled - codes
    return disabled


def narrowest_last(selectors: Iterable[str]) -> list[str]:
    return sorted(selectors, key=lambda s: (_short(s) != _EVERYTHING, _short(s).count(".")))


def _short(selector: str) -> str:
    return selector.strip().removesuffix(".*").removeprefix(_PREFIX)


@cache
def _selectors() -> dict[str, frozenset[str]]:
    from flow_lsp.rules.codes import CODES

    named: dict[str, set[str]] = {}
    for code in CODES:
        short = code.removeprefix(_PREFIX)
        for selector in (short, short.partition(".")[0], _EVERYTHING):
            named.setdefault(selector, set()).add(code)
    return {selector: frozenset(codes) for selector, codes in named.items()}
