"""Steps as OpenTelemetry spans. This is imported only in a process that has a tracer provider."""

from collections.abc import Mapping
from inspect import isawaitable

from opentelemetry import context, propagate, trace

from flow_lsp.base.version import VERSION
from flow_lsp.runtime.execution import events
from flow_lsp.runtime.execution.base_activation import BaseActivation
from flow_lsp.runtime.execution.provider_names import telemetry_name
from flow_lsp.runtime.scheduling.handler_tasks import Callback, T
from flow_lsp.runtime.tracing.previews import preview
from flow_lsp.runtime.tracing.secrets import LIGHT_EFFORT, SecretFinder

_MESSAGE_LENGTH = 500


class Spans(SecretFinder):
    """A listener. The first span continues the `traceparent` header, or else the current span."""

    def __init__(self, headers: Mapping[str, bytes]) -> None:
        self._tracer = trace.get_tracer("flow_lsp", VERSION)
        super().__init__(headers, LIGHT_EFFORT)
        sent = {name: value.decode(errors="replace") for name, value in headers.items()}
        self._outer = propagate.extract(sent, context.get_current())
        self._open: dict[int | None, trace.Span] = {}

    def __call__(self, event: events.Event) -> None:
        match event:
            case events.StepStarted(step, parent, kind, name, site):
                attributes: dict[str, str | int] = {"flow.step.kind": kind}
                if site:
                    attributes["flow.name"] = site.flow
                    attributes["code.file.path"] = site.source.name
                    attributes["code.line.number"] = site.line
                title, outer = f"{kind} {name}".rstrip(), self._context_of(parent)
                self._open[step] = self._tracer.start_span(title, outer, attributes=attributes)
            case events.StepEnded(step, status) if step in self._open:
                span = self._open.pop(step)
                if not status.is_ok():
                    span.set_attribute("error.type", status.code.name)
                    message = preview(status.message, _MESSAGE_LENGTH, self.redactor())
                    span.set_status(trace.StatusCode.ERROR, message)
                span.end()
            case events.ModelUsed(step, provider, model, read, written) if step in self._open:
                known = {
                    "gen_ai.provider.name": telemetry_name(provider),
                    "gen_ai.request.model": event.requested_model or None,
                    "gen_ai.response.model": model,
                    "gen_ai.usage.input_tokens": read,
                    "gen_ai.usage.output_tokens": written,
                }
                given = {key: value for key, value in known.items() if value is not None}
                self._open[step].add_event("flow.model.used", given)

    def _context_of(self, step: int | None) -> context.Context:
        span = self._open.get(step)
        return trace.set_span_in_context(span, self._outer) if span else self._outer

    def around(self, handler: Callback[T], activation: BaseActivation, /) -> Callback[T]:
        """The handler, with its step as the current span, and in the headers for a peer."""
        inner, carrier = self._context_of(activation.step), dict[str, str]()
        propagate.inject(carrier, inner)
        activation.headers.update({name.lower(): value.encode() for name, value in carrier.items()})

        async def traced(action: T) -> None:
            # No detach: the handler's task has a context of its own, which ends with it.
            context.attach(inner)
            if isawaitable(work := handler(action)):
                await work

        return traced
