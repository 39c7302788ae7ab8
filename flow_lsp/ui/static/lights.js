// The state of each node and edge of a diagram, at one moment of a run.

/** Of the runs of one statement, the first of these that any is in is shown. */
const URGENCY = ["asking", "active", "waiting", "failed", "done", "stopped", "idle"];
const UNDER_WAY = new Set(["asking", "active", "waiting"]);

export function lightsOf(trace, { drawing, diagram }, moment) {
  const stepsAt = (span) => trace.stepsAt(drawing.source, span, moment);
  const mostUrgent = (steps) => {
    const states = new Set(steps.map((step) => trace.stateOf(step, moment)));
    return URGENCY.find((state) => states.has(state)) ?? "idle";
  };
  /** How many runs are in each state. */
  const passesOf = (steps) =>
    [...Map.groupBy(steps, (step) => trace.stateOf(step, moment))]
      .map(([state, alike]) => [state, alike.length])
      .sort(([a], [b]) => URGENCY.indexOf(b) - URGENCY.indexOf(a));
  const byId = new Map(diagram.nodes.map((node) => [node.id, node]));
  const into = Map.groupBy(
    diagram.edges.filter((edge) => !edge.back),
    (edge) => edge.target,
  );
  const hasBegun = trace.steps.some(
    (step) => step.flow?.diagram === diagram && step.started < moment,
  );
  const nodes = new Map();

  /** A loop gives its variables while it runs, and anything else gives once it is done. */
  function giving(id) {
    const { state } = light(byId.get(id));
    return byId.get(id).kind === "loop" && state === "active" ? "done" : state;
  }

  function holdsUp(edge) {
    const state = giving(edge.source);
    const isOwn = edge.kind === "control" || byId.get(edge.source).kind === "decision";
    const isToCome = state === "idle" || UNDER_WAY.has(state);
    return !isOwn && isToCome && !(edge.kind === "stream" && state === "active");
  }

  function written(edge) {
    const steps = stepsAt(edge.step);
    const wrote = (step) => step.ended < moment && step.values?.some((each) => each.to === edge.to);
    return { isUnderWay: UNDER_WAY.has(mostUrgent(steps)), hasValues: steps.some(wrote) };
  }

  /** A node that nothing wrote to has still been read to its end. */
  function isEmptied(node) {
    const hasEnded = (edge) =>
      edge.source === node.id &&
      edge.step &&
      stepsAt(edge.step).some((step) => step.ended < moment && step.code === "OK");
    return node.kind === "node" && diagram.edges.some(hasEnded);
  }

  /** A port, a node or a `let` is no step, so it takes after what leads to it. */
  function ofHolder(node, edges) {
    if (!hasBegun) return "idle";
    if (node.kind === "output" || node.kind === "node") {
      const writes = edges
        .filter((edge) => edge.to && edge.step)
        .map((edge) => ({ edge, ...written(edge) }));
      const open = writes.filter((each) => each.isUnderWay).map((each) => each.edge);
      if (open.some((edge) => edge.kind === "stream" && giving(edge.source) === "active"))
        return "active";
      return open.length
        ? "waiting"
        : writes.some((each) => each.hasValues) || isEmptied(node)
          ? "done"
          : "idle";
    }
    const sources = edges.map((edge) =>
      byId.get(edge.source).kind === "decision" ? "done" : giving(edge.source),
    );
    const isBodyIdle =
      node.group &&
      !diagram.nodes.some(
        (each) => each.group === node.group && each.step && stepsAt(each.step).length,
      );
    if (isBodyIdle || sources.some((state) => ["failed", "stopped", "idle"].includes(state)))
      return "idle";
    return sources.some((state) => UNDER_WAY.has(state)) ? "waiting" : "done";
  }

  function light(node) {
    if (!nodes.has(node.id)) {
      const lets = node.kind === "value" ? trace.letsAt(drawing.source, node.span, moment) : [];
      const steps = node.step ? stepsAt(node.step) : lets;
      const own = { state: mostUrgent(steps), times: steps.length, passes: passesOf(steps) };
      nodes.set(node.id, own); // A cycle of edges ends here.
      const edges = into.get(node.id) ?? [];
      if (node.kind === "decision" && node.label.startsWith("if "))
        own.state = ofDecision(node, own, steps, edges);
      else if (!node.step) own.state = lets.length ? own.state : ofHolder(node, edges);
      else if (own.state === "active" && !steps[0].isCall && edges.some(holdsUp))
        own.state = "waiting";
    }
    return nodes.get(node.id);
  }

  /** The step of an `if` lasts as long as its branch, but it has decided once that starts. */
  function ofDecision(node, own, steps, edges) {
    if (node.step) {
      const isDecided = (step) => step.ready < moment || step.code === "OK";
      return steps.length && steps.every(isDecided) && own.state !== "waiting" ? "done" : own.state;
    }
    const earlier = edges.find((edge) => edge.kind === "control")?.source;
    const isTaken = (edge) =>
      edge.source === earlier && edge.label === "yes" && light(byId.get(edge.target)).times;
    const isDecided = ["done", "failed"].includes(light(byId.get(earlier)).state);
    return isDecided && !diagram.edges.some(isTaken) ? "done" : "idle";
  }

  function ofEdge(edge) {
    const [source, target] = [giving(edge.source), light(byId.get(edge.target))];
    if (edge.back)
      return source === "done" && light(byId.get(edge.source)).times > 1 ? "done" : "idle";
    if (edge.to && edge.step) {
      const { isUnderWay, hasValues } = written(edge);
      if (isUnderWay && source === "active") return "active";
      return hasValues ? "done" : "idle";
    }
    if (target.state === "idle") return "idle";
    if (edge.kind === "control") return "done";
    return source === "active" ? "active" : source === "done" ? "done" : "idle";
  }

  diagram.nodes.forEach(light);
  return { nodes, edges: new Map(diagram.edges.map((edge) => [edge, ofEdge(edge)])) };
}
