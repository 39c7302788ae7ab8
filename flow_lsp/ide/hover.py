"""What is under the cursor, in words."""

from typing import NamedTuple

from tree_sitter import Node

from flow_lsp.base.span import Span
from flow_lsp.base.status_code import StatusCode, status_code_named
from flow_lsp.base.wording import quoted
from flow_lsp.ide import help
from flow_lsp.ide.directives import code_at, rule_help
from flow_lsp.ide.files import Cursor, Location
from flow_lsp.ide.help import Code, Help
from flow_lsp.ide.narrowed import narrowed_help
from flow_lsp.ide.occurrences import Argument, Found, Header, Member, found_at
from flow_lsp.ide.trees import path_to
from flow_lsp.ide.written_types import as_written
from flow_lsp.language.constants import string_literal
from flow_lsp.language.functions import FUNCTIONS
from flow_lsp.language.operators import INFIX, OPERATORS, PREFIX, OperatorRow
from flow_lsp.language.types import STATUS, Type
from flow_lsp.language.words import BUILTIN_TYPES, DISCARD, KEYWORDS, keyword_form
from flow_lsp.resolve import graph
from flow_lsp.resolve.checked import Flow, Symbol
from flow_lsp.rules.codes import CODES
from flow_lsp.rules.terms import terms_of
from flow_lsp.schema.environment import Environment
from flow_lsp.schema.signature import Signature

_INDEXING = Help(
    "The project's index is not ready yet, so its actions and types are still to come."
)


class Hover(NamedTuple):
    place: Location
    help: Help


def hover(cursor: Cursor) -> Hover | None:
    found = found_at(cursor)
    if found and cursor.offset < found.base + found.occurrence.end:
        return _of_name(found)
    return _of_token(cursor) or (_of_name(found) if found else None) or _of_rule(cursor)


def _of_rule(cursor: Cursor) -> Hover | None:
    """A rule's help: for its code in a comment, or for a finding where there is no other hover."""
    document, offset = cursor
    if span := code_at(cursor):
        code = "flow." + document.text[span.start : span.end].decode().removeprefix("flow.")
        return Hover(document.place(span), rule_help(code)) if code in CODES else None
    at = document.place(Span(offset, offset)).start
    for found in document.diagnostics():
        if found.start <= at < found.end:
            return Hover(Location(document.file, found.start, found.end), rule_help(found.code))
    return None


def _of_name(found: Found) -> Hover | None:
    env = found.document.env
    help_text = _name_help(found, env)
    if help_text and isinstance(found.checked, Flow):
        help_text = narrowed_help(found.checked, found.occurrence, env) + help_text
    if env.provisional:
        help_text += _INDEXING
    return Hover(found.place, help_text) if help_text else None


def _name_help(found: Found, env: Environment) -> Help:
    entity = found.occurrence.entity
    name = entity.name if entity else ""
    match subject := found.occurrence.subject:
        case Symbol():
            return help.symbol_help(subject, found.checked.name, env)
        case Signature():
            return help.action_help(subject, env)
        case graph.Channel():
            return help.channel_help(subject, found.checked.name, env)
        case Header(action, port):
            role = f"A header of {quoted(action.name)}."
            return Help(Code(f"header {string_literal(name)}"), role, port.description)
        case Argument(action, port):
            return help.port_help(port, action.name, env, is_input=True)
        case Member():
            return help.field_help(subject.record, subject.name, env)
        case Type():
            if row := BUILTIN_TYPES.get(keyword_form(name)):
                return Help(Code(row.name), row.help)
            return help.record_help(subject, env) if subject.fields else _opaque_help(name, subject)
    if env.provisional:
        return Help()
    if env.conflicting_definitions(name):
        return Help(f"Several files declare {quoted(name)}, so its ports are not checked.")
    return Help(f"Nothing is known of {quoted(name)}, so its ports are not checked.")


