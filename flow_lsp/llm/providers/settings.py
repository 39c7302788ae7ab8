"""A turn's settings as pydantic-ai takes them, and those that the model will not get.

pydantic-ai drops such a setting, often silently. `tests/llm/test_settings.py` holds what is said
here against the requests that it really sends.
"""

from collections.abc import Mapping
from typing import Any, cast

from msgspec import structs
from pydantic_ai.models import Model
from pydantic_ai.profiles.anthropic import ANTHROPIC_THINKING_BUDGET_MAP
from pydantic_ai.settings import ModelSettings

from flow_lsp.base.status import invalid
from flow_lsp.llm.config import Config
from flow_lsp.llm.providers.endpoints import Endpoint

_CONSTRAINTS = ("grammar", "stop", "max_tokens")
"""The settings that change what an answer may be. `output_modes` handles `json_schema`."""
_SAMPLING = frozenset({"temperature", "top_p", "top_k"})
_PENALTIES = frozenset({"presence_penalty", "frequency_penalty"})
_SAME_NAMES = (*_SAMPLING, *_PENALTIES, "max_tokens", "seed", "parallel_tool_calls")
_OF_LOCAL_SERVERS = frozenset(
    {"grammar", "min_p", "repetition_penalty", "chat_template_kwargs", "cache_salt"}
)
_LOCAL_EFFORTS = {True: "medium", False: "none"}
_OLLAMA_EFFORTS = {"minimal": "low", "xhigh": "max"}


