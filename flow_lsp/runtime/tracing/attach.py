"""Adds tracing to a run, as listeners and a wrapper of its handlers. Each loads on first use."""

import os
import sys

from flow_lsp.runtime.execution.base_run import BaseRun


def attach_spans(run: BaseRun) -> None:
    """Report the run's steps to OpenTelemetry, if the application has set a provider."""
    api = sys.modules.get("opentelemetry.trace")
    if api is None or isinstance(
        api.get_tracer_provider(), api.ProxyTracerProvider | api.NoOpTracerProvider
    ):
        return
    from flow_lsp.runtime.tracing.spans import Spans

    spans = Spans(run.activation.headers)
    run.listeners = (*run.listeners, spans)
    run.watchers = (*run.watchers, spans)
    run.handler_wrappers = (*run.handler_wrappers, spans.around)


def attach_trace_file(run: BaseRun, path: str | os.PathLike[str]) -> None:
    from flow_lsp.runtime.tracing.files import TraceWriter
    from flow_lsp.runtime.tracing.tracer import Tracer

    activation, previews = run.activation, run.options.trace_previews
    writer = TraceWriter(path, previews=previews)
    tracer = Tracer(writer.write, activation.registry, activation.headers, previews=previews)
    run.listeners = (*run.listeners, tracer)
    run.watchers = (*run.watchers, tracer)
    run.resources = (*run.resources, writer)
