import pytest

from tests.ide.marked import ACTIONS, Scene, in_python


@pytest.fixture
def project(tmp_path):
    """Makes a scene of files by name."""
    return lambda files: Scene(tmp_path, files)


@pytest.fixture(params=["flow", "python"])
def scene(request, project):
    """Makes a scene of one document: once as a file, and once as a Python string."""

    def make(text, **others):
        main = {"main.flow": text} if request.param == "flow" else {"main.py": in_python(text)}
        beside = {f"{name}.flow": other for name, other in others.items()}
        return project({**main, **beside, "actions.py": ACTIONS})

    return make
