"""A real small model behind llama-server. Other test folders import `local_model` in a conftest."""

import socket
import subprocess
import time
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import httpx
import pytest

MODELS = Path(__file__).parents[2] / ".tools/models"
SERVER, WEIGHTS = MODELS / "llama/bin/llama-server", MODELS / "smollm2-360m.gguf"
TEMPLATE = Path(__file__).with_name("chat_template.jinja")
START_SECONDS = 120


class LocalModel(NamedTuple):
    url: str

    @property
    def headers(self):
        named = {"provider": "vllm", "model": WEIGHTS.stem, "base-url": self.url}
        return {f"x-a11-llm-{name}": value for name, value in named.items()}

    def is_writing(self):
        return httpx.get(f"{self.url}/slots", trust_env=False).json()[0]["is_processing"]

    def is_ready(self):
        with suppress(httpx.TransportError):
            return httpx.get(f"{self.url}/health", trust_env=False).is_success
        return False


@pytest.fixture(scope="session")
def local_model(tmp_path_factory):
    assert SERVER.exists() and WEIGHTS.exists(), "`make test-models` fetches the model"
    with socket.create_server(("127.0.0.1", 0)) as unused:
        port = unused.getsockname()[1]
    command = [SERVER, "--model", WEIGHTS, "--chat-template-file", TEMPLATE, "--offline", "--no-ui"]
    command += ["--host", "127.0.0.1", "--port", str(port), "--ctx-size", "4096"]
    # Threads spin while they wait for each other, which is very slow beside other work.
    command += ["--parallel", "1", "--threads", "1"]
    command += ["--temp", "0"]  # For flows that give the model no settings.
    log = tmp_path_factory.mktemp("llama") / "log"
    model, deadline = LocalModel(f"http://127.0.0.1:{port}"), time.monotonic() + START_SECONDS
    with (
        log.open("wb") as output,
        subprocess.Popen(command, stdout=output, stderr=output) as server,
    ):
        try:
            while not model.is_ready():
                assert server.poll() is None and time.monotonic() < deadline, log.read_text()
                time.sleep(0.1)
            yield model
        finally:
            server.kill()
