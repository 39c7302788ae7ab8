"""Runs generated flows on A11 and on us, and prints those on which they differ, shortest first.

    python -m tests.runtime.compare_with_a11 [SEEDS [STATEMENTS]]

Streams are compared in any order. Flows that A11 refuses, or does not end, are only counted.
"""

import asyncio
import os
import sys
from collections import Counter
from importlib import import_module

from tests.runtime.generating import (
    INPUTS,
    INT,
    STR,
    STRUCT,
    TYPES,
    Author,
    Port,
    Scope,
    registry_of,
)

RACES = ("interleave", "cancel ", "fail aborted", "parallel")
GIVEN = [Port("n", INT), Port("s", STR), Port("ns", INT, True), Port("ss", STR, True)]
VALUES = {port.name: INPUTS[port.name] for port in GIVEN}


def source_of(seed, statements):
    author, inputs = Author(seed), GIVEN
    output = Port("r", author.pick(TYPES), True)
    scope = Scope(list(inputs), [output], depth=1)
    lines = [f"in {p.name}: {p.type} {'stream' if p.many else 'required'}" for p in inputs]
    lines += [f"out r: {output.type} stream"]
    lines += author.statements(scope, statements) if statements else []
    return f"{STRUCT}flow main {author.braces([*lines, author.pipe(scope)])}\n"


def comparable(value):
    if isinstance(value, list):
        return [comparable(item) for item in value]
    if isinstance(value, dict) or hasattr(value, "model_dump"):
        return {key: comparable(item) for key, item in sorted(dict(value).items())}
    if type(value).__name__ == "Duration":
        nanoseconds = getattr(value, "nanoseconds_value", None)
        return f"{value.nanoseconds if nanoseconds is None else nanoseconds}ns"
    return value


async def outcome(package, source):
    lib, flow = import_module(package), import_module(f"{package}.flow")
    registry = registry_of(lib)
    try:
        plan = flow.register(source, registry, "generated.flow")["main"]
    except flow.FlowSyntaxError:
        return "refused"
    try:
        outputs = await asyncio.wait_for(plan.invoke(**VALUES, registry=registry), 0.3)
    except TimeoutError:
        return "no end"
    except Exception as error:
        return f"failed: {error}"
    return sorted(map(repr, comparable(outputs["r"])))


async def main(seeds=300, statements=0):
    tally, differences = Counter(), []
    for seed in range(seeds):
        source = source_of(seed, statements)
        if any(word in source for word in RACES):
            continue
        theirs, ours = await outcome("a11", source), await outcome("flow_lsp", source)
        both_fail = all(str(each).startswith("failed") for each in (ours, theirs))
        kind = "same" if ours == theirs or both_fail else "differ"
        if theirs in ("refused", "no end"):
            kind = f"A11: {theirs}"
        tally[kind] += 1
        if kind == "differ":
            body = source.partition("out r")[2].partition("\n")[2].removesuffix("}\n")
            differences.append(f"seed {seed}\n{body}  ours: {ours}\n  A11:  {theirs}")
    print(*sorted(differences, key=len), dict(tally), sep="\n", flush=True)
    os._exit(0)  # A11 can hang or crash on its way out.


if __name__ == "__main__":
    asyncio.run(main(*map(int, sys.argv[1:])))
