"""Which actions and headers a model may use. The gate checks every action against this."""

from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar

from flow_lsp.base.status import StatusCode, StatusException, failure
from flow_lsp.runtime.execution.allow_list import ALLOWED_ACTIONS, AllowList
from flow_lsp.runtime.execution.base_activation import BaseActivation
from flow_lsp.runtime.execution.headers import API_KEY, BASE_URL, IDENTITY, PROVIDER
from flow_lsp.runtime.failures import FlowFailure, Source

_SECRETS = (API_KEY, IDENTITY)
_ADDRESS = (PROVIDER, BASE_URL)
RESERVED_HEADERS = (ALLOWED_ACTIONS, *_ADDRESS, *_SECRETS)
"""The headers that only a model's caller may set."""

current_tool_policy: ContextVar["ToolPolicy | None"] = ContextVar("tool_policy", default=None)


class ToolPolicy:
    """The policy for one piece of a model's work: a tool call, or a document and its `own_flows`.

    The caller's secrets are kept out of the work's headers, so that no flow can read or forward
    them. They are handed back at the gate. What an allowed action starts in turn is its host's
    choice, and is not held to the list.
    """

    def __init__(
        self,
        headers: Mapping[str, bytes],
        work: BaseActivation | Source,
        own_flows: Collection[object] = (),
        allowed: AllowList | None = None,
    ) -> None:
        self._callers = dict(headers)
        self._work = work
        self._own_flows = own_flows
        self._allowed = allowed or allow_list_in(headers)
        self.headers = {name: value for name, value in headers.items() if name not in _SECRETS}
        """The headers that the work starts with: the caller's, less the secrets."""

    @contextmanager
    def in_force(self) -> Iterator[None]:
        """A run that starts in this block stays under this policy, with all that it starts."""
        token = current_tool_policy.set(self)
        try:
            yield
        finally:
            current_tool_policy.reset(token)

    def is_models_choice(self, activation: BaseActivation) -> bool:
        site = activation.site
        return activation is self._work or (site is not None and site.source is self._work)

    def admit(self, activation: BaseActivation) -> None:
        headers = activation.headers
        is_own_flow = activation.handler in self._own_flows
        if self.is_models_choice(activation):
            if not is_own_flow and activation.schema.name not in self._allowed:
                raise _fatal(self._allowed.refusal(activation.schema.name))
            for name in RESERVED_HEADERS:
                if headers.get(name) != self.headers.get(name):
                    raise _fatal(reserved_header(name))
        if is_own_flow:
            return
        if IDENTITY in self._callers:
            headers.setdefault(IDENTITY, self._callers[IDENTITY])
        if API_KEY in self._callers and self._may_have_key(activation):
            headers.setdefault(API_KEY, self._callers[API_KEY])

    def _may_have_key(self, activation: BaseActivation) -> bool:
        return API_KEY in map(str.lower, activation.schema.headers) and all(
            activation.headers.get(name) == self._callers.get(name) for name in _ADDRESS
        )


def allow_list_in(headers: Mapping[str, bytes]) -> AllowList:
    return AllowList(headers.get(ALLOWED_ACTIONS, b"").decode(errors="replace"))


def reserved_header(name: str) -> StatusException:
    message = f"a model's flow cannot set `{name}`; only its caller chooses that header"
    return failure(StatusCode.PERMISSION_DENIED, message)


def _fatal(refusal: StatusException) -> FlowFailure:
    return FlowFailure(refusal.status, fatal=True)
