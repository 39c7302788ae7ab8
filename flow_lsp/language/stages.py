"""The stages of a pipeline. A row says how one is written, and what it does to type and count."""

from enum import Enum, auto
from functools import cached_property

from msgspec import Struct

from flow_lsp.language.nulls import OnNull


class Takes(Enum):
    """What follows a stage's word. The value is how help spells it."""

    NOTHING = ""
    COUNT = "N"
    SIZE = "BYTES"
    DURATION = "DURATION"
    STRING = '"TEXT"'
    OPTIONAL_STRING = '["TEXT"]'
    VALUE = "VALUE"
    KEY = "KEY"
    OPTIONAL_VALUE = "[VALUE]"
    ORDER = "[by VALUE] [desc]"
    ACCUMULATOR = "START as NAME, VALUE"
    SOURCE = "SOURCE"
    LOG = "[LEVEL] [VALUE]"
    FORMAT = '[LEVEL] "FORMAT" [VALUE, ...]'

    __hash__ = object.__hash__


AMOUNTS = frozenset({Takes.COUNT, Takes.SIZE, Takes.DURATION})
"""The operands that are a count, a size or a duration. A size must be a literal."""


class Gives(Enum):
    """The type of what a stage emits."""

    SAME = auto()
    VALUE = auto()
    """The type of the stage's expression, or of its input when it has no expression."""
    STRING = auto()
    INTEGER = auto()
    LIST = auto()
    ITEM = auto()
    PARSED = auto()
    CAPTURES = auto()
    JOINED = auto()
    ACCUMULATED = auto()
    SUM = auto()
    MEAN = auto()
    GROUP = auto()
    """A record with a `key` and its `values`."""
    INDEX = auto()


class Emits(Enum):
    """How many values a stage emits."""

    SAME = auto()
    FILTERED = auto()
    DISTINCT = auto()
    LIMITED = auto()
    REST = auto()
    GROUPS = auto()
    ITEMS = auto()
    PIECES = auto()
    BOTH = auto()
    ONE = auto()
    ONE_IF_ANY = auto()


_REDUCING = (Emits.ONE, Emits.ONE_IF_ANY)


class StageRow(Struct, frozen=True, dict=True):
    name: str
    takes: Takes
    gives: Gives
    emits: Emits
    help: str
    parallel: bool = False
    """Whether the stage treats each value by itself, and so may have `parallel`."""
    needs_many: bool = False
    """Whether the stage is pointless after a reducer."""
    holds_all: bool = False
    """Whether the stage emits nothing before its input ends. A reducer need not set this."""
    idempotent: bool = False
    on_null: OnNull = OnNull.TAKES
    """What the stage does if its expression, or without one its input, is null."""

    @property
    def word(self) -> str:
        """Its name without any `by`."""
        return self.name.partition(" ")[0]

    @property
    def signature(self) -> str:
        return f"{self.name} {self.takes.value}".rstrip()

    @cached_property
    def reduces(self) -> bool:
        return self.emits in _REDUCING

    @property
    def waits_for_end(self) -> bool:
        return self.holds_all or self.reduces


