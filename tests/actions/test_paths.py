import os

import pytest

from tests.actions.calling import Host, fails

WAYS_OUT = [
    "../outside/secret",
    "to_folder/secret",
    "d/../../outside/secret",
    "none/../to_folder/secret",
]
USES = [
    ("read_file", "path", {}),
    ("stat_path", "path", {}),
    ("list_directory", "path", {}),
    ("write_file", "path", {"content": ["x"], "options": {"create_parents": True}}),
    ("make_directory", "path", {}),
    ("remove_path", "path", {}),
    ("copy_path", "path", {"to": "copy"}),
    ("copy_path", "to", {"path": "own", "options": {"overwrite": True}}),
    ("move_path", "path", {"to": "moved"}),
    ("move_path", "to", {"path": "own", "options": {"overwrite": True}}),
]


@pytest.fixture(autouse=True)
def outside(root):
    folder = root.parent / "outside"
    folder.mkdir()
    (folder / "secret").write_text("secret")
    (root / "d").mkdir()
    (root / "own").write_text("own")
    (root / "to_folder").symlink_to(folder)
    (root / "to_file").symlink_to(folder / "secret")
    (root / "to_nothing").symlink_to(folder / "new")
    (root / "loop").symlink_to("loop")
    yield folder
    assert {path.name: path.read_text() for path in folder.iterdir()} == {"secret": "secret"}


@pytest.mark.parametrize(("name", "port", "inputs"), USES)
async def test_no_path_leads_outside(host, outside, name, port, inputs):
    for path in [*WAYS_OUT, str(outside / "secret"), f"{outside.parent}/my röot2"]:
        with fails("PERMISSION_DENIED", "outside the roots", "--root"):
            await host.run(name, **{port: path}, **inputs)
    with pytest.raises(Exception, match=r"FAILED_PRECONDITION|PERMISSION_DENIED"):
        await host.run(name, **{port: "loop/../to_folder/secret"}, **inputs)


@pytest.mark.parametrize("link", ["to_file", "to_nothing"])
async def test_a_link_is_not_followed_outside(host, link):
    with fails("PERMISSION_DENIED"):
        await host.run("read_file", path=link)
    with fails("PERMISSION_DENIED"):
        await host.run("write_file", path=link, content=["x"], options={"append": True})


async def test_options_that_are_paths_are_confined(host):
    with fails("PERMISSION_DENIED"):
        await host.run("make_temp", options={"in": "to_folder"})
    with fails("INVALID_ARGUMENT", "prefix"):
        await host.run("make_temp", options={"prefix": "../outside/"})
    with fails("PERMISSION_DENIED"):
        await host.run("spawn_process", program="true", options={"cwd": ".."})


async def test_walks_stop_at_links(host, root, outside):
    (root / "d" / "out").symlink_to(outside)
    listed = await host.run("list_directory", path="d", options={"recursive": True})
    assert [(entry["name"], entry["kind"]) for entry in listed["entries"]] == [("out", "symlink")]
    await host.run("copy_path", path="d", to="e", options={"recursive": True})
    assert os.readlink(root / "e" / "out") == str(outside)
    assert (await host.run("remove_path", path="d", options={"recursive": True}))["removed"] == 2
    assert (await host.run("remove_path", path="to_folder/"))["removed"] == 1


async def test_a_copy_does_not_merge_through_a_link(host, root):
    (root / "d" / "to_folder").mkdir()
    (root / "d" / "to_folder" / "new").touch()
    with fails("PERMISSION_DENIED"):
        await host.run("copy_path", path="d", to=".", options={"recursive": True})


async def test_a_root_itself_cannot_be_removed(host, root):
    with fails("PERMISSION_DENIED"):
        await host.run("remove_path", path=".", options={"recursive": True})
    assert (root / "own").exists()


async def test_further_roots_and_no_roots(root, outside):
    for host in Host(root, roots=[root, root / "to_folder"]), Host(root, unrestricted=True):
        assert (await host.run("read_file", path="to_file"))["text"] == "secret"
    for roots, code in ([outside], "PERMISSION_DENIED"), ([], "NOT_FOUND"):
        with fails(code):
            await Host(root, roots=roots).run("read_file", path="own")


@pytest.mark.parametrize("path", ["a\0b", "\ud800", "x" * 5000])
async def test_an_impossible_path(host, path):
    with fails("INVALID_ARGUMENT"):
        await host.run("read_file", path=path)
