"""A flow that the page lists."""

import os
from collections import Counter
from collections.abc import Callable, Iterable
from functools import partial
from typing import Protocol, Self

from msgspec import Struct
from msgspec.structs import replace

from flow_lsp.base.status import StatusCode, failure, invalid
from flow_lsp.base.wording import quoted
from flow_lsp.chat import Chat, is_chat_flow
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
    errors: list[str] = []
    """The errors of its file, or of a file that it uses."""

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

    def is_in(self, file: str, text: str) -> bool:
        """Whether a trace's source is this flow's. A flow without a file is compared by text."""
        if self.plan is None or os.path.isfile(self.file):
            return os.path.realpath(file) == os.path.realpath(self.file)
        return (file, text) == (self.file, _text_of(self.plan))

    def listing(self) -> dict[str, object]:
        headers = handler_of(self.plan).flow.signature.headers.values() if self.plan else ()
        return {
            "flow": self.flow,
            "title": self.title,
            "file": self.file,
            "description": self.description,
            "runs": self.plan is not None,
            "errors": self.errors,
            "chats": self.plan is not None and is_chat_flow(self.plan),
            "inputs": list(map(port_field, self.ports.values())),
            "headers": list(map(_header_field, headers)),
        }


class FlowList:
    """The flows by id, which includes the file. A flow with a unique title is found by that too."""

    def __init__(self, entries: Iterable[FlowEntry]) -> None:
        self.by_id: dict[str, FlowEntry] = {}
        for entry in entries:
            id_ = f"{entry.file}:{entry.flow}"
            while id_ in self.by_id:  # Flows from strings may all have one file name.
                id_ += "+"
            self.by_id[id_] = entry
        titles = Counter(entry.title for entry in self.by_id.values())
        self._ids = {e.title: id_ for id_, e in self.by_id.items() if titles[e.title] == 1}

    def id_of(self, key: str) -> str:
        if (id_ := self._ids.get(key, key)) not in self.by_id:
            raise failure(StatusCode.NOT_FOUND, f"there is no flow {quoted(key)}")
        return id_

    def listing(self, id_: str) -> dict[str, object]:
        entry = self.by_id[id_]
        is_alone = entry.title in self._ids
        key, label = (entry.title,) * 2 if is_alone else (id_, f"{entry.title} ({entry.file})")
        return entry.listing() | {"id": id_, "key": key, "label": label}


class Reloaded(Struct):
    chat: Chat
    entries: list[FlowEntry]
    changed: set[str]
    """The real paths of the files that were edited, added or removed."""


class FollowedProject(Protocol):
    """Flows that come from files, which may be edited while they are served."""

    def reload(self) -> Reloaded | None:
        """None if nothing has changed."""

    def notices(self) -> list[str]:
        """Why the page is not running what is on the disk, if it is not."""


def _header_field(header: PortSignature) -> FormField:
    field = FormField(header.name, "header", "text", description=header.description)
    if is_secret_name(header.name):
        field.control, field.secret = "secret", True
    return field


def _draw(plan: FlowPlan, file: str, registry: ActionRegistry | None) -> Drawing:
    actions = registry or plan.registry
    env = Environment([partial(live_catalogue, actions)] if actions else [], standard=False)
    return drawing_of(file, _text_of(plan), env)


def _text_of(plan: FlowPlan) -> str:
    return Redactor({}).text(handler_of(plan).document.source.text.decode(errors="replace"))
