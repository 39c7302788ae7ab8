// The records of a run, gathered into steps.
//
// A moment is a number of records: all before it have happened. Each step knows the positions of its
// own records, so any moment can be shown without playing the trace up to it.

const NEVER = Infinity;
const CALLS = new Set(["run", "call", "tool"]);
const HOLDERS = new Set(["if", "for", "repeat"]);

const siteKey = (source, [start, end]) => `${source}:${start}:${end}`;

/** The actions through which a flow that was built in Python runs its functions and tools. */
export const isBuilders = (step) => step.name.startsWith("builder.");

const isAsking = (step, moment) =>
  (step.approval?.asked < moment && step.approval.decided >= moment) ||
  (isBuilders(step) && step.children.some((each) => isAsking(each, moment)));

const holds = (outer, inner) =>
  outer?.source === inner.source && outer.start <= inner.start && inner.start < outer.end;

/** Something that is no step but is shown like one, such as a `let`. It takes no time. */
export const pointStep = (at, fields) => ({
  ...{ name: "", code: "OK", isPoint: true, started: at, ready: at, ended: at },
  ...{ children: [], requests: [], attempts: [] },
  ...fields,
});

export class Trace {
  records = [];
  /** In the order of their starts. */
  steps = [];
  /** The flows that have run, each with its `drawing` and `diagram`. */
  flows = [];
  requests = [];
  logs = [];
  /** The stopped steps whose plain functions ran on. */
  threads = [];
  /** The moments at which something can be seen to change, each with a caption. */
  stops = [{ moment: 0, caption: "Before the start" }];
  /** No more records will come, so a step that has not ended never will. */
  isClosed = false;

  #numbered = new Map();
  #attempts = new Map();
  #drawings = new Map();
  #nodes = new Map();
  #atSite = new Map();
  #lets = new Map();
  #failures = new Map();
  #began;

  constructor(records = [], isClosed = false) {
    this.add(records);
    this.isClosed = isClosed;
  }

  get length() {
    return this.records.length;
  }

  get root() {
    return this.steps[0];
  }

  /** An agent in Python is one step, so the flows that it runs take the place of its own. */
  get shownFlows() {
    const isAgent = this.root?.children.some((step) => step.name === "builder.agent");
    return this.flows.slice(isAgent && this.flows.length > 1 ? 1 : 0);
  }

  timeAt(moment) {
    return this.records[Math.min(moment, this.length) - 1]?.t ?? 0;
  }

  /** The server says how long the run has taken so far. */
  setElapsed(seconds) {
    this.#began = performance.now() / 1000 - seconds;
  }

  isLiveAt(moment) {
    return this.#began !== undefined && !this.isClosed && moment >= this.length;
  }

  /** As `timeAt`, but the present of a run that is under way moves on between its records. */
  clockAt(moment) {
    const since = this.isLiveAt(moment) ? performance.now() / 1000 - this.#began : 0;
    return Math.max(this.timeAt(moment), since);
  }

