"""Rules about a function's arguments, patterns and formats."""

from collections.abc import Iterator, Sequence

from flow_lsp.base.advice import Advice
from flow_lsp.base.diagnostic import Finding, Severity
from flow_lsp.base.span import Span
from flow_lsp.base.wording import counted, quoted
from flow_lsp.language import types
from flow_lsp.language.constants import Value
from flow_lsp.language.formats import slots_in
from flow_lsp.language.functions import ACCEPTED_KINDS, Accepts, reads_as
from flow_lsp.language.patterns import PatternError, read_pattern
from flow_lsp.language.readings import read_number
from flow_lsp.language.types import Kind, Type
from flow_lsp.resolve import graph
from flow_lsp.resolve.checked import Flow
from flow_lsp.resolve.constants import constant_of
from flow_lsp.rules.registry import rule

_NOT_NUMBERS = types.CONTAINERS | {Kind.STRING, Kind.BYTES}

_Argument = tuple[Span, Type]


@rule("flow.form.argument-count", Severity.WARNING)
def argument_count(flow: Flow) -> Iterator[Finding]:
    """A function is given too few or too many arguments.

    A missing argument counts as empty, and an extra one is ignored.

    Example:
          flow slug {
            in  title: string required
            out path:  string
        -   replace(title, " ") -> path
        +   replace(title, " ", "-") -> path
          }
    """
    for call in flow.applications:
        given, (least, most) = len(call.arguments), call.row.argument_bounds
        if given < least or (most is not None and given > most):
            limit = least if given < least or most is None else most
            bound = "" if least == most else "at least " if given < least else "at most "
            message = f"`{call.row.name}` takes {bound}{counted(limit, 'argument')}, not {given}"
            yield Finding(call.name, message, f"write `{call.row.signature}`")


@rule("flow.type.argument", Severity.WARNING)
def unsuitable_argument(flow: Flow) -> Iterator[Finding]:
    """A function's argument is of a kind that its parameter does not take.

    A conversion such as `number` fails on it, unless the call has a fallback as its second
    argument. Other functions give an empty result.

    Example:
          flow size {
            in  number: integer required
            out digits: integer
        -   len(number) -> digits
        +   len(text(number)) -> digits
          }
    """
    for call in flow.applications:
        if len(call.arguments) > 1 and call.row.has_fallback:
            continue
        for position, argument in enumerate(call.arguments):
            parameter = call.row.parameter_at(position)
            if parameter and (given := _unaccepted(argument, parameter.accepts)):
                message = (
                    f"`{parameter.name}` of `{call.row.signature}` takes {parameter.accepts.value}"
                )
                yield Finding(argument, message, f"this is {given}", notes=_advice(call, argument))
                break  # Swapped arguments are one mistake.


@rule("flow.type.argument", Severity.WARNING)
def fraction_of_places(flow: Flow) -> Iterator[Finding]:
    for call in flow.applications:
        if call.row.name == "round" and len(call.arguments) > 1:
            places = constant_of(call.arguments[1])
            if isinstance(places, float) and not places.is_integer():
                message = f"`places` of `{call.row.signature}` takes a whole number"
                yield Finding(
                    call.arguments[1], message, "count the digits after the point, as in `2`"
                )


def _unaccepted(argument: graph.Term, accepts: Accepts) -> str | None:
    kind = argument.type.kind
    if kind not in types.ANYTHING and kind not in ACCEPTED_KINDS[accepts]:
        return f"`{argument.type}`"
    if isinstance(text := constant_of(argument), str) and not reads_as(accepts, text):
        return "a text that does not read as one"
    return None


def _advice(call: graph.Application, argument: graph.Term) -> tuple[str, ...]:
    if isinstance(argument, graph.Read) and argument.stream.count.is_many:
        return ("a stream in an expression stands for its next value; `| collect` gives them all",)
    return (call.row.help,)


