import os

import pytest

from tests.llm.mock_provider import mock_provider
from tests.llm.turns import Host

ADDRESS_VARIABLES = {
    "claude": "ANTHROPIC_BASE_URL",
    "gemini": "GOOGLE_GEMINI_BASE_URL",
    "openai": "OPENAI_BASE_URL",
    "ollama": "OLLAMA_BASE_URL",
    "vllm": "VLLM_BASE_URL",
}


@pytest.fixture(autouse=True)
async def mock(monkeypatch):
    """Every provider's default address leads here, so that no test can reach a real one."""
    for name in list(os.environ):
        if name.startswith(("ANTHROPIC_", "GEMINI_", "GOOGLE_", "OPENAI_", "OLLAMA_", "VLLM_")):
            monkeypatch.delenv(name)
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    async with mock_provider() as server:
        for provider, variable in ADDRESS_VARIABLES.items():
            monkeypatch.setenv(variable, server.url_for(provider))
        yield server


@pytest.fixture
def host():
    return Host()
