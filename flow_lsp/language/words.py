"""Keywords, built-in types and log levels, each with one line of help."""

from enum import Flag, auto

from msgspec import Struct

from flow_lsp.language import types
from flow_lsp.language.operators import INFIX, PREFIX
from flow_lsp.language.types import Type

DISCARD = "_"
CONTROL_PORT = "control_events"
"""An input that steers a running action, which therefore does not wait for its end."""


def keyword_form(word: str) -> str:
    """A word as the tables spell it. Upper case counts as lower; mixed case matches nothing."""
    return word.lower() if word.isupper() and word.isascii() else word


class KeywordPlace(Flag):
    """Where a keyword can stand first."""

    DOCUMENT = auto()
    MEMBER = auto()
    STATEMENT = auto()
    BINDING = auto()
    PORT_MODIFIER = auto()
    CONSTRAINT = auto()
    CALL_MODIFIER = auto()
    STAGE_TAIL = auto()
    VALUE = auto()
    OPERATOR = auto()
    CLAUSE = auto()


class Keyword(Struct, frozen=True):
    name: str
    places: KeywordPlace
    signature: str
    help: str


_STEP = KeywordPlace.STATEMENT | KeywordPlace.BINDING

# fmt: off
KEYWORDS = {row.name: row for row in (
    Keyword("flow", KeywordPlace.DOCUMENT, "flow NAME { ... }",
            "Declares a flow. A flow without a name makes its file a program."),
    Keyword("struct", KeywordPlace.DOCUMENT, "struct NAME { FIELD: TYPE ... }",
            "Declares a record type, which a cast validates."),
    Keyword("describe", KeywordPlace.MEMBER, 'describe "TEXT"',
            "Says what a flow or struct is for."),
    Keyword("in", KeywordPlace.MEMBER | KeywordPlace.OPERATOR, "in NAME: TYPE",
            "Declares an input. Between two values, tests membership."),
    Keyword("out", KeywordPlace.MEMBER, "out NAME: TYPE", "Declares an output."),
    Keyword("header", KeywordPlace.MEMBER, 'header "NAME" [as ALIAS] [default CONSTANT]',
            "Reads one of the caller's headers as a value."),
    Keyword("stream", KeywordPlace.PORT_MODIFIER, "TYPE stream",
            "The port carries any number of values."),
    Keyword("required", KeywordPlace.PORT_MODIFIER | KeywordPlace.CONSTRAINT, "TYPE required",
            "The port or field must be given."),
    Keyword("unique", KeywordPlace.CONSTRAINT, "TYPE[] unique",
            "No two items of the list are equal."),
    Keyword("matching", KeywordPlace.CONSTRAINT, 'string matching "REGEX"',
            "The regular expression must be found in the text."),
    Keyword("one", KeywordPlace.CONSTRAINT, "TYPE one of [...]",
            "The field is one of these constants."),
    Keyword("default", KeywordPlace.PORT_MODIFIER | KeywordPlace.CONSTRAINT, "default CONSTANT",
            "The value to use when the port or field is left out or null."),
    Keyword("run", _STEP, "run ACTION(PORT: SOURCE, ...)", "Starts an action in this process."),
    Keyword("call", _STEP, "call ACTION(PORT: SOURCE, ...)",
            "Starts an action on the peer: the gateway or workers that the run is connected to."),
    Keyword("try", _STEP, "try CALL | PIPE | STAGE | { ... }",
            "Lets the flow go on after a failure. The step's status says what happened."),
    Keyword("node", KeywordPlace.BINDING, "NAME = node([ID]) [in MAP]",
            "Makes a stream for the flow's own use. With an id, attaches to an existing node."),
    Keyword("nodes", KeywordPlace.STATEMENT, "nodes NAME [{ ... }]",
            "Declares a private node map: a table of nodes that the peer cannot reach."),
    Keyword("let", KeywordPlace.STATEMENT, "let NAME, ... = SOURCE",
            "Names the first value of a source. Several names take that value apart."),
    Keyword("advance", KeywordPlace.STATEMENT, "advance NAME",
            "From this line on, a `let` name means the next value of its stream."),
    Keyword("skip", KeywordPlace.STATEMENT, "skip [N] STREAM",
            "Hides the first N values from every reader. Without N it has no effect, and only says "
            "that the stream is unread on purpose."),
    Keyword("wait", _STEP, "wait [first of | all of] SUBJECT, ... [timeout DURATION]",
            "Waits until a step or a stream has finished. It fails if that failed without "
            "`try`."),
    Keyword("drain", _STEP, "drain DESTINATION",
            "Waits until a destination has closed, which is when its last writer has finished."),
    Keyword("abort", KeywordPlace.STATEMENT, "abort DESTINATION [CODE] [MESSAGE]",
            "Ends a destination at once with a failure, which its readers get."),
    Keyword("cancel", KeywordPlace.STATEMENT, "cancel CALL",
            "Stops a call, which fails with `CANCELLED`."),
    Keyword("fail", KeywordPlace.STATEMENT, "fail [CODE] [MESSAGE]",
            "Fails the flow, or the enclosing `try` block."),
    Keyword("log", KeywordPlace.STATEMENT, "log [LEVEL] VALUE", "Records a value in the log."),
    Keyword("logf", KeywordPlace.STATEMENT, 'logf [LEVEL] "FORMAT" VALUE, ...',
            "Records a formatted text in the log."),
    Keyword("if", KeywordPlace.STATEMENT | KeywordPlace.OPERATOR,
            "if CONDITION { ... } [else { ... }]",
            "Runs one branch. Between values, `A if CONDITION else B` gives one of them."),
    Keyword("else", KeywordPlace.CLAUSE, "else { ... }", "The branch for a false condition."),
    Keyword("for", _STEP, "for NAME, ... in SOURCE [parallel N] { ... }",
            "Runs its body once for each value."),
    Keyword("repeat", _STEP, "repeat [NAME = CONSTANT] [max N] { ... }",
            "Runs its body again and again. `NAME <- SOURCE` carries a value to the next pass."),
    Keyword("until", KeywordPlace.STATEMENT, "until CONDITION",
            "Ends the loop after a pass in which the condition is true."),
    Keyword("while", KeywordPlace.STATEMENT, "while CONDITION",
            "Ends the loop after a pass in which the condition is false."),
    Keyword("after", KeywordPlace.CALL_MODIFIER | KeywordPlace.CLAUSE, "after NAME, ...",
            "Starts the statement only when the named steps or streams have finished."),
    Keyword("tee", KeywordPlace.CALL_MODIFIER, "tee",
            "Sends the peer a copy of the values on the ports of a `run`."),
    Keyword("via", KeywordPlace.CALL_MODIFIER, "via MAP",
            "Puts the call's ports in a private node map, where the peer cannot reach them."),
    Keyword("timeout", KeywordPlace.CALL_MODIFIER | KeywordPlace.STAGE_TAIL, "timeout DURATION",
            "Limits how long a wait, or each attempt of an action, may take."),
    Keyword("retry", KeywordPlace.CALL_MODIFIER | KeywordPlace.STAGE_TAIL,
            "retry N [backoff DURATION] [on CODE, ...]",
            "Makes up to N more attempts at an action that fails, with the same inputs."),
    Keyword("backoff", KeywordPlace.CLAUSE, "retry N backoff DURATION",
            "The pause before the second attempt. Each later pause is twice as long."),
    Keyword("on", KeywordPlace.CLAUSE, "retry N on CODE, ...",
            "The status codes that are retried."),
    Keyword("within", KeywordPlace.CLAUSE, "batch N within DURATION",
            "Emits a batch that is not full once its first value has waited this long."),
    Keyword("id", KeywordPlace.CALL_MODIFIER, "id VALUE",
            "Sets the call's id. Its ports are then the nodes `ID#PORT`."),
    Keyword("with", KeywordPlace.CALL_MODIFIER, 'with "HEADER": VALUE, ...',
            "Sends headers to the call."),
    Keyword("forward", KeywordPlace.CALL_MODIFIER, 'forward headers "PATTERN", ...',
            "Passes on the caller's headers that match. `*` stands for any text."),
    Keyword("parallel", KeywordPlace.STAGE_TAIL, "parallel N", "Works on up to N values at once."),
    Keyword("unordered", KeywordPlace.STAGE_TAIL, "parallel N unordered",
            "Lets a parallel stage give results as they are ready."),
    Keyword("into", KeywordPlace.STAGE_TAIL, "try STAGE into DESTINATION",
            "Writes a record for each value that the stage fails on: its status and the `value`."),
    Keyword("status", KeywordPlace.VALUE, "status SUBJECT",
            "How something ended: `ok`, `code`, `number` and `message`."),
    Keyword("it", KeywordPlace.VALUE, "it", "The value that the stage is working on."),
    Keyword("true", KeywordPlace.VALUE, "true", "The true bool."),
    Keyword("false", KeywordPlace.VALUE, "false", "The false bool."),
    Keyword("null", KeywordPlace.VALUE, "null", "The value that stands for nothing, like `None`."),
    Keyword("zip", KeywordPlace.VALUE, "zip(SOURCE, ...)",
            "Pairs up streams: lists of their first values, their second values, and so on. A "
            "stream that has ended gives null."),
    Keyword("interleave", KeywordPlace.VALUE, "interleave(SOURCE, ...)",
            "Every value of every source, as it arrives."),
    # `in` has its row above, since it also declares an input.
    *(Keyword(symbol, place, row.signature, row.help)
      for place, rows in ((KeywordPlace.VALUE, PREFIX), (KeywordPlace.OPERATOR, INFIX))
      for symbol, row in rows.items() if symbol.isalpha() and symbol != "in"),
    Keyword("of", KeywordPlace.CLAUSE, "first of | all of | one of",
            "Introduces a list of choices."),
    Keyword("all", KeywordPlace.CLAUSE, "wait all of A, B", "Waits for every subject."),
    Keyword("by", KeywordPlace.CLAUSE, "STAGE by KEY",
            "Gives the key for `sort`, `group`, `distinct` or `index`."),
    Keyword("desc", KeywordPlace.CLAUSE, "sort desc", "Sorts from the greatest to the least."),
    Keyword("headers", KeywordPlace.CLAUSE, 'forward headers "PATTERN"', "The headers to pass on."),
)}
# fmt: on


