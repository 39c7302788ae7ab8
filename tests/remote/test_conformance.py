import pytest

import flow_lsp
from tests.conformance.test_check import cases
from tests.conformance.toy_actions import build_registry
from tests.remote.forwarding import check_with, forwarders
from tests.remote.hosts import session_with


@pytest.mark.parametrize("case", cases("run"))
async def test_with_each_action_behind_a_gateway(case):
    async with session_with(build_registry(flow_lsp)) as session:
        await check_with(case, forwarders(session))
