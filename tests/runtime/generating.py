"""Builds well-typed flows from a seed, over actions that refuse a value of the wrong type.

Expressions and stages are templates whose holes name a type: `<integer>` is any expression of
that type. A `careless` author also makes mistakes, which the checker then has to find.
"""

import asyncio
import random
import re
from dataclasses import dataclass, field, replace

INT, STR, BOOL, INTS, PAIR, SPAN = "integer", "string", "bool", "list[integer]", "Pair", "duration"
TYPES = [INT, INT, INT, STR, STR, BOOL, INTS, PAIR, SPAN]
STRUCT = 'struct Pair {\n  n: integer required\n  s: string default "-"\n}\n'
INPUTS = {"n": 3, "s": "ab c", "ns": [3, 1, 2, 1], "ss": ["x=1", "b", "", "y=22"], "no": []}

CONSTANTS = {
    INT: ["0", "1", "2", "7"],
    STR: ['"a"', '"k=4"', '""', '"b c"'],
    BOOL: ["true", "false"],
    INTS: ["[1, 2]", "[5]"],
    PAIR: ["(Pair{n: 1})"],
    SPAN: ["1ms", "2s"],
}
EXPRESSIONS = {
    INT: [
        *("((<integer> or 0) + (<integer> or 0))", "((<integer> or 0) - 1)"),
        *("len(<string>)", "len(<list[integer]>)"),
        *("default(<integer>, 4)", "(<integer> or <integer>)", "get(<list[integer]>, 1, 9)"),
        *('get(<Pair>, "n", 0)', "(<bool> as integer)"),
    ],
    STR: [
        *("upper(<string>)", "text(<integer>)", 'strformat("%s/%d", <string>, <integer>)'),
        *('join(<list[integer]>, ",")', "trim(<string>)", "text(<duration>)", "text(<bool>)"),
    ],
    BOOL: [
        *("(<integer> < <integer>)", "(<string> == <string>)", "(not <bool>)", "bool(<string>)"),
        *("(<bool> and <bool>)", "(<integer> in <list[integer]>)", "(<duration> > 1s)"),
    ],
    INTS: ["[<integer>, ...<list[integer]>]", "slice(<list[integer]>, 0, 2)"],
    PAIR: ["(Pair{n: <integer> + 0, s: <string>})", "({n: len(<string>)} as Pair)"],
    SPAN: ["(<duration> + 1ms)", "duration(<integer>)"],
}
KEEPING = [
    *("where <bool>", "first 2", "last 2", "drop 1", "distinct", "sort by <integer> desc"),
    *("packb", "timeout 1h", "pace 1us", "log debug it", 'mime "*"', "first 0"),
]
STAGES = [
    # The type that it takes, the stage, the type that it gives, and how many values.
    *((each, stage, each, "same") for each in TYPES for stage in KEEPING),
    *((each, f"map <{made}>", made, "same") for each in TYPES for made in TYPES),
    *((each, "count", INT, "one") for each in TYPES),
    *((each, "first 1", each, "one") for each in TYPES),
    *((each, "text", STR, "same") for each in TYPES),
    *((INT, stage, INT, "one") for stage in ("sum it", "max it", "fold 0 as t, t + <integer>")),
    *((INT, stage, INTS, "many") for stage in ("batch 2", "window 2", "group <bool>")),
    (INT, "collect", INTS, "one"),
    (INT, "scan 0 as t, t + it", INT, "same"),
    (INT, "map double(it)", INT, "same"),
    (INT, "map double(<integer>) parallel 3", INT, "same"),
    (INT, "try map risky(it)", INT, "same"),
    (INT, "map upto(it)", INTS, "same"),
    (INTS, "flatten", INT, "many"),
    (STR, "chunk 2", STR, "many"),
    (STR, 'join "-"', STR, "one"),
    (STR, "truncate 2", STR, "same"),
    (STR, 'match "{s}={n:int}" | map it as Pair', PAIR, "many"),
    (PAIR, "map it.n", INT, "same"),
]