class BuiltinType(Struct, frozen=True):
    name: str
    type: Type
    help: str
    parameters: int = 0


BUILTIN_TYPES = {
    row.name: row
    for row in (
        BuiltinType("string", types.STRING, "Unicode text."),
        BuiltinType("text", types.STRING, "The same as `string`."),
        BuiltinType("number", types.NUMBER, "A number, whole or not."),
        BuiltinType("integer", types.INTEGER, "A whole number."),
        BuiltinType("int", types.INTEGER, "The same as `integer`."),
        BuiltinType("decimal", types.DECIMAL, "An exact number with its places, as for money."),
        BuiltinType("bool", types.BOOL, "`true` or `false`."),
        BuiltinType("boolean", types.BOOL, "The same as `bool`."),
        BuiltinType("duration", types.DURATION, "A length of time, such as `1m30s`."),
        BuiltinType("time", types.TIME, "An instant."),
        BuiltinType("bytes", types.BYTES, "Binary data."),
        BuiltinType("any", types.UNKNOWN, "Any value. The checker lets it fit everywhere."),
        BuiltinType("list", types.ANY_LIST, "A list; `list[T]` or `T[]` holds items of `T`.", 1),
        BuiltinType("array", types.ANY_LIST, "The same as `list`.", 1),
        BuiltinType("object", types.ANY_RECORD, "A record; `object[T]` has values of `T`.", 2),
        BuiltinType("json", types.UNKNOWN, "Any value that JSON can hold.", 2),
    )
}

