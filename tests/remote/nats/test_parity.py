"""A worker takes and refuses the same inputs as every other way in."""

from functools import partial

import pytest

from flow_lsp import connect
from tests.parity.cases import CASES
from tests.parity.ways import PORT_CASES, in_session, opened, registry_of
from tests.remote.nats.servers import Nats, worker


async def nats_worker(path):
    async with (
        Nats(path.parent) as nats,
        worker(nats.url, registry_of(path)),
        connect(nats.url) as session,
    ):
        yield partial(in_session, session)


@pytest.fixture(scope="module")
def answer(tmp_path_factory):
    with opened(nats_worker, tmp_path_factory.mktemp("way")) as answer:
        yield answer


@pytest.mark.parametrize("name", PORT_CASES)
def test_a_worker_gives_the_expected_answer(answer, name):
    assert answer(CASES[name]) == CASES[name].answer
