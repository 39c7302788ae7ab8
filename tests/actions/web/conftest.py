import pytest

from tests.actions.calling import Host
from tests.actions.web.serving import far_is_public, far_site, names, site

__all__ = ["far_is_public", "far_site", "names", "site"]


@pytest.fixture
def host(root):
    return Host(root, allow_net=True, allow_local_net=True)
