"""Rules about headers. A wrong header usually causes no failure; the action just lacks it."""

import re
from collections.abc import Collection, Iterator
from fnmatch import fnmatchcase

from flow_lsp.base.diagnostic import Edit, Finding, Fix, Severity, guessed, label
from flow_lsp.base.span import Span
from flow_lsp.base.wording import nearest, quoted
from flow_lsp.language.constants import string_literal
from flow_lsp.language.types import Kind
from flow_lsp.resolve import graph
from flow_lsp.resolve.checked import Flow
from flow_lsp.resolve.constants import constant_of
from flow_lsp.resolve.ports import declared_label
from flow_lsp.rules.registry import rule
from flow_lsp.rules.terms import origin_of
from flow_lsp.schema.signature import Signature
from flow_lsp.schema.standard import standard_headers
from flow_lsp.syntax.nodes import Name

_INHERITED = "x-a11-"
_DEADLINE = "x-a11-deadline"
_SHORTEST_ABBREVIATION = 3


def _declared_by(call: graph.CallStep) -> set[str]:
    return {name.lower() for name in call.signature.headers} if call.signature else set()


def _passes(call: graph.CallStep, name: str) -> bool:
    return any(given.text.lower() == name for given, _ in call.headers) or any(
        fnmatchcase(name, glob.text.lower()) for glob in call.forwarded
    )


def _meant(name: str, candidates: Collection[str]) -> str | None:
    return next((each for each in sorted(candidates) if _is_near(name, each)), None)


def _is_near(name: str, other: str) -> bool:
    """Whether one name may be a typo of the other, judged by the words in which they differ.

    So `x-user-id` is not near `x-team-id`.
    """
    ours, theirs = (re.split("[-_]", each) for each in (name, other))
    for _ in ("the end", "the start"):
        while ours and theirs and ours[-1] == theirs[-1]:
            del ours[-1], theirs[-1]
        ours.reverse()
        theirs.reverse()
    short, long = sorted(("".join(ours), "".join(theirs)), key=len)
    if short == long or (not short and long in ("x", "id", "a11", "xa11", "llm")):
        return True
    is_abbreviation = len(short) >= _SHORTEST_ABBREVIATION and long.startswith(short)
    return len(ours) == len(theirs) == 1 and (is_abbreviation or nearest(long, [short]) is not None)


def _misspelt(flow: Flow, at: Span, name: str, known: set[str], whose: str) -> Iterator[Finding]:
    name = name.lower()
    if name in standard_headers():
        return
    candidates = known | standard_headers() if "a11" in name else known
    if meant := _meant(name, candidates):
        owner = whose if meant in known else "the standard actions"
        spelt = string_literal(meant) if flow.text_of(at).startswith('"') else meant
        yield guessed(at, f"the header {quoted(name)} is close to one of {owner}", spelt)


@rule("flow.name.header", Severity.WARNING)
def misspelt_header(flow: Flow) -> Iterator[Finding]:
    """A header's name is close to one that the action, or a standard action, declares.

    A call may send any header, so a misspelt one causes no failure. The action just never gets the
    header that it reads.

    Example:
          flow model {
        -   header "x-a11-llm-modle" as chosen default "small"
        +   header "x-a11-llm-model" as chosen default "small"
            out name: string
            chosen -> name
          }
    """
    for call in flow.calls:
        names = [*(name for name, _ in call.headers), *call.forwarded]
        declared = _declared_by(call) if names else set()
        lacking = {each for each in declared if not _passes(call, each)}
        for name in names:
            if name.text.lower() not in declared and "*" not in name.text:
                yield from _misspelt(flow, name, name.text, lacking, quoted(call.action.text))
    if flow.headers:
        yield from _misspelt_declarations(flow)


def _misspelt_declarations(flow: Flow) -> Iterator[Finding]:
    callers = {name: call for call in flow.calls for name in _declared_by(call)}
    own = {each.header_name.lower() for each in flow.headers}
    lacking = {
        name for name, call in callers.items() if name not in own and not _passes(call, name)
    }
    for name in (header.header_name for header in flow.syntax.headers):
        if name.text.lower() not in callers:
            # A call that forwards the wrong name is reported there.
            is_passed = any(_passes(call, name.text.lower()) for call in flow.calls)
            known = set() if is_passed else lacking
            yield from _misspelt(flow, name, name.text, known, "its actions")


@rule("flow.name.header-not-passed", Severity.WARNING)
def header_not_passed(flow: Flow) -> Iterator[Finding]:
    """An action declares a header that the flow has, and the call does not pass it on.

    Only the headers that start with `x-a11-` reach an action by themselves.

    Example:
          flow greeting {
            header "x-language" as language default "en"
            out text: string
            language -> text
          }
          flow page {
            header "x-language" as language default "en"
            out text: string
        -   made = run greeting()
        +   made = run greeting() with "x-language": language
            strformat("%s: %s", language, made.text) -> text
          }
    """
    for header in flow.headers:
        name = header.header_name.lower()
        for call in flow.calls if not name.startswith(_INHERITED) else ():
            if name not in _declared_by(call) or _passes(call, name):
                continue
            if any(
                _is_near(given.text.lower(), name)
                for given in (*call.forwarded, *(n for n, _ in call.headers))
            ):
                continue
            pair = f"{string_literal(name)}: {header.name}"
            message = f"{quoted(call.action.text)} is not given its header {quoted(name)}"
            related = (label(header, "the flow has it here"),)
            yield Finding(
                call.action, message, f"add `with {pair}`", related, fixes=_adding(call, pair)
            )


def _adding(call: graph.CallStep, pair: str) -> tuple[Fix, ...]:
    if call.headers:
        at, text = call.headers[0][0].start, f"{pair}, "
    elif call.argument_list:
        at, text = call.argument_list.end, f" with {pair}"
    else:
        return ()
    return (Fix("Pass the header on", (Edit(at, at, text),)),)


@rule("flow.type.constraint", Severity.ERROR)
def unreadable_deadline(flow: Flow) -> Iterator[Finding]:
    for call in flow.calls:
        for name, value in call.headers:
            if name.text.lower() != _DEADLINE:
                continue
            origin = origin_of(value)
            text = constant_of(origin)
            is_wrong = isinstance(text, str) and not re.fullmatch(r"\s*([0-9]+(ns)?)?\s*", text)
            if is_wrong or value.type.kind in (Kind.DURATION, Kind.TIME):
                message = f"`{_DEADLINE}` takes milliseconds since 1970"
                hint = "to limit how long the call takes, write `timeout 30s`"
                yield Finding(value, message, hint, severity=Severity.WARNING)


def missing_headers(flow: Flow) -> Iterator[Finding]:
    """Findings for required headers that a local call lacks. A peer's session may add any."""
    for use in flow.action_uses:
        if use.signature and use.signature.headers:
            yield from _lacking(use.action, use.signature, None)
    for call in flow.calls:
        if call.signature and call.signature.headers and not call.remote:
            yield from _lacking(call.action, call.signature, call)


def _lacking(action: Name, signature: Signature, call: graph.CallStep | None) -> Iterator[Finding]:
    """The findings for one call. Without a `call`, the action is a function in a stage."""
    for name, header in signature.headers.items():
        if header.required and not (name.startswith(_INHERITED) or (call and _passes(call, name))):
            message = f"{quoted(action.text)} needs the header {quoted(name)}, and is given none"
            hint = f'add `with "{name}": VALUE` or `forward headers "{name}"`'
            hint = hint if call else f"a stage sends no headers; start it with `run`, and {hint}"
            yield Finding(action, message, hint, (declared_label(action, signature),))