def _opaque_help(name: str, type_: Type) -> Help:
    if type_.tag or type_.name:
        return Help(Code(str(type_)), type_.description)
    return Help(f"Values of {quoted(name)} are `{type_}`.") if "/" in name else Help()


def _of_token(cursor: Cursor) -> Hover | None:
    document, offset = cursor
    declaration = document.declaration_at(offset)
    if declaration is None or document.root is None:
        return None
    base, checked = declaration
    token, *around = path_to(document.root, offset, offset + 1)
    if token.child_count or not around:
        return None
    word = keyword_form(document.text[token.start_byte : token.end_byte].decode())
    help_text = Help()
    if isinstance(checked, Flow):
        help_text = _graph_help(checked, token, around[0], token.start_byte - base, document.env)
    help_text = help_text or _word_help(word, token, around[0], document.env)
    return Hover(document.place(Span(*token.byte_range)), help_text) if help_text else None


def _graph_help(flow: Flow, token: Node, parent: Node, at: int, env: Environment) -> Help:
    if parent.type == "stage" and token.type in ("|", "stage_name", "by"):
        start = at - (token.start_byte - parent.start_byte)
        stage = next((each for each in flow.stages if each.start == start), None)
        return _stage_help(stage, env) if stage else Help()
    if token.type == "it":
        terms = (term for term in terms_of(flow) if isinstance(term, graph.Current))
        if it := next((term for term in terms if term.start == at), None):
            help_text = Help(
                Code(f"it: {as_written(it.type, env).with_null_spelt}"), KEYWORDS["it"].help
            )
            return help_text + help.record_help(it.type, env)
    elif token.type == "->":
        pipes = (step for step in flow.steps if isinstance(step, graph.Pipe))
        if holders := [p for p in pipes if p.start <= at < p.end and not p.argument_of]:
            source = holders[-1].source
            return Help(Code(f"{help.spelt_stream(source, env)} ->"), f"Writes {source.count}.")
    elif parent.type in ("fail", "abort"):
        for term in terms_of(flow):
            if term.start == at and isinstance(code := getattr(term, "value", None), StatusCode):
                return _code_help(code)
    return Help()


def _code_help(code: StatusCode) -> Help:
    return Help(Code(code.name.lower()), f"The status code {code.value}.")


def _stage_help(stage: graph.Stage, env: Environment) -> Help:
    """What flows in and out."""
    before = stage.upstream
    flows = Code(f"in  {help.spelt_stream(before, env)}\nout {help.spelt_stream(stage, env)}")
    if stage.row is None:
        return Help(Code(f"in  {help.spelt_stream(before, env)}"))
    counts = f"Here it takes {before.count} and gives {stage.count}."
    return Help(Code(f"| {stage.row.signature}"), stage.row.help, flows, counts)


def _word_help(word: str, token: Node, parent: Node, env: Environment) -> Help:
    if token.type == "word" and parent.type != "combination":
        if parent.type == "function_call" and (function := FUNCTIONS.get(word)):
            return Help(Code(function.signature), function.help)
        if parent.type == "codes" and (code := status_code_named(word)):
            return _code_help(code)
        if parent.type == "member" and word == "status":
            return help.record_help(STATUS, env)
        return Help(Code(word), "Discards the values.") if word == DISCARD else Help()
    if token.type == "duration":
        return Help(Code(f"{word}: duration"), "A length of time. A day is 24 hours.")
    if operator := _operator(word, token, parent):
        return Help(Code(operator.signature), operator.help)
    keyword = KEYWORDS.get(word) if token.type not in ("junk", "level", "stage_name") else None
    return Help(Code(keyword.signature), keyword.help) if keyword else Help()


def _operator(word: str, token: Node, parent: Node) -> OperatorRow | None:
    if token.type == "operator":
        return INFIX[word]
    if parent.type == "conditional" and token.type in ("if", "else"):
        return next(row for row in OPERATORS if row.symbol == "if")
    return PREFIX["-"] if token.type == "-" else None
