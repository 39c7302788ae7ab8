"""Random structs, a flow that takes and gives them, and flows that call it, rightly or not."""

import random

SCALARS = ("string", "integer", "number", "bool", "duration", "time", "bytes", "any")
CONSTRAINTS = {
    "string": ('matching "^[a-z]+$"', "2..4", 'one of ["ab", "cd"]', 'default "ab"'),
    "integer": ("1..5", "..3", "one of [1, 2]", "default 2"),
    "number": ("0.5..2.5", "default 1.5"),
    "duration": ("1s..1h", "one of [1s, 1h]", "default 90s", "..60"),
    "bytes": ("1..3",),
    "time": ("0..2000000000",),
}
LITERALS = (
    '"ab"',
    '"AB"',
    '"toolong"',
    "2",
    "9",
    "1.5",
    "true",
    "30s",
    "2h",
    "null",
    "[1, 1]",
    "{}",
)
STRUCTS = ("Job", "Part", "Note")
FIELDS = ("name", "took", "next", "size")


class Program:
    def __init__(self, seed):
        self.random = random.Random(seed)
        self.structs = {name: self._fields() for name in STRUCTS}
        self.inputs = {name: self._type() for name in ("given", "more")} | {"job": "Job"}
        self.outputs = {name: self._type() for name in ("made", "rest")} | {"done": "Job"}
        self.callee = "".join(map(self._struct, STRUCTS)) + self._callee()

    def _type(self):
        name = self.random.choice((*SCALARS, *STRUCTS, *STRUCTS))
        return self.random.choice((name, name, name, f"{name}[]", f"object[{name}]"))

    def _fields(self):
        return {name: self._type() for name in self.random.sample(FIELDS, 3)}

    def _struct(self, name):
        lines = []
        for field, type_ in self.structs[name].items():
            of_lists = ("unique", "1..2") if type_.endswith("[]") else ()
            said = self.random.choice(("", *CONSTRAINTS.get(type_, of_lists)))
            is_required = type_ in SCALARS and "default" not in said and self.random.random() < 0.4
            lines.append(f"  {field}: {type_}{' required' * is_required} {said}\n")
        return f"struct {name} {{\n{''.join(lines)}}}\n"

    def _callee(self):
        marks = ("", "", " stream", " required")
        lines = [f"  in {n}: {t}{self.random.choice(marks)}\n" for n, t in self.inputs.items()]
        sides = {name: self.random.choice(marks[:3]) for name in self.outputs}
        lines += [f"  out {n}: {t}{sides[n]}\n" for n, t in self.outputs.items()]
        lines += ["  in one: any required\n", "  in many: any stream\n", "  in maybe: any\n"]
        lines += [f"  skip {name}\n" for name in self.inputs]
        for name, side in sides.items():
            values = ("many" if side else "one", "null", "maybe", "one | where it")
            lines.append(f"  {self.random.choice(values)} -> {name}\n")
        return f"flow work {{\n{''.join(lines)}}}\n"

    def _literal(self, type_, depth=2):
        if type_ not in STRUCTS or not depth or self.random.random() < 0.1:
            return self.random.choice(LITERALS)
        fields = [pair for pair in self.structs[type_].items() if self.random.random() < 0.8]
        return "{" + ", ".join(f"{key}: {self._literal(of, depth - 1)}" for key, of in fields) + "}"

    def caller(self, name):
        given = (f"{port}: {self._literal(type_)}" for port, type_ in self.inputs.items())
        arguments = ", ".join(["one: 1", *(each for each in given if self.random.random() < 0.9)])
        ports, lines = [], [f"  step = run work({arguments})\n"]
        for number in range(3):
            path = [self.random.choice((*self.outputs, "done", "mdae"))]
            path += self.random.choices((*FIELDS, "nmae"), k=self.random.randrange(3))
            ports.append(f"  out o{number}: {self.random.choice(SCALARS)}\n")
            value = f"step.{'.'.join(path)}{self.random.choice(('', '', ' + 1s', ' | count'))}"
            lines.append(f"  {value} -> o{number}\n")
        return f"flow {name} {{\n{''.join(ports + lines)}}}\n"
