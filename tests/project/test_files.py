import io
import os
import sys

import pytest

from flow_lsp.base.errors import InputError
from flow_lsp.base.limits import MAX_DOCUMENT_BYTES
from flow_lsp.project.files import read_source, read_standard_input, write_atomically


@pytest.mark.parametrize("content", [b"", "\ufeff# é 🙂\r\n".encode()])
def test_a_source_is_given_as_it_was_saved(tmp_path, content):
    (tmp_path / "a.flow").write_bytes(content)
    assert read_source(tmp_path / "a.flow") == content


@pytest.mark.parametrize("encoding", ["utf-16", "utf-16-le", "utf-16-be", "utf-32", "latin-1"])
def test_another_encoding_is_refused_with_the_one_we_need(tmp_path, encoding):
    (tmp_path / "a.flow").write_bytes("flow café {}".encode(encoding))
    with pytest.raises(InputError, match=r"a\.flow: cannot read: .*save it as UTF-8$"):
        read_source(tmp_path / "a.flow")


def test_a_missing_file_and_a_huge_one(tmp_path):
    with pytest.raises(InputError, match=r"a\.flow: cannot read: No such file"):
        read_source(tmp_path / "a.flow")
    (tmp_path / "a.flow").write_bytes(b" " * (MAX_DOCUMENT_BYTES + 1))
    with pytest.raises(InputError, match="limit of 16 MiB"):
        read_source(tmp_path / "a.flow")


def test_standard_input_is_held_to_the_same(monkeypatch):
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(b"a\r\n")))
    assert read_standard_input() == b"a\r\n"
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(b"a\n\xff")))
    with pytest.raises(InputError, match=r"^-: cannot read: .*line 2"):
        read_standard_input()


def test_a_write_keeps_the_mode_and_the_link(tmp_path):
    real, link = tmp_path / "real.flow", tmp_path / "link.flow"
    write_atomically(real, b"old")
    real.chmod(0o750)
    link.symlink_to(real)
    write_atomically(link, b"new")
    assert (real.read_bytes(), real.stat().st_mode & 0o777) == (b"new", 0o750)
    assert link.is_symlink()
    assert set(tmp_path.iterdir()) == {real, link}


def test_a_failed_write_leaves_the_file_whole(tmp_path, monkeypatch):
    def full(descriptor):
        raise OSError(28, "No space left on device")

    path = tmp_path / "a.flow"
    path.write_bytes(b"old")
    monkeypatch.setattr(os, "fsync", full)
    with pytest.raises(InputError, match="cannot write: No space left"):
        write_atomically(path, b"new")
    assert [file.read_bytes() for file in tmp_path.iterdir()] == [b"old"]
