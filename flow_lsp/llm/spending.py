"""Counts a turn's requests against the budgets of its run."""

from flow_lsp.llm.messages import Reply
from flow_lsp.runtime.api.actions import Action, activation_of
from flow_lsp.runtime.api.events import ModelUsed


def charge(action: Action, reply: Reply) -> None:
    activation, usage = activation_of(action), reply.usage
    if activation.run:
        used = ModelUsed(
            activation.step,
            reply.provider,
            reply.model,
            usage.input_tokens,
            usage.output_tokens,
            usage.cached_input_tokens,
            usage.cache_write_tokens,
            cache_write_1h_tokens=reply.cache_write_1h_tokens,
            requested_model=reply.requested_model,
        )
        activation.run.charge(used)


def require_budget(action: Action) -> None:
    """Call it before each request: another run that shares a budget may have used it up."""
    run = activation_of(action).run
    if run and (breach := run.breach_of_budget()):
        raise breach
