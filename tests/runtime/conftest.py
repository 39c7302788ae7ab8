import pytest

from tests.runtime.flows import Host


@pytest.fixture
def host():
    return Host()
