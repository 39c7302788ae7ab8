"""One action out of several declarations of its name, any of which may be the one that runs."""

import os
import re
from collections.abc import Sequence
from functools import reduce

from msgspec.structs import replace

from flow_lsp.schema.catalogue import Action, Port

_TEST_FILE = re.compile(r"(?:^|[\\/])(?:tests?[\\/]|test_[^\\/]*$|conftest\.py$)|_test\.py$")


def merged(actions: Sequence[Action], root: str) -> Action:
    """An action that every flow fits which fits one of `actions`. Those of tests give way."""
    real = [action for action in actions if not is_of_a_test(action, root)]
    return reduce(_either, real or actions)


def is_of_a_test(action: Action, root: str) -> bool:
    return action.origin is not None and is_test_file(action.origin.file, root)


def is_test_file(path: str, root: str) -> bool:
    return _TEST_FILE.search(path.removeprefix(os.path.join(root, ""))) is not None


def _either(first: Action, second: Action) -> Action:
    inputs, open_inputs = _either_side(first.inputs, second.inputs)
    outputs, open_outputs = _either_side(first.outputs, second.outputs)
    return replace(
        first,
        confirm=first.confirm and second.confirm,
        inputs=inputs,
        outputs=outputs,
        open_inputs=open_inputs or first.open_inputs or second.open_inputs,
        open_outputs=open_outputs or first.open_outputs or second.open_outputs,
    )


def _either_side(first: Sequence[Port], second: Sequence[Port]) -> tuple[tuple[Port, ...], bool]:
    """The ports on which both agree, and whether there are others."""
    others = {port.name: port for port in second}
    agreed = tuple(
        _either_port(port, other)
        for port in first
        if (other := others.get(port.name)) and other.unary == port.unary
    )
    return agreed, len(agreed) < max(len(first), len(second))


def _either_port(first: Port, second: Port) -> Port:
    if (first.type, first.json_schema) != (second.type, second.json_schema):
        first = replace(first, type="", json_schema=None)
    return replace(first, required=first.required and second.required)
