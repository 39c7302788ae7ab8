import errno
import os
import shutil

import pytest

from flow_lsp.base.drafts import replacing


@pytest.fixture
def old(tmp_path):
    (tmp_path / "a").write_text("old")
    (tmp_path / "a").chmod(0o640)
    return tmp_path / "a"


@pytest.mark.parametrize("content", [b"", b"n", b"much longer"])
@pytest.mark.parametrize("link", [os.link, os.symlink])
def test_links_and_the_mode_are_kept(old, link, content):
    link(old, other := old.with_name("b"))
    with replacing(other) as draft:
        draft.write(content)
        draft.flush()
        assert old.read_text() == "old"
    assert old.read_bytes() == content and old.samefile(other)
    assert (old.stat().st_mode & 0o777, sorted(os.listdir(old.parent))) == (0o640, ["a", "b"])


@pytest.mark.skipif(os.name != "posix" or os.geteuid(), reason="only root can give a file away")
def test_the_owner_is_kept(old):
    os.chown(old, 1234, 4321)
    with replacing(old, 0o600) as draft:
        draft.write(b"new")
    status = old.stat()
    assert (status.st_uid, status.st_gid, status.st_mode & 0o777) == (1234, 4321, 0o600)
    assert old.read_text() == "new"


def test_a_full_disk_leaves_the_old_content(old, monkeypatch):
    def run_out_of_space(source, target):
        target.write(source.read(2))
        raise OSError(errno.ENOSPC, "full")

    os.link(old, old.with_name("b"))
    monkeypatch.setattr(shutil, "copyfileobj", run_out_of_space)
    with pytest.raises(OSError, match="full"), replacing(old) as draft:
        draft.write(b"much longer")
    assert (old.read_text(), sorted(os.listdir(old.parent))) == ("old", ["a", "b"])
