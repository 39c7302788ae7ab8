import random
import subprocess

import pytest

from flow_lsp.cli.diffs import print_diff


@pytest.mark.parametrize("seed", range(6))
def test_patch_applies_the_diff(seed, tmp_path, capfdbinary):
    chance = random.Random(seed)
    old = [b"line %d\r\n" % chance.randrange(10 ** (seed % 3 + 1)) for _ in range(1500)]
    new = list(old)
    for _ in range(20):
        at = chance.randrange(len(new))
        new[at : at + chance.randrange(3)] = [b"new\r\n"] * chance.choice([0, 1, 2, 300])
    before, after = b"".join(old) + b"end", b"".join(new) + b"END"
    (tmp_path / "a b.flow").write_bytes(before)
    print_diff("a b.flow", before, after)
    patch = capfdbinary.readouterr().out
    subprocess.run(["patch", "--binary", "-sp0"], input=patch, cwd=tmp_path, check=True)
    assert (tmp_path / "a b.flow").read_bytes() == after


def test_only_the_changed_lines_of_a_large_file_are_marked(capfd):
    before = b"".join(b"flow f%d {\n  a -> b;\n}\n" % number for number in range(1000))
    print_diff("a.flow", before, before.replace(b";", b""))
    marked = {line for line in capfd.readouterr().out.splitlines()[2:] if line[0] in "+-"}
    assert marked == {"-  a -> b;", "+  a -> b"}