LOG_LEVELS = ("debug", "info", "warning", "error", "critical")

TYPES_ELSEWHERE = {"float": "number", "double": "number", "str": "string", "dict": "object"}
"""What other languages call our types: catalogues may use these, and documents get a hint."""


def builtin_type(name: str, parameters: list[Type]) -> Type | None:
    """A built-in type applied to its parameters, or None if `name` is not one."""
    row = BUILTIN_TYPES.get(keyword_form(name))
    if row is None:
        return None
    if parameters and row.type is types.ANY_LIST:
        return types.list_of(parameters[0])
    if parameters and row.type is types.ANY_RECORD:
        return types.record({}, closed=False, rest=parameters[-1])
    return row.type


def media_type(name: str) -> Type:
    """The type of the values that a media type describes."""
    essence = name.partition(";")[0].strip().lower()
    if essence.startswith("text/"):
        return types.STRING
    if essence == "application/octet-stream" or essence.startswith(("image/", "audio/", "video/")):
        return types.BYTES
    return types.UNKNOWN


def media_type_tag(name: str) -> str | None:
    """The `TAG` of `MEDIA;type=TAG`."""
    for parameter in name.split(";")[1:]:
        key, _, value = parameter.partition("=")
        if key.strip().lower() == "type" and (tag := value.strip().strip('"')):
            return tag
    return None
