"""The ports through which a flow takes part in a conversation."""

from msgspec import Struct

from flow_lsp.base.status import StatusException, invalid
from flow_lsp.base.wording import listed, quoted
from flow_lsp.flow import FlowPlan

HISTORY = "history"
STATE = "state"
REMEMBER = "remember"
NEW_INTERACTIONS = "new_interactions"
_MESSAGE_NAMES = ("message", "question")
_REPLY_NAMES = ("reply", "answer")


class ChatPorts(Struct, frozen=True):
    message: str
    reply: str


def chat_ports(plan: FlowPlan) -> ChatPorts:
    """Refuses a flow that a message is not enough to run, or that has no way to reply."""
    message = next((name for name in _MESSAGE_NAMES if name in plan.inputs), None)
    reply = next((name for name in _REPLY_NAMES if name in plan.outputs), None)
    given = (message, HISTORY, STATE)
    if message is None:
        lack = f"it has no input {listed(_MESSAGE_NAMES, 'or')}"
    elif reply is None:
        lack = f"it has no output {listed(_REPLY_NAMES, 'or')}"
    elif unmet := [n for n, port in plan.inputs.items() if port.required and n not in given]:
        lack = f"a conversation has no value for {listed(unmet)}"
    else:
        return ChatPorts(message, reply)
    raise invalid(f"{quoted(plan.schema.name)} cannot chat: {lack}")


def is_chat_flow(plan: FlowPlan) -> bool:
    try:
        chat_ports(plan)
    except StatusException:
        return False
    return True
