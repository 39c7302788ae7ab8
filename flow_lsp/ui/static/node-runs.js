// What a node of the graph has to show: the runs of its statement or `let`, or the values of its port.

import { pointStep } from "ui/trace.js";

const PREVIEWS = 3;

/** All that several steps wrote to one destination. */
function joined(name, writes) {
  const final = writes.at(-1);
  const count = writes.reduce((sum, each) => sum + each.count, 0);
  const previews = writes.flatMap((each) => each.previews ?? []).slice(0, PREVIEWS);
  const last = count > previews.length ? (final.last ?? final.previews?.at(-1)) : undefined;
  return { to: name, count, previews, last };
}

/** A port has a run for each time that its flow ran. */
function ofPort(trace, { diagram }, { kind, label }, moment) {
  const isInput = kind === "input";
  return trace.steps
    .filter((step) => step.runs?.diagram === diagram)
    .map((step) => [isInput ? step.given : step.ended, isInput ? step.inputs : step.values])
    .map(([at, ports]) => pointStep(at, { values: ports?.filter(({ to }) => to === label) }))
    .filter((step) => step.started < moment && step.values?.length);
}

function ofWriters(trace, { drawing, diagram }, node, moment) {
  const edges = diagram.edges.filter((edge) => edge.target === node.id && edge.to && edge.step);
  const steps = new Set(edges.flatMap((edge) => trace.stepsAt(drawing.source, edge.step, moment)));
  const ended = [...steps].filter((step) => step.ended < moment).sort((a, b) => a.ended - b.ended);
  const writes = ended.flatMap((step) => step.values.filter(({ to }) => to === edges[0].to));
  if (!writes.length) return [];
  return [pointStep(ended.at(-1).ended, { values: [joined(node.label, writes)] })];
}

export function runsOf(trace, flow, node, moment) {
  const { source } = flow.drawing;
  if (node.step) return trace.stepsAt(source, node.step, moment);
  if (node.kind === "value") return trace.letsAt(source, node.span, moment);
  const ofItsOwn = ["input", "output"].includes(node.kind) ? ofPort(trace, flow, node, moment) : [];
  return ofItsOwn.length ? ofItsOwn : ofWriters(trace, flow, node, moment);
}

/** The innermost node of a flow at which the run's own failure shows. */
export function failedNode(trace, flow, moment) {
  const { failure, ended } = trace.root ?? {};
  if (!failure || ended >= moment) return undefined;
  const length = ({ step, span }) => (step ?? span)[1] - (step ?? span)[0];
  const isAtFault = (step) => step.failure === failure && trace.stateOf(step, moment) === "failed";
  return flow.diagram.nodes
    .filter((node) => node.step || node.kind === "value")
    .filter((node) => runsOf(trace, flow, node, moment).some(isAtFault))
    .sort((a, b) => length(a) - length(b))[0];
}
