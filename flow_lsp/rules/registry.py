"""The register of diagnostic codes. A rule's logic, severity and manual page sit together."""

from collections.abc import Callable, Iterable
from typing import TYPE_CHECKING, Any, TypeVar

from msgspec import Struct

from flow_lsp.base.diagnostic import Finding, Severity

if TYPE_CHECKING:
    from flow_lsp.resolve.checked import Flow, Program, Record

_Check = TypeVar("_Check", bound=Callable[[Any], Iterable[Finding]])


class Rule(Struct, frozen=True):
    code: str
    severity: Severity
    """The highest that its findings take."""
    page: str
    """A summary and the reason, then an indented document under `Wrong:` and one under `Right:`."""


class Check(Struct, frozen=True):
    code: str
    severity: Severity
    find: Callable[[Any], Iterable[Finding]]


RULES: dict[str, Rule] = {}
CHECKS: "dict[type[Flow | Record | Program], list[Check]]" = {}
LINTS: set[tuple[str, Severity]] = set()
"""Findings with this code and severity are shown only when the document has no error."""


def reported(code: str, severity: Severity, page: str) -> None:
    """Declare a code that the parser or the resolver reports on its way."""
    RULES[code] = Rule(code, severity, page)


def rule(
    code: str, severity: Severity, over: "type[Flow | Record | Program]", *, lint: bool = False
) -> Callable[[_Check], _Check]:
    """Declare a check of each flow, each struct or the whole program.

    Its docstring is the code's page. A further check for the same code has a comment instead.
    """

    def register(find: _Check) -> _Check:
        if find.__doc__:
            reported(code, severity, find.__doc__)
        if lint:
            LINTS.add((code, severity))
        CHECKS.setdefault(over, []).append(Check(code, severity, find))
        return find

    return register
