"""Rules about what is declared and then left unused."""

from collections.abc import Iterator

from flow_lsp.base.advice import Advice, Suggest
from flow_lsp.base.diagnostic import Finding, Severity
from flow_lsp.base.wording import quoted
from flow_lsp.resolve import graph
from flow_lsp.resolve.checked import Flow, Record, SymbolKind
from flow_lsp.rules.registry import reported, rule

reported(
    "flow.unused.suppression",
    Severity.WARNING,
    """A `# flow: ignore[...]` comment covers no finding, or names a code that does not exist.

    Left in place, it would hide the next mistake of its kind.

    Example:
          flow greet {
            out reply: string
        -   "hello" -> reply  # flow: ignore[type.mismatch]
        +   "hello" -> reply
          }
    """,
)


def _removable(hint: str) -> Advice:
    return Advice(hint).suggesting(Suggest.REMOVE_DECLARATION)


@rule("flow.unused.output-port", Severity.WARNING, lint=True)
def unwritten_output(flow: Flow) -> Iterator[Finding]:
    """No statement writes an output.

    Its caller gets no value and no error.

    Example:
          flow greet {
            out reply: string
        +   "hello" -> reply
          }
    """
    for port in flow.outputs.values() if not flow.lost_writes else ():
        if not port.writes:
            hint = f"end a pipeline with {quoted(f'-> {port.name}')}, or remove the port"
            yield Finding(port, f"nothing writes to {quoted(port.name)}", _removable(hint))


@rule("flow.unused.value", Severity.WARNING, lint=True)
def unread_value(flow: Flow) -> Iterator[Finding]:
    """Nothing reads the name that a `let` or `advance` makes.

    Example:
          flow title {
            in  lines: string stream
            out first: string
            let line = lines
        -   lines | first 1 -> first
        +   line -> first
          }
    """
    for symbol in flow.symbols:
        if isinstance(symbol.target, graph.LetValue) and not symbol.target.readers:
            after = " after this `advance`" if symbol.advanced_from else ""
            message = f"nothing reads {quoted(symbol.name)}{after}"
            yield Finding(symbol, message, _removable("use or remove it"))


@rule("flow.unused.header", Severity.WEAK_WARNING, lint=True)
def unread_header(flow: Flow) -> Iterator[Finding]:
    """Nothing reads a declared header.

    A header need not be declared for `forward headers` to pass it on.

    Example:
          flow greet {
            header "x-user" as user default "you"
            out reply: string
        -   "hello" -> reply
        +   strformat("hello, %s", user) -> reply
          }
    """
    for header in flow.headers:
        if not header.readers:
            message = f"nothing reads the header {quoted(header.header_name)}"
            yield Finding(header, message, _removable(f"use {quoted(header.name)}, or remove it"))


@rule("flow.unused.loop-variable", Severity.WEAK_WARNING, lint=True)
def unread_variable(flow: Flow) -> Iterator[Finding]:
    """Nothing reads the variable of a `for`, `fold` or `scan`.

    Example:
          flow shout {
            in  words: string stream
            out loud:  string stream
            for word in words {
        -     upper(words) -> loud
        +     upper(word) -> loud
            }
          }
    """
    variables = [
        v for loop in flow.loops if isinstance(loop, graph.ForLoop) for v in loop.variables
    ]
    for variable in variables + [stage.accumulator for stage in flow.stages if stage.accumulator]:
        if not variable.readers:
            hint = "without it, only the last value counts" if variable.initial else ""
            yield Finding(variable, f"nothing reads {quoted(variable.name)}", hint)


@rule("flow.unused.barrier-name", Severity.WEAK_WARNING, lint=True)
def unmentioned_barrier(flow: Flow) -> Iterator[Finding]:
    """Nothing mentions the name of a `wait`, `drain`, loop, block or pipe.

    Example:
          flow {
            nap = run sleep_for(duration: 1s)
            rested = wait nap
        +   log "awake" after rested
          }
    """
    for symbol in flow.symbols:
        if symbol.kind is SymbolKind.BARRIER and not symbol.uses:
            hint = Advice("read its status, put a step `after` it, or drop the name").suggesting(
                Suggest.REMOVE_NAME
            )
            yield Finding(symbol, f"nothing mentions {quoted(symbol.name)}", hint)


@rule("flow.unused.node-map", Severity.WEAK_WARNING, lint=True)
def empty_node_map(flow: Flow) -> Iterator[Finding]:
    """No call or node is placed in a node map.

    Example:
          flow {
            nodes scratch
        -   run sleep_for(duration: 1s)
        +   run sleep_for(duration: 1s) via scratch
          }
    """
    for node_map in flow.node_maps:
        if not node_map.used:
            hint = _removable(f"add {quoted(f'via {node_map.name}')} to a call, or remove it")
            yield Finding(node_map, f"nothing is placed in {quoted(node_map.name)}", hint)


@rule("flow.unused.struct", Severity.WEAK_WARNING, Record, lint=True)
def unnamed_struct(record: Record) -> Iterator[Finding]:
    """No port, field, cast or literal names a struct.

    Example:
          struct User {
            name: string
          }
          flow greet {
        -   in user: object
        +   in user: User
          }
    """
    if record.syntax.name and not record.used:
        message = f"nothing uses the struct {quoted(record.name)}"
        yield Finding(record.syntax.name, message, _removable("use it as a type, or remove it"))


@rule("flow.unused.try-status", Severity.WEAK_WARNING, lint=True)
def ignored_call_failure(flow: Flow) -> Iterator[Finding]:
    """Nothing reads the status of a `try` call, so its failure would go unnoticed.

    Example:
          flow read {
            out text: string
            file = try run read_file(path: "notes.txt")
            file.text -> text
        +   if not file.status.ok {
        +     log warning file.status.message
        +   }
          }
    """
    for call in flow.calls:
        if call.tried and not call.observed:
            message = f"a failure of {quoted(call.title)} would pass in silence"
            hint = f"look at {quoted(f'status {call.title}')}, or `wait` for it"
            yield Finding(flow.keyword_of(call), message, hint)


@rule("flow.unused.try-pipe", Severity.WEAK_WARNING)
def ignored_pipe_failure(flow: Flow) -> Iterator[Finding]:
    """A `try` pipe has no name, so nothing can read its status.

    Example:
          flow copy {
            in  lines:  string stream
            out copies: string stream
        -   try lines -> copies
        +   copied = try lines -> copies
        +   log copied.code after copied
          }
    """
    for step in flow.steps:
        if isinstance(step, graph.Pipe) and step.tried and not step.name:
            hint = Advice("write `NAME = try ...`, and look at that status").respelling(
                r"@try\b", "attempt = try"
            )
            yield Finding(flow.keyword_of(step), "a failure here would pass in silence", hint)
