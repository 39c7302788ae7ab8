"""The `config` of a turn. One set of names serves every provider."""

from typing import Annotated, Any, Literal

import msgspec
from msgspec import Meta, Struct

from flow_lsp.base.status import invalid
from flow_lsp.base.wording import nearest, quoted
from flow_lsp.runtime.api.values import deep_normalize, kind_name

_Effort = Literal["none", "minimal", "low", "medium", "high", "xhigh", "max"]

OTHER_NAMES = {
    "max_output_tokens": "max_tokens",
    "max_completion_tokens": "max_tokens",
    "num_predict": "max_tokens",
    "think": "thinking",
    "effort": "thinking",
    "reasoning_effort": "thinking",
    "thinking_level": "thinking",
}
"""What one provider or another calls our settings."""
A11_DEFAULTS: dict[str, object] = {
    "betas": [],
    "code_execution": False,
    "conversation_cache_ttl": "5m",
    "google_search": False,
    "keep_alive": "5m",
    "stable_cache_ttl": "1h",
    "state_mode": "auto",
    "url_context": False,
    "web_fetch": False,
    "web_search": False,
}
"""Settings of A11's that have no effect here. Its config objects hold them even if unset."""


class Config(Struct, frozen=True, kw_only=True):
    max_tokens: int = -1
    allow_truncated: bool = False
    temperature: float | None = None
    top_p: float | None = None
    top_k: int | None = None
    seed: int | None = None
    presence_penalty: float | None = None
    frequency_penalty: float | None = None
    stop: str | list[str] = []
    thinking: bool | _Effort | None = None
    thinking_summaries: bool = False
    json_output: bool = False
    json_schema: dict[str, Any] | None = None
    allow_unenforced_schema: bool = False
    parallel_tool_calls: bool | None = None
    grammar: str | None = None
    min_p: float | None = None
    repetition_penalty: float | None = None
    chat_template_kwargs: dict[str, Any] | None = None
    cache_salt: str | None = None
    extra_body: dict[str, Any] = {}
    api: Literal["responses", "chat"] | None = None
    max_tool_rounds: Annotated[int, Meta(ge=0, le=1000)] = 32
    max_retries: Annotated[int, Meta(ge=0, le=10)] = 3


def given_settings(value: Any) -> dict[str, Any]:
    settings = {} if value is None else deep_normalize(value)
    if not isinstance(settings, dict):
        raise invalid(f"`config` must be an object, not {kind_name(settings)}")
    return settings


def read_config(given: dict[str, Any]) -> Config:
    known: dict[str, Any] = {}
    for written, value in given.items():
        name = OTHER_NAMES.get(written, written)
        if value is None or (name == "thinking" and isinstance(known.get(name), str)):
            continue
        if name == "max_tokens" and known.get(name, value) != value:
            raise invalid(f"`config` gives `max_tokens` twice, as {known[name]!r} and {value!r}")
        if name in Config.__struct_fields__:
            known[name] = value
        elif name in A11_DEFAULTS:
            if value != A11_DEFAULTS[name]:
                raise invalid(f"A11's setting {quoted(name)} is not supported; remove it")
        else:
            meant = nearest(name, Config.__struct_fields__)
            other = "put a provider's own fields in `extra_body`"
            hint = f"did you mean {quoted(meant)}?" if meant else other
            raise invalid(f"`config` has no setting {quoted(name)}; {hint}")
    try:
        config = msgspec.convert(known, Config)
    except msgspec.ValidationError as error:
        raise invalid(f"a setting is wrong: {str(error).replace('`$', '`config')}") from None
    if config.max_tokens == 0:
        raise invalid("a setting is wrong: `max_tokens` must be 1 or more, or -1 for no limit")
    return config
