import pytest
from opentelemetry import trace
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import SimpleSpanProcessor
from opentelemetry.sdk.trace.export.in_memory_span_exporter import InMemorySpanExporter

from flow_lsp import Action, ActionRegistry, flow
from flow_lsp.builders.graph.models import CallableModel


@pytest.fixture
def spans(monkeypatch):
    exporter, provider = InMemorySpanExporter(), TracerProvider()
    provider.add_span_processor(SimpleSpanProcessor(exporter))
    # `set_tracer_provider` works once in a process, and would slow every later test.
    monkeypatch.setattr(trace, "get_tracer_provider", lambda: provider)
    return lambda: {span.name: span for span in exporter.get_finished_spans()}


async def test_steps_are_spans_under_the_callers_and_over_the_handlers(spans):
    registry, sent = ActionRegistry(), []

    @registry.action
    def work(action: Action) -> None:
        sent.append(action.get_header("traceparent", decode=True))
        trace.get_tracer("app").start_span("query").end()
        raise ValueError("refused sk-secret")

    main = flow.register("flow main {\n w = try run work()\n wait w\n}", registry)["main"]
    with trace.get_tracer("app").start_as_current_span("request"):
        await main.invoke(headers={"x-a11-llm-api-key": "sk-secret"})

    found = spans()
    chain = [found[name] for name in ("request", "flow main", "run work", "query")]
    assert [span.parent.span_id for span in chain[1:]] == [s.context.span_id for s in chain[:-1]]
    step = found["run work"]
    assert (step.attributes["error.type"], step.attributes["code.line.number"]) == ("UNKNOWN", 2)
    assert step.status.description == "refused *********"
    assert f"{step.context.span_id:016x}" in sent[0]


async def test_a_run_continues_the_trace_in_its_headers(spans):
    headers = {"traceparent": f"00-{'ab' * 16}-{'cd' * 8}-01"}
    await flow.loads("flow main { 1 -> _ }")["main"].invoke(headers=headers)
    root = spans()["flow main"]
    assert (root.context.trace_id, root.parent.span_id) == (int("ab" * 16, 16), int("cd" * 8, 16))


@pytest.mark.parametrize(
    ("ours", "standard"), [("claude", "anthropic"), ("gemini", "gcp.gemini"), ("vllm", "vllm")]
)
async def test_a_provider_has_its_name_in_opentelemetry(spans, ours, standard):
    CallableModel(lambda _: "Hello.", ours).register(registry := ActionRegistry())
    source = 'flow main { run interact_with_llm(interactions: "Hi") }'
    await flow.register(source, registry)["main"].invoke()
    [used] = spans()["run interact_with_llm"].events
    assert used.attributes["gen_ai.provider.name"] == standard
