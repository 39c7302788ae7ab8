"""What the cache of `flow-check` spares, where it lives, and what cannot harm it."""

import io
import os
import random
import shutil
import subprocess
import sys
import time
from pathlib import Path

import pytest

from flow_lsp.cli import check_files
from flow_lsp.cli.check import main
from flow_lsp.project import cache, cache_folder, file_memo
from flow_lsp.project.texts import Texts
from tests.cli.commands import CLEAN, MISSPELT, SCRIPTS, save
from tests.cli.test_cache_changes import action, calling, giving

FOLDER = Path(".flow-lsp/cache")
FILES = {"a.flow": CLEAN, "b.flow": MISSPELT}


@pytest.fixture
def checked(root, monkeypatch, capfd):
    """Runs the command, holds it to `--no-cache`, and gives the files that were checked afresh."""
    monkeypatch.chdir(root)
    save(".", FILES)
    names, diagnose = set(), check_files.diagnose

    def noting(source, path, **options):
        names.add(path)
        return diagnose(source, path=path, **options)

    def checked(*arguments):
        wanted = main([*arguments, "--no-cache"]), capfd.readouterr()
        names.clear()
        assert (main(arguments), capfd.readouterr()) == wanted
        return set(names)

    monkeypatch.setattr(check_files, "diagnose", noting)
    return checked


def cache_file():
    (file,) = FOLDER.glob("*.flow-cache")
    return file


def test_only_what_a_change_bears_on_is_checked_again(checked):
    flows = {"calls.flow": calling("helper"), "helper.flow": giving("helper")}
    save(".", {**flows, "uses.flow": calling("fetch"), "acts.py": action("fetch"), "x.py": "1"})
    assert checked() == {*FILES, *flows, "uses.flow"}
    assert checked() == checked("--format", "sarif") == checked("b.flow") == set()
    save(".", {"a.flow": "\n" + CLEAN, "x.py": "2"})
    assert checked() == {"a.flow"}
    save(".", {"helper.flow": giving("helper", "answer")})
    assert checked() == set(flows)
    save(".", {"acts.py": action("fetch", "int")})
    assert checked() == {"calls.flow", "uses.flow"}


def test_a_new_checkout_with_the_same_texts_keeps_it(checked):
    save(".", files := {**FILES, "uses.flow": calling("fetch"), "acts.py": action("fetch")})
    checked()
    for name in files:
        os.remove(name)
    save(".", files)
    assert checked() == set()


def test_each_set_of_flags_keeps_its_own(checked):
    assert checked() == checked("--strict") == set(FILES)
    assert checked() == checked("--strict") == set()


def test_unchanged_python_is_not_read(checked, monkeypatch):
    monkeypatch.setattr(file_memo, "SETTLED_NANOSECONDS", 0)
    save(".", {"uses.flow": calling("fetch"), "acts.py": action("fetch"), "other.py": "x = 1"})
    checked()
    save(".", {"uses.flow": calling("fetch", "wrong")})
    paths, read = set(), Texts.read
    monkeypatch.setattr(Texts, "read", lambda self, path: paths.add(path) or read(self, path))
    assert main([]) == 1
    assert {os.path.basename(path) for path in paths if path.endswith(".py")} == {"acts.py"}


def test_a_file_that_may_still_change_within_its_stamp_is_read_again(root):
    save(root, {"a.py": "1"})
    kept = {}
    assert file_memo.FileMemo(kept).get(str(root / "a.py"), int)[1] == 1
    assert not kept


def test_other_code_of_ours_outdates_it(checked, monkeypatch, tmp_path):
    monkeypatch.setattr(cache, "_CHECKER_PACKAGES", [str(tmp_path / "rules")])
    save(tmp_path, {"rules/inner/a.py": "1"})
    assert (checked(), checked()) == (set(FILES), set())
    save(tmp_path, {"rules/inner/a.py": "2"})
    assert checked() == set(FILES)
    monkeypatch.setattr(cache, "VERSION", "99")
    assert checked() == set(FILES)


def test_standard_input_neither_uses_nor_changes_it(checked, monkeypatch):
    checked()
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(MISSPELT.encode())))
    before = cache_file().read_bytes()
    assert main(["--stdin-filename", "a.flow"]) == 1
    assert cache_file().read_bytes() == before


def test_it_can_be_turned_off(checked, monkeypatch):
    main(["--no-cache"])
    monkeypatch.setenv("FLOW_NO_CACHE", "1")
    main([])
    assert not os.path.exists(".flow-lsp")


def test_it_can_be_put_elsewhere(checked, monkeypatch, tmp_path):
    monkeypatch.setenv("FLOW_CACHE_DIR", str(tmp_path / "new/by variable"))
    for flags in [], ["--cache-dir", str(tmp_path / "by flag")]:
        assert (checked(*flags), checked(*flags)) == (set(FILES), set())
    assert len(list(tmp_path.rglob("*.flow-cache"))) == 2
    assert not os.path.exists(".flow-lsp")


def test_an_empty_name_means_the_default_folder(checked):
    checked("--cache-dir", "")
    assert cache_file()


def test_files_of_no_project_leave_one_cache_in_the_working_folder(checked, tmp_path, monkeypatch):
    save(tmp_path, {"loose/x/a.flow": CLEAN, "loose/y/b.flow": CLEAN, "far/c.flow": CLEAN})
    monkeypatch.chdir(tmp_path / "loose")
    checked(".", "../far/c.flow")
    assert checked(".", "../far/c.flow") == {"../far/c.flow"}
    assert list(tmp_path.rglob(".flow-lsp")) == [tmp_path / "loose/.flow-lsp"]


