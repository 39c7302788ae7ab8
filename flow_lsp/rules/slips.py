"""Rules about habits from other languages, which here mean something else."""

import re
from collections.abc import Iterator

from flow_lsp.base.diagnostic import Edit, Finding, Fix, Severity, label, replacement
from flow_lsp.base.lazy_regex import lazy_regex
from flow_lsp.base.span import Span
from flow_lsp.base.wording import quoted
from flow_lsp.language.constants import string_literal
from flow_lsp.language.types import STATUS, Kind
from flow_lsp.resolve import graph
from flow_lsp.resolve.checked import Flow, SymbolKind
from flow_lsp.rules.registry import rule
from flow_lsp.rules.terms import conditions_of, origin_of, terms_of

_PLACEHOLDER = lazy_regex(r"(?<!\{)\$?\{([^\W\d][\w-]*)((?:\.[\w-]+)*)\}(?!\})")
_MAY_HAVE_PLACEHOLDER = lazy_regex(rb"\{[^\s{}:,\"]+\}")
_TEMPLATES = ("template", "pattern", "format")
_NOT_VALUES = (SymbolKind.OUTPUT, SymbolKind.NODE_MAP, SymbolKind.UNKNOWN)
_TRUTH_WORDS = frozenset({"true", "false", "yes", "no", "on", "off", "1", "0"})


@rule("flow.form.placeholder", Severity.WARNING)
def placeholder(flow: Flow) -> Iterator[Finding]:
    """A string has one of the flow's names in braces, which are printed as they stand.

    Patterns, texts given to `replace`, and inputs or keys named `template`, `pattern` or `format`
    are left alone.

    Example:
          flow greet {
            in  name:  string required
            out reply: string
        -   "Hello, {name}" -> reply
        +   strformat("Hello, %s", name) -> reply
          }
    """
    if not _MAY_HAVE_PLACEHOLDER.search(flow.syntax.text):
        return
    terms = list(terms_of(flow))
    exempt = {id(origin_of(each)) for each in _templates(flow, terms)}
    texts = [each for each in terms if isinstance(each, graph.Constant) and type(each.value) is str]
    # A text that is only a placeholder, and is replaced, shows that the flow fills it itself.
    replaced = {each.value for each in texts if id(each) in exempt}
    for term in texts:
        found = [
            each for each in _PLACEHOLDER.finditer(term.value) if _is_name(flow, term, each[1])
        ]
        if found and id(term) not in exempt and found[0][0] not in replaced:
            call = _as_format(term.value, found)
            message = f"{quoted(found[0][0])} is printed as it stands"
            yield Finding(
                term, message, "write `strformat` with `%s`", fixes=(replacement(term, call),)
            )
    for log in flow.effects:
        if (
            isinstance(log, graph.Log)
            and log.format
            and not (log.values and log.values.term.type.positions)
        ):
            for each in _PLACEHOLDER.finditer(log.format.value):
                if _is_name(flow, log.format, each[1]):
                    message = f"{quoted(each[0])} is printed as it stands"
                    yield Finding(log.format, message, "write `%s`, and the value after the format")
                    break


def _templates(flow: Flow, terms: list[graph.Term]) -> Iterator[graph.Term | graph.Stream]:
    """The values in which braces are meant. A format with arguments has its own rule."""
    for call in flow.applications:
        if call.row.name in ("match", "replace", "split", "contains", "starts-with", "ends-with"):
            yield from call.arguments
        elif call.row.name == "strformat" and len(call.arguments) > 1:
            yield call.arguments[0]
    for step in flow.calls:
        for name, pipe in step.arguments:
            if name.text.endswith(_TEMPLATES):
                yield pipe.source
    for term in terms:
        if isinstance(term, graph.ObjectOf):
            yield from (v for key, v in term.entries if key and key.text.endswith(_TEMPLATES))


def _is_name(flow: Flow, at: Span, name: str) -> bool:
    if name == "it":
        return any(stage.start <= at.start < stage.end for stage in flow.stages)
    return any(
        each.name == name and each.kind not in _NOT_VALUES and each.is_visible_at(at.start)
        for each in flow.symbols
    )


def _as_format(text: str, placeholders: list[re.Match[str]]) -> str:
    starts = [0, *(each.end() for each in placeholders)]
    ends = [*(each.start() for each in placeholders), len(text)]
    pieces = (text[start:end].replace("%", "%%") for start, end in zip(starts, ends, strict=True))
    arguments = (each[1] + each[2] for each in placeholders)
    return f"strformat({', '.join([string_literal('%s'.join(pieces)), *arguments])})"


