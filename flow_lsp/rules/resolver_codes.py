"""The pages of the codes that the resolver reports."""

from flow_lsp.base.diagnostic import Severity
from flow_lsp.rules.examples import in_flow, in_struct
from flow_lsp.rules.registry import reported

_ERROR, _WARNING = Severity.ERROR, Severity.WARNING
_FILE = 'file = run read_file(path: "notes.txt")'
_TWO_NAPS = "short = run sleep_for(duration: 1s)\nlong = run sleep_for(duration: 9s)"
_COPY = "words -> result"

reported(
    "flow.form.duplicate-flow",
    _ERROR,
    """Two flows of a document have one name, or two have none.

    Example:
          flow greet {}
        - flow greet {}
        + flow part {}
    """,
)
reported(
    "flow.form.duplicate-struct",
    _ERROR,
    """Two structs of a document have one name.

    Example:
          struct User {}
        - struct User {}
        + struct Group {}
    """,
)
reported(
    "flow.form.duplicate-port",
    _ERROR,
    "Two ports or headers have one name.\n\nInputs, outputs and headers share one namespace."
    + in_flow("in result: string", "in title: string", then=_COPY),
)
reported(
    "flow.form.unknown-type",
    _ERROR,
    "A type is neither built in nor a struct of the document or its project.\n\n"
    "A dotted name is the tag of a Python class. An unknown tag is reported only with a catalogue "
    "or `--strict`." + in_struct("price: float", "price: number"),
)
reported(
    "flow.form.unknown-builtin",
    _ERROR,
    "A name before `(` is not a function.\n\n"
    "Inside a stage, an action is a function too."
    + in_flow("words | map uppercase(it) -> result", "words | map upper(it) -> result"),
)
reported(
    "flow.form.argument-names",
    _ERROR,
    "An argument lacks a name that it needs, or has one that it cannot have.\n\n"
    "An action in a stage takes each input once, by name. The first argument may leave out its "
    "name if the action has only one input, or only one required input. The arguments of a "
    "built-in function have no names."
    + in_flow("words | map upper(s: it) -> result", "words | map upper(it) -> result"),
)
reported(
    "flow.form.unknown-status-code",
    _ERROR,
    "The word after `fail` or `abort` is neither a status code nor a name."
    + in_flow(
        'fail missing "no words" after result',
        'fail not_found "no words" after result',
        first=_COPY,
    ),
)
reported(
    "flow.form.count-not-positive",
    _ERROR,
    "The count of `skip` is not a whole number from 1 up.\n\n"
    "It is a warning where the `parallel` or `max` of a loop is below 1."
    + in_flow("skip 0 words", "skip 1 words", then=_COPY),
)
reported(
    "flow.form.advance-in-loop",
    _ERROR,
    "`advance` in a loop moves a value that is named outside it.\n\n"
    "`advance` changes what a name means in the lines below it, and does nothing at run time. So "
    "every pass would see the same value."
    + in_flow(
        "let word = words\nrepeat max 3 {\n  advance word\n  word -> result\n}",
        "for word in words | drop 1 | first 3 {\n  word -> result\n}",
    ),
)
reported(
    "flow.form.wait-of-one",
    _WARNING,
    "`wait first of` or `wait all of` has a single subject."
    + in_flow("wait all of short", "wait all of short, long", first=_TWO_NAPS, then=_COPY),
)
reported(
    "flow.form.wait-all-has-no-value",
    _ERROR,
    "`wait all of` is used for a value.\n\n"
    "Only `wait first of` has a value: the position of the call that finished first."
    + in_flow(
        "wait all of short, long -> winner",
        "wait first of short, long -> winner",
        first=f"out winner: integer\n{_TWO_NAPS}",
        then=_COPY,
    ),
)
reported(
    "flow.form.wait-has-no-value",
    _WARNING,
    "A plain `wait` has a destination, to which it writes nothing."
    + in_flow("wait file -> result", "ended = wait file\nended.code -> result", first=_FILE),
)
reported(
    "flow.name.unknown",
    _ERROR,
    "A name is not visible.\n\nPorts and headers are visible in the whole flow. Any other name is "
    "visible from its statement to the end of its block." + in_flow("wrods -> result", _COPY),
)
reported(
    "flow.name.taken",
    _ERROR,
    "A statement binds a name that is already visible.\n\nA name means one thing, and is never "
    "assigned again."
    + in_flow("let words = words\nwords -> result", "let word = words\nword -> result"),
)
reported(
    "flow.name.unknown-port",
    _ERROR,
    "An action has no such port, or has it on the other side.\n\n"
    "Without a catalogue, it is a warning for a standard action in a named flow, since a host may "
    "have its own action of that name."
    + in_flow("file.line -> result", "file.lines -> result", first=_FILE),
)
reported(
    "flow.name.unknown-action",
    _ERROR,
    "An action is found nowhere.\n\nIt is an error with a catalogue or `--strict`. Otherwise it is "
    "a warning, in three cases: the name is close to a known one; the call is a `run`, the project "
    "has actions, and the checker could read every registration; or the call is a `run` of an "
    "action that the registries of the setting `actions` lack."
    + in_flow(_FILE.replace("read_file", "read-file"), _FILE, then="file.lines -> result"),
)
reported(
    "flow.name.ambiguous-action",
    _WARNING,
    "Two other files of the project declare the flow that is called, so its ports are not "
    "checked.\n\nIn the example, two files declare `summarise`, and one has been renamed."
    + in_flow(
        "step = run summarise(text: words)",
        "step = run summarise-words(text: words)",
        then="step.result -> result",
    ),
)
reported(
    "flow.name.unknown-node-map",
    _ERROR,
    "`via` or `node() in` names no node map."
    + in_flow("", "nodes scratch", then=f"{_FILE} via scratch\nfile.lines -> result"),
)
reported(
    "flow.name.call-as-stream",
    _ERROR,
    "A call is read or written without naming a port."
    + in_flow("file -> result", "file.lines -> result", first=_FILE),
)
reported(
    "flow.name.not-a-stream",
    _ERROR,
    "An output or a node map is read.\n\nTo use what an output gets, write it to a node as well."
    + in_flow(
        f"{_COPY}\nresult | count -> total",
        "kept = node()\nwords -> result, kept\nkept | count -> total",
        first="out total:  integer",
    ),
)
reported(
    "flow.name.not-writable",
    _ERROR,
    "A destination is not an output, a node, an input of a call or `_`."
    + in_flow('"hello" -> words', '"hello" -> result'),
)
reported(
    "flow.name.no-status",
    _ERROR,
    "`wait`, `status` or `after` names something that does not finish.\n\n"
    "Calls, named steps, ports and nodes finish. Values, variables and headers do not."
    + in_flow("word -> result after word", "word -> result after words", first="let word = words"),
)
reported(
    "flow.name.not-a-call",
    _ERROR,
    "`cancel` names something that is not a call."
    + in_flow("cancel result after short", "cancel long after short", first=_TWO_NAPS, then=_COPY),
)
reported(
    "flow.name.not-advanceable",
    _ERROR,
    "`advance` names something that is not from a `let` with one name."
    + in_flow(
        "advance words",
        "advance word",
        first="let word = words\nword -> result",
        then="word -> result",
    ),
)
reported(
    "flow.name.it-outside-stage",
    _ERROR,
    "`it` stands outside the expression of a stage.\n\nIn a `for`, the value has the loop's name."
    + in_flow("  it -> result", "  word -> result", first="for word in words {", then="}"),
)
reported(
    "flow.name.discard-bound",
    _ERROR,
    "`_` is used as a name.\n\nIt is only ever the destination that discards values."
    + in_flow(_FILE.replace("file =", "_ ="), _FILE.removeprefix("file = "), then=_COPY),
)
reported(
    "flow.name.discard-read",
    _ERROR,
    "`_` is read or waited for.\n\nThe value that a stage is working on is called `it`."
    + in_flow("words | map upper(_) -> result", "words | map upper(it) -> result"),
)
reported(
    "flow.sequence.skip-count-target",
    _ERROR,
    "A counted `skip` names something that is not an input, a node or an output of a call."
    + in_flow(
        "let word = words\nskip 1 word\nword -> result", "skip 1 words\nwords | first 1 -> result"
    ),
)
reported(
    "flow.barrier.carry-outside-repeat",
    _ERROR,
    "`<-` stands where the innermost loop is not a `repeat`." + in_flow("result <- words", _COPY),
)

