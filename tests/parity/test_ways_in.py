"""A flow takes and refuses the same inputs through every way in."""

from contextlib import ExitStack
from functools import cache

import pytest

from tests.parity.cases import CASES
from tests.parity.ways import WAYS, opened


@pytest.fixture(scope="module")
def open_once(tmp_path_factory):
    with ExitStack() as stack:
        yield cache(lambda way: stack.enter_context(opened(way, tmp_path_factory.mktemp("way"))))


@pytest.mark.parametrize(
    ("way", "name"), [(way, name) for way, names in WAYS.items() for name in names]
)
def test_every_way_in_gives_the_expected_answer(open_once, way, name):
    assert open_once(way)(CASES[name]) == CASES[name].answer
