"""The registry of diagnostic codes. A rule's logic, severity and manual page sit together."""

from collections.abc import Callable, Iterable
from typing import Any, TypeVar

from msgspec import Struct

from flow_lsp.base.diagnostic import Finding, Severity
from flow_lsp.resolve.checked import Flow, Record

_Find = TypeVar("_Find", bound=Callable[[Any], Iterable[Finding]])


class Rule(Struct, frozen=True):
    code: str
    severity: Severity
    """The highest severity that the rule's findings take."""
    page: str
    """A summary, the reason, and an `Example:` whose `-` lines are wrong and `+` lines right."""


class Check(Struct, frozen=True):
    code: str
    severity: Severity
    find: Callable[[Any], Iterable[Finding]]
    lint: bool


RULES: dict[str, Rule] = {}
CHECKS: dict[type[Flow | Record], list[Check]] = {Flow: [], Record: []}
LINTS: set[str] = set()
"""The warnings of these codes are shown only when the document has no error."""


def reported(code: str, severity: Severity, page: str) -> None:
    """Declare a code that the parser or the resolver reports on its way."""
    RULES[code] = Rule(code, severity, page)


def rule(
    code: str, severity: Severity, over: type[Flow | Record] = Flow, *, lint: bool = False
) -> Callable[[_Find], _Find]:
    """Declare a check of each flow or struct.

    Its docstring is the code's page. A further check for the same code has none.
    """

    def register(find: _Find) -> _Find:
        if find.__doc__ or code not in RULES:
            reported(code, severity, find.__doc__ or "")
        if lint:
            LINTS.add(code)
        CHECKS[over].append(Check(code, severity, find, lint))
        return find

    return register