_REPEAT = "repeat n = 0 max 9 {\n  text(n) -> result"
reported(
    "flow.barrier.wrong-carry",
    _ERROR,
    "`<-` names something other than the variable of the innermost `repeat`."
    + in_flow("  m <- n + 1", "  n <- n + 1", first=_REPEAT, then="}"),
)
reported(
    "flow.barrier.duplicate-carry",
    _ERROR,
    "A `repeat` has a second `<-`. That is an error even if they are in different branches."
    + in_flow("  n <- n + 1\n  n <- n + 2", "  n <- n + 3", first=_REPEAT, then="}"),
)
reported(
    "flow.barrier.duplicate-until",
    _ERROR,
    "A loop has a second `until` or `while`. That is an error even in another branch."
    + in_flow(
        "  until n > 3\n  until index > 5",
        "  until n > 3 or index > 5",
        first=f"{_REPEAT}\n  n <- n + 1",
        then="}",
    ),
)
reported(
    "flow.barrier.until-outside-repeat",
    _ERROR,
    "`until` or `while` stands outside any loop.\n\n"
    "Write it as a statement inside the loop's braces."
    + in_flow(
        '}\nuntil words == "stop"',
        '  until word == "stop"\n}',
        first="for word in words {\n  word -> result",
    ),
)
reported(
    "flow.barrier.until-parallel",
    _ERROR,
    "`until` or `while` is in a loop whose passes run at once, where no pass is the last."
    + in_flow(
        "for word in words parallel 4 {",
        "for word in words {",
        then='  word -> result\n  until word == "stop"\n}',
    ),
)
