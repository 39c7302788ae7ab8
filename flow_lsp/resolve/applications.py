"""Resolves `name(...)`: a built-in function, or in a stage an action that is used as one."""

from flow_lsp.base.diagnostic import Edit, Finding, Fix, guessed
from flow_lsp.base.wording import listed, nearest, quoted
from flow_lsp.language.functions import FUNCTIONS, FUNCTIONS_ELSEWHERE, FunctionRow
from flow_lsp.language.stages import STAGES
from flow_lsp.language.words import keyword_form
from flow_lsp.resolve import graph
from flow_lsp.resolve.missing_actions import report_unchecked
from flow_lsp.resolve.ports import declared_label, optional_in_a11, unknown_port
from flow_lsp.resolve.scope import Scope
from flow_lsp.schema.signature import PortSignature, Signature
from flow_lsp.syntax import nodes

_ARGUMENTS = "flow.form.argument-names"


def apply(cx: Scope, written: nodes.FunctionCall, arguments: list[graph.Term]) -> graph.Term:
    name, stage = written.name, cx.stage_of_it
    row = FUNCTIONS.get(name.text) or FUNCTIONS.get(keyword_form(name.text))
    if row and not (stage and row.yields_to_actions and _is_hidden(cx, written)):
        return _built_in(cx, written, row, arguments)
    signature = cx.action(name.text)
    if not stage or not (signature or _may_be_action(cx, name)):
        cx.report("flow.form.unknown-builtin", _unknown_function(cx, name, signature is not None))
        return graph.Term(written.start, written.end)
    ports = _ports_of(cx, written, signature)
    use = graph.ActionUse(
        written.start, written.end, name, signature, arguments, written.names, ports, cx.root, stage
    )
    cx.flow.action_uses.append(use)
    return use


def _is_hidden(cx: Scope, written: nodes.FunctionCall) -> bool:
    """Whether a user's action shadows this built-in function, or may do so in the run."""
    name, env = written.name.text, cx.module.env
    fits_an_action = len(written.arguments) == 1 or bool(written.names)
    is_declared = cx.action(name) or env.conflicting_definitions(name)
    return bool(is_declared) or (env.provisional and fits_an_action)


def _may_be_action(cx: Scope, name: nodes.Name) -> bool:
    env = cx.module.env
    is_declared = env.conflicting_definitions(name.text) or env.action(name.text)
    return env.provisional or bool(is_declared) or _is_unchecked_action(cx, name)


def _built_in(
    cx: Scope, written: nodes.FunctionCall, row: FunctionRow, arguments: list[graph.Term]
) -> graph.Term:
    if named := next(filter(None, written.names), None):
        message = f"`{row.name}` is a built-in function, whose arguments have no names"
        cx.report(_ARGUMENTS, Finding(named, message, f"write `{row.signature}`"))
        return graph.Term(written.start, written.end)
    application = graph.Application(
        written.start, written.end, written.name, row, arguments, cx.stage_of_it is not None
    )
    cx.flow.applications.append(application)
    return application


def _ports_of(
    cx: Scope, written: nodes.FunctionCall, signature: Signature | None
) -> list[PortSignature | None]:
    """The input of each argument. Only the first can go without its name."""
    action, names = written.name, written.names or [None] * len(written.arguments)
    ports: list[PortSignature | None] = []
    reported, given = len(cx.flow.diagnostics), set()
    for position, (name, argument) in enumerate(zip(names, written.arguments, strict=True)):
        port = None
        if signature:
            port = signature.inputs.get(name.text) if name else signature.positional_input
        is_unknown = signature is None or signature.open_inputs
        if name is None and (position or not (port or is_unknown or _may_take_one(signature))):
            cx.report(_ARGUMENTS, _unnamed(action, signature, argument, written))
            return [None] * len(names)
        if name and signature and not (port or is_unknown):
            cx.report("flow.name.unknown-port", unknown_port(action, signature, name, True))
        elif (key := name.text if name else port.name if port else None) in given:
            message = f"{quoted(str(key))} is given twice"
            cx.report(_ARGUMENTS, Finding(name or argument, message, "remove one"))
        else:
            given.add(key)
        ports.append(port)
    if signature and len(cx.flow.diagnostics) == reported and None not in given:
        _report_missing(cx, action, signature, given)
    return ports


def _may_take_one(signature: Signature | None) -> bool:
    return signature is not None and signature.may_be_function


def _unnamed(
    action: nodes.Name, signature: Signature | None, at: nodes.Expression, call: nodes.FunctionCall
) -> Finding:
    message = f"this argument of {quoted(action.text)} needs the name of its input"
    inputs = list(signature.inputs) if signature else []
    fixes = []
    if len(inputs) >= len(call.arguments) and not call.names:
        pairs = zip(call.arguments, inputs, strict=False)
        edits = tuple(Edit(value.start, value.start, f"{name}: ") for value, name in pairs)
        fixes.append(Fix("Name the arguments, in the order of the inputs", edits))
    notes = (f"its inputs are {listed(inputs) or 'none'}",) if signature else ()
    return Finding(at, message, "write `INPUT: VALUE`", notes=notes, fixes=tuple(fixes))


def _report_missing(
    cx: Scope, action: nodes.Name, signature: Signature, given: set[str | None]
) -> None:
    unfed = [port for port in signature.inputs.values() if port.required and port.name not in given]
    if unfed:
        names = listed(port.name for port in unfed)
        message = f"{quoted(action.text)} needs {names}, and is given no value"
        arguments = ", ".join(f"{port.name}: ..." for port in unfed)
        hint = f"add {quoted(arguments)} to its arguments"
        related = (declared_label(action, signature, unfed[0]),)
        finding = Finding(action, message, hint, related, optional_in_a11(unfed))
        cx.report("flow.sequence.missing-input", finding)


def _is_unchecked_action(cx: Scope, name: nodes.Name) -> bool:
    """Whether a word that resembles no function may be an action that we could not read."""
    absence = cx.module.env.absence(name.text)
    if not (absence and absence.may_be_registered) or _unknown_function(cx, name, False).hint:
        return False
    report_unchecked(cx, name, absence)
    return True


def _unknown_function(cx: Scope, name: nodes.Name, is_action: bool) -> Finding:
    message, word = f"{quoted(name.text)} is not a function", keyword_form(name.text)
    if is_action:
        note = "an action can be a function only in a stage"
        hint = f"it is an action: write `NAME = run {name.text}(PORT: SOURCE)`"
        return Finding(name, message, hint, notes=(note,))
    if word == "node":
        return Finding(name, "a node needs a name", "write `NAME = node()`")
    if word in STAGES:
        note = (
            f"`{word}` is a stage; as a value it is written `(SOURCE | {STAGES[word].signature})`"
        )
        return guessed(name, message, FUNCTIONS_ELSEWHERE.get(word), note)
    actions = cx.action_names() if cx.stage_of_it else ()
    meant = FUNCTIONS_ELSEWHERE.get(word) or nearest(name.text, [*FUNCTIONS, *actions])
    return guessed(
        name, message, meant, "" if meant else f"the functions are {', '.join(FUNCTIONS)}"
    )
