"""Generates flows over a module, as a hasty author would write them.

It picks values of roughly the right type, and guards them often, but not always and not always
rightly. It never decides whether a flow is correct: that is left to the checker and to the run.
"""

import random
import re
from dataclasses import dataclass, replace
from itertools import count

from tests.promise.modules import BOOL, FLOAT, INT, SHAPES, STR, Port, Shape, list_of, optional

FLOW_TYPES = {"int": "integer", "float": "number", "str": "string", "bool": "bool"}
CONSTANTS = {
    "int": ["0", "2", "7"],
    "float": ["1.5", "3"],
    "str": ['"a"', '"tea"'],
    "bool": ["true", "false"],
    "Decimal": ['decimal("1.50")'],
    "datetime": ['time("2031-05-03T00:00:00Z")'],
    "timedelta": ["1m"],
}
STRUCT = "struct Note {\n  text: string required\n  size: integer\n  rank: integer default 3\n}\n"
NOTE = Shape(
    "record", "Note", fields={"text": STR, "size": INT, "rank": INT}, absent=frozenset({"size"})
)
NUMBERS = ("int", "float", "Decimal")


@dataclass(frozen=True)
class Value:
    text: str
    shape: Shape
    stream: bool = False
    doubtful: bool = False
    """Whether the author suspects that it may be missing."""


@dataclass(frozen=True)
class Callee:
    name: str
    inputs: tuple
    output: Port
    can_fail: bool = False


def with_parts(value, depth=2):
    shape = value.shape.bare
    doubtful = value.doubtful or shape is not value.shape
    yield replace(value, shape=shape, doubtful=doubtful)
    for member in (shape.parts if shape.kind == "union" else (shape,)) if depth else ():
        if member is not shape:
            yield replace(value, shape=member, doubtful=True)
        for key, part in member.fields.items():
            may_lack = doubtful or member is not shape or key in member.absent
            yield from with_parts(
                Value(f"{value.text}.{key}", part, value.stream, may_lack), depth - 1
            )


def suits(given, wanted):
    if wanted.kind in ("union", "optional"):
        return any(suits(given, member) for member in wanted.parts) or given is wanted
    kinds = given.kind, wanted.kind
    return given.annotation == wanted.annotation or kinds in (("int", "float"), ("choice", "str"))


