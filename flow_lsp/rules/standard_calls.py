"""Rules about inputs of a standard action that are wrong only together with something else."""

from collections.abc import Iterator

from flow_lsp.base.diagnostic import Finding, Severity, label
from flow_lsp.base.wording import quoted
from flow_lsp.language.constraints import TOLERATED_KEYS
from flow_lsp.resolve import graph
from flow_lsp.resolve.checked import Flow
from flow_lsp.resolve.constants import constant_of
from flow_lsp.rules.registry import rule
from flow_lsp.rules.terms import origin_of


@rule("flow.sequence.omitted-output", Severity.WARNING)
def omitted_output(flow: Flow) -> Iterator[Finding]:
    """An output is read, and the option `omit` leaves it empty.

    Example:
          flow size {
            out total: integer
        -   file = run read_file(path: "notes.txt", options: {omit: ["lines"]})
        +   file = run read_file(path: "notes.txt", options: {omit: ["bytes"]})
            file.lines | count -> total
          }
    """
    for call in flow.calls:
        for item in _omitted(call):
            name = constant_of(item)
            channel = call.outputs.get(name) if isinstance(name, str) else None
            readers = [each for each in channel.readers if not each.root.idle] if channel else []
            if channel and readers:
                message = f"{quoted(channel.title)} is always empty"
                hint = "take it out of `omit`"
                yield Finding(readers[0], message, hint, (label(item, "it is omitted here"),))


def _options(call: graph.CallStep) -> graph.ObjectOf | None:
    """The settings of a standard action, if they are written out."""
    for name, pipe in call.arguments:
        port = call.signature.inputs.get(name.text) if call.signature else None
        if port and TOLERATED_KEYS in port.type.constraints.keywords:
            options = origin_of(pipe.source)
            return options if isinstance(options, graph.ObjectOf) else None
    return None


def _omitted(call: graph.CallStep) -> Iterator[graph.Term]:
    for key, value in options.entries if (options := _options(call)) else ():
        if key and key.text == "omit":
            yield from value.items if isinstance(value, graph.ListOf) else [value]


@rule("flow.type.constraint", Severity.ERROR)
def extract_without_type(flow: Flow) -> Iterator[Finding]:
    for call in flow.calls:
        action = call.signature
        if (
            action
            and action.name == "extract"
            and {"type", "schema", "attempts"} <= action.inputs.keys()
        ):
            given = [p for p in ("type", "schema") if p in call.inputs and call.inputs[p].writes]
            if not given and not (call.has_unknown_argument or flow.lost_writes):
                hint = 'name a struct, as in `type: "Order"`'
                yield Finding(call.action, "`extract` needs either `type` or `schema`", hint)


@rule("flow.type.constraint", Severity.ERROR)
def depth_without_recursion(flow: Flow) -> Iterator[Finding]:
    for call in flow.calls:
        if call.action.text == "list_directory" and (options := _options(call)):
            given = constant_of(options)
            depth = given.get("max_depth") if isinstance(given, dict) else None
            if isinstance(depth, int | float) and depth > 1 and not given.get("recursive"):
                yield Finding(options, "`max_depth` needs `recursive`", "add `recursive: true`")
