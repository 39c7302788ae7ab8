"""The headers that choose a model, and say what it may do."""

from enum import StrEnum

from flow_lsp.runtime.api.policy import allow_list, headers


class LlmHeaders(StrEnum):
    PROVIDER = headers.PROVIDER
    MODEL = "x-a11-llm-model"
    API_KEY = headers.API_KEY
    BASE_URL = headers.BASE_URL
    ALLOWED_LLM_ACTIONS = allow_list.ALLOWED_ACTIONS