def _literal_uses(flow: Flow, name: str) -> Iterator[tuple[Span, Span, Value, list[_Argument]]]:
    """Each function or stage of this name with a literal: its word, the literal, and the rest."""
    for call in flow.applications:
        if call.row.name == name and call.arguments:
            first, *rest = call.arguments
            if isinstance(first, graph.Constant) and isinstance(first.value, str):
                yield call.name, first, first.value, [(term, term.type) for term in rest]
    for stage in flow.stages:
        if stage.literal and stage.row and stage.row.name == name:
            given: list[_Argument] = [(term, term.type) for term in stage.terms]
            if name == "strformat":
                given = [(stage.literal, stage.upstream.type)]
                if isinstance(stage.upstream, graph.Computed):
                    given = [(stage.upstream.term, stage.upstream.type)]
            yield stage.name, stage.literal, stage.literal.value, given


@rule("flow.form.bad-pattern", Severity.ERROR)
def bad_pattern(flow: Flow) -> Iterator[Finding]:
    """The pattern of `match` is malformed.

    A pattern is text with holes such as `{name}` or `{name:int}`, and is no regular expression.
    `{{` and `}}` are braces.

    Example:
          flow sizes {
            in  lines: string stream
            out bytes: integer stream
        -   lines | match "size={size:integer}" | map it.size -> bytes
        +   lines | match "size={size:int}" | map it.size -> bytes
          }
    """
    for word, _, pattern, _ in _literal_uses(flow, "match"):
        try:
            read_pattern(pattern)
        except PatternError as error:
            yield Finding(word, f"the pattern {quoted(pattern)} is malformed", str(error))


@rule("flow.type.format", Severity.WARNING)
def bad_format(flow: Flow) -> Iterator[Finding]:
    """The slots of a format do not agree with its arguments.

    A slot without an argument is printed as it stands, and a spare argument is dropped. A slot
    for a number fails on other text. `%%` is a percent sign.

    Example:
          flow greet {
            in  name:  string required
            out reply: string
        -   strformat("hello, {}", name) -> reply
        +   strformat("hello, %s", name) -> reply
          }
    """
    for name in ("strformat", "logf"):
        for _, at, text, arguments in _literal_uses(flow, name):
            yield from _format_problem(at, text, arguments)
    for log in flow.effects:
        if isinstance(log, graph.Log) and log.format and log.values:
            assert isinstance(log.values.term, graph.ListOf)
            given = [(term, term.type) for term in log.values.term.items]
            yield from _format_problem(log.format, log.format.value, given)


def _is_number(argument: Span) -> bool:
    """Whether it is a text that a slot reads as a number: constant digits, or a header."""
    if isinstance(argument, graph.Read) and isinstance(argument.target, graph.Header):
        default = argument.target.default
        return default is not None and read_number(str(default.value)) is not None
    text = constant_of(argument) if isinstance(argument, graph.Term) else None
    return isinstance(text, str) and read_number(text) is not None


def _format_problem(at: Span, text: str, arguments: Sequence[_Argument]) -> Iterator[Finding]:
    slots = slots_in(text)
    used = {slot.argument for slot in slots}
    if unfilled := next((slot for slot in slots if slot.argument >= len(arguments)), None):
        hint = Advice("add one; for a percent sign, write `%%`").respelling("(?<!%)%(?= )", "%%")
        yield Finding(at, f"the slot {quoted(unfilled.written)} has no argument", hint)
    elif spare := next((a for n, (a, _) in enumerate(arguments) if n not in used), None):
        hint = Advice("add a `%s` to the format")
        if "{" in text:
            hint = Advice("a slot is written `%s`, not `{}`").respelling(
                r'("[^"]*?)\{\w*\}(.*)', r"\1%s\2"
            )
        yield Finding(spare, "no slot of the format prints this value", hint)
    else:
        for slot in slots:
            argument, type_ = arguments[slot.argument]
            if slot.conversion != "s" and type_.kind in _NOT_NUMBERS and not _is_number(argument):
                message = f"the slot {quoted(slot.written)} prints a number, and is given `{type_}`"
                hint = Advice("write `%s`").respelling(r"%[\d.]*[dfi]", "%s")
                yield Finding(argument, message, hint)
