"""A turn's answers in the journal of a durable run, so that none is paid for twice."""

from uuid import NAMESPACE_OID, uuid5

from msgspec import structs

from flow_lsp.llm.interactions import Interaction, Role, UsageMetadata
from flow_lsp.llm.messages import Message, Piece, Reply, ToolCall
from flow_lsp.runtime.api.actions import Action, journaled_call


class RememberedAnswers:
    """Outside a durable run it remembers nothing. What it keeps is part of the stored format."""

    def __init__(self, action: Action) -> None:
        self._call = journaled_call(action)
        self._key = action.idempotency_key
        self._count = self._stamped = 0

    def next(self) -> tuple[list[Piece], Reply] | None:
        """The answer to the turn's next request, if an earlier start has had it."""
        self._count += 1
        if not (self._call and (kept := self._call.recall(f"answer {self._count}"))):
            return None
        calls = [ToolCall(*call) for call in kept["calls"]]
        reply = Reply(
            Message(Role.ASSISTANT, kept["text"], calls=calls, extras=kept["extras"]),
            kept["provider"],
            kept["model"],
            UsageMetadata.model_validate(kept["usage"]),
            kept["finish_reason"],
        )
        return [Piece(*piece) for piece in kept["pieces"]], reply

    def stamp(self, interaction: Interaction) -> None:
        """Give it one id and time in every start of the turn, since a call may have used them."""
        if self._call:
            self._stamped += 1
            interaction.id = str(uuid5(NAMESPACE_OID, f"{self._key} {self._stamped}"))
            interaction.created_at_millis = self._call.began_at // 10**6

    async def keep(self, pieces: list[Piece], reply: Reply) -> None:
        if self._call:
            kept = {
                "pieces": [list(structs.astuple(piece)) for piece in pieces],
                "text": reply.message.text,
                "calls": [[call.name, call.arguments, call.id] for call in reply.message.calls],
                "extras": reply.message.extras,
                "provider": reply.provider,
                "model": reply.model,
                "usage": reply.usage.model_dump(exclude_none=True),
                "finish_reason": reply.finish_reason,
            }
            await self._call.remember(f"answer {self._count}", kept)