def git(*arguments):
    command = ["git", "-c", "user.name=test", "-c", "user.email=test@example.com", *arguments]
    return subprocess.run(command, check=True, capture_output=True, text=True).stdout


@pytest.mark.parametrize("others", [{}, {".flow-lsp/.gitignore": ".gitignore\n"}])
def test_git_ignores_it(checked, others):
    git("init")
    save(".", others)
    checked()
    assert git("status", "--porcelain", "-uall") == "?? a.flow\n?? b.flow\n"


def test_one_that_was_committed_is_not_used(checked):
    git("init")
    checked()
    git("add", "--force", ".")
    git("commit", "-m", "Everything")
    shutil.rmtree(".flow-lsp")
    git("checkout", ".")
    assert (checked(), checked()) == (set(FILES), set())


def test_one_from_another_path_is_not_used(checked, root, monkeypatch):
    checked()
    first = cache_file().absolute()
    monkeypatch.chdir(shutil.copytree(root, root.with_name("copy")))
    assert checked() == set(FILES)
    for file in FOLDER.glob("*.flow-cache"):
        shutil.copy2(first, file)
    assert checked() == set(FILES)


def test_damage_is_noticed_and_mended(checked):
    checked()
    file, rng = cache_file(), random.Random(0)
    damages = [
        lambda data: b"",
        lambda data: data[: len(data) // 2],
        lambda data: data + b"\0",
        lambda data: rng.randbytes(len(data)),
        lambda data: data.replace(b"qestion", b"QESTION"),
    ]
    for damage in damages:
        modified = file.stat().st_mtime
        file.write_bytes(damage(file.read_bytes()))
        os.utime(file, (modified, modified))
        assert (checked(), checked()) == (set(FILES), set())


@pytest.mark.parametrize("content", [b"\xc1", b"\x81\xa7entries\x01", b"\x91" * 100_000])
def test_another_layout_is_not_used(checked, monkeypatch, content):
    write = cache_folder.CacheFolder.write
    monkeypatch.setattr(cache_folder.CacheFolder, "write", lambda s, key, _: write(s, key, content))
    assert checked() == checked() == set(FILES)


@pytest.mark.parametrize("make", [os.mkfifo, os.mkdir, lambda at: at.symlink_to("../../a.flow")])
def test_something_else_in_the_place_of_its_file(checked, make):
    checked()
    file = cache_file()
    file.unlink()
    make(file)
    assert checked() == set(FILES)
    assert Path("a.flow").read_text() == CLEAN
    assert not list(FOLDER.glob("*.tmp"))


@pytest.mark.parametrize("path", [FOLDER, FOLDER.parent])
def test_a_file_or_a_link_in_the_place_of_its_folder(checked, tmp_path, path):
    save(".", {path: "mine"})
    assert checked() == checked() == set(FILES)
    path.unlink()
    (tmp_path / "elsewhere").mkdir()
    path.symlink_to(tmp_path / "elsewhere")
    assert checked() == set(FILES)
    assert not os.listdir(tmp_path / "elsewhere")


def test_a_read_only_one_is_still_used(checked, monkeypatch):
    def read_only(path, flags, *mode, open=os.open):
        if flags & os.O_CREAT:
            raise OSError(30, "Read-only file system")
        return open(path, flags, *mode)

    checked()
    monkeypatch.setattr(os, "open", read_only)  # A mode would not stop root.
    save(".", {"a.flow": MISSPELT})
    assert checked() == checked() == {"a.flow"}


def test_another_user_makes_no_folder_in_the_project(checked, monkeypatch):
    monkeypatch.setattr(cache_folder, "_USER", os.geteuid() + 1)
    checked()
    assert not os.path.exists(".flow-lsp")


def test_a_file_that_another_user_owns_is_not_used(checked, monkeypatch):
    monkeypatch.setattr(cache_folder, "_USER", os.geteuid() + 1)
    assert checked("--cache-dir", "shared") == checked("--cache-dir", "shared") == set(FILES)
    assert [file.stat().st_mode & 0o777 for file in Path("shared").glob("*-cache")] == [0o600]


def test_processes_can_share_it(checked):
    save(".", {f"{n}.flow": MISSPELT for n in range(4)})
    runs = [
        subprocess.Popen([SCRIPTS / "flow-check", f"{n}.flow"], stdout=-1, stderr=-1)
        for n in range(4)
    ]
    for n, run in enumerate(runs):
        out, err = run.communicate(timeout=60)
        assert (run.returncode, err) == (1, b"") and f"{n}.flow:4:3".encode() in out
    assert len(checked()) < 6


def test_a_name_that_is_not_utf8_does_no_harm(checked):
    save(".", {os.fsdecode(b"caf\xe9.flow"): MISSPELT})
    checked()
    checked()


def test_files_that_are_gone_leave_it(checked):
    checked()
    os.rename("b.flow", "c.flow")
    checked()
    assert b"c.flow" in cache_file().read_bytes()
    assert b"b.flow" not in cache_file().read_bytes()


def test_old_and_surplus_files_are_removed_and_nothing_else(checked, monkeypatch):
    others = [".flow-lsp/runs.db", FOLDER / "notes.txt"]
    old = [FOLDER / f"{'0' * 32}.flow-cache", FOLDER / f"{'0' * 32}.flow-cache.{'0' * 16}.tmp"]
    save(".", dict.fromkeys(others + old, "x"))
    for path in others + old:
        os.utime(path, (0, time.time() - cache_folder.MAX_SECONDS - 1))
    checked()
    assert not any(map(os.path.exists, old))
    monkeypatch.setattr(cache_folder, "MAX_FILES", 2)
    for pattern in "xyz":
        checked("--exclude", pattern)
    assert len(list(FOLDER.glob("*.flow-cache"))) == 2
    assert all(map(os.path.exists, others))
