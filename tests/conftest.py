import gc
import signal
import textwrap

import pytest

# Tests send Ctrl-C to programs, which would inherit a background job's ignoring it.
signal.signal(signal.SIGINT, signal.default_int_handler)


def pytest_collection_finish():
    """The garbage collector would otherwise walk every test and library, again and again."""
    gc.collect()
    gc.freeze()


@pytest.fixture
def root(tmp_path):
    """A project's folder, with a name as awkward as real ones."""
    folder = tmp_path / "my café 100%"
    (folder / ".git").mkdir(parents=True)
    return folder


@pytest.fixture
def write(root):
    """Saves files in the project, given as a mapping from path to text or bytes."""

    def write(files):
        for name, content in files.items():
            path = root / name
            path.parent.mkdir(parents=True, exist_ok=True)
            data = content if isinstance(content, bytes) else textwrap.dedent(content).encode()
            path.write_bytes(data)

    return write