@dataclass(frozen=True)
class Port:
    name: str
    type: str
    many: bool = False


ACTIONS = {
    "double": ([Port("n", INT)], [Port("m", INT)]),
    "risky": ([Port("n", INT)], [Port("m", INT)]),
    "upto": ([Port("n", INT)], [Port("ms", INT, True)]),
    "size": ([Port("s", STR), Port("ns", INTS)], [Port("m", INT), Port("t", STR)]),
    "shout": ([Port("ss", STR, True)], [Port("ts", STR, True), Port("m", INT)]),
}
_CLASSES = {INT: int, STR: str, BOOL: bool, INTS: list, PAIR: dict}


def fits(value, type_):
    if value is None or type_ == SPAN:
        return value is None or type(value).__name__ == "Duration"
    is_whole = type_ != INTS or (type(value) is list and all(fits(each, INT) for each in value))
    return type(value) is _CLASSES[type_] and is_whole


def registry_of(lib):
    async def one(action, name, type_):
        value = await action[name].consume(allow_none=True)
        assert fits(value, type_), f"{name} is {value!r}"
        return value

    async def double(action):
        await action["m"].put(2 * (await one(action, "n", INT) or 0))

    async def risky(action):
        n = await one(action, "n", INT) or 0
        await asyncio.sleep(0)
        if n % 2:
            raise lib.Status(code=lib.StatusCode.ABORTED, message="odd").to_exception()
        await action["m"].put(n)

    async def upto(action):
        for number in range((await one(action, "n", INT) or 0) % 4):
            await asyncio.sleep(0)
            await action["ms"].put(number)

    async def size(action):
        text, numbers = await one(action, "s", STR), await one(action, "ns", INTS)
        await action["m"].put(len(numbers or ()))
        await action["t"].put(text or "none")

    async def shout(action):
        count = 0
        async for text in action["ss"]:
            assert fits(text, STR), f"ss has {text!r}"
            count += 1
            await action["ts"].put(f"{text}!")
        await action["m"].put(count)

    def side(ports):
        return {
            p.name: lib.ActionPortSchema(
                p.name,
                "application/json",
                unary=not p.many,
                required=not p.many,
                typeinfo=_CLASSES[p.type] if p.type != INTS or lib.__name__ == "a11" else list[int],
            )
            for p in ports
        }

    registry = lib.ActionRegistry()
    for handler in (double, risky, upto, size, shout):
        inputs, outputs = ACTIONS[name := handler.__name__]
        schema = lib.ActionSchema(name, inputs=side(inputs), outputs=side(outputs))
        registry.register(name, schema, handler)
    return registry


@dataclass
class Scope:
    """What a body can read and write, and the steps that it can wait for."""

    sources: list[Port]
    sinks: list[Port]
    steps: list[str] = field(default_factory=list)
    depth: int = 0

    def inner(self, *sources):
        sinks = [sink for sink in self.sinks if sink.many]
        return Scope([*self.sources, *sources], sinks, list(self.steps), self.depth + 1)


