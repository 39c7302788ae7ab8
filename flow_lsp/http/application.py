"""The ASGI application that serves flows."""

from collections.abc import AsyncIterator, Awaitable, Callable, Collection, Iterable, Mapping
from contextlib import asynccontextmanager
from typing import Any

from starlette.applications import Starlette
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect, Request
from starlette.responses import Response
from starlette.routing import Route

from flow_lsp.base.status import Status, StatusCode, StatusException, invalid
from flow_lsp.base.wording import quoted
from flow_lsp.http import bodies
from flow_lsp.http.access import Authorize, Caller, caller_of
from flow_lsp.http.limits import HttpLimits
from flow_lsp.http.routes import Routes
from flow_lsp.loader.programs import FlowPlan
from flow_lsp.remote import logs
from flow_lsp.remote.supervisor import Supervisor
from flow_lsp.runtime.api.actions import ActionRegistry, RunOptions, Timeout
from flow_lsp.runtime.api.durable import Store, StoreFailure
from flow_lsp.runtime.api.traces import configured_secrets

_Handler = Callable[[Request, Caller], Awaitable[Response]]


class FlowApp(Starlette):
    """The application that `app` returns."""

    def __init__(self, supervisor: Supervisor, routes: Routes, authorize: Authorize) -> None:
        self._supervisor, self._authorize = supervisor, authorize
        super().__init__(
            routes=[
                self._route("/openapi.json", GET=routes.openapi),
                self._route("/flows/{flow}/runs", POST=routes.start),
                self._route("/runs/{id}", GET=routes.show, DELETE=routes.cancel),
                self._route("/runs/{id}/events", GET=routes.events),
                self._route("/runs/{id}/approvals/{number}", POST=routes.decide),
            ],
            exception_handlers=dict.fromkeys(
                (StatusException, HTTPException, ClientDisconnect), _refused
            ),
            lifespan=self.lifespan,
        )
        self.router.redirect_slashes = False

    @asynccontextmanager
    async def lifespan(self, _: object = None) -> AsyncIterator[None]:
        """Resumes stored runs. A mounted application gets no lifespan, so give its parent this."""
        self._supervisor.open()
        try:
            yield
        finally:
            await self._supervisor.close()

    def _route(self, path: str, **handlers: _Handler) -> Route:
        async def endpoint(request: Request) -> Response:
            self._supervisor.open()  # The parent may not have been given `lifespan`.
            caller = await caller_of(request, self._authorize)
            return await handlers[request.method](request, caller)

        route = Route(path, endpoint, methods=list(handlers))
        route.methods = set(handlers)  # Starlette adds HEAD, which would hold a stream open.
        return route


async def _refused(_: Request, error: Exception) -> Response:
    if isinstance(error, HTTPException):
        return bodies.http_refusal(error)
    if isinstance(error, StoreFailure):  # Its message has the server's paths.
        logs.event("the store has failed", "error", status=str(error.status))
        return bodies.status_refusal(
            Status(StatusCode.UNAVAILABLE, "the store of runs cannot be used")
        )
    if isinstance(error, StatusException):
        return bodies.status_refusal(error.status)
    return bodies.status_refusal(Status(StatusCode.INVALID_ARGUMENT, "the body broke off"))


def app(
    flows: FlowPlan | Iterable[FlowPlan],
    *,
    store: Store,
    authorize: Authorize,
    registry: ActionRegistry | None = None,
    headers: Mapping[str, object] | None = None,
    client_headers: Collection[str] = (),
    timeout: Timeout = None,
    run_options: RunOptions | Callable[[str], RunOptions] | None = None,
    limits: HttpLimits | None = None,
) -> FlowApp:
    """Serve these flows, or those of a `Program`.

    `authorize` is given each request, and returns its `Caller`, or None for 401. `client_headers`
    are the flow headers that a client may send. `run_options` may be a function of the run's id.
    """
    limits, options = limits or HttpLimits(), run_options or RunOptions()
    supervisor = Supervisor(
        _by_name([flows] if isinstance(flows, FlowPlan) else flows),
        store,
        max_runs=limits.max_runs,
        options_for=lambda run_id, _: options(run_id) if callable(options) else options,
        registry=registry,
        headers=headers,
        timeout=timeout,
    )
    return app_for(supervisor, authorize, client_headers, limits)


def app_for(
    supervisor: Supervisor,
    authorize: Authorize,
    client_headers: Collection[str],
    limits: HttpLimits,
) -> FlowApp:
    if not isinstance(supervisor.store, Store):
        raise invalid("`store` is a `flow.Store(path)`")
    if not callable(authorize):
        raise invalid("`authorize` is a function that is given a request, and returns a `Caller`")
    if isinstance(client_headers, str):
        raise invalid("`client_headers` is a list of names")
    names = sorted({name.lower() for name in client_headers})
    for name in names:
        # After a restart, the server's credential would replace the one that a client had sent.
        value = supervisor.headers.get(name)
        if value and configured_secrets(name, value.decode(errors="replace")):
            raise invalid(f"the credential {quoted(name)} comes from the server or from clients")
    return FlowApp(supervisor, Routes(supervisor, limits, names), authorize)


def _by_name(flows: Iterable[Any]) -> dict[str, FlowPlan]:
    plans: dict[str, FlowPlan] = {}
    for plan in flows:
        if not (isinstance(plan, FlowPlan) and plan.name):
            raise invalid(f"`flows` are named flows, as `flow.load` gives them, not {plan!r}")
        if plans.setdefault(plan.name, plan) is not plan:
            raise invalid(f"two of the flows are named {quoted(plan.name)}")
    return plans
