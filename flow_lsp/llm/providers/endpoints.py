"""Which model to ask, where, and with what key: from headers, and then the environment."""

import os
from typing import Literal
from urllib.parse import urlsplit

from msgspec import Struct

from flow_lsp.base.status import StatusCode, failure, invalid
from flow_lsp.base.wording import listed, nearest, quoted
from flow_lsp.llm.headers import LlmHeaders
from flow_lsp.runtime.api.actions import Action
from flow_lsp.runtime.api.events import own_name


class Provider(Struct, frozen=True):
    name: str
    protocol: Literal["anthropic", "google", "openai"]
    key_variables: tuple[str, ...]
    url_variable: str
    url: str
    is_local: bool = False
    """Such a server may want no key, and has its API under `/v1`."""

    @property
    def adapter(self) -> str:
        return f"pydantic_ai.models.{self.protocol}"


# fmt: off
_PROVIDERS = {row.name: row for row in (
    Provider("claude", "anthropic", ("ANTHROPIC_API_KEY",), "ANTHROPIC_BASE_URL",
             "https://api.anthropic.com"),
    Provider("gemini", "google", ("GEMINI_API_KEY", "GOOGLE_API_KEY"), "GOOGLE_GEMINI_BASE_URL",
             "https://generativelanguage.googleapis.com"),
    Provider("openai", "openai", ("OPENAI_API_KEY",), "OPENAI_BASE_URL",
             "https://api.openai.com/v1"),
    Provider("ollama", "openai", ("OLLAMA_API_KEY",), "OLLAMA_BASE_URL",
             "http://127.0.0.1:11434", is_local=True),
    Provider("vllm", "openai", ("VLLM_API_KEY",), "VLLM_BASE_URL",
             "http://127.0.0.1:8000", is_local=True),
)}
# fmt: on
_AGENTS = {"claude_code": "claude", "codex": "openai"}
"""Programs that A11 can drive, with the provider of their models."""


class Endpoint(Struct, frozen=True):
    provider: Provider
    model: str
    url: str
    key: str
    is_from_header: bool
    """Whether a header chose the address, so that nothing of the environment may go there."""

    def __repr__(self) -> str:
        return f"<Endpoint {self.provider.name} at {self.host}>"

    @property
    def host(self) -> str:
        return urlsplit(self.url).netloc

    @property
    def model_label(self) -> str:
        return f"the model {quoted(self.model)} of {quoted(self.provider.name)}"

    @property
    def default_api(self) -> Literal["responses", "chat"]:
        """OpenAI's current models need Responses for tools. Other servers may lack it."""
        is_openai = f".{urlsplit(self.url).hostname}".endswith(".api.openai.com")
        return "responses" if is_openai else "chat"

    def without_key(self, text: str) -> str:
        return text.replace(self.key, "[key]") if self.key else text


def endpoint_of(action: Action) -> Endpoint:
    def header(name: str) -> str:
        return (action.get_header(name, decode=True) or "").strip()

    provider = _provider(header(LlmHeaders.PROVIDER).lower())
    if not (model := header(LlmHeaders.MODEL)):
        raise invalid(f"name a model of {quoted(provider.name)} in the header `{LlmHeaders.MODEL}`")
    chosen, key = header(LlmHeaders.BASE_URL), header(LlmHeaders.API_KEY)
    if chosen:
        url = _url(chosen, provider, LlmHeaders.BASE_URL)
    else:
        url = _url(
            _variable(provider.url_variable) or provider.url, provider, provider.url_variable
        )
        key = key or next(filter(None, map(_variable, provider.key_variables)), "")
    if not key and not chosen and not provider.is_local:
        ways = f"set `{provider.key_variables[0]}`, or send the header `{LlmHeaders.API_KEY}`"
        raise failure(StatusCode.UNAUTHENTICATED, f"{quoted(provider.name)} needs a key; {ways}")
    if not (key.isascii() and key.isprintable()):
        raise invalid("the key has a line break or another character that HTTP cannot carry")
    return Endpoint(provider, model, url, key, bool(chosen))


def _variable(name: str) -> str:
    return os.environ.get(name, "").strip()


def _provider(name: str) -> Provider:
    if provider := _PROVIDERS.get(own_name(name)):
        return provider
    if name in _AGENTS:
        message = f"the provider `{name}` is not implemented; use `{_AGENTS[name]}` for its models"
        raise failure(StatusCode.UNIMPLEMENTED, message)
    meant = nearest(name, _PROVIDERS)
    hint = f"did you mean {quoted(meant)}?" if meant else f"write {listed(_PROVIDERS, 'or')}"
    raise invalid(f"the header `{LlmHeaders.PROVIDER}` names no provider; {hint}")


def _url(written: str, provider: Provider, origin: str) -> str:
    """A bad address is not repeated, since it may hold a credential."""
    try:
        parts = urlsplit(written)
        is_address = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
    except ValueError:
        is_address = False
    if not is_address or not written.isprintable() or "@" in parts.netloc or parts.query:
        wanted = "an address such as `http://127.0.0.1:8000/v1`, with no user and no query"
        raise invalid(f"`{origin}` must be {wanted}")
    url = written.rstrip("/")
    return f"{url}/v1" if provider.is_local and not parts.path.strip("/") else url
