import os
import random
import subprocess
from pathlib import Path

from flow_lsp.project import walk as walking
from flow_lsp.project.patterns import PathPatterns
from flow_lsp.project.walk import walk


def found(folder, **options):
    return [Path(path).relative_to(folder).as_posix() for path in walk(folder, **options)]


def test_what_is_not_the_projects_own_is_left_out(root, write):
    others = ["node_modules/x/a.flow", "env/a.flow", "env/pyvenv.cfg", "types.js.flow", "a.txt"]
    write(dict.fromkeys(["a.flow", ".ci/b.flow", "env.flow/c.flow", "old/d.flow", *others], ""))
    exclude = PathPatterns(root, ["old"])
    assert found(root, exclude=exclude) == [".ci/b.flow", "a.flow", "env.flow/c.flow"]


def test_links_and_pipes_cannot_hang_it(root, write):
    write({"a.flow": ""})
    (root / "loop").symlink_to(root)
    (root / "self.flow").symlink_to("self.flow")
    (root / "link.flow").symlink_to("a.flow")
    os.mkfifo(root / "pipe.flow")
    os.mkfifo(root / ".gitignore")
    assert found(root) == ["a.flow", "link.flow"]


def test_ignore_files_above_the_folder_hold_but_not_against_the_folder_itself(root, write):
    write(
        {".gitignore": "\ufeffbuild/\r\n*.tmp.flow\r\n", "build/a.flow": "", "build/b.tmp.flow": ""}
    )
    assert found(root) == []
    assert found(root / "build") == ["a.flow"]


def test_it_ignores_what_git_ignores(root, write):
    folders = ["", "a/", "b/", "a/a/", "a/b/", "b/a/b/"]
    write({folder + name: "" for folder in folders for name in ("x.flow", "y.flow", "#z .flow")})
    subprocess.run(["git", "init", "-q"], cwd=root, check=True)
    patterns = r"* */ a a/ /a b/ a/b a/* a/** **/b **/a/x.flow *.flow x.* /y.flow [^x].flow \#* ["
    listing = ["git", "ls-files", "-oz", "--exclude-per-directory=.gitignore", "*.flow"]
    draw = random.Random(1)
    for _ in range(60):
        rules = {
            f"{folder}.gitignore": "\n".join(
                draw.choice(["", "", "!"]) + line for line in draw.sample(patterns.split(), 3)
            )
            for folder in ("", "a/")
        }
        write(rules)
        kept = subprocess.check_output(listing, cwd=root, text=True).split("\0")[:-1]
        assert found(root) == sorted(kept), rules


def test_a_folder_of_no_project_is_searched_only_so_far(tmp_path, monkeypatch):
    for name in ("a.flow", "near/b.flow", "near/far/c.flow", "own/flow.toml", "own/d.flow"):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).touch()
    assert found(tmp_path, loose=True) == ["a.flow", "near/b.flow", "near/far/c.flow"]
    monkeypatch.setattr(walking, "MAX_LOOSE_ENTRIES", 2)
    assert found(tmp_path, loose=True) == ["a.flow"]


def test_a_folder_that_cannot_be_listed_is_a_problem(root):
    problems = []
    assert walk(root / "gone", problems=problems) == []
    assert "gone: cannot read: No such file" in str(problems[0])
