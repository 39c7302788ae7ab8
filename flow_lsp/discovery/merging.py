"""One action out of several declarations of its name, any of which may be the one that runs."""

import os
import re
from collections.abc import Sequence
from functools import reduce

from msgspec.structs import replace

from flow_lsp.language.types import UNKNOWN
from flow_lsp.schema.json_schema.writer import write_type
from flow_lsp.schema.signature import PortSignature, Signature

_Side = dict[str, PortSignature]
_TEST_FILE = re.compile(r"(?:^|[\\/])(?:tests?[\\/]|test_[^\\/]*$|conftest\.py$)|_test\.py$")


def merged(actions: Sequence[Signature], root: str) -> Signature:
    """An action that every flow fits which fits one of `actions`. Those of tests give way."""
    real = [action for action in actions if not is_of_a_test(action, root)]
    return reduce(_either, real or actions)


def is_of_a_test(action: Signature, root: str) -> bool:
    return action.origin is not None and is_test_file(action.origin.file, root)


def is_test_file(path: str, root: str) -> bool:
    return _TEST_FILE.search(path.removeprefix(os.path.join(root, ""))) is not None


def _either(first: Signature, second: Signature) -> Signature:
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


def _either_side(first: _Side, second: _Side) -> tuple[_Side, bool]:
    """The ports on which both agree, and whether there are others."""
    agreed = {
        name: _either_port(port, other)
        for name, port in first.items()
        if (other := second.get(name)) and other.stream == port.stream
    }
    return agreed, len(agreed) < max(len(first), len(second))


def _either_port(first: PortSignature, second: PortSignature) -> PortSignature:
    if write_type(first.type) != write_type(second.type):
        first = replace(first, type=UNKNOWN, media_type="")
    return replace(first, required=first.required and second.required)
