"""`x-a11-deadline`, for the actions that honour it."""

import asyncio
import re
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from flow_lsp.base.status import StatusCode, failure, invalid
from flow_lsp.base.wording import quoted
from flow_lsp.runtime.actions.action import Action
from flow_lsp.runtime.values.times import now

_HEADER = "x-a11-deadline"
_DEADLINE = re.compile(r"([0-9]{1,30})(ns)?")


def seconds_left(action: Action) -> float | None:
    if not (given := action.get_header(_HEADER, decode=True)):
        return None
    if (match := _DEADLINE.fullmatch(given.strip())) is None:
        wanted = "milliseconds since 1970, or nanoseconds with `ns` after them"
        raise invalid(f"`{_HEADER}` must be {wanted}, not {quoted(given)}")
    return (int(match[1]) * (1 if match[2] else 10**6) - now().nanoseconds) / 10**9


@asynccontextmanager
async def in_time(action: Action) -> AsyncIterator[None]:
    """A block that fails at the action's deadline, and does not start after it."""
    left = seconds_left(action)
    try:
        if left is not None and left <= 0:
            raise TimeoutError
        async with asyncio.timeout(left):
            yield
    except TimeoutError:
        late = f"{quoted(action.schema.name)} ran past its `{_HEADER}`"
        raise failure(StatusCode.DEADLINE_EXCEEDED, late) from None
