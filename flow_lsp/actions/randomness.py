"""`new_uuid` and `random_bytes`."""

import base64
import secrets
import uuid
from collections.abc import Callable
from typing import Annotated, Literal

from msgspec import Meta

from flow_lsp.actions.context import ActionContext
from flow_lsp.actions.options import Options

_FORMATTERS: dict[str, Callable[[bytes], str]] = {
    "hex": bytes.hex,
    "base64": lambda data: base64.b64encode(data).decode(),
    "base64url": lambda data: base64.urlsafe_b64encode(data).decode().rstrip("="),
}


class UuidOptions(Options, frozen=True):
    count: Annotated[int, Meta(ge=1, le=100_000)] = 1


class RandomOptions(Options, frozen=True):
    count: Annotated[int, Meta(ge=1, le=2**24)] = 32
    format: Literal["hex", "base64", "base64url", "raw"] = "hex"


async def new_uuid(call: ActionContext) -> None:
    options = await call.options(UuidOptions)
    await call.put("ids", [str(uuid.uuid4()) for _ in range(options.count)])


async def random_bytes(call: ActionContext) -> None:
    options = await call.options(RandomOptions)
    data = secrets.token_bytes(options.count)
    await call.finish("bytes", data)
    if formatter := _FORMATTERS.get(options.format):
        await call.finish("text", formatter(data))
