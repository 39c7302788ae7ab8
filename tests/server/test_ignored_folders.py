"""A folder of the workspace is checked even if its project ignores it, as by `flow-check`."""

import pytest

from tests.server.editor import save
from tests.server.test_workspace_diagnostics import BROKEN, agree

pytestmark = pytest.mark.asyncio(loop_scope="session")


@pytest.mark.parametrize(
    ("name", "text"), [(".gitignore", "drafts/"), ("flow.toml", 'exclude = ["drafts"]')]
)
async def test_its_closed_files_are_reported_and_followed(editor, tmp_path, name, text):
    drafts = tmp_path / "drafts"
    save(drafts / "a.flow", BROKEN)
    save(tmp_path / "top.flow", BROKEN)
    save(tmp_path / name, text)
    assert await agree(editor, tmp_path) == {"top.flow"}
    editor.change_folders(added=[drafts])
    assert await agree(editor, drafts) == {"a.flow"}
    save(drafts / "deep/b.flow", BROKEN)
    assert await agree(editor, drafts) == {"a.flow", "b.flow"}
    editor.change_folders(removed=[drafts])
    assert await agree(editor, tmp_path) == {"top.flow"}
