"""The arguments of `launch`, as a command line of `flow run` and the inputs of its flow."""

import json
import os
from collections.abc import Mapping
from typing import Any

import msgspec
from msgspec import Struct

from flow_lsp.base.paths import as_argument
from flow_lsp.debug.connection import Body, Refusal
from flow_lsp.language.constants import Value
from flow_lsp.runtime.api.actions import PortValues
from flow_lsp.runtime.api.values import decode_as, read_typed
from flow_lsp.schema.signature import PortSignature


class Launch(Struct, rename="camel"):
    program: str = ""
    run_id: str | int = ""
    """A stored run to play back."""
    store: str = ""
    flow: str = ""
    cwd: str = "."
    stop_on_entry: bool = False
    no_debug: bool = False
    inputs: dict[str, Any] = {}
    headers: dict[str, str | int | float] = {}
    actions: list[str] = []
    args: list[str | int | float] = []
    breakpoints: list[str] = []
    """Each is `FILE:LINE` or `FILE:LINE if CONDITION`, for an editor that sends no conditions."""
    python: bool = False
    debugpy_path: str = ""
    """A folder that has the package `debugpy`, for an environment without it."""

    @staticmethod
    def read(arguments: Body) -> "Launch":
        # Lua has one empty table for both a list and an object.
        given = {key: value for key, value in arguments.items() if value not in (None, "", [], {})}
        try:
            launch = msgspec.convert(given, Launch)
        except msgspec.ValidationError as error:
            raise Refusal(f"The launch configuration is wrong: {error}") from None
        launch.cwd = os.path.abspath(launch.cwd)
        if not os.path.isdir(launch.cwd):
            raise Refusal(f"`cwd` is not a folder: {launch.cwd}")
        if launch.program:
            launch.program = os.path.normpath(os.path.join(launch.cwd, launch.program))
        elif launch.run_id == "":
            raise Refusal(
                "The launch configuration needs a `program`, or the `runId` of a stored run"
            )
        return launch

    def command_line(self) -> list[str]:
        return [
            as_argument(self.program, self.cwd),
            *([f"--flow={self.flow}"] if self.flow else []),
            *([f"--run-id={self.run_id}"] if self.run_id != "" else []),
            *([f"--store={self.store}"] if self.store else []),
            *(f"--actions={each}" for each in self.actions),
            *(f"--header={name}={value}" for name, value in self.headers.items()),
            *map(str, self.args),
        ]

    def values_for(self, ports: Mapping[str, PortSignature]) -> dict[str, list[Value]]:
        inputs: dict[str, list[Value]] = {}
        for name, given in self.inputs.items():
            port = ports.get(name)
            if port is None:
                inputs[name] = PortValues()  # The run refuses it, and lists the right names.
            elif given is not None:
                several = given if port.stream and isinstance(given, list) else [given]
                inputs[name] = PortValues(_value(each, port) for each in several)
        return inputs


def _value(given: Any, port: PortSignature) -> Value:
    """A text for a port of another type is read as `--input` reads it, since prompts give text."""
    if isinstance(given, str) and not port.type.is_unknown:
        return read_typed(given, port.type, port.name)
    return decode_as(json.dumps(given), port.type)
