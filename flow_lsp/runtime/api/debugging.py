"""For a debugger: stopping a run, stepping through it and looking inside it."""

from flow_lsp.runtime.compiler.frames import Frame
from flow_lsp.runtime.compiler.lets import part_for
from flow_lsp.runtime.debugging.clock import DebugLoop
from flow_lsp.runtime.debugging.debugger import Debugger, Stop
from flow_lsp.runtime.debugging.evaluation import run_at_once
from flow_lsp.runtime.debugging.histories import KEPT_VALUES
from flow_lsp.runtime.debugging.names import (
    Target,
    history_of,
    names_at,
    value_of,
    values_of,
)
from flow_lsp.runtime.debugging.points import Part, Point, Visit, parts_that_run, span_of
from flow_lsp.runtime.debugging.scheduler import attach
from flow_lsp.runtime.debugging.stepping import Motion
from flow_lsp.runtime.debugging.threads import Thread
from flow_lsp.runtime.execution.base_activation import BaseActivation
