"""What is committed, built and installed into clean environments outside the checkout."""

import json
import os
import subprocess
import tomllib
from pathlib import Path

import pytest

from flow_lsp.cli.main import COMMANDS
from tests.cli.commands import SCRIPTS

ROOT = Path(__file__).parents[2]
OLDEST_PYTHON, NEWEST_PYTHON = "python=3.11", "python>=3.15"
EXTRAS = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["optional-dependencies"]
MODULES_OF_EXTRAS = {
    "a11": ["a11"],
    "browser": ["actions.web.browser"],
    "http": ["cli.serve", "http", "http.listening"],
    "gateway": ["cli.gateway", "cli.ui", "websockets.asyncio.server"],
    "llm": [f"llm.providers.{name}" for name in ("clients", "connection")],
    "mcp": ["mcp.client", "mcp.server"],
    "nats": ["cli.worker", "nats"],
    "speech": [f"actions.speech.{name}" for name in ("microphone", "utterances", "wav", "whisper")],
}
ASK = """flow f {
  out r: string stream
  m = run interact_with_llm(interactions: "?")
  m.text_output -> r
}"""
HEAR = "flow f { run list_audio_inputs() }"
RENDER = 'flow f { run web-render(url: "http://127.0.0.1:9/") }'
MODEL = ["--header", "x-a11-llm-provider=vllm", "--header", "x-a11-llm-model=m"]


def run(*command, status=0, **options):
    surroundings = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}
    done = subprocess.run(command, capture_output=True, env=surroundings, timeout=600, **options)
    said = (done.stdout + done.stderr).decode()
    assert done.returncode == status, said
    return said


def environment(folder, python, requirement):
    run(SCRIPTS / "uv", "venv", "-q", "--python", python, folder / "env", cwd=folder)
    run(SCRIPTS / "uv", "pip", "install", "-q", "--python", folder / "env", requirement, cwd=folder)
    return folder / "env/bin"


def python_from_conda(folder, wanted):
    run("micromamba", "create", "-qy", "-c", "conda-forge", "-p", folder / "python", wanted)
    return folder / "python/bin/python"


@pytest.fixture(scope="module")
def oldest(tmp_path_factory):
    return python_from_conda(tmp_path_factory.mktemp("oldest"), OLDEST_PYTHON)


@pytest.fixture(scope="module")
def built(tmp_path_factory, oldest):
    """The wheel is built from the sdist, so it shows what that lacks."""
    folder = tmp_path_factory.mktemp("built")
    run("git", "clone", "-q", ROOT, folder / "clone")
    run(SCRIPTS / "uv", "build", "-q", "--python", oldest, "-o", folder, cwd=folder / "clone")
    [sdist], [wheel] = folder.glob("*.tar.gz"), folder.glob("*-cp311-abi3-*.whl")
    return {"sdist": sdist, "wheel": wheel, "git": f"git+{ROOT.as_uri()}"}


@pytest.fixture(scope="module")
def base(tmp_path_factory, oldest, built):
    return environment(tmp_path_factory.mktemp("base"), oldest, built["wheel"])


def framed(*messages):
    bodies = (json.dumps({"jsonrpc": "2.0", **message}).encode() for message in messages)
    return b"".join(b"Content-Length: %d\r\n\r\n%b" % (len(body), body) for body in bodies)


def checks_serves_and_runs(scripts, folder):
    assert "pip install pytest" in run(scripts / "flow", "init", "my project", cwd=folder)
    project = folder / "my project"
    assert run(scripts / "flow-check", cwd=project) == "greet.flow: no problems found\n"
    flags = ["--actions", "actions:registry", "--input", "names=World"]
    assert "World" in run(scripts / "flow", "run", "greet.flow", *flags, cwd=project)
    assert "World" in run(scripts / "flow", "run", "greet.flow", *flags, "--durable", cwd=project)
    assert "dagre" in run(scripts / "flow", "graph", "greet.flow", "--format=html", cwd=project)
    hello = {"processId": None, "rootUri": project.as_uri(), "capabilities": {}}
    session = framed(
        {"id": 1, "method": "initialize", "params": hello},
        {"id": 2, "method": "shutdown"},
        {"method": "exit"},
    )
    assert '"hoverProvider"' in run(scripts / "flow-lsp", input=session, cwd=project)


def test_the_wheel(base, tmp_path):
    checks_serves_and_runs(base, tmp_path)


@pytest.mark.parametrize("kind", ["sdist", "git"])
def test_from_source(kind, built, oldest, tmp_path):
    checks_serves_and_runs(environment(tmp_path, oldest, built[kind]), tmp_path)


def test_the_same_wheel_on_the_newest_python(built, tmp_path):
    newest = python_from_conda(tmp_path, NEWEST_PYTHON)
    checks_serves_and_runs(environment(tmp_path, newest, built["wheel"]), tmp_path)


def test_every_command_has_help_and_a_version_without_any_extra(base):
    commands = [[base / "flow", name] for name in COMMANDS]
    for command in [[base / "flow"], [base / "flow-check"], [base / "flow-lsp"], *commands]:
        assert run(*command, "--help").startswith("usage: flow")
        assert run(*command, "--version").startswith("flow-lsp ")


@pytest.mark.parametrize("extra", sorted(EXTRAS.keys() - {"all", "lint", "test"}))
def test_an_extra_installs_alone(extra, built, oldest, tmp_path):
    scripts = environment(tmp_path, oldest, f"{built['wheel']}[{extra}]")
    modules = [
        f"flow_lsp.{m}" if "." in m and "websockets" not in m else m
        for m in MODULES_OF_EXTRAS[extra]
    ]
    run(scripts / "python", "-c", f"import {', '.join(modules)}", cwd=tmp_path)


@pytest.mark.parametrize(
    ("extra", "source", "arguments"),
    [
        ("llm", ASK, ["run", "f.flow", "--allow-llm", *MODEL]),
        ("speech", HEAR, ["run", "f.flow", "--allow-audio"]),
        ("browser", RENDER, ["run", "f.flow", "--allow-net"]),
        ("mcp", ASK, ["mcp"]),
        ("mcp", ASK, ["run", "f.flow", "--mcp", "true"]),
        ("http", ASK, ["serve", "f.flow", "--port=0"]),
        ("gateway", ASK, ["gateway", "--port=0"]),
        ("gateway", ASK, ["ui", "f.flow", "--port=0"]),
        ("gateway", ASK, ["run", "f.flow", "--peer", "ws://127.0.0.1:9"]),
        ("nats", ASK, ["worker", "--peer", "nats://127.0.0.1:9"]),
    ],
    ids=lambda given: given[0] if isinstance(given, list) else given.split()[0],
)
def test_a_missing_extra_says_what_to_install(extra, source, arguments, base, tmp_path):
    (tmp_path / "f.flow").write_text(source)
    status = 1 if arguments[0] == "run" and extra != "mcp" else 2
    said = run(base / "flow", *arguments, status=status, cwd=tmp_path)
    assert f"pip install 'flow-lsp[{extra}]'" in said and "Traceback" not in said