  letsAt(source, span, moment) {
    return (this.#lets.get(siteKey(source, span)) ?? []).filter((each) => each.started < moment);
  }

  /** The runs of one statement that have started. */
  stepsAt(source, span, moment) {
    return (this.#atSite.get(siteKey(source, span)) ?? []).filter((step) => step.started < moment);
  }

  stateOf(step, moment) {
    if (step.started >= moment) return "idle";
    if (step.ended < moment && step.failure) return step.isAtFault ? "failed" : "stopped";
    if (step.ended < moment) return { OK: "done", CANCELLED: "stopped" }[step.code] ?? "failed";
    if (this.isClosed && moment >= this.length) return "stopped";
    if (isAsking(step, moment)) return "asking";
    return readyAt(step) >= moment ? "waiting" : "active";
  }

  add(records) {
    for (const record of records) {
      const at = this.records.push(record) - 1;
      const caption = this.#take(record, at, this.#numbered.get(record.step));
      if (caption) this.stops.push({ moment: at + 1, caption });
    }
  }

  #take(record, at, step) {
    if (record.type === "source") return this.#addDrawing(record);
    if (record.type === "start") return this.#start(record, at);
    if (record.type === "log") return this.logs.push({ ...record, position: at }) && record.message;
    if (record.type === "usage") {
      const request = { ...record, position: at, step };
      this.requests.push(request);
      step?.requests.push(request);
      if (step) step.ready = Math.min(step.ready, at);
      return `${record.model} has answered`;
    }
    if (record.type === "failure") return this.#addFailure(record);
    if (record.type === "let") return this.#addLet(record, at, step);
    if (!step) return null;
    switch (record.type) {
      case "thread":
        return void this.threads.push(step);
      case "inputs":
        step.given = at;
        step.inputs = record.values ?? [];
        step.ready = Math.min(step.ready, at);
        return step.ready === at && `${step.title} has its inputs`;
      case "end":
        step = this.#attempts.get(record.step) ?? step;
        Object.assign(step, { values: record.values ?? [], stages: record.stages });
        this.#blame(step, this.#failures.get(record.failure));
        return end(step, record, at);
      case "tool_call": {
        const call = this.#newStep({ ...record, kind: "tool" }, at, step);
        step.ready = Math.min(step.ready, at);
        step.tools.push(
          Object.assign(call, { callId: record.id, arguments: record.arguments, ready: at }),
        );
        return `The tool ${call.title} is called`;
      }
      case "tool_result": {
        const position = step.tools.findIndex((each) => each.callId === record.id);
        if (position < 0) return null;
        return end(
          Object.assign(step.tools.splice(position, 1)[0], { outputs: record.outputs }),
          record,
          at,
        );
      }
      case "approval_request":
        step.approval = { asked: at, decided: NEVER, arguments: record.arguments };
        step.ready = Math.min(step.ready, at);
        return `${step.title} asks for approval`;
      case "approval":
        Object.assign(step.approval ?? {}, { decided: at, approved: record.approved });
        return (
          record.approved !== null && `${step.title} is ${record.approved ? "approved" : "denied"}`
        );
    }
  }

  #addFailure(record) {
    this.#failures.set(record.id, { ...record, drawing: this.#drawings.get(record.at.source) });
  }

  #addLet({ at: place, values = [], stages, failure: id }, at, owner) {
    const failure = this.#failures.get(id);
    const held = pointStep(at, { place, values, stages, flow: this.#flowAt(place) });
    if (failure) {
      const isInCalledFlow = failure.at.source !== place.source || failure.at.flow !== place.flow;
      const { code, message } = failure;
      const isAtFault = holds(place, failure.at) || isInCalledFlow;
      Object.assign(held, { failure, code, message, isAtFault });
      if (isAtFault && owner) (owner.inner ??= new Set()).add(failure);
    }
    const key = siteKey(place.source, [place.start, place.end]);
    (this.#lets.get(key) ?? this.#lets.set(key, []).get(key)).push(held);
    return held.isAtFault && "A let fails";
  }

  /** A step is at fault if a failure happened in it. One that only read what failed was stopped. */
  #blame(step, failure) {
    if (!failure) return;
    step.failure = failure;
    step.isAtFault = !step.place || holds(step.place, failure.at) || step.inner?.has(failure);
    if (!step.isAtFault) return;
    if (step.parent) (step.parent.inner ??= new Set()).add(failure);
    const call = step.kind === "pipe" && !step.node && this.#callAround(step);
    if (call?.ended === NEVER) Object.assign(call, { failure, isAtFault: true });
  }

  /** An argument is a step with no node. It runs as often as its call, and in the same order. */
  #callAround({ place, flow, started }) {
    const isAround = ({ kind, step }) =>
      kind === "call" && step[0] <= place.start && place.end <= step[1];
    const node = flow?.diagram.nodes.find(isAround);
    const earlier = this.stepsAt(place.source, [place.start, place.end], started).length;
    return node && this.stepsAt(place.source, node.step, NEVER)[earlier];
  }

