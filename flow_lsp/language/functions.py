"""The built-in functions: their parameters, result and one line of help."""

from enum import Enum, auto
from functools import cached_property

from msgspec import Struct

from flow_lsp.language import types
from flow_lsp.language.nulls import OnNull
from flow_lsp.language.readings import is_compact_date, read_duration, read_instant, read_number
from flow_lsp.language.types import Kind, Type


class Accepts(Enum):
    """What a parameter takes, besides unknown and null. The value words it for a message."""

    ANYTHING = "anything"
    TEXT = "a text"
    NUMBER = "a number or a text such as `19.99`"
    DURATION = "a duration, a number or a text such as `1h30m`"
    TIME = "a time, a number or a text such as `2030-12-31T09:00:00Z`"
    SIZED = "a string, bytes, a list or a record"
    SEQUENCE = "a string, bytes or a list"
    CONTAINER = "a list or a record"
    RECORD = "a record"
    LIST = "a list"
    POSITION = "a number"
    SIGNED = "a number or a duration"
    ORDERED = "a value that has an order"

    __hash__ = object.__hash__


_SCALARS = frozenset(Kind) - types.CONTAINERS
ACCEPTED_KINDS = {
    Accepts.ANYTHING: frozenset(Kind),
    Accepts.TEXT: _SCALARS,
    Accepts.NUMBER: _SCALARS,
    Accepts.DURATION: _SCALARS,
    Accepts.TIME: _SCALARS,
    Accepts.SIZED: types.CONTAINERS | {Kind.STRING, Kind.BYTES},
    Accepts.SEQUENCE: frozenset({Kind.STRING, Kind.BYTES, Kind.LIST}),
    Accepts.CONTAINER: types.CONTAINERS,
    Accepts.RECORD: frozenset({Kind.RECORD}),
    Accepts.LIST: frozenset({Kind.LIST}),
    Accepts.POSITION: types.NUMBERS | {Kind.STRING},
    Accepts.SIGNED: types.NUMBERS | {Kind.STRING, Kind.DURATION},
    Accepts.ORDERED: frozenset(Kind) - {Kind.RECORD},
}
_READERS = {
    Accepts.NUMBER: read_number,
    Accepts.POSITION: read_number,
    Accepts.SIGNED: read_number,
    Accepts.DURATION: read_duration,
    Accepts.TIME: read_instant,
}


def reads_as(accepts: Accepts, text: str) -> bool:
    """Whether a parameter can take this text. Digits are also seconds."""
    if accepts is Accepts.TIME and is_compact_date(text):
        return False
    read = _READERS.get(accepts)
    return read is None or read(text) is not None or read_number(text) is not None


class Derived(Enum):
    """A result whose type depends on the arguments."""

    DEFAULTED = auto()
    PART = auto()
    SLICED = auto()
    MERGED = auto()
    CAPTURES = auto()
    UNWRAPPED = auto()
    NUMBER = auto()
    """A decimal stays one, and anything else gives an integer or a float."""
    ROUNDED = auto()
    SIGNED = auto()
    EXTREME = auto()


class Parameter(Struct, frozen=True):
    name: str
    accepts: Accepts = Accepts.ANYTHING
    optional: bool = False
    repeats: bool = False
    on_null: OnNull = OnNull.TAKES


class FunctionRow(Struct, frozen=True, dict=True):
    name: str
    parameters: tuple[Parameter, ...]
    result: Type | Derived
    help: str
    yields_to_actions: bool = False
    """Whether, in a stage, the name means a user's action or flow if there is one."""

    @property
    def signature(self) -> str:
        spelt = ""
        for parameter in self.parameters:
            text = (", " if spelt else "") + parameter.name + ("..." if parameter.repeats else "")
            spelt += f"[{text}]" if parameter.optional else text
        return f"{self.name}({spelt})"

    @cached_property
    def argument_bounds(self) -> tuple[int, int | None]:
        """The fewest and the most arguments that it takes."""
        least = sum(not parameter.optional for parameter in self.parameters)
        return least, None if any(p.repeats for p in self.parameters) else len(self.parameters)

    @cached_property
    def has_fallback(self) -> bool:
        """Whether it converts, and its second argument is the result for what it cannot read."""
        return self.parameters[1:] == (_ELSE,) and self.parameters[0].on_null is OnNull.PASSES

    def parameter_at(self, position: int) -> Parameter | None:
        if position < len(self.parameters):
            return self.parameters[position]
        return self.parameters[-1] if self.parameters and self.parameters[-1].repeats else None


