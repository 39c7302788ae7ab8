"""The typed syntax tree. Offsets count from the start of the enclosing declaration."""

from __future__ import annotations

from typing import TypeAlias, TypeGuard

from flow_lsp.base.diagnostic import Diagnostic
from flow_lsp.base.span import Span
from flow_lsp.language.constants import Bounds, Value
from flow_lsp.language.stages import StageRow

# Expressions


class Name(Span):
    """A word, a dotted or quoted name, or an operator. The text of a missing name is empty."""

    text: str


class Literal(Span):
    value: Value
    is_expression: bool = False
    """Whether it is an amount in parentheses, which a run converts and checks like any value."""


def is_bare_literal(amount: object) -> TypeGuard[Literal]:
    return isinstance(amount, Literal) and not amount.is_expression


class It(Span):
    pass


class Missing(Span):
    """Stands for a value that is absent or malformed, which has been reported."""


class Spread(Span):
    value: Expression


class ListLiteral(Span):
    items: list[Expression | Spread]


class Pair(Span):
    key: Name
    value: Expression


class ObjectLiteral(Span):
    items: list[Pair | Spread]


class FunctionCall(Span):
    name: Name
    arguments: list[Expression]
    names: tuple[Name | None, ...] = ()
    """If any argument is named, the name of each."""


class Combination(Span):
    """`zip(...)` or `interleave(...)`."""

    name: Name
    sources: list[Expression]


class Index(Span):
    key: Expression


class Path(Span):
    """A value followed by `.name` and `[key]` steps."""

    base: Expression
    steps: list[Name | Index]


class TypeName(Span):
    name: Name
    quoted: bool = False
    parameters: tuple[TypeName, ...] = ()
    list_suffixes: int = 0


class Cast(Span):
    """`value as A as B`, with each `as` and its type. `T{...}` has the type for its operator."""

    value: Expression
    steps: list[tuple[Span, TypeName]]


class Operation(Span):
    """Operands joined by operators of one precedence. It is flat, so its length is no depth."""

    operands: list[Expression]
    operators: list[Name]


class Not(Span):
    operand: Expression
    times: int


class Minus(Span):
    operand: Expression
    times: int


class Conditional(Span):
    """`A if C else B if D else E`. It is flat, and has one more arm than it has conditions."""

    arms: list[Expression]
    conditions: list[Expression]


class Status(Span):
    subject: Expression


class Several(Span):
    """`wait first of ...` or `wait all of ...`."""

    first: bool
    subjects: list[Expression]


class Retry(Span):
    """`retry N backoff DURATION on CODE, ...`. Without `on`, it has no codes."""

    times: Expression
    backoff: Expression | None = None
    codes: tuple[Name, ...] = ()


class Stage(Span):
    """One stage, from its `|` if it has one. The row is None for a word that is no stage."""

    name: Name
    row: StageRow | None
    literal: Literal | None = None
    """Its string or format."""
    amount: Expression | None = None
    """Its count or duration."""
    within: Expression | None = None
    values: tuple[Expression, ...] = ()
    """Its expression, the source after `then`, or the arguments of `logf`."""
    seed: Literal | None = None
    variable: Name | None = None
    level: str | None = None
    descending: bool = False
    tried: bool = False
    parallel: Expression | None = None
    unordered: bool = False
    retry: Retry | None = None
    timeout: Expression | None = None
    into: Expression | None = None


class Pipeline(Span):
    """A source with at least one stage. Without stages, the source stands for itself."""

    source: Expression
    stages: list[Stage]


Expression: TypeAlias = (
    Name
    | Literal
    | It
    | Missing
    | ListLiteral
    | ObjectLiteral
    | FunctionCall
    | Combination
    | Path
    | Cast
    | Operation
    | Not
    | Minus
    | Conditional
    | Status
    | Several
    | Pipeline
)

# Statements


class Statement(Span, kw_only=True):
    """A statement or member. With a `name`, the span is that of what follows `name =`."""

    name: Name | None = None
    after: tuple[Name, ...] = ()
    broken: bool = False
    """Part of the statement did not parse, so further findings about it would be noise."""


class Unparsed(Statement):
    pass


class Block(Span):
    statements: list[Statement]


class Argument(Span):
    name: Name
    value: Expression


class CallStatement(Statement):
    action: Name
    remote: bool
    tried: bool
    arguments: list[Argument]
    argument_list: Span | None = None
    """The parentheses and what is between them."""
    tee: bool = False
    via: Name | None = None
    timeout: Expression | None = None
    retry: Retry | None = None
    id: Expression | None = None
    headers: tuple[tuple[Name, Expression], ...] = ()
    forwarded: tuple[Name, ...] = ()


class Pipe(Statement):
    source: Expression
    targets: list[Expression]
    tried: bool


class BlockStatement(Statement):
    body: Block
    tried: bool


class Node(Statement):
    attach: Expression | None
    placement: Name | None


class Nodes(Statement):
    map_name: Name
    body: Block | None


class Wait(Statement):
    subject: Expression
    timeout: Expression | None
    targets: list[Expression]


class Drain(Statement):
    target: Expression


class Cancel(Statement):
    call: Name


class Fail(Statement):
    operands: list[Expression]


class Abort(Statement):
    target: Expression
    operands: list[Expression]


class Log(Statement):
    level: str | None
    format: Literal | None
    """Set for `logf`."""
    values: tuple[Expression, ...]


class Arm(Span):
    condition: Expression
    body: Block


class If(Statement):
    """An `if` with all its `else if`s, which do not nest."""

    arms: list[Arm]
    otherwise: Block | None


class For(Statement):
    variables: list[Name]
    source: Expression
    parallel: Expression | None
    body: Block


class Repeat(Statement):
    variable: Name | None
    initial: Literal | None
    max: Expression | None
    body: Block


class Carry(Statement):
    variable: Name
    source: Expression


class Until(Statement):
    condition: Expression
    is_while: bool


class Let(Statement):
    names: list[Name]
    source: Expression


class Advance(Statement):
    value: Name


class CountedSkip(Statement):
    count: Literal
    target: Expression


class Skip(Statement):
    """`skip` without a count. `a, b of c` has become `c.a` and `c.b`."""

    targets: list[Expression]


# Declarations


class Describe(Statement):
    text: str


class Port(Statement):
    port_name: Name
    is_input: bool
    type: TypeName | None
    stream: bool = False
    required: bool = False
    default: Literal | None = None
    description: str = ""


class Header(Statement):
    header_name: Name
    alias: Name
    """Without `as`, it is derived from the header's name and has its span."""
    default: Literal | None = None
    description: str = ""


class Field(Statement):
    field_name: Name
    type: TypeName | None
    modifiers: list[Name]
    """The keyword of each constraint but the range, in lower case and in the order written."""
    required: bool = False
    unique: bool = False
    matching: Literal | None = None
    one_of: Literal | None = None
    default: Literal | None = None
    bounds: Bounds | None = None
    description: str = ""


class Declaration(Span):
    """A flow, a struct, or text between them that is neither."""

    text: bytes
    name: Name | None = None
    description: str = ""
    diagnostics: tuple[Diagnostic, ...] = ()
    unparsed_words: frozenset[str] = frozenset()
    """The words of its broken statements. Any of them may have been meant to declare a name."""
    broken: bool = False


class Flow(Declaration, kw_only=True):
    ports: list[Port]
    headers: list[Header]
    body: Block


class Struct(Declaration, kw_only=True):
    fields: list[Field]
