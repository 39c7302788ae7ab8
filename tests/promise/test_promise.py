"""If it checks, it runs: a flow without errors or warnings fails only for what data decides.

For a long run: `python -m tests.promise.test_promise FIRST_MODULE LAST_MODULE`.
"""

import logging
import re
import sys
from collections import Counter

from flow_lsp import StatusCode, StatusException, flow, testing
from flow_lsp.base.diagnostic import Severity
from flow_lsp.rules.checker import check
from flow_lsp.schema.environment import Environment
from flow_lsp.schema.live import live_catalogue
from tests.promise.flows import Document
from tests.promise.modules import Module, Values

FLOWS_PER_MODULE = 50
RUNS_PER_FLOW = 6
SERIOUS = (Severity.ERROR, Severity.WARNING)
LACKS_A_VALUE = re.compile("null|needs a value|is required")
READS_TEXT = re.compile(r" as integer|slice\(")
IS_UNREADABLE = re.compile("is not a number")
DIVIDES_BY_ZERO = re.compile("by zero")
HAS_TWO_VALUES = re.compile("has more|only one value")


def is_listed(status, document, values):
    """Whether docs/promise.md lists the failure among those that only data can decide."""
    if status.code is StatusCode.NOT_FOUND:
        return True  # A handler's own failure, or the flow's `fail`.
    if IS_UNREADABLE.search(status.message) and READS_TEXT.search(document.source):
        return True
    if DIVIDES_BY_ZERO.search(status.message):
        return True
    if values.was_empty and LACKS_A_VALUE.search(status.message):
        return True
    return (document.has_key_filter or document.has_rival_writers) and bool(
        HAS_TWO_VALUES.search(status.message)
    )


def inputs_for(document, values):
    inputs = {}
    for port in document.inputs:
        if port.stream:
            inputs[port.name] = values.several(port.shape)
        elif not port.default or values.random.random() < 0.5:
            inputs[port.name] = [values.one(port.shape)]
        elif values.random.random() < 0.4:
            inputs[port.name] = [None]
    return inputs


async def broken_promise(module, document, tally):
    plan = flow.register(document.source, module.registry.copy())["main"]
    for run in range(RUNS_PER_FLOW):
        # An empty stream excuses a missing value, so most runs have none.
        values = Values(f"{document.source}{run}", may_be_empty=run >= RUNS_PER_FLOW - 2)
        module.use(values)
        inputs = inputs_for(document, values)
        try:
            await plan.invoke(inputs, headers={"x-tag": "sent"} if run % 2 else {}, timeout=60)
            tally["runs that ended well"] += 1
        except StatusException as error:
            tally["runs that failed"] += 1
            if not is_listed(error.status, document, values):
                return f"{error}\nwith {inputs}\n{document.source}"
    return None


async def broken_promises(seeds, tally):
    broken = []
    for seed in seeds:
        module = Module(seed)
        catalogue = live_catalogue(module.registry)
        env = Environment([lambda catalogue=catalogue: catalogue], closed=True)
        for number in range(FLOWS_PER_MODULE):
            document = Document(module, f"{seed}.{number}")
            found = check(document.source.encode(), env).diagnostics
            codes = {each.code for each in found if each.severity in SERIOUS}
            tally.update(["flows", *codes] if codes else ["flows", "clean flows"])
            if not codes and (problem := await broken_promise(module, document, tally)):
                broken.append(f"module {seed}, flow {number}: {problem}")
    return broken


def test_a_flow_that_checks_clean_runs():
    tally = Counter()
    broken = testing.run(broken_promises(range(8), tally))
    print(f"{tally['clean flows']} of {tally['flows']} generated flows check clean")
    assert not broken, "\n\n".join(broken)
    # Refusing every flow, or failing every run in a listed way, would also keep the promise.
    assert tally["clean flows"] > tally["flows"] / 3
    assert tally["runs that ended well"] > 2 * tally["runs that failed"]


if __name__ == "__main__":
    logging.disable(logging.CRITICAL)
    totals = Counter()
    problems = testing.run(broken_promises(range(*map(int, sys.argv[1:])), totals))
    print(
        *sorted(problems, key=len),
        *(f"{n:>8} {what}" for what, n in totals.most_common()),
        sep="\n",
    )
    sys.exit(f"{len(problems)} flows broke the promise" if problems else 0)