@rule("flow.form.constant-condition", Severity.WARNING)
def constant_condition(flow: Flow) -> Iterator[Finding]:
    """A condition is true whatever its values are.

    In `x == "a" or "b"`, the text `"b"` is a condition of its own, and every text but the empty one
    is true. For the same reason, a header whose text is `false` is true. A status is always true
    too, even that of a failure, so test its `ok`.

    Example:
          flow settled {
            in  states: string stream
            out total:  integer
        -   states | where it == "paid" or "shipped" | count -> total
        +   states | where it in ["paid", "shipped"] | count -> total
          }
    """
    tested = {id(each): each for whole in conditions_of(flow) for each in _tested(whole)}
    for operation in flow.operations:
        symbol = operation.operators[0].text
        if symbol == "or" or (symbol == "and" and id(operation) in tested):
            yield from _lone_constant(flow, operation)
        if symbol in ("==", "!="):
            yield from _alternatives_in_brackets(flow, operation)
        if symbol == "and":
            tested |= {id(each): each for part in operation.operands[:-1] for each in _tested(part)}
    if b"not" in flow.syntax.text and b"status" in flow.syntax.text:
        negations = (each for each in terms_of(flow) if isinstance(each, graph.Negation))
        tested |= {id(each.operand): each.operand for each in negations}
    for term in tested.values():
        if not isinstance(term, graph.Operation):
            yield from _always_true(flow, term)


def _tested(condition: graph.Term) -> Iterator[graph.Term]:
    """A condition, and those of its operands that are used only as true or false."""
    pending = [condition]
    while pending:
        yield (term := pending.pop())
        if isinstance(term, graph.Negation):
            pending.append(term.operand)
        elif isinstance(term, graph.Operation) and term.operators[0].text in ("and", "or"):
            pending += term.operands


def _lone_constant(flow: Flow, operation: graph.Operation) -> Iterator[Finding]:
    for position, first in enumerate(operation.operands[:-1]):
        if not (isinstance(first, graph.Operation) and first.operators[0].text in ("==", "!=")):
            continue
        value, compared = first.operands[0], first.operands[-1]
        constants: list[graph.Term] = [compared]
        for each in operation.operands[position + 1 :]:
            if not (
                _is_choice(each) and _is_choice(compared) and each.type.kind is compared.type.kind
            ):
                break
            constants.append(each)
        if len(constants) > 1:
            test = f"{flow.text_of(value)} in [{', '.join(map(flow.text_of, constants))}]"
            test = test if first.operators[0].text == "==" else f"not ({test})"
            message = f"{quoted(flow.text_of(constants[1]))} is not compared with anything"
            fix = replacement(Span(first.start, constants[-1].end), test)
            yield Finding(constants[1], message, f"write {quoted(test)}", fixes=(fix,))


def _alternatives_in_brackets(flow: Flow, comparison: graph.Operation) -> Iterator[Finding]:
    value, either = comparison.operands[0], comparison.operands[-1]
    if not (isinstance(either, graph.Operation) and either.operators[0].text == "or"):
        return
    if all(map(_is_choice, either.operands)):
        test = f"{flow.text_of(value)} in [{', '.join(map(flow.text_of, either.operands))}]"
        test = test if comparison.operators[0].text == "==" else f"not ({test})"
        yield Finding(either, "`or` gives only one of these constants", f"write {quoted(test)}")


def _is_choice(term: graph.Term) -> bool:
    return isinstance(term, graph.Constant) and type(term.value) in (str, int, float)


def _always_true(flow: Flow, term: graph.Term) -> Iterator[Finding]:
    type_, text = term.type, flow.text_of(term)
    if type_.fields is STATUS.fields and not type_.nullable:
        is_bare = re.fullmatch(r"[\w.$-]+", text) is not None
        fix = replacement(term, f"{text}.ok" if is_bare else f"({text}).ok")
        yield Finding(term, "a status is true even for a failure", "test its `ok`", fixes=(fix,))
    elif type_.kind is Kind.STRING:
        origin, words = origin_of(term), type_.declared.choices
        if isinstance(origin, graph.Header) and origin.default:
            words = (str(origin.default.value),)
        if words and all(each.lower() in _TRUTH_WORDS for each in words):
            fix = Fix("Read it with `as bool`", (Edit(term.end, term.end, " as bool"),))
            related = (
                (label(origin, "a header is text"),) if isinstance(origin, graph.Header) else ()
            )
            message = 'this is text, so even `"false"` is true'
            yield Finding(term, message, "read it with `as bool`", related, fixes=(fix,))