class Settings:
    """Raises a status if the model will not get a setting that constrains its answer."""

    def __init__(self, config: Config, endpoint: Endpoint, model: Model, api: str) -> None:
        self._endpoint, self._api = endpoint, api
        self._provider = endpoint.provider
        self._profile: Mapping[str, Any] = model.profile
        asked = _asked_for(config)
        crowded_out = self._fit_thinking(asked)
        self._thinking = asked.get("thinking")
        lost = self._lost(model) & asked.keys()
        for name in _CONSTRAINTS:
            if name in lost:
                raise invalid(f"{self._does_not_take(name)}; {self._remedy(name)}")
        sent = self._translated({name: asked[name] for name in asked.keys() - lost})
        self.sent = cast(ModelSettings, sent)
        self.warnings = [f"{self._does_not_take(name)}, so it is ignored" for name in sorted(lost)]
        self.warnings += crowded_out
        if self._thinking is False and self._profile.get("thinking_always_enabled"):
            least = "always thinks, so `thinking` only lowers its effort"
            self.warnings.append(f"{self._endpoint.model_label} {least}")

    def _fit_thinking(self, asked: dict[str, Any]) -> list[str]:
        """Claude refuses a budget for thinking that is not below `max_tokens`. Gives warnings."""
        thinking, limit = asked.get("thinking"), asked.get("max_tokens")
        is_adaptive = self._profile.get("anthropic_supports_adaptive_thinking")
        if self._provider.protocol != "anthropic" or is_adaptive or not (thinking and limit):
            return []
        fitting = {effort: n for effort, n in ANTHROPIC_THINKING_BUDGET_MAP.items() if n < limit}
        if thinking in fitting:
            return []
        lack = f"`max_tokens` leaves {self._endpoint.model_label} too little room for `thinking`"
        if not fitting:
            del asked["thinking"]
            return [f"{lack}, so it is ignored"]
        asked["thinking"] = max(fitting, key=fitting.__getitem__)
        return [f"{lack}, so its effort is lowered"]

    def _does_not_take(self, name: str) -> str:
        return f"{self._endpoint.model_label} does not take the setting `{name}`"

    def _remedy(self, name: str) -> str:
        if self._api == "responses" and (name == "stop" or self._provider.name == "vllm"):
            return 'remove it, or use Chat Completions with `api: "chat"`'
        other = ", or use vLLM or llama.cpp as the provider `vllm`" if name == "grammar" else ""
        return f"remove it{other}"

    def _lost(self, model: Model) -> set[str]:
        profile, provider = self._profile, self._provider
        names = (*model.unsupported_settings, *profile.get("openai_unsupported_model_settings", ()))
        lost = {"stop" if name == "stop_sequences" else name for name in names}
        if provider.name == "vllm" and self._api == "chat":
            lost.discard("top_k")
        else:
            lost |= _OF_LOCAL_SERVERS
        if provider.name == "ollama":
            lost.add("parallel_tool_calls")
        if provider.protocol != "openai":
            lost.add("api")
        if provider.protocol == "anthropic":
            lost |= _SAMPLING  # The version of the API that its library asks for refuses them.
        if provider.protocol == "google":
            lost |= _SAMPLING if profile.get("google_ignores_sampling_params") else set()
            lost |= set() if profile.get("google_supports_penalties", True) else _PENALTIES
        if provider.protocol == "openai" and self._reasons_without_sampling():
            lost |= {"temperature", "top_p", *_PENALTIES}
        if not (provider.is_local or self._is_known_to_think()):
            lost |= {"thinking_summaries", *(["thinking"] if self._thinking else [])}
        if provider.name == "openai" and self._api == "chat":
            lost.add("thinking_summaries")
        return lost

    def _is_known_to_think(self) -> bool:
        return any(map(self._profile.get, ("supports_thinking", "thinking_always_enabled")))

    def _reasons_without_sampling(self) -> bool:
        """OpenAI's reasoning models take sampling settings only while their reasoning is off."""
        profile = self._profile
        if not profile.get("openai_supports_reasoning"):
            return False
        efforts = profile.get("openai_reasoning_efforts")
        can_stop = profile.get("openai_supports_reasoning_effort_none")
        if not (can_stop if efforts is None else "none" in efforts):
            return True
        if self._thinking is None:
            return bool(profile.get("thinking_enabled_by_default"))
        return bool(self._thinking or profile.get("thinking_always_enabled"))

    def _translated(self, asked: dict[str, Any]) -> dict[str, Any]:
        settings = {name: asked[name] for name in _SAME_NAMES if name in asked}
        settings["max_retries"] = 0  # Retries are ours, so that they are the same everywhere.
        if stop := asked.get("stop"):
            settings["stop_sequences"] = [stop] if isinstance(stop, str) else stop
        if "thinking_summaries" in asked:
            settings["thinking_summary"] = True
        if "thinking" in asked:
            settings |= self._thinking_settings(asked["thinking"])
        if self._api == "responses" and self._provider.protocol == "openai":
            settings["openai_store"] = False
        body = {name: asked[name] for name in sorted(_OF_LOCAL_SERVERS & asked.keys())}
        if self._provider.is_local and "top_k" in settings:
            body["top_k"] = settings.pop("top_k")
        # vLLM and llama.cpp each have their own name for these two, and skip the other's.
        if "grammar" in body:
            body["structured_outputs"] = {"grammar": body["grammar"]}
        if "repetition_penalty" in body:
            body["repeat_penalty"] = body["repetition_penalty"]
        body |= asked.get("extra_body", {})
        return settings | ({"extra_body": body} if body else {})

    def _thinking_settings(self, thinking: Any) -> dict[str, Any]:
        """A local model has whatever name its server gives it, so the server decides."""
        name = self._provider.name
        if name == "ollama":
            thinking = _OLLAMA_EFFORTS.get(thinking, thinking)
        elif name != "vllm" or self._is_known_to_think():
            return {"thinking": thinking}
        return {"openai_reasoning_effort": _LOCAL_EFFORTS.get(thinking, thinking)}


def _asked_for(config: Config) -> dict[str, Any]:
    """The settings that are not at their defaults."""
    defaults = structs.asdict(Config())
    asked = {name: each for name, each in structs.asdict(config).items() if each != defaults[name]}
    if config.max_tokens < 0:
        asked.pop("max_tokens", None)
    return asked | ({"thinking": False} if config.thinking == "none" else {})
