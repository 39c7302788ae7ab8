// Gives a diagram's nodes, groups and edges their places. The sizes follow graph.css.

import { Graph, layout } from "dagre";

const CODE_KINDS = new Set(["pipe", "value", "step", "fail", "decision", "loop"]);
/** Past this many edges the best ranking takes seconds, and a quick one is used. */
const MANY_EDGES = 150;
const ARROW = 7;
const pen = document.createElement("canvas").getContext("2d");

function measurer() {
  const style = getComputedStyle(document.body);
  const families = { sans: style.getPropertyValue("--sans"), mono: style.getPropertyValue("--mono") };
  return (text, size, family) => {
    pen.font = `${size} ${families[family]}`;
    return Math.ceil(pen.measureText(text).width);
  };
}

/** Each badge's icon, word and colour. */
export function badgesOf(node) {
  return [
    node.remote && ["remote", "remote", "accent"],
    node.approval && ["shield", "needs approval", "warn"],
    node.error && ["fail", "error", "bad"],
  ].filter(Boolean);
}

export const typeOf = (edge) => (edge.kind === "stream" && edge.type ? `${edge.type} stream` : edge.type);

function nodeSize(node, width) {
  const { label, details = [] } = node;
  const badges = badgesOf(node);
  const widths = [
    20 + (CODE_KINDS.has(node.kind) ? width(label, "500 12px", "mono") : width(label, "600 13px", "sans")),
    ...details.map((line) => width(line, "11px", "mono")),
    badges.reduce((sum, [, word]) => sum + width(word, "500 11px", "sans") + 33, 0),
  ];
  return {
    width: Math.max(60, ...widths) + 28,
    height: 34 + 16 * details.length + (badges.length ? 24 : 0),
  };
}

function labelSize(edge, width) {
  const [label, type] = [edge.label, typeOf(edge)];
  const widest = Math.max(width(label ?? "", "11px", "sans"), width(type ?? "", "10px", "mono"));
  return widest ? { width: widest + 8, height: label && type ? 30 : 16, labelpos: "c" } : {};
}

const box = ({ x, y, width, height }) => ({ left: x - width / 2, top: y - height / 2, width, height });

/** A smooth line along the points, and the head of its arrow. */
function outline(points) {
  const [before, tip] = points.slice(-2);
  const length = Math.hypot(tip.x - before.x, tip.y - before.y) || 1;
  const [dx, dy] = [((tip.x - before.x) / length) * ARROW, ((tip.y - before.y) / length) * ARROW];
  const base = { x: tip.x - dx, y: tip.y - dy };
  const bends = points.slice(1, -1).map((point, at, all) => {
    const next = all[at + 1];
    const end = next ? { x: (point.x + next.x) / 2, y: (point.y + next.y) / 2 } : base;
    return `Q${point.x} ${point.y} ${end.x} ${end.y}`;
  });
  return {
    stroke: `M${points[0].x} ${points[0].y}${bends.join("")}L${base.x} ${base.y}`,
    head: `M${tip.x} ${tip.y}L${base.x - dy * 0.6} ${base.y + dx * 0.6}L${base.x + dy * 0.6} ${base.y - dx * 0.6}z`,
  };
}

function arrange(diagram) {
  const width = measurer();
  const graph = new Graph({ compound: diagram.groups.length > 0, multigraph: true });
  const ranker = diagram.edges.length > MANY_EDGES ? "tight-tree" : "network-simplex";
  const ranksep = diagram.groups.length ? 26 : 34;
  graph.setGraph({ nodesep: 24, edgesep: 14, ranksep, marginx: 24, marginy: 24, ranker });
  const held = new Set([...diagram.nodes.map((node) => node.group), ...diagram.groups.map((group) => group.parent)]);
  const groups = diagram.groups.filter((group) => held.has(group.id));
  for (const group of groups) {
    graph.setNode(group.id, {});
    if (group.parent) graph.setParent(group.id, group.parent);
  }
  for (const node of diagram.nodes) {
    graph.setNode(node.id, nodeSize(node, width));
    if (node.group) graph.setParent(node.id, node.group);
  }
  // An edge to the next pass is laid out the other way round, so that a loop's head stays on top.
  const key = (edge, at) => [...(edge.back ? [edge.target, edge.source] : [edge.source, edge.target]), `e${at}`];
  diagram.edges.forEach((edge, at) => {
    const [from, to, name] = key(edge, at);
    graph.setEdge(from, to, labelSize(edge, width), name);
  });
  layout(graph);
  const nodes = diagram.nodes.map((node) => ({ node, box: box(graph.node(node.id)) }));
  return {
    width: Math.max(1, graph.graph().width),
    height: Math.max(1, graph.graph().height),
    nodes: nodes.sort((a, b) => a.box.top + a.box.height / 2 - b.box.top - b.box.height / 2 || a.box.left - b.box.left),
    groups: groups.map((group) => ({ group, box: box(graph.node(group.id)) })),
    edges: diagram.edges.map((edge, at) => {
      const placed = graph.edge(...key(edge, at));
      const points = edge.back ? [...placed.points].reverse() : placed.points;
      return { edge, ...outline(points), box: placed.width ? box(placed) : null };
    }),
  };
}

const arranged = new WeakMap();

/** Nodes come in reading order. */
export function layoutOf(diagram) {
  if (!arranged.has(diagram)) arranged.set(diagram, arrange(diagram));
  return arranged.get(diagram);
}
