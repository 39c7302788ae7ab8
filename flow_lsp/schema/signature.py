"""An action as the checker sees it: ports with Flow types."""

from enum import Enum, auto

from msgspec import Struct

from flow_lsp.base.span import Origin, Span
from flow_lsp.language.types import Type


class Provenance(Enum):
    DOCUMENT = auto()
    PROJECT = auto()
    STANDARD = auto()


class PortSignature(Struct, eq=False):
    name: str
    type: Type
    stream: bool
    required: bool
    description: str = ""
    origin: Origin | None = None
    span: Span | None = None
    """For a flow of the document, the port's name, counted from the start of that flow."""

    def __str__(self) -> str:
        return f"{self.name}: {self.type}{' stream' * self.stream}{' required' * self.required}"


class Signature(Struct, eq=False):
    name: str
    provenance: Provenance
    inputs: dict[str, PortSignature]
    outputs: dict[str, PortSignature]
    headers: dict[str, PortSignature]
    description: str = ""
    runnable: bool = True
    open_inputs: bool = False
    open_outputs: bool = False
    origin: Origin | None = None
    span: Span | None = None
    confirm: bool = False

    def as_function(self) -> tuple[PortSignature, PortSignature] | None:
        """The input and output that `name(x)` in a stage uses, if the action has that shape."""
        inputs = list(self.inputs.values())
        if len(inputs) != 1:
            inputs = [port for port in inputs if port.required]
        if len(inputs) == 1 and len(self.outputs) == 1:
            return inputs[0], next(iter(self.outputs.values()))
        return None
