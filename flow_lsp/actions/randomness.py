"""`new_uuid` and `random_bytes`."""

import base64
import secrets
import uuid
from collections.abc import Callable

from flow_lsp.actions.context import ActionContext
from flow_lsp.actions.options import RandomOptions, UuidOptions

_FORMATTERS: dict[str, Callable[[bytes], str]] = {
    "hex": bytes.hex,
    "base64": lambda data: base64.b64encode(data).decode(),
    "base64url": lambda data: base64.urlsafe_b64encode(data).decode().rstrip("="),
}


async def new_uuid(call: ActionContext) -> None:
    options = await call.options(UuidOptions)
    await call.put("ids", [str(uuid.uuid4()) for _ in range(options.count)])


async def random_bytes(call: ActionContext) -> None:
    options = await call.options(RandomOptions)
    data = secrets.token_bytes(options.count)
    await call.finish("bytes", data)
    if formatter := _FORMATTERS.get(options.format):
        await call.finish("text", formatter(data))
