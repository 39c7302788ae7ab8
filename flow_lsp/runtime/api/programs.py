"""For code that loads and runs flows."""

from flow_lsp.runtime.programs.document import Checked, Document
from flow_lsp.runtime.programs.invocation import FlowRun
from flow_lsp.runtime.programs.linking import FlowHandler, schemas_for
from flow_lsp.runtime.programs.outputs import batches_of, exit_code_in, exit_code_of
