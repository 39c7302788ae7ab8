"""`.flow-lsp` in a project: where the commands keep what is not for git."""

from contextlib import suppress
from pathlib import Path

STATE_FOLDER = ".flow-lsp"
RUNS = Path(STATE_FOLDER, "runs.db")
CONVERSATIONS = Path(STATE_FOLDER, "conversations.db")
CACHE = Path(STATE_FOLDER, "cache")


def make_ignored_folder(folder: Path) -> None:
    """Make a private folder that git ignores. One that is there already is left as it is."""
    with suppress(FileExistsError):
        folder.mkdir(0o700)
        (folder / ".gitignore").write_text("*\n")