# fmt: off
STAGES = {row.name: row for row in (
    StageRow("map", Takes.VALUE, Gives.VALUE, Emits.SAME,
             "The expression's result for each value.", parallel=True),
    StageRow("where", Takes.VALUE, Gives.SAME, Emits.FILTERED,
             "The values for which the expression is true.", parallel=True),
    StageRow("first", Takes.COUNT, Gives.SAME, Emits.LIMITED,
             "The first N values.", needs_many=True),
    StageRow("last", Takes.COUNT, Gives.SAME, Emits.LIMITED,
             "The last N values.", needs_many=True, holds_all=True),
    StageRow("drop", Takes.COUNT, Gives.SAME, Emits.REST,
             "All but the first N values.", needs_many=True),
    StageRow("then", Takes.SOURCE, Gives.JOINED, Emits.BOTH,
             "All the values of this stream, and then those of the source."),
    StageRow("distinct", Takes.NOTHING, Gives.SAME, Emits.DISTINCT,
             "Drops repeats. Two values are the same if their text is.",
             needs_many=True, idempotent=True),
    StageRow("distinct by", Takes.KEY, Gives.SAME, Emits.DISTINCT,
             "Keeps the first value with each key, and drops later ones. Keys compare by `==`.",
             needs_many=True),
    StageRow("sort", Takes.ORDER, Gives.SAME, Emits.SAME,
             "Every value in order, once the stream ends. Ties keep their order; nulls come last.",
             needs_many=True, holds_all=True, idempotent=True),
    StageRow("flatten", Takes.NOTHING, Gives.ITEM, Emits.ITEMS,
             "The items of each list, one level deep.", parallel=True, needs_many=True),
    StageRow("batch", Takes.COUNT, Gives.LIST, Emits.GROUPS,
             "Lists of N values; the last may be shorter. With `within DURATION`, a shorter list "
             "is also emitted once its first value has waited that long.", needs_many=True),
    StageRow("window", Takes.COUNT, Gives.LIST, Emits.GROUPS,
             "A sliding window: a list of the last N values, for each value from the Nth on.",
             needs_many=True),
    StageRow("group", Takes.VALUE, Gives.LIST, Emits.GROUPS,
             "Cuts the stream into lists, after each value for which the expression is true.",
             needs_many=True),
    StageRow("group by", Takes.KEY, Gives.GROUP, Emits.DISTINCT,
             "When the stream ends, `{key, values}` for each key, in the order first seen. Keys "
             "compare by `==`.", needs_many=True, holds_all=True),
    StageRow("scan", Takes.ACCUMULATOR, Gives.VALUE, Emits.SAME,
             "A running result, such as a total. In the expression, NAME is the previous result, "
             "and at first START."),
    StageRow("match", Takes.STRING, Gives.CAPTURES, Emits.FILTERED,
             "What the pattern's holes capture. Values that do not fit are dropped.",
             parallel=True),
    StageRow("strformat", Takes.STRING, Gives.STRING, Emits.SAME,
             "Each value, put into a printf-style format.", parallel=True, on_null=OnNull.FAILS),
    StageRow("text", Takes.NOTHING, Gives.STRING, Emits.SAME,
             "The text of each value.", parallel=True, idempotent=True),
    StageRow("json", Takes.NOTHING, Gives.PARSED, Emits.SAME,
             "Text or bytes parsed as JSON. Blank lines are dropped, and other text fails.",
             parallel=True, idempotent=True),
    StageRow("truncate", Takes.COUNT, Gives.SAME, Emits.SAME,
             "The first N characters, bytes, items or keys of each value.", parallel=True),
    StageRow("chunk", Takes.SIZE, Gives.SAME, Emits.PIECES,
             "Each text or bytes value in pieces of at most that many bytes.", parallel=True),
    StageRow("mime", Takes.STRING, Gives.SAME, Emits.FILTERED,
             "The values whose media type matches the glob.", parallel=True),
    StageRow("packb", Takes.NOTHING, Gives.SAME, Emits.SAME,
             "The same values, marked as MessagePack.", parallel=True, idempotent=True),
    StageRow("pace", Takes.DURATION, Gives.SAME, Emits.SAME,
             "Passes the values on, with at least this much time between them."),
    StageRow("timeout", Takes.DURATION, Gives.SAME, Emits.SAME,
             "Passes the values on, and fails if the wait for the next one is longer than this."),
    StageRow("log", Takes.LOG, Gives.SAME, Emits.SAME,
             "The same values, recording each in the log."),
    StageRow("logf", Takes.FORMAT, Gives.SAME, Emits.SAME,
             "The same values, recording a formatted text for each."),
    StageRow("collect", Takes.NOTHING, Gives.LIST, Emits.ONE,
             "One list of every value.", idempotent=True),
    StageRow("index by", Takes.KEY, Gives.INDEX, Emits.ONE,
             "One object in which to look the values up by key. A repeated or null key fails.",
             on_null=OnNull.FAILS),
    StageRow("count", Takes.NOTHING, Gives.INTEGER, Emits.ONE,
             "How many values there were.", needs_many=True),
    StageRow("join", Takes.OPTIONAL_STRING, Gives.STRING, Emits.ONE,
             "The texts of all values, joined by a separator.", on_null=OnNull.FAILS),
    StageRow("sum", Takes.OPTIONAL_VALUE, Gives.SUM, Emits.ONE,
             "The sum of the values, or of the expression. Nulls are skipped.",
             on_null=OnNull.SKIPS),
    StageRow("avg", Takes.OPTIONAL_VALUE, Gives.MEAN, Emits.ONE_IF_ANY,
             "The mean of the values, or of the expression. Nulls are skipped.",
             on_null=OnNull.SKIPS),
    StageRow("min", Takes.OPTIONAL_VALUE, Gives.VALUE, Emits.ONE_IF_ANY,
             "The least value, or the least result of the expression. Nulls are skipped.",
             on_null=OnNull.SKIPS),
    StageRow("max", Takes.OPTIONAL_VALUE, Gives.VALUE, Emits.ONE_IF_ANY,
             "The greatest value, or the greatest result of the expression. Nulls are skipped.",
             on_null=OnNull.SKIPS),
    StageRow("fold", Takes.ACCUMULATOR, Gives.ACCUMULATED, Emits.ONE,
             "Like `scan`, but gives only the last result, or START for an empty stream."),
)}
# fmt: on

STAGES_ELSEWHERE = {
    "filter": "where",
    "take": "first",
    "head": "first",
    "limit": "first",
    "tail": "last",
    "skip": "drop",
    "reduce": "fold",
    "unique": "distinct",
    "uniq": "distinct",
    "mean": "avg",
    "average": "avg",
    "select": "map",
    "concat": "then",
    "groupby": "group by",
    "group_by": "group by",
}
"""What other languages call our stages."""
RESIZING_STAGES = frozenset({"truncate", "chunk"})
"""The stages that keep the type of a value, but give only a piece of it."""
