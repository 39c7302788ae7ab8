"""The pages of the codes that the parser reports."""

from flow_lsp.base.diagnostic import Severity
from flow_lsp.base.limits import MAX_DOCUMENT_BYTES, MAX_NESTING
from flow_lsp.rules.examples import in_flow, in_struct
from flow_lsp.rules.registry import reported

_ERROR = Severity.ERROR

reported(
    "flow.syntax.unexpected",
    _ERROR,
    "A token stands where the grammar does not allow it.\n\n"
    "The message says what was expected. Checking goes on with the next statement."
    + in_flow("words | map -> result", "words | map upper(it) -> result"),
)
reported(
    "flow.syntax.statement-end",
    _ERROR,
    "A complete statement is followed by more text on the same line.\n\n"
    "Each statement has a line of its own."
    + in_flow('words -> result "done" -> result', 'words -> result\n"done" -> result'),
)
reported(
    "flow.syntax.unclosed",
    _ERROR,
    "The document ends inside a block, or a block ends inside an argument list."
    + in_flow("for word in words {\n  word -> result", "for word in words {\n  word -> result\n}"),
)
reported(
    "flow.syntax.unterminated-string",
    _ERROR,
    'A string is not closed.\n\nA `"` string ends on its line. A `"""` string may span lines.'
    + in_flow('"hello -> result', '"hello" -> result'),
)
reported(
    "flow.syntax.unexpected-character",
    _ERROR,
    "A character starts no token.\n\n"
    "Flow has no `;`, `**`, `//`, `!` or single quotes, and a spread is three dots, not `…`. "
    "A no-break space does not count as a space, and a lone CR does not end a line."
    + in_flow("words -> result;", "words -> result"),
)
reported(
    "flow.syntax.constant-required",
    _ERROR,
    "A default, a list of choices, the start of a `repeat` or an index on a stream is computed.\n\n"
    "These are fixed before the flow runs."
    + in_struct('name: string default upper("x")', 'name: string default "X"'),
)
reported(
    "flow.syntax.nesting-too-deep",
    _ERROR,
    f"Blocks and brackets nest more than {MAX_NESTING} deep.\n\n"
    "Name an inner part with `let`, or move it to a flow of its own.",
)
reported(
    "flow.syntax.too-large",
    _ERROR,
    f"A document is larger than {MAX_DOCUMENT_BYTES // 2**20} MiB, and is not checked.\n\n"
    "Split it: a flow can run the flows of the project's other files.",
)
reported(
    "flow.form.bad-number",
    _ERROR,
    "A number has several dots." + in_flow("text(1.2.3) -> result", '"1.2.3" -> result'),
)
reported(
    "flow.form.duration-unit",
    _ERROR,
    "The letters after a number are not a unit.\n\n"
    "The units are `d`, `h`, `m`, `s`, `ms`, `us` and `ns`."
    + in_flow("words | pace 2sec -> result", "words | pace 2s -> result"),
)
reported(
    "flow.form.port-modifier-order",
    _ERROR,
    "`stream` or `required` stands before a port's type."
    + in_flow("in more: stream string\nmore -> result", "in more: string stream\nmore -> result"),
)
reported(
    "flow.form.repeated-modifier",
    _ERROR,
    "A field has a second range." + in_struct("stars: integer 1.. ..5", "stars: integer 1..5"),
)
reported(
    "flow.form.one-of-empty",
    _ERROR,
    "`one of []` allows no value at all."
    + in_struct("size: string one of []", 'size: string one of ["small", "large"]'),
)
reported(
    "flow.form.one-of-not-a-list",
    _ERROR,
    "The choices after `one of` are not a list."
    + in_struct('size: string one of "small"', 'size: string one of ["small"]'),
)
reported(
    "flow.form.zip-empty",
    _ERROR,
    "`zip` or `interleave` has no sources."
    + in_flow("interleave() -> result", 'interleave(words, "done") -> result'),
)
reported(
    "flow.form.unknown-stage",
    _ERROR,
    "The word after `|` is not a stage.\n\nA function or an action goes inside `map`."
    + in_flow("words | upper -> result", "words | map upper(it) -> result"),
)
reported(
    "flow.form.stage-argument",
    _ERROR,
    "A stage lacks the number or string that it needs.\n\n"
    "A count or a duration may also be a name, or an expression in parentheses. Any other such "
    "argument must be a literal." + in_flow("words | first -> result", "words | first 1 -> result"),
)
reported(
    "flow.form.fold-start",
    _ERROR,
    "`fold` or `scan` does not start from a constant."
    + in_flow(
        "words | scan words as all, join([all, it]) -> result",
        'words | scan "" as all, join([all, it]) -> result',
    ),
)
reported(
    "flow.form.fold-name",
    _ERROR,
    "`fold` or `scan` gives no name to its running value."
    + in_flow(
        'words | scan "", join([all, it]) -> result',
        'words | scan "" as all, join([all, it]) -> result',
    ),
)
reported(
    "flow.form.node-parentheses",
    _ERROR,
    "`node` lacks its parentheses."
    + in_flow("kept = node", "kept = node()", then="words -> kept\nkept -> result"),
)
reported(
    "flow.form.forward-headers",
    _ERROR,
    "`headers` stands on a call without `forward`."
    + in_flow(
        'ids = run new_uuid() headers "x-trace"',
        'ids = run new_uuid() forward headers "x-trace"',
        then="ids.ids -> result",
    ),
)
reported(
    "flow.form.log-value",
    _ERROR,
    "A `log` statement has nothing to record."
    + in_flow("log after result", 'log "done" after result', then="words -> result"),
)
reported(
    "flow.form.log-format",
    _ERROR,
    "`logf` is not followed by a format in quotes."
    + in_flow("words | logf it -> result", 'words | logf "got %s" it -> result'),
)
reported(
    "flow.form.unknown-log-level",
    _ERROR,
    "The word after `log` is not a level.\n\n"
    "The levels are `debug`, `info`, `warning`, `error` and `critical`."
    + in_flow("words | log warn it -> result", "words | log warning it -> result"),
)
