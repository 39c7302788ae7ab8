"""Models as a graph's nodes ask them, and a function as a model."""

from collections.abc import AsyncGenerator, Callable, Mapping, Sequence
from dataclasses import dataclass, field
from inspect import isawaitable
from typing import Any, Self

from pydantic import ValidationError

from flow_lsp.base.wording import quoted
from flow_lsp.builders.graph.parts import ConfigError
from flow_lsp.builders.messages import Message, to_records
from flow_lsp.builders.tools import ToolContext
from flow_lsp.llm import messages as wire
from flow_lsp.llm.asking import MODEL, answer_in, ask
from flow_lsp.llm.conversation import as_interaction
from flow_lsp.llm.interact import INTERACT_WITH_LLM_SCHEMA
from flow_lsp.llm.interactions import Role, UsageMetadata
from flow_lsp.llm.turn import Turn
from flow_lsp.runtime.api.actions import Action, ActionRegistry, in_time


@dataclass(frozen=True)
class LLMRequest:
    messages: Sequence[Message]
    config: Mapping[str, Any] = field(default_factory=dict)
    """The settings of `interact_with_llm`."""


@dataclass(frozen=True)
class LLMResponse:
    text: str
    usage: UsageMetadata


class NodeModel:
    """Each request is a step inside the node, and counts towards the run's cost."""

    def __init__(self, action: Action) -> None:
        self._action = action

    async def generate(self, request: LLMRequest) -> LLMResponse:
        outputs = await ask(self._action, to_records(request.messages), dict(request.config))
        usages = (as_interaction(each).usage_metadata for each in outputs["new_interactions"])
        return LLMResponse(answer_in(outputs), next(filter(None, usages), UsageMetadata()))


def node_model(ctx: ToolContext) -> NodeModel | None:
    """The runner's model, or else the registry's. None if there is neither."""
    registry = ctx.action.get_registry()
    return NodeModel(ctx.action) if registry and registry.is_registered(MODEL) else None


class CallableModel:
    """A function as a model. Given an `LLMRequest`, it returns a text, or `text` and `usage`."""

    def __init__(
        self,
        function: Callable[[LLMRequest], Any],
        provider: str = "local",
        model: str = "callable",
    ) -> None:
        self._function = function
        self.provider = provider
        self.model = model

    def register(self, registry: ActionRegistry) -> Self:
        registry.register(MODEL, INTERACT_WITH_LLM_SCHEMA, self)
        return self

    async def __call__(self, action: Action) -> None:
        async with in_time(action):
            await Turn(action, self).take()

    async def answer(self, request: wire.Request) -> AsyncGenerator[wire.Piece | wire.Reply]:
        said = [Message.system(request.instructions)] if request.instructions else []
        said += [Message(each.role, each.text) for each in request.messages]
        returned = self._function(LLMRequest(tuple(said), request.config))
        response = self._response(await returned if isawaitable(returned) else returned)
        yield wire.Piece(response.text)
        message = wire.Message(Role.ASSISTANT, response.text)
        yield wire.Reply(message, self.provider, self.model, response.usage, "stop")

    def _response(self, returned: object) -> LLMResponse:
        match returned:
            case LLMResponse():
                return returned
            case str():
                return LLMResponse(returned, UsageMetadata())
            case {"text": str(text), **rest}:
                try:
                    return LLMResponse(text, UsageMetadata.model_validate(rest.get("usage") or {}))
                except ValidationError:
                    pass
        wanted = '{"text": TEXT, "usage": {"input_tokens": N, "output_tokens": N}}'
        raise ConfigError(f"the model {quoted(self.model)} must return a text, or {wanted}")
