"""The scanner under AddressSanitizer and UndefinedBehaviorSanitizer. It needs GCC on Linux."""

import os
import subprocess
import sys
import sysconfig
from pathlib import Path

ROOT = Path(__file__).parents[2]


def test_no_text_makes_the_scanner_misuse_memory(tmp_path):
    build = tmp_path / "_grammar.so"
    sources = ["grammar/binding.c", "grammar/src/parser.c", "grammar/src/scanner.c"]
    flags = ["-g", "-shared", "-fPIC", "-fsanitize=address,undefined", "-fno-sanitize-recover=all"]
    includes = ["-Igrammar/src", f"-I{sysconfig.get_path('include')}"]
    subprocess.run(["gcc", *flags, *includes, *sources, "-o", build], cwd=ROOT, check=True)
    runtime = subprocess.check_output(["gcc", "-print-file-name=libasan.so"], text=True).strip()
    # Python does not free all that it has at exit, so a search for leaks would find those.
    settings = {"LD_PRELOAD": runtime, "ASAN_OPTIONS": "detect_leaks=0", "PYTHONMALLOC": "malloc"}
    finished = subprocess.run(
        [sys.executable, "-m", "tests.fuzz.sanitized", build],
        cwd=ROOT,
        env=os.environ | settings,
        capture_output=True,
        text=True,
    )
    assert finished.returncode == 0, finished.stderr
    assert int(finished.stdout) >= 3000
