"""Serve flows to a web front end. Mount `app(...)` in a FastAPI or Starlette application."""

from flow_lsp.base.extras import require_extra

require_extra("http", "`flow_lsp.http`", "starlette", "sse_starlette")

from flow_lsp.http.access import Caller  # noqa: E402
from flow_lsp.http.application import app  # noqa: E402
from flow_lsp.http.limits import HttpLimits  # noqa: E402

__all__ = ["Caller", "HttpLimits", "app"]
