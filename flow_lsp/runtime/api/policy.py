"""What decides whether an action may start: headers, allow-lists and approvals."""

from flow_lsp.runtime.execution import allow_list, gate, headers
from flow_lsp.runtime.execution.allow_list import ALLOWED_ACTIONS, AllowList
from flow_lsp.runtime.execution.approvals import is_approved
from flow_lsp.runtime.execution.base_options import Approver
from flow_lsp.runtime.execution.gate import Relay
from flow_lsp.runtime.execution.headers import (
    API_KEY,
    BASE_URL,
    IDEMPOTENCY_KEY,
    PROVIDER,
    as_headers,
    passed_on,
)
from flow_lsp.runtime.execution.tool_policy import (
    RESERVED_HEADERS,
    ToolPolicy,
    allow_list_in,
    current_tool_policy,
    reserved_header,
)