def _text(name: str, *, optional: bool = False) -> Parameter:
    return Parameter(name, Accepts.TEXT, optional)


def _passed(name: str, accepts: Accepts) -> Parameter:
    return Parameter(name, accepts, on_null=OnNull.PASSES)


_V, _S, _X = Parameter("v"), _text("s"), Parameter("x")
_ELSE = Parameter("else", optional=True)
_AMOUNT = _passed("v", Accepts.POSITION)
_CANDIDATES = Parameter("v", Accepts.ORDERED, repeats=True, on_null=OnNull.SKIPS)
_PASSED_TEXT = _passed("s", Accepts.TEXT)
_STRINGS = types.list_of(types.STRING)

# fmt: off
FUNCTIONS = {row.name: row for row in (
    FunctionRow("len", (Parameter("v", Accepts.SIZED),), types.INTEGER,
                "The characters of a string, or the size of bytes, a list or a record."),
    FunctionRow("lower", (_PASSED_TEXT,), types.STRING, "The text in lower case."),
    FunctionRow("upper", (_PASSED_TEXT,), types.STRING, "The text in upper case."),
    FunctionRow("trim", (_PASSED_TEXT,), types.STRING,
                "The text without white space at either end."),
    FunctionRow("text", (_V,), types.STRING, "The text of any value."),
    FunctionRow("number", (_passed("v", Accepts.NUMBER), _ELSE), Derived.NUMBER,
                "The number that a text spells. `else` stands in for null and for other text."),
    FunctionRow("decimal", (_passed("v", Accepts.NUMBER), _ELSE), types.DECIMAL,
                "An exact number, as for money. `else` stands in for null and for other text.",
                yields_to_actions=True),
    FunctionRow("round", (_AMOUNT, Parameter("places", Accepts.POSITION, optional=True,
                                             on_null=OnNull.PASSES)), Derived.ROUNDED,
                "The nearest integer, or the number to that many places. Halves go away from zero.",
                yields_to_actions=True),
    FunctionRow("floor", (_AMOUNT,), types.INTEGER, "The greatest integer that is not above it.",
                yields_to_actions=True),
    FunctionRow("ceil", (_AMOUNT,), types.INTEGER, "The least integer that is not below it.",
                yields_to_actions=True),
    FunctionRow("abs", (_passed("v", Accepts.SIGNED),), Derived.SIGNED,
                "A number or a duration without its sign.", yields_to_actions=True),
    FunctionRow("least", (_CANDIDATES,), Derived.EXTREME,
                "The least of the values. Nulls are skipped.", yields_to_actions=True),
    FunctionRow("greatest", (_CANDIDATES,), Derived.EXTREME,
                "The greatest of the values. Nulls are skipped.", yields_to_actions=True),
    FunctionRow("bool", (_V,), types.BOOL, "Whether the value is neither null, zero nor empty."),
    FunctionRow("keys", (Parameter("v", Accepts.RECORD),), _STRINGS, "A record's keys, sorted."),
    FunctionRow("values", (Parameter("v", Accepts.CONTAINER),), types.ANY_LIST,
                "A record's values, in the order of `keys`."),
    FunctionRow("get", (Parameter("v", Accepts.CONTAINER), Parameter("k"), _ELSE), Derived.PART,
                "`v[k]`, or `else` if that is null."),
    FunctionRow("default", (_V, Parameter("else")), Derived.DEFAULTED,
                "`else` if the value is null or an empty string, list or record."),
    FunctionRow("contains", (Parameter("c", Accepts.SIZED), _X), types.BOOL,
                "Whether `x` is an item, a key or a part of `c`."),
    FunctionRow("starts-with", (_S, _X), types.BOOL,
                "Whether the text starts with `x`, or with one of a list."),
    FunctionRow("ends-with", (_S, _X), types.BOOL,
                "Whether the text ends with `x`, or with one of a list."),
    FunctionRow("join", (Parameter("list", Accepts.LIST, on_null=OnNull.ITEM_FAILS),
                         _text("sep", optional=True)),
                types.STRING, "The texts of a list's items, joined."),
    FunctionRow("split", (_S, _text("sep", optional=True)), _STRINGS,
                "The pieces between each `sep`, or between runs of white space."),
    FunctionRow("replace", (_PASSED_TEXT, _passed("old", Accepts.TEXT),
                            _passed("new", Accepts.TEXT)), types.STRING,
                "The text with every `old` replaced."),
    FunctionRow("slice", (Parameter("v", Accepts.SEQUENCE), Parameter("start", Accepts.POSITION),
                          Parameter("stop", Accepts.POSITION, optional=True)), Derived.SLICED,
                "A part of a string, bytes or list. A negative position counts from the end."),
    FunctionRow("merge", (Parameter("object", Accepts.RECORD, repeats=True),), Derived.MERGED,
                "One record with the fields of all. Later ones win."),
    FunctionRow("match", (_text("pattern"), _S), Derived.CAPTURES,
                "What the pattern's holes capture, or null if it does not fit."),
    FunctionRow("strformat", (_text("fmt"),
                              Parameter("v", optional=True, repeats=True, on_null=OnNull.FAILS)),
                types.STRING, "The values, put into a printf-style format."),
    FunctionRow("b64encode", (_V,), types.STRING, "Base64 with padding."),
    FunctionRow("b64decode", (_S,), types.BYTES, "The bytes that base64 text stands for."),
    FunctionRow("b64urlencode", (_V,), types.STRING, "URL-safe base64 without padding."),
    FunctionRow("b64urldecode", (_S,), types.BYTES, "The bytes that URL-safe base64 stands for."),
    FunctionRow("utf8encode", (_V,), types.BYTES, "The value's text as UTF-8."),
    FunctionRow("utf8decode", (_V,), types.STRING, "Bytes as text. Fails unless they are UTF-8."),
    FunctionRow("to_chunk", (_V, Parameter("mime", optional=True)), types.CHUNK,
                "The value as a chunk: bytes with a media type."),
    FunctionRow("from_chunk", (_V,), Derived.UNWRAPPED, "The value that a chunk's bytes encode."),
    FunctionRow("now", (), types.TIME, "The current time, read at each evaluation."),
    FunctionRow("duration", (_passed("v", Accepts.DURATION), _ELSE), types.DURATION,
                "A duration from a text such as `1d12h` or from seconds, and otherwise `else`."),
    FunctionRow("time", (_passed("v", Accepts.TIME), _ELSE), types.TIME,
                "An instant from RFC 3339 text or from seconds since 1970, and otherwise `else`."),
    FunctionRow("seconds", (_passed("v", Accepts.DURATION),), types.NUMBER,
                "The seconds in a duration."),
)}
# fmt: on

FUNCTIONS_ELSEWHERE = {
    "length": "len",
    "size": "len",
    "count": "len",
    "str": "text",
    "string": "text",
    "int": "number",
    "float": "number",
    "strip": "trim",
    "format": "strformat",
    "sprintf": "strformat",
    "min": "least",
    "max": "greatest",
    "ceiling": "ceil",
    "date": "time",
    "datetime": "time",
    "timedelta": "duration",
    "today": "now",
}
"""What other languages call our functions."""
