import pytest

from tests.actions.calling import Host


@pytest.fixture
def root(tmp_path):
    folder = tmp_path.resolve() / "my röot"
    folder.mkdir()
    return folder


@pytest.fixture
def host(root):
    return Host(root, allow_write=True, allow_run=True)
