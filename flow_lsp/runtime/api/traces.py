"""Traces, and the hiding of secrets."""

from flow_lsp.runtime.tracing import records
from flow_lsp.runtime.tracing.files import Trace, decode_trace
from flow_lsp.runtime.tracing.previews import text_pieces
from flow_lsp.runtime.tracing.records import End, Exchange, Record
from flow_lsp.runtime.tracing.redaction import HIDDEN, Redactor, configured_secrets
from flow_lsp.runtime.tracing.secret_names import is_secret_name
from flow_lsp.runtime.tracing.secrets import LIGHT_EFFORT, SecretFinder, StatusRedactor, redacted
from flow_lsp.runtime.tracing.tracer import Tracer