  #addDrawing(drawing) {
    this.#drawings.set(drawing.source, drawing);
    for (const { nodes, edges } of drawing.flows) {
      const streamed = new Set(
        edges.filter((edge) => edge.kind === "stream").map((edge) => edge.target),
      );
      for (const node of nodes.filter((each) => each.step)) {
        this.#nodes.set(siteKey(drawing.source, node.step), {
          node,
          takesStream: streamed.has(node.id),
        });
      }
    }
  }

  #start(record, at) {
    const parent = this.#numbered.get(record.parent);
    if (record.kind === "attempt" && parent) return this.#startAttempt(record, at, parent);
    // The action that a model calls is a step too, and the two are shown as one.
    const tool = parent?.tools.find((each) => each.name === record.name && !each.isBound);
    const step = tool ? Object.assign(tool, { isBound: true }) : this.#newStep(record, at, parent);
    this.#numbered.set(record.step, step);
    return !tool && step.isDrawn && `${step.title} starts`;
  }

  /** An attempt has only a start and an end. What happens in it belongs to its call. */
  #startAttempt({ kind, step: number, t }, at, call) {
    const attempt = this.#newStep({ kind, t }, at, call);
    const ordinal = call.attempts.push(attempt);
    Object.assign(attempt, {
      title: `attempt ${ordinal} of ${call.title}`,
      name: `attempt ${ordinal}`,
      place: call.place,
      flow: call.flow,
    });
    this.#attempts.set(number, attempt);
    this.#numbered.set(number, call);
    return ordinal > 1 && `${attempt.title} starts`;
  }

  #newStep({ kind, name = "", at: place, t }, at, parent) {
    const key = place && siteKey(place.source, [place.start, place.end]);
    const { node, takesStream } = this.#nodes.get(key) ?? {};
    const isCall = CALLS.has(kind);
    const step = {
      ...{
        kind,
        name,
        place,
        parent,
        node,
        isCall,
        t,
        started: at,
        ended: NEVER,
        tools: [],
        requests: [],
        attempts: [],
      },
      title: name || node?.label || kind,
      depth: parent ? parent.depth + 1 : 0,
      children: [],
      // Every step of a body starts at once, but an action, an `if` or a loop waits for what it reads.
      ready: (isCall && !takesStream) || HOLDERS.has(kind) ? NEVER : at,
      isDrawn: Boolean(node) || isCall || !place,
    };
    this.steps.push(step);
    parent?.children.push(step);
    if (HOLDERS.has(parent?.kind)) parent.ready = Math.min(parent.ready, at);
    if (place) {
      (this.#atSite.get(key) ?? this.#atSite.set(key, []).get(key)).push(step);
      step.flow = this.#flowAt(place);
      if (parent?.isCall || parent?.kind === "flow") parent.runs ??= step.flow;
    }
    return step;
  }

  #flowAt({ source, flow }) {
    const drawing = this.#drawings.get(source);
    const diagram = drawing?.flows.find((each) => each.flow === flow);
    if (!diagram) return undefined;
    const known = this.flows.find((each) => each.diagram === diagram);
    return known ?? this.flows[this.flows.push({ drawing, diagram }) - 1];
  }
}

function end(step, { code, message, t }, at) {
  Object.assign(step, { code, message, ended: at, endTime: t });
  const hasFailed = step.failure ? step.isAtFault : code !== "CANCELLED";
  return (
    step.isDrawn &&
    `${step.title} ${code === "OK" ? "is done" : hasFailed ? "fails" : "is stopped"}`
  );
}

/** When a step has something to do: the flow around it may itself be waiting for its inputs. */
export function readyAt(step) {
  let ready = step.started;
  for (let each = step; each; each = each.parent) ready = Math.max(ready, each.ready);
  return Math.min(ready, step.ended);
}

export function secondsOf(trace, step, moment) {
  if (readyAt(step) >= moment) return 0;
  const end = step.ended < moment ? step.endTime : trace.clockAt(moment);
  return Math.max(0, end - trace.timeAt(Math.min(readyAt(step) + 1, moment)));
}
