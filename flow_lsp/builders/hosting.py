"""Running a built flow from Python, perhaps inside another run, and Python code as its actions."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar
from functools import lru_cache
from typing import Any, Protocol

from flow_lsp.base.status import invalid
from flow_lsp.llm.asking import MODEL
from flow_lsp.llm.interact import INTERACT_WITH_LLM_SCHEMA
from flow_lsp.runtime.api.actions import (
    Action,
    ActionRegistry,
    ActionSchema,
    RunOptions,
    calling_activation,
    own_registry,
)
from flow_lsp.runtime.api.policy import API_KEY, BASE_URL, PROVIDER, as_headers, passed_on

_ENDPOINT = (PROVIDER, BASE_URL, API_KEY)
_running: ContextVar[tuple["RunSettings", ...]] = ContextVar("running", default=())


class ModelHandler(Protocol):
    """A handler of `interact_with_llm`."""

    async def __call__(self, action: Action, /) -> None: ...


class RunSettings:
    """The actions, model, headers and options with which built flows are run."""

    def __init__(
        self,
        registry: ActionRegistry | None,
        model: ModelHandler | None,
        headers: Mapping[str, object] | None,
        run_options: RunOptions | None,
    ) -> None:
        self._registry = None if registry is None else own_registry(registry)
        if model is not None and not callable(model):
            wanted = "a handler such as `MockLLM` or `CallableModel`"
            raise invalid(f"a model is {wanted}, not a `{type(model).__name__}`")
        self._model = model
        self._headers = as_headers(headers)
        self._options = run_options

    def registry(self) -> ActionRegistry:
        """A copy of the registry, to which a flow's own steps can be added."""
        registry = self._registry.copy() if self._registry else ActionRegistry()
        if self._model is not None:
            registry.register(MODEL, INTERACT_WITH_LLM_SCHEMA, self._model)
        return registry

    @contextmanager
    def starting(self) -> Iterator[tuple[dict[str, bytes], RunOptions | None]]:
        """The headers and options of a run that starts in this block."""
        # A nested run inherits the options, and must not open the trace a second time.
        options = None if self in _running.get() else self._options
        token = _running.set((*_running.get(), self))
        try:
            yield self._inherited_headers() | self._headers, options
        finally:
            _running.reset(token)

    def _inherited_headers(self) -> dict[str, bytes]:
        if (caller := calling_activation()) is None:
            return {}
        inherited = passed_on(caller.headers, wants_key=True)
        if any(name in self._headers for name in _ENDPOINT):  # A key must not go to another URL.
            return {name: value for name, value in inherited.items() if name not in _ENDPOINT}
        return inherited


@lru_cache(maxsize=4096)
def step_schema(
    name: str, inputs: tuple[str, ...], description: str = "", *, confirm: bool = False
) -> ActionSchema:
    """Cached, so that a flow is not checked again for every run."""
    one: dict[str, Any] = {"type": "application/json", "unary": True}
    return ActionSchema(
        name,
        description,
        inputs={port: one | {"required": True} for port in inputs},
        outputs={"result": one},
        headers={API_KEY: {}},
        confirm=confirm,
    )
