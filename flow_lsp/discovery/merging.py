"""One action out of several declarations of its name, any of which may be the one that runs."""

from collections.abc import Sequence
from functools import reduce

from msgspec.structs import replace

from flow_lsp.language.types import UNKNOWN
from flow_lsp.schema.json_schema.writer import write_type
from flow_lsp.schema.signature import PortSignature, Signature

_Side = dict[str, PortSignature]


def merged(actions: Sequence[Signature]) -> Signature:
    """A signature that accepts every call which one of `actions` accepts."""
    if len(actions) == 1:
        return actions[0]
    may_be_function = any(each.positional_input for each in actions)
    return replace(reduce(_either, actions), may_be_function=may_be_function)


def _either(first: Signature, second: Signature) -> Signature:
    inputs, open_inputs = _either_side(
        first.inputs, second.inputs, first.open_inputs, second.open_inputs
    )
    outputs, open_outputs = _either_side(
        first.outputs, second.outputs, first.open_outputs, second.open_outputs
    )
    return replace(
        first,
        confirm=first.confirm and second.confirm,
        once=first.once or second.once,
        runnable=first.runnable or second.runnable,
        inputs=inputs,
        outputs=outputs,
        summary=None,
        headers=_either_side(first.headers, second.headers, False, False)[0],
        open_inputs=open_inputs,
        open_outputs=open_outputs,
    )


def _either_side(
    first: _Side, second: _Side, first_is_open: bool, second_is_open: bool
) -> tuple[_Side, bool]:
    """The ports of both, and whether the side is open. A port that they dispute is left out."""
    ports: _Side = {}
    for name, port in (first | second).items():
        if name in first and name in second:
            if first[name].stream == port.stream:
                ports[name] = _either_port(first[name], port)
        elif not (second_is_open if name in first else first_is_open):
            ports[name] = replace(port, required=False)
    return ports, first_is_open or second_is_open or len(ports) < len(first | second)


def _either_port(first: PortSignature, second: PortSignature) -> PortSignature:
    if write_type(first.type) != write_type(second.type):
        first = replace(first, type=UNKNOWN, media_type="")
    return replace(
        first,
        required=first.required and second.required,
        unknown_count=first.unknown_count or second.unknown_count,
        converts=first.converts or second.converts,
    )