class Author:
    def __init__(self, seed, *, careless=False):
        self.random = random.Random(seed)
        self.pick = self.random.choice
        self.careless = careless
        self.actions = dict(ACTIONS)
        self.names = 0

    def sometimes(self, share):
        return self.random.random() < share

    def slips(self):
        return self.careless and self.sometimes(0.03)

    def name(self, stem):
        self.names += 1
        return f"{stem}{self.names}"

    def document(self):
        """The text, and the outputs of its flow `main`."""
        helper = self.flow("helper", [Port("n", INT), Port("ns", INT, True)])
        inputs = [Port("n", INT), Port("s", STR), Port("ns", INT, True), Port("ss", STR, True)]
        main = self.flow("main", [*inputs, Port("no", INT, True)])
        return STRUCT + helper + main, self.actions["main"][1]

    def flow(self, name, inputs):
        outputs = [Port(self.name("o"), self.pick(TYPES), many) for many in (True, True, False)]
        lines = [f"in {p.name}: {p.type} {'stream' if p.many else 'required'}" for p in inputs]
        lines += [f"out {p.name}: {p.type}{' stream' * p.many}" for p in outputs]
        scope = Scope(list(inputs), list(outputs))
        lines += self.statements(scope, 6)
        lines += [f"{self.feed(scope, sink)} -> {sink.name}" for sink in scope.sinks]
        self.actions[name] = inputs, outputs
        return f"flow {name} {self.braces(lines)}\n"

    def braces(self, lines):
        return "{\n" + "".join(f"  {line}\n" for text in lines for line in text.split("\n")) + "}"

    # Values and streams

    def expression(self, scope, type_, it=None, depth=2):
        names = [s.name for s in scope.sources if s.type == type_ and self.is_readable(s)]
        names += ["it"] * (len(names) + 2) * (it == type_)
        if depth and self.sometimes(0.4):
            return self.filled(self.pick(EXPRESSIONS[type_]), scope, it, depth - 1)
        return self.pick(names if names and self.sometimes(0.8) else CONSTANTS[type_])

    def is_readable(self, source):
        return not source.many or self.sometimes(0.1)

    def filled(self, template, scope, it, depth=1):
        return re.sub(r"<(\S+?)>", lambda m: self.expression(scope, m[1], it, depth), template)

    def stream(self, scope):
        source = self.pick(scope.sources[-self.pick([3, 99]) :])
        if self.sometimes(0.15):
            type_ = self.pick(TYPES)
            source = Port(f"get([{self.expression(scope, type_)}], 0)", type_)
        elif self.sometimes(0.15):
            other = self.pick([s for s in scope.sources if s.type == source.type]).name
            forms = [f"{source.name} | then {other}", f"interleave({source.name}, {other})"]
            forms += [f"zip({source.name}, {other}) | map it[1]"]
            source = Port(self.pick(forms), source.type, True)
        for _ in range(self.pick([0, 0, 1, 1, 2, 3])):
            kinds = [row for row in STAGES if row[0] == source.type]
            _, stage, made, count = self.pick(kinds[-self.pick([14, 999]) :])
            many = source.many if count == "same" else count == "many"
            source = Port(f"{source.name} | {self.filled(stage, scope, source.type)}", made, many)
        return source

    def feed(self, scope, sink):
        stream = self.stream(scope)
        while not (sink.many or self.careless) and re.search("first 0|drop 1", stream.name):
            stream = self.stream(scope)  # The checker refuses a required input that gets nothing.
        text = stream.name
        if stream.type != sink.type and not (self.slips() and not sink.name.startswith("node")):
            text += f" | map {self.expression(scope, sink.type, stream.type)}"
        return f"{text} | first 1" if stream.many and not sink.many else text

    # Statements

    def statements(self, scope, most):
        kinds = [self.pipe, self.pipe, self.call, self.call, self.let, self.node, self.wait]
        kinds += [self.branch, self.loop, self.repeat, self.block] if scope.depth < 2 else []
        return [self.pick(kinds)(scope) for _ in range(self.random.randint(1, most))]

    def body(self, scope):
        return [*self.statements(scope, 2), self.pipe(scope)]

    def after(self, scope):
        return f" after {self.pick(scope.steps)}" if scope.steps and self.sometimes(0.2) else ""

    def bound(self, scope, text):
        scope.steps.append(name := self.name("step"))
        scope.sources.append(Port(f"(status {name}.ok or false)", BOOL))
        return f"{name} = {text}"

    def pipe(self, scope):
        sink = self.pick(scope.sinks[-self.pick([1, 99]) :])
        text = f"{self.feed(scope, sink)} -> {sink.name}{self.after(scope)}"
        if not sink.many:
            scope.sinks.remove(sink)
        return self.bound(scope, f"try {text}") if self.sometimes(0.1) and text[0] != "[" else text

    def call(self, scope):
        action = self.pick(list(self.actions))
        inputs, outputs = self.actions[action]
        given = [f"{p.name}: {self.feed(scope, p)}" for p in inputs if not self.slips()]
        is_tried = self.sometimes(0.9 if action == "risky" else 0.2)
        modifier = self.pick(["", "", " timeout 1h", f' with "x-a": {self.expression(scope, STR)}'])
        arguments, after = ", ".join(given), self.after(scope)
        if after and not self.careless and re.search(rf"{after.split()[1]}\b", arguments):
            after = ""  # The checker refuses a call that reads the step that it waits for.
        text = f"{'try ' * is_tried}run {action}({arguments}){after}{modifier}"
        text, name = self.bound(scope, text), scope.steps[-1]
        for port in outputs:
            scope.sources.append(replace(port, name=f"{name}.{port.name}{'x' * self.slips()}"))
        if is_tried and self.sometimes(0.2):
            text += f"\ncancel {name} after {self.pick(scope.steps)}"
        return text

    def let(self, scope):
        stream, name = self.stream(scope), self.name("v")
        scope.sources.append(Port(name, stream.type))
        return f"let {name} = {stream.name}" + f"\nadvance {name}" * self.sometimes(0.2)

    def node(self, scope):
        """It is read only once its writers are written, unless the author slips into a cycle."""
        node = Port(self.name("node"), self.pick(TYPES), True)
        scope.sinks.append(node)
        if self.careless and self.sometimes(0.3):
            scope.sources.append(node)
        lines = [f"{node.name} = node()", *self.statements(scope, 2)] if self.sometimes(0.7) else []
        lines = [*(lines or [f"{node.name} = node()"]), f"{self.feed(scope, node)} -> {node.name}"]
        scope.sinks.remove(node)
        scope.sources.append(node)
        if self.sometimes(0.3):
            scope.steps.append(node.name)
        return "\n".join(lines + [f"skip 1 {node.name}"] * self.sometimes(0.1))

    def wait(self, scope):
        if not scope.steps:
            return self.call(scope)
        return self.bound(scope, f"wait {self.pick(scope.steps)}{self.pick(['', ' timeout 1h'])}")

    def branch(self, scope):
        text = f"if {self.expression(scope, BOOL)} {self.braces(self.body(scope.inner()))}"
        return text + f" else {self.braces(self.body(scope.inner()))}" * self.sometimes(0.5)

    def block(self, scope):
        lines, is_tried = self.body(inner := scope.inner()), self.sometimes(0.6)
        if is_tried and self.sometimes(0.5):
            lines.append(f'if {self.expression(inner, BOOL)} {{ fail aborted "no" }}')
        return self.bound(scope, "try " * is_tried + self.braces(lines))

    def loop(self, scope):
        stream, name = self.stream(scope), self.name("x")
        inner = scope.inner(Port("index", INT), Port(name, stream.type))
        lines, width = self.body(inner), self.pick(["", "", " parallel 3"])
        if not width and self.sometimes(0.3):
            lines.append(f"until {self.expression(inner, BOOL)}")
        source = self.name("node")
        text = self.bound(scope, f"for {name} in {source}{width} {self.braces(lines)}")
        return f"{source} = node()\n{stream.name} -> {source}\n{text}"

    def repeat(self, scope):
        inner = scope.inner(Port("index", INT), state := Port(self.name("r"), INT))
        lines = self.body(inner)
        lines.append(f"{state.name} <- {self.feed(inner, replace(state, name='node'))}")
        if self.sometimes(0.5):
            lines.append(f"{self.pick(['until', 'while'])} {self.expression(inner, BOOL)}")
        return self.bound(scope, f"repeat {state.name} = 0 max 3 {self.braces(lines)}")
