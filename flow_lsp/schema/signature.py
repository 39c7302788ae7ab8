"""The one model of an action in memory: its ports and headers, with Flow types."""

from collections.abc import Callable, Iterable
from enum import Enum, auto

from msgspec import UNSET, Struct
from msgspec.structs import replace

from flow_lsp.base.span import Origin, Span
from flow_lsp.language.constants import Value
from flow_lsp.language.spelling import spelt_value
from flow_lsp.language.types import STRING, UNKNOWN, Type
from flow_lsp.schema.flow_summary import FlowSummary

ENTRY_ACTION = "<entry flow>"
"""The name under which a flow without one is run and stored."""


class Provenance(Enum):
    DOCUMENT = auto()
    PROJECT = auto()
    STANDARD = auto()


class PortSignature(Struct, eq=False):
    name: str
    type: Type = UNKNOWN
    stream: bool = False
    required: bool = False
    description: str = ""
    origin: Origin | None = None
    span: Span | None = None
    """For a flow of the document, the port's name, counted from the start of that flow."""
    media_type: str = ""
    """What its declaration has as `type`, such as `audio/wav`. A flow's port has none."""
    unknown_count: bool = False
    """Its schema does not state `unary`. It is carried as a `stream`, but may give one value."""
    converts: bool = False
    """It is a parameter of a typed function, which reads text as a number, for example."""
    default: Value = UNSET
    """For an input of a flow, the constant that stands in for no value and for null."""

    def __str__(self) -> str:
        marks = " stream" * self.stream + " required" * self.required
        default = "" if self.default is UNSET else f" default {spelt_value(self.default)}"
        return f"{self.name}: {self.type}{marks}{default}"


class Signature(Struct, eq=False, weakref=True):
    name: str
    description: str = ""
    inputs: dict[str, PortSignature] = {}
    outputs: dict[str, PortSignature] = {}
    headers: dict[str, PortSignature] = {}
    runnable: bool = True
    """False if it has no handler, so that only a peer can run it."""
    open_inputs: bool = False
    """Part of its declaration is computed, so there may be inputs besides those listed."""
    open_outputs: bool = False
    confirm: bool = False
    """Whether each start waits for an approval."""
    provenance: Provenance = Provenance.PROJECT
    origin: Origin | None = None
    span: Span | None = None
    may_be_function: bool = False
    """It stands for several candidates, one of which a stage can use as a function."""
    unlisted: bool = False
    """The project declares it, but the registries that its setting `actions` names lack it."""
    destructive: bool = False
    """Whether it waits for an approval when a model starts it, or a flow that a model wrote."""
    summary: FlowSummary | None = None
    """For a flow that is declared elsewhere, what its callers know of its body."""
    once: bool = False
    """Whether it is not safe to repeat."""

    @property
    def ports(self) -> list[PortSignature]:
        return [*self.inputs.values(), *self.outputs.values()]

    @property
    def positional_input(self) -> PortSignature | None:
        """What `name(x)` in a stage gives `x` to: its only input, or its only required one."""
        inputs = list(self.inputs.values())
        if len(inputs) != 1:
            inputs = [port for port in inputs if port.required]
        return inputs[0] if len(inputs) == 1 else None

    def with_ports(self, change: Callable[[PortSignature], PortSignature]) -> "Signature":
        """A copy in which every port and header has gone through `change`."""
        inputs, outputs, headers = (
            by_name(map(change, side.values()))
            for side in (self.inputs, self.outputs, self.headers)
        )
        return replace(self, inputs=inputs, outputs=outputs, headers=headers)

    def with_sorted_ports(self) -> "Signature":
        """For an action of A11's, whose ports come in no fixed order."""
        inputs, outputs, headers = (
            dict(sorted(side.items())) for side in (self.inputs, self.outputs, self.headers)
        )
        return replace(self, inputs=inputs, outputs=outputs, headers=headers)


class Definition(Struct, frozen=True):
    """An action, and the file that declares or registers it."""

    path: str
    action: Signature
    is_opaque: bool = False
    """It is registered with a schema or a function that could not be read."""


def by_name(ports: Iterable[PortSignature | None]) -> dict[str, PortSignature]:
    return {port.name: port for port in ports if port and port.name}


def header(
    name: str, description: str = "", origin: Origin | None = None, *, required: bool = False
) -> PortSignature:
    """It is `required` if the action fails without it."""
    return PortSignature(name, STRING, False, required, description, origin, media_type="string")


def with_unknown_ports(name: str, origin: Origin | None = None) -> Signature:
    """An action of which we know only that it is there."""
    return Signature(name, open_inputs=True, open_outputs=True, origin=origin)


def readable_ones(found: list[Definition]) -> list[Definition]:
    """A registration that cannot be read most likely registers the schema declared beside it."""
    return [each for each in found if not each.is_opaque] or found
