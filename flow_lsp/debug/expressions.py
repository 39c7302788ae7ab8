"""Flow expressions at a stop.

An expression becomes a small flow with an input for each name that it uses, and that flow is run
on copies of the values. It is given no actions, so it can start none.
"""

import re
from functools import lru_cache

from msgspec import UNSET, Struct

from flow_lsp.base.status import StatusException
from flow_lsp.base.wording import quoted
from flow_lsp.debug.connection import Refusal
from flow_lsp.debug.literals import is_secret
from flow_lsp.language.constants import Value
from flow_lsp.loader.documents import analyse, blocking_errors, document_of
from flow_lsp.resolve import graph
from flow_lsp.resolve.checked import Flow
from flow_lsp.runtime.api.debugging import (
    KEPT_VALUES,
    Frame,
    Part,
    Target,
    Visit,
    history_of,
    names_at,
    part_for,
    run_at_once,
    value_of,
    values_of,
)
from flow_lsp.runtime.api.programs import FlowHandler
from flow_lsp.runtime.api.traces import is_secret_name
from flow_lsp.runtime.failures import Source
from flow_lsp.schema.environment import Environment, ForeignStructs

_WORD = r"[\w$]+(?:-[\w$]+)*"
_TOKEN = re.compile(rf'"(?:\\.|[^"\\])*"|(?<![\w$])(?<![^.]\.)({_WORD})(?:\.({_WORD}))?')
_DOT = "\N{MODIFIER LETTER HALF TRIANGULAR COLON}"
"""A letter that stands for the dot of `call.port`, to make that one name."""
_IT, _RESULT = "$it", "$result"
_UNKNOWN_FUNCTION = "flow.form.unknown-builtin"


class _Compiled(Struct):
    handler: FlowHandler
    names: dict[str, Target]
    """The names that the expression uses, by their spelling in the generated flow."""
    is_single: bool


class Result(Struct):
    value: Value
    is_secret: bool
    """Whether the value was computed from something that is named as a secret."""


def evaluate(expression: str, visit: Visit) -> Result:
    point = visit.point
    has_it = visit.it is not UNSET
    compiled = _compile(expression, point.flow, point.part, point.site.source, has_it)
    values = _run(compiled, visit, whole=False)
    value = next(iter(values), None) if compiled.is_single else values
    return Result(value, not isinstance(value, bool | None) and _uses_secret(expression, compiled))


def check(expression: str, flow: Flow, part: Part) -> None:
    """Refuse an expression that could have no value at any stop there."""
    _compile(expression, flow, part, None, isinstance(part, graph.Stage))


def named_value(name: str, target: Target, visit: Visit) -> Value:
    """The value of anything but a channel. A `let` that nothing has read yet is worked out."""
    value = value_of(visit.frame, target)
    if value is UNSET and isinstance(target, graph.LetValue):
        value = _let_value(target, visit)
    if value is UNSET:
        raise Refusal(f"{quoted(name)} has no value yet")
    return value


def _let_value(target: graph.LetValue, visit: Visit) -> Value:
    root, flow = target.root, visit.point.flow
    if root.clock or root.stream is None:
        return UNSET
    try:
        compiled = _compile(flow.text_of(root.stream), flow, root, visit.point.site.source, False)
        values = _run(compiled, visit, whole=True)
    except Refusal:
        return UNSET
    return part_for(target, [values[target.position]])[0] if target.position < len(values) else None


def _run(compiled: _Compiled, visit: Visit, *, whole: bool) -> list[Value]:
    inputs = {} if visit.it is UNSET else {_IT: [visit.it]}
    for spelling, target in compiled.names.items():
        name = spelling.replace(_DOT, ".")
        if isinstance(target, graph.Channel):
            inputs[spelling] = _channel_values(name, target, visit.frame, whole=whole)
        else:
            inputs[spelling] = [named_value(name, target, visit)]
    try:
        return run_at_once(compiled.handler, inputs, visit.frame)
    except StatusException as error:
        raise Refusal(error.status.message.replace(_DOT, ".")) from None


def _channel_values(name: str, channel: graph.Channel, frame: Frame, *, whole: bool) -> list[Value]:
    history = history_of(frame, channel)
    is_open = history is None or not history.channel.ended
    if history is None or (is_open and (whole or (channel.single and not history.count))):
        raise Refusal(f"{quoted(name)} has no value yet")
    if history.count > KEPT_VALUES:
        kept = f"only its last {KEPT_VALUES} are kept"
        raise Refusal(f"{quoted(name)} has carried {history.count:,} values, and {kept}")
    return values_of(frame, channel, history)[channel.skipped :]


def _uses_secret(expression: str, compiled: _Compiled) -> bool:
    fields = re.findall(rf'\.\s*({_WORD})|\[\s*"([^"]*)"', expression)
    return any(is_secret_name(dotted or indexed) for dotted, indexed in fields) or any(
        is_secret(name, target) for name, target in compiled.names.items()
    )


@lru_cache(256)
def _compile(
    expression: str, flow: Flow, part: Part, source: Source | None, has_it: bool
) -> _Compiled:
    """Without the `source` of the running flow, the names of structs are not checked."""
    if not expression.strip():
        raise Refusal("there is no expression")
    known, names = names_at(flow, part), dict[str, Target]()

    def spelled(token: re.Match[str]) -> str:
        if target := known.get(token[0]):
            names[spelling := token[0].replace(".", _DOT)] = target
            return spelling
        if token[1] in known:
            names[token[1]] = known[token[1]]
        return token[0]

    text = _TOKEN.sub(spelled, expression.strip())
    try:
        return _wrapper_flow(text, names, source)
    except Refusal:
        if not has_it:
            raise
    compiled = _wrapper_flow(f"{_IT} | map ({text}\n)", names, source)
    term = max(compiled.handler.flow.stages, key=lambda stage: stage.end).terms[0]
    if isinstance(term, graph.InnerPipeline) and not term.pipeline.single:
        return _wrapper_flow(f"{_IT} | map ({text} | collect)", names, source)
    return compiled


def _wrapper_flow(pipeline: str, names: dict[str, Target], around: Source | None) -> _Compiled:
    lines = [f"in {_IT}: any", f"out {_RESULT}: any stream"]
    for name, target in names.items():
        is_stream = isinstance(target, graph.Channel) and not target.single
        lines.append(f"in {name}: any{' stream' * is_stream}")
    text = "\n".join(["flow expression {", *lines, pipeline, f"-> {_RESULT}", "}"])
    source = Source("expression", text.encode(errors="replace"))
    structs = ForeignStructs(around.structs if around else {})
    analysis = analyse(source, Environment(closed=True, standard=False, structs=structs))
    for error in blocking_errors(analysis, None):
        if around or "unknown-type" not in error.code:
            note = "; the debugger starts no action" if error.code == _UNKNOWN_FUNCTION else ""
            raise Refusal(error.message.replace(_DOT, ".") + note)
    flows = list(analysis.program.flows.values())
    if len(flows) != 1 or len(flows[0].steps) != 1 or not isinstance(flows[0].steps[0], graph.Pipe):
        raise Refusal("this is not an expression")
    used = {name: target for name, target in names.items() if flows[0].inputs[name].readers}
    handler = FlowHandler.of(document_of(source, analysis, None), flows[0].name)
    return _Compiled(handler, used, flows[0].steps[0].source.single)
