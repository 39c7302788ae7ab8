"""pydantic-ai's model for an endpoint, on an HTTP client that keeps the key to that address."""

import re
from functools import partial

import httpx2
from pydantic_ai.models import Model
from pydantic_ai.profiles import ModelProfile

from flow_lsp.llm.providers.endpoints import Endpoint

_TIMEOUT = httpx2.Timeout(600, connect=10)
_NO_KEY = "none"
"""A library that is given no key looks for one in the environment."""
_WITHOUT_REASONING = re.compile(r"(ft:)?(gpt-[34]|chat|.*-chat)")
"""OpenAI's models that have no encrypted reasoning to ask for."""
_WITH_STRUCTURED_OUTPUT = re.compile(r"claude-(?![23]|instant|(opus|sonnet)-4(-0|-2025|$))")
"""Claude's models, except the early ones. pydantic-ai leaves out those newer than itself."""
_KEY_HEADERS = {
    "anthropic": ("x-api-key", "{}"),
    "google": ("x-goog-api-key", "{}"),
    "openai": ("authorization", "Bearer {}"),
}
_PROTOCOL_HEADERS = frozenset(
    {
        "accept",
        "accept-encoding",
        "anthropic-beta",
        "anthropic-version",
        "content-length",
        "content-type",
        "host",
        "user-agent",
    }
)


def http_client(endpoint: Endpoint) -> httpx2.AsyncClient:
    """A client that follows no redirect, since that would carry most providers' keys along."""
    hooks = [partial(_send_only_what_was_given, endpoint)] if endpoint.is_from_header else []
    return httpx2.AsyncClient(
        timeout=_TIMEOUT, follow_redirects=False, event_hooks={"request": [*hooks]}
    )


async def _send_only_what_was_given(endpoint: Endpoint, request: httpx2.Request) -> None:
    """The libraries add headers from the environment, such as `ANTHROPIC_CUSTOM_HEADERS`."""
    for name in set(request.headers) - _PROTOCOL_HEADERS:
        del request.headers[name]
    if endpoint.key:
        name, form = _KEY_HEADERS[endpoint.provider.protocol]
        request.headers[name] = form.format(endpoint.key)


def model_at(endpoint: Endpoint, client: httpx2.AsyncClient, api: str) -> Model:
    """`api` chooses between the two of OpenAI's protocol."""
    name, url, key = endpoint.model, endpoint.url, endpoint.key or _NO_KEY
    if endpoint.provider.protocol == "anthropic":
        from pydantic_ai.models.anthropic import AnthropicModel
        from pydantic_ai.providers.anthropic import AnthropicProvider

        anthropic = AnthropicProvider(base_url=url, api_key=key, http_client=client)
        known = ModelProfile(supports_json_schema_output=bool(_WITH_STRUCTURED_OUTPUT.match(name)))
        return AnthropicModel(name, provider=anthropic, profile=known)
    if endpoint.provider.protocol == "google":
        from pydantic_ai.models.google import GoogleModel
        from pydantic_ai.providers.google import GoogleProvider

        google = GoogleProvider(base_url=url, api_key=key, http_client=client)
        return GoogleModel(name, provider=google)
    from pydantic_ai.models.ollama import OllamaModel
    from pydantic_ai.models.openai import OpenAIChatModel, OpenAIResponsesModel
    from pydantic_ai.profiles.openai import OpenAIModelProfile
    from pydantic_ai.providers.ollama import OllamaProvider
    from pydantic_ai.providers.openai import OpenAIProvider
    from pydantic_ai.providers.vllm import VLLMProvider

    kinds = {"openai": OpenAIProvider, "ollama": OllamaProvider, "vllm": VLLMProvider}
    provider = kinds[endpoint.provider.name](base_url=url, api_key=key, http_client=client)
    if api == "chat":
        kind = OllamaModel if endpoint.provider.name == "ollama" else OpenAIChatModel
        return kind(name, provider=provider)
    profile = OpenAIModelProfile()
    if not endpoint.provider.is_local and not _WITHOUT_REASONING.match(name):
        # pydantic-ai would drop the reasoning of a model that is newer than itself.
        profile["openai_supports_encrypted_reasoning_content"] = True
    return OpenAIResponsesModel(name, provider=provider, profile=profile)
