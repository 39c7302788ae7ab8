"""A flow that the page lists."""

import os
from collections.abc import Callable
from functools import partial
from typing import Self

from msgspec import Struct
from msgspec.structs import replace

from flow_lsp.base.status import invalid
from flow_lsp.chat import is_chat_flow
from flow_lsp.flow import FlowPlan
from flow_lsp.loader.programs import handler_of
from flow_lsp.report.escapes import well_formed
from flow_lsp.runtime.api.actions import ActionRegistry
from flow_lsp.runtime.api.traces import Redactor, is_secret_name
from flow_lsp.schema.environment import Environment
from flow_lsp.schema.live import live_catalogue
from flow_lsp.schema.signature import PortSignature
from flow_lsp.ui.drawings import Drawing, drawing_of
from flow_lsp.ui.forms import FormField, port_field

ARGUMENT_COUNT = "argc"
"""An input of the entry flow, which follows from `argv`."""


class FlowEntry(Struct):
    flow: str
    """Empty for an entry flow."""
    file: str
    description: str
    draw: Callable[[ActionRegistry | None], Drawing]
    plan: FlowPlan | None = None
    """None if the file has errors. The flow is then drawn, and cannot be run."""

    @classmethod
    def of(cls, plan: FlowPlan) -> Self:
        if not isinstance(plan, FlowPlan):
            advice = "give a built flow or an agent to `Chat`"
            raise invalid(f"a form needs a flow such as `program[name]`, not {plan!r}; {advice}")
        file = well_formed(handler_of(plan).document.source.name)
        return cls(plan.name, file, plan.description, partial(_draw, plan, file), plan)

    @property
    def title(self) -> str:
        return self.flow or os.path.basename(self.file) or "the entry flow"

    @property
    def ports(self) -> dict[str, PortSignature]:
        inputs = dict(handler_of(self.plan).flow.signature.inputs if self.plan else {})
        if inputs and not self.flow:
            del inputs[ARGUMENT_COUNT]
            purpose = "The program's arguments. Its path is put before them."
            inputs["argv"] = replace(inputs["argv"], required=False, description=purpose)
        return inputs

    def listing(self, key: str) -> dict[str, object]:
        headers = handler_of(self.plan).flow.signature.headers.values() if self.plan else ()
        return {
            "key": key,
            "flow": self.flow,
            "title": self.title,
            "file": self.file,
            "description": self.description,
            "runs": self.plan is not None,
            "chats": self.plan is not None and is_chat_flow(self.plan),
            "inputs": list(map(port_field, self.ports.values())),
            "headers": list(map(_header_field, headers)),
        }


def _header_field(header: PortSignature) -> FormField:
    field = FormField(header.name, "header", "text", description=header.description)
    if is_secret_name(header.name):
        field.control = "secret"
    return field


def _draw(plan: FlowPlan, file: str, registry: ActionRegistry | None) -> Drawing:
    actions = registry or plan.registry
    env = Environment([partial(live_catalogue, actions)] if actions else [], standard=False)
    text = handler_of(plan).document.source.text.decode(errors="replace")
    return drawing_of(file, Redactor({}).text(text), env)
