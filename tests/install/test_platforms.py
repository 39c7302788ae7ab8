"""The index has wheels of our dependencies for each platform that the README claims."""

import os
import subprocess
import tomllib
from pathlib import Path

import pytest

from tests.cli.commands import SCRIPTS

ROOT = Path(__file__).parents[2]
PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text())
OLDEST, NEWEST_WITH_SPEECH, NEWEST = "3.11", "3.14", "3.15"
INTEL_MAC = "x86_64-apple-darwin"
WITH_EXTRAS = [
    *("x86_64-manylinux_2_28", "aarch64-manylinux_2_28"),
    *("aarch64-apple-darwin", INTEL_MAC, "x86_64-pc-windows-msvc"),
]
PURE_SOURCES = "nkeys"
"""It has no wheel, and needs no compiler."""


def resolve(platform, python, *extras):
    command = [SCRIPTS / "uv", "pip", "compile", "-q", "pyproject.toml", "--no-annotate"]
    command += ["--python-platform", platform, "--python-version", python]
    command += ["--only-binary", ":all:", "--no-binary", PURE_SOURCES]
    command += [f"--extra={extra}" for extra in extras]
    surroundings = {**os.environ, "MACOSX_DEPLOYMENT_TARGET": "14.0"}
    return subprocess.run(
        command, cwd=ROOT, env=surroundings, capture_output=True, text=True, timeout=600
    )


@pytest.mark.parametrize("python", [OLDEST, NEWEST_WITH_SPEECH, NEWEST])
@pytest.mark.parametrize("platform", WITH_EXTRAS)
def test_all_resolves_and_has_speech_where_its_wheels_exist(platform, python):
    done = resolve(platform, python, "all")
    assert done.returncode == 0, done.stderr
    has_speech = python == OLDEST or (python == NEWEST_WITH_SPEECH and platform != INTEL_MAC)
    assert ("faster-whisper==" in done.stdout) == has_speech
    assert "playwright==" in done.stdout


@pytest.mark.parametrize("python", [OLDEST, NEWEST])
def test_musl_has_all_but_the_browser_and_speech(python):
    extras = PROJECT["project"]["optional-dependencies"].keys()
    left_out = {"a11", "all", "browser", "lint", "speech", "test"}
    done = resolve("x86_64-unknown-linux-musl", python, *(extras - left_out))
    assert done.returncode == 0, done.stderr


def test_the_wheel_job_skips_arm_with_musl_unless_it_resolves():
    """The job installs each wheel to test it."""
    is_skipped = "*-musllinux_aarch64" in PROJECT["tool"]["cibuildwheel"].get("skip", "")
    assert is_skipped or resolve("aarch64-unknown-linux-musl", OLDEST).returncode == 0
