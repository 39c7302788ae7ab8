"""The exception behind a failure stays its `__cause__`, however the action was called."""

from collections.abc import AsyncIterator
from typing import NamedTuple

import pytest

from flow_lsp import ActionRegistry, StatusException
from flow_lsp.runtime.actions.tools import call_tool


class Page(NamedTuple):
    rows: AsyncIterator[int]


async def test_a_failed_tool_call_has_the_exception_of_its_handler():
    registry = ActionRegistry()

    @registry.action
    async def look_up() -> int:
        raise KeyError("ada")

    with pytest.raises(StatusException) as raised:
        await call_tool(registry.make_action("look_up"), {})
    assert isinstance(raised.value.__cause__, KeyError)


async def test_the_exception_of_a_returned_stream_keeps_its_own_cause():
    registry = ActionRegistry()

    async def rows():
        yield 1
        raise ValueError("no second row") from KeyError("ada")

    @registry.action
    async def page() -> Page:
        return Page(rows())

    with pytest.raises(StatusException) as raised:
        await registry.make_action("page").run().wait()
    assert isinstance(raised.value.__cause__.__cause__, KeyError)