class Document:
    """`inputs` are those of `main`."""

    def __init__(self, module, seed):
        self.random, self.names = random.Random(seed), count()
        self.callees = list(module.actions)
        self.has_key_filter = self.has_rival_writers = False
        flows = [self._flow("helper")] if self.chance(0.3) else []
        self.source = "".join([*flows, self._flow("main")])
        self.source = STRUCT * ("Note" in self.source) + self.source

    def chance(self, share):
        return self.random.random() < share

    def pick(self, *options):
        return self.random.choice(options)

    def name(self, stem):
        return f"{stem}{next(self.names)}"

    def _flow(self, name):
        self.inputs, self.tried, scope, lines = [], [], [], []
        for _ in range(self.random.randint(0, 3)):
            shape, stream = self.pick(INT, STR, STR, FLOAT, BOOL, NOTE), self.chance(0.15)
            port = Port(self.name("given"), shape, stream, default=self.chance(0.5))
            words = " stream" * stream + " required" * (not port.default)
            is_doubtful = port.default and not stream
            if is_doubtful and shape is not NOTE and self.chance(0.4):
                words, is_doubtful = f" default {self._constant([], shape)}", False
            lines.append(f"in {port.name}: {FLOW_TYPES.get(shape.kind, 'Note')}{words}")
            scope.append(Value(port.name, shape, stream, is_doubtful))
            self.inputs.append(port)
        if self.chance(0.15):
            lines.append('header "x-tag" as tag' + ' default "t"' * self.chance(0.5))
            scope.append(Value("tag", STR, doubtful=True))
        output = Port("result", self.pick(INT, STR, NOTE), self.chance(0.2))
        lines.append(
            f"out result: {FLOW_TYPES.get(output.shape.kind, 'Note')}{' stream' * output.stream}"
        )
        lines.append("out seen: any stream")
        lines += [line for _ in range(self.pick(1, 2, 2)) for line in self._call(scope, 0)]
        lines += self._body(scope, 2, self.pick(1, 2, 3))
        lines += self._writes(scope, "result", output.shape)
        lines.append('"end" -> seen')
        self.callees += [Callee(name, tuple(self.inputs), output)] * 12
        return f"flow {name} {{\n" + "".join(f"  {line}\n" for line in lines) + "}\n"

    # Expressions

    def _values(self, scope, stream=False):
        return [part for value in scope if value.stream is stream for part in with_parts(value)]

    def _value(self, scope, wanted=None, stream=False):
        options = [v for v in self._values(scope, stream) if not wanted or suits(v.shape, wanted)]
        # What was named or tested last is the likeliest.
        return (
            self.random.choice(options[-3:] if self.chance(0.6) else options) if options else None
        )

    def _constant(self, scope, shape):
        if shape.kind in ("optional", "union"):
            is_null = shape.kind == "optional" and self.chance(0.2)
            return "null" if is_null else self.expression(scope, self.pick(*shape.parts), 0)
        if shape.kind == "list":
            items = (self.expression(scope, shape.parts[0], 0) for _ in range(self.pick(1, 2)))
            return f"[{', '.join(items)}]"
        if shape.kind == "record":
            spare = shape.absent | ({"rank"} if shape is NOTE else set())
            keys = [key for key in shape.fields if key not in spare or self.chance(0.5)]
            pairs = [f"{key}: {self.expression(scope, shape.fields[key], 0)}" for key in keys]
            if (whole := self._value(scope, shape)) and self.chance(0.5):
                pairs = [f"...{whole.text}", *pairs[:1]]
            is_cast = shape is NOTE and self.chance(0.9)
            return f"({'Note' * is_cast}{{{', '.join(pairs)}}})"
        return (
            f'"{self.pick(*shape.choices)}"' if shape.choices else self.pick(*CONSTANTS[shape.kind])
        )

    def expression(self, scope, shape, depth=2):
        if depth and self.chance(0.4) and (made := self._computed(scope, shape.bare, depth - 1)):
            return made
        if not (value := self._value(scope, shape)) or self.chance(0.1):
            return self._constant(scope, shape)
        if not (value.doubtful and self.chance(0.85)):
            return value.text
        fallback = (
            self.expression(scope[:-1], shape, 0) if self.chance(0.2) else self._constant([], shape)
        )
        whole, _, key = value.text.rpartition(".")
        if whole and key != "result" and self.chance(0.2):
            return f'get({whole}, "{key}", {fallback})'
        return self.pick(f"default({value.text}, {fallback})", f"({value.text} or {fallback})")

    def _computed(self, scope, shape, depth):
        def of(wanted):
            return self.expression(scope, wanted, depth)

        def reduced():
            source, last = self._pipeline(scope, shape)
            reducer = (
                self.pick("first 1", "last 1", "sum", "max") if shape.kind in NUMBERS else "first 1"
            )
            return f"({source} | {reducer})" if last.stream else None

        def guarded():
            condition, tested = self.condition(scope, 0)
            value = self.expression([*scope, *tested], shape, depth)
            form = self.pick(
                "({0} and {1} or {2})", "({1} if {0} else {2})", "({2} if not {0} else {1})"
            )
            return form.format(condition, value, of(shape))

        def inner():
            whole = self.pick(*lists)
            items = Value(f"{whole.text} | flatten", whole.shape.parts[0], True, whole.doubtful)
            source, _ = self._staged(items, scope, shape)
            reducers = ["first 1", "last 1"] + ["sum", "sum", "max"] * (shape.kind in NUMBERS)
            return f"({source} | {self.pick(*reducers, *['count'] * (shape is INT))})"

        in_hand = [value for value in self._values(scope) if value.text.startswith("it")]
        lists = [value for value in in_hand if value.shape.kind == "list"]
        ways = [guarded, *[reduced] * (not in_hand), *[inner] * 6 * bool(lists)]
        ways = ways if shape.kind in CONSTANTS else []
        if shape.kind in NUMBERS or shape.kind == "timedelta":
            ways += [lambda: f"({of(shape)} {self.pick('+', '-')} {of(shape)})"] * 3
        if shape.kind in NUMBERS:
            ways += [
                lambda: f"({of(shape)} {self.pick('*', '*', '%')} {of(INT)})",
                lambda: f"{self.pick('abs', 'round', '-')}({of(shape)})",
                lambda: f"{self.pick('least', 'greatest')}({of(shape)}, {of(shape)})",
            ]
        ways += {
            "int": [
                lambda: f"len({of(STR)})",
                lambda: f"({of(FLOAT)} as integer)",
                lambda: f"{self.pick('floor', 'ceil', 'round', '')}({of(INT)} / 2)",
                lambda: (
                    f'default(match("n {{n:int}}", {of(STR)}).n, {self.pick("0", "0", "null")})'
                ),
            ],
            "float": [
                lambda: f"seconds({of(SHAPES['timedelta'])})",
                lambda: f"({of(SHAPES['timedelta'])} / 1d)",
                lambda: f"round({of(FLOAT)} / {of(INT)}, 2)",
            ],
            "Decimal": [lambda: f"round({of(shape)} * {of(FLOAT)} / 3, 2)"],
            "datetime": [lambda: f"({of(shape)} + {of(SHAPES['timedelta'])} * {of(INT)})"],
            "str": [
                lambda: f'strformat("%s-%d", {of(STR)}, {of(INT)})',
                lambda: f"{self.pick('upper', 'trim', 'text')}({of(STR)})",
                lambda: f'replace({of(STR)}, "a", {of(STR)})',
                lambda: f"slice({of(STR)}, {of(INT)})",
                lambda: f'join({of(list_of(STR))}, ",")',
            ],
            "bool": [lambda: f"bool({self.condition(scope, 0)[0]})"],
            "timedelta": [lambda: f"({of(SHAPES['datetime'])} - {of(SHAPES['datetime'])})"],
        }.get(shape.kind, [])
        return self.pick(*ways)() if ways else None

    def condition(self, scope, depth=1):
        """A condition, and the values that its author takes for settled by it."""
        if depth and self.chance(0.3):
            left, tested = self.condition(scope, depth - 1)
            right, more = self.condition([*scope, *tested], depth - 1)
            return f"({left} {self.pick('and', 'and', 'or')} {right})", tested + more
        tried = [v for v in scope if v.text.removesuffix(".result") in self.tried]
        if tried and self.chance(0.5):
            value = self.pick(*tried)
            call = value.text.removesuffix(".result")
            test = self.pick("ok", "ok", 'code == "OK"', 'code != "NOT_FOUND"')
            return f"{call}.status.{test}", [replace(value, doubtful=False)]
        values = self._values(scope)
        if not values:
            return "now() > time(0)", []
        value = self.pick(*([each for each in values if each.doubtful] * 3 + values))
        text, shape = value.text, value.shape
        tests = [text, f"{text} != null", f"not ({text} == null)"]
        if "kind" in shape.fields:
            tests = [f'{text}.kind == "{shape.annotation.lower()}"'] * 3 + [
                f'{text}.kind != "card"'
            ]
        elif shape.fields:
            tests.append(f'"{self.pick(*shape.fields)}" in {text}')
        elif shape.kind in ("int", "float"):
            tests += [
                f"{text} {self.pick('>', '<=', '==', '!=')} {self.expression(scope, shape, 0)}"
            ]
        elif shape.kind in ("str", "choice"):
            constant = self._constant([], shape)
            tests += [f"{text} == {constant}", f"{text} in [{constant}]", f"len({text}) > 0"]
        negation = "not " * self.chance(0.12)
        return f"{negation}({self.pick(*tests)})", [replace(value, doubtful=False)]

    def _pipeline(self, scope, wanted=None):
        """A source with some stages, and the value that it gives."""
        lists = [value for value in self._values(scope) if value.shape.kind == "list"]
        value = self._value(scope, None, stream=True)
        if lists and (not value or self.chance(0.3)):
            whole = self.pick(*lists)
            value = Value(f"{whole.text} | flatten", whole.shape.parts[0], True, whole.doubtful)
        if value is None or self.chance(0.15):
            value = self._value(scope) or Value("2", INT)
        return self._staged(value, scope, wanted)

    def _staged(self, value, scope, wanted):
        source, it = value.text, replace(value, text="it", stream=False)
        outer = [each for each in scope if not each.stream and not each.text.startswith("it")]
        inner = [*outer, it]
        for _ in range(self.pick(0, 1, 1, 2)):
            stage = self.pick("where", "where", "where", "map", "other", "keyed", "amount")
            if stage == "where":
                condition, tested = self.condition(inner[-1:] if self.chance(0.8) else inner)
                self.has_key_filter |= bool(re.search(r"it[.\w]* == (?!null)", condition))
                source, inner = f"{source} | where {condition}", inner + tested
            elif stage == "other":
                source += " | " + self.pick(
                    "distinct", "first 2", "last 1", f"then {self._constant([], it.shape)}"
                )
            elif stage == "amount":
                source += f" | {self.pick('first', 'last')} {self._amount(outer)}"
            elif stage == "keyed" and self.chance(0.3):
                source += f" | distinct by {self._value([it]).text}"
            elif stage == "keyed":
                source, it = self._gathered(source, it, outer)
                inner = [*outer, it]
            else:
                source, it = self._mapped(source, inner, self.pick(INT, STR))
                inner = [*outer, it]
        if wanted and not suits(it.shape, wanted):
            source, it = self._mapped(source, inner, wanted)
        return source, replace(it, stream=value.stream)

    def _gathered(self, source, it, outer):
        values = list_of(it.shape)
        if self.chance(0.3):
            return f"{source} | batch {self._amount(outer)} within 1s", Value("it", values)
        key = self._value([it])
        shape = optional(key.shape) if key.doubtful else key.shape
        group = Shape("record", "Group", fields={"key": shape, "values": values})
        return f"{source} | group by {key.text}", Value("it", group)

    def _amount(self, scope):
        """Mostly at least 1, since a stream that it leaves empty would excuse a missing value."""
        if self.chance(0.3):
            return "2"
        return f"(abs({self.expression(scope, INT, 0)}) + 1)"

    def _tails(self, scope):
        times = self._amount([each for each in scope if not each.text.startswith("it")])
        tails = [f" retry {times} backoff 1ms on NOT_FOUND", " timeout 1d"]
        return "".join(self.random.sample(tails, self.pick(0, 0, 0, 0, 1, 2)))

    def _mapped(self, source, scope, shape):
        takers = [each for each in self.callees if each.name.startswith("take")]
        functions = [
            each
            for each in self.callees
            if each.inputs
            and not any(port.stream for port in (*each.inputs, each.output))
            and suits(each.output.shape.bare, shape)
            and each not in takers
        ]
        if shape is STR and self.chance(0.4) and (value := self._value(scope)):
            taker = self.pick(
                *([t for t in takers if suits(value.shape, t.inputs[0].shape)] or takers)
            )
            text = f"{taker.name}({self.expression(scope, taker.inputs[0].shape, 0)})"
        elif functions and self.chance(0.3):
            callee = self.pick(*functions)
            ports = [port for port in callee.inputs if not port.default or self.chance(0.7)]
            pairs = [
                f"{port.name}: {self.expression(scope, port.shape, 0)}"
                for port in ports or callee.inputs
            ]
            text = f"{callee.name}({', '.join(pairs)}){self._tails(scope)}"
        else:
            text = self.expression(scope, shape, 1)
        return f"{source} | map {text}", Value("it", shape)

    # Statements

    def _source(self, scope, shape, stream=False):
        if not stream and self.chance(0.85):
            return self.expression(scope, shape)
        source, value = self._pipeline(scope, shape)
        if stream:
            return f"{source} | then {self._constant([], shape)}"
        if not value.stream or self.chance(0.1):
            return source
        return source + f" | then {self._constant([], shape)}" * self.chance(0.6) + " | first 1"

    def _body(self, scope, depth, length):
        ways = [self._call, self._use, self._use, self._let, self._node]
        ways += [self._join] * any(value.stream for value in scope)
        ways += [
            self._if,
            self._if,
            self._if,
            self._for,
            self._guard,
            self._repeat,
            self._try,
        ] * bool(depth)
        return [line for _ in range(length) for line in self.pick(*ways)(scope, depth - 1)]

    def _block(self, head, scope, depth, first=(), last=()):
        lines = [*first, *self._body(list(scope), depth, 1), *last]
        return [f"{head} {{", *(f"  {line}" for line in lines), "}"]

    def _call(self, scope, depth, callee=None, after=""):
        callee = callee or self.pick(*(each for each in self.callees if "take" not in each.name))
        name, is_tried = self.name("step"), self.chance(0.9 if callee.can_fail else 0.1)
        ports = [
            port for port in callee.inputs if port.stream or not port.default or self.chance(0.7)
        ]
        arguments = ", ".join(f"{p.name}: {self._source(scope, p.shape, p.stream)}" for p in ports)
        tails = self._tails(scope)
        scope.append(Value(f"{name}.result", callee.output.shape, callee.output.stream, is_tried))
        self.tried += [name] * is_tried
        lines = [f"{name} = {'try ' * is_tried}run {callee.name}({arguments}){tails}{after}"]
        return lines + [f"{name}.status.code -> seen"] * is_tried

    def _use(self, scope, depth, after=""):
        value = self._value(scope)
        takers = [each for each in self.callees if "take" in each.name]
        suited = [each for each in takers if value and suits(value.shape, each.inputs[0].shape)]
        if self.chance(0.7):
            return self._call(list(scope), depth, self.pick(*(suited or takers)), after)
        if self.chance(0.5):
            return [f"{self.expression(scope, self.pick(STR, INT, NOTE))} -> seen{after}"]
        stage = self.pick('join ","', 'strformat "<%s>"', 'try strformat "%s"', "collect", "count")
        return [f"{self._pipeline(scope, STR)[0]} | {stage} -> seen{after}"]

    def _let(self, scope, depth):
        name, value = self.name("named"), self._value(scope)
        if value is None or self.chance(0.5):
            shape = self.pick(INT, STR, BOOL, NOTE)
            value = Value(self._source(scope, shape), shape, doubtful=self.chance(0.3))
        scope.append(replace(value, text=name))
        return [f"let {name} = {value.text}", f"{name} -> seen"]

    def _join(self, scope, depth):
        """Looks a stream's values up in an index of themselves, so that every key is there."""
        name, rows = self.name("table"), self.pick(*(value for value in scope if value.stream))
        it = replace(rows, text="it", stream=False)
        key = self.expression([it], self.pick(INT, STR), 0)
        found = Value(f"{name}[{key}]", rows.shape)
        condition, tested = self.condition([found])
        source = rows.text + f" | where {condition}" * self.chance(0.8)
        source, _ = self._mapped(source, [found, *tested], self.pick(INT, STR))
        return [
            f"let {name} = {rows.text} | distinct by {key} | index by {key}",
            f"{name} -> seen",
            f"{source} -> seen",
        ]

    def _writes(self, scope, target, shape):
        def write(known=()):
            return f"{self._source([*scope, *known], shape)} -> {target}"

        condition, tested = self.condition(scope)
        way = self.pick("plain", "plain", "both", "both", "one", "two ifs", "loop", "fail")
        if way == "plain":
            return [write()]
        if way == "loop":
            source, value = self._pipeline(scope)
            each = replace(value, text=self.name("each"), stream=False)
            source += " | first 1" * self.chance(0.7)
            return [f"for {each.text} in ({source}) {{ {write([each])} }}"]
        other = f"not ({condition})"
        if way == "two ifs" and self.chance(0.3):
            other, self.has_rival_writers = self.condition(scope)[0], True
        ending = {
            "both": f" else {{ {write()} }}",
            "fail": ' else { fail not_found "refused" }',
            "two ifs": f"\n  if {other} {{ {write()} }}",
        }
        return [f"if {condition} {{ {write(tested)} }}{ending.get(way, '')}"]

    def _node(self, scope, depth):
        node, name, shape = self.name("node"), self.name("held"), self.pick(INT, STR)
        lines = [f"{node} = node()", *self._writes(scope, node, shape)]
        if self.chance(0.3):
            return [*lines, f"run take{12 if shape is STR else 10}(value: {node})"]
        scope.append(Value(name, shape, doubtful=self.chance(0.5)))
        return [*lines, f"let {name} = {node}", f"{name} -> seen"]

    def _if(self, scope, depth):
        condition, tested = self.condition(scope)
        lines = self._block(f"if {condition}", [*scope, *tested], depth)
        if self.chance(0.3):
            head = "} else" + f" if {self.condition(scope)[0]}" * self.chance(0.3)
            lines[-1:] = self._block(head, [*scope, *tested * self.chance(0.3)], depth)
        return lines

    def _for(self, scope, depth):
        source, value = self._pipeline(scope)
        each = replace(value, text=self.name("each"), stream=False, doubtful=self.chance(0.4))
        head = f"for {each.text} in ({source})"
        return self._block(head, [*scope, each], depth, [f"{each.text} -> seen"])

    def _guard(self, scope, depth):
        name, (condition, tested) = self.name("guard"), self.condition(scope)
        refusal = f'if not {condition} {{ fail not_found "refused" }}'
        guard = f"{name} = {'try ' * self.chance(0.1)}{{ {refusal} }}"
        return [guard, *self._use([*scope, *tested], depth, f" after {name}" * self.chance(0.9))]

    def _repeat(self, scope, depth):
        name = self.name("carried")
        inner = [*scope, Value(name, INT, doubtful=self.chance(0.3))]
        following = self._source(inner, INT) if self.chance(0.6) else name
        following = f"{name} + 1" if following == name else following
        last = [f"{name} <- {following}", f"while {self.condition(inner)[0]}"]
        head = f"repeat {name} = {self.pick('1', '1', '1', 'null')} max 3"
        return self._block(head, inner, depth, [f"{name} -> seen"], last)

    def _try(self, scope, depth):
        name, node, held = self.name("attempt"), self.name("node"), self.name("held")
        write = f"{self.expression(scope, INT)} -> {node}"
        lines = [f"{node} = node()", *self._block(f"{name} = try", scope, depth, [write])]
        head = f"if {name}.ok" if self.chance(0.8) else f"if not {name}.ok"
        lines.append(f"let {held} = {node}")
        return lines + self._block(head, [*scope, Value(held, INT)], 0, [f"{held} + 1 -> seen"])
