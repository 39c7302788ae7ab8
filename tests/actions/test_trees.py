import os
import stat
from pathlib import Path
from types import SimpleNamespace

import pytest

from tests.actions.calling import fails
from tests.cli.commands import save

TREE = {"d/x.py": "x", "d/e/y.py": "y", "d/e/[z].txt": "z", "d/.git/h": "h"}


@pytest.fixture(autouse=True)
def tree(root):
    save(root, TREE)


def files_in(folder):
    files = (path for path in folder.rglob("*") if path.is_file())
    return {str(path.relative_to(folder)): path.read_text() for path in files}


@pytest.mark.parametrize(
    ("options", "expected", "truncated"),
    [
        ({}, "e:0 x.py:0", False),
        ({"hidden": True}, ".git:0 e:0 x.py:0", False),
        ({"recursive": True}, "e:0 [z].txt:1 y.py:1 x.py:0", False),
        ({"recursive": True, "max_depth": 1}, "e:0 x.py:0", False),
        ({"recursive": True, "match": ["y*", "[z].???"]}, "[z].txt:1 y.py:1", False),
        ({"recursive": True, "kinds": "directory"}, "e:0", False),
        ({"max_entries": 2}, "e:0 x.py:0", False),
        ({"max_entries": 1}, "e:0", True),
    ],
)
async def test_listing(host, options, expected, truncated):
    outputs = await host.run("list_directory", path="d", options=options)
    assert [f"{e['name']}:{e['depth']}" for e in outputs["entries"]] == expected.split()
    assert (outputs["count"], outputs["truncated"]) == (len(expected.split()), truncated)


async def test_what_cannot_be_listed(host):
    with fails("FAILED_PRECONDITION", "Not a directory"):
        await host.run("list_directory", path="d/x.py")
    with fails("NOT_FOUND"):
        await host.run("list_directory", path="nope")
    with fails("INVALID_ARGUMENT", "`folder` is not `file`, `directory`"):
        await host.run("list_directory", path="d", options={"kinds": ["folder"]})


async def test_making_a_directory(host, root):
    with fails("NOT_FOUND"):
        await host.run("make_directory", path="p/q", options={"parents": False})
    for created in True, False:
        made = await host.run("make_directory", path="p/q")
        assert made == {"created": created, "resolved": str(root / "p/q")}
    with fails("FAILED_PRECONDITION", "not a directory"):
        await host.run("make_directory", path="d/x.py")


async def test_temporary_paths_are_inside_the_first_root(host, root):
    folder = Path((await host.run("make_temp"))["path"])
    assert folder.is_dir() and folder.parent == root
    options = {"directory": False, "prefix": "a-", "suffix": ".csv", "in": "d"}
    file = Path((await host.run("make_temp", options=options))["path"])
    assert file.is_file() and file.match("d/a-*.csv")


async def test_copying_a_file(host, root):
    (root / "d/x.py").chmod(0o750)
    assert await host.run("copy_path", path="d/x.py", to=".") == {"resolved": str(root / "x.py")}
    assert (root / "x.py").stat().st_mode & 0o777 == 0o750
    with fails("ALREADY_EXISTS", "options.overwrite"):
        await host.run("copy_path", path="d/e/y.py", to="x.py")
    for source in "d/e/y.py", "x.py":
        await host.run("copy_path", path=source, to="x.py", options={"overwrite": True})
        assert (root / "x.py").read_text() == "y"
    with fails("NOT_FOUND"):
        await host.run("copy_path", path="nope", to="z")


async def test_copying_a_tree(host, root):
    with fails("FAILED_PRECONDITION", "options.recursive"):
        await host.run("copy_path", path="d", to="c")
    with fails("INVALID_ARGUMENT", "into itself"):
        await host.run("copy_path", path="d", to="d/e/c", options={"recursive": True})
    (root / "d/link").symlink_to("x.py")
    for _ in range(2):
        await host.run(
            "copy_path", path="d", to="c", options={"recursive": True, "overwrite": True}
        )
        assert files_in(root / "c") == files_in(root / "d")
    assert os.readlink(root / "c/link") == "x.py"


async def test_moving(host, root):
    with fails("ALREADY_EXISTS", "options.overwrite"):
        await host.run("move_path", path="d/x.py", to="d/e/y.py")
    await host.run("move_path", path="d/x.py", to="d/e/y.py", options={"overwrite": True})
    assert await host.run("move_path", path="d/e", to="f") == {"resolved": str(root / "f")}
    assert files_in(root) == {"f/y.py": "x", "f/[z].txt": "z", "d/.git/h": "h"}
    with fails("NOT_FOUND"):
        await host.run("move_path", path="nope", to="f")


async def test_removing(host, root):
    with fails("FAILED_PRECONDITION", "options.recursive"):
        await host.run("remove_path", path="d")
    assert await host.run("remove_path", path="d/x.py") == {"removed": 1}
    assert await host.run("remove_path", path="d", options={"recursive": True}) == {"removed": 6}
    assert await host.run("remove_path", path="d") == {"removed": 0}
    with fails("NOT_FOUND"):
        await host.run("remove_path", path="d", options={"missing_ok": False})
    assert os.listdir(root) == []


@pytest.mark.parametrize("path", ["tree", "tree/junction"])
async def test_removal_does_not_enter_a_junction(host, root, monkeypatch, path):
    """A link stands in for the junction, and `lstat` describes it as Windows does."""
    (root / "kept").mkdir()
    (root / "kept/a").touch()
    (root / "tree").mkdir()
    (root / "tree/junction").symlink_to(root / "kept")
    lstat = os.lstat

    def windows_lstat(name):
        status = lstat(name)
        if not str(name).endswith("junction"):
            return status
        return SimpleNamespace(st_mode=stat.S_IFDIR, st_reparse_tag=0xA0000003)

    monkeypatch.setattr(os, "lstat", windows_lstat)
    await host.run("remove_path", path=path, options={"recursive": True})
    assert os.listdir(root / "kept") == ["a"] and not (root / path).exists()


async def test_a_depth_without_recursion_is_refused(host):
    with fails("INVALID_ARGUMENT", "`options.recursive`"):
        await host.run("list_directory", path=".", options={"max_depth": 2})
