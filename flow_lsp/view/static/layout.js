// Gives a diagram's nodes, groups and edges their places. The sizes follow graph.css.

import { Graph, layout } from "dagre";

const CODE_KINDS = new Set(["pipe", "value", "step", "fail", "decision", "loop"]);
/** Past this many edges the best ranking takes seconds, and a quick one is used. */
const MANY_EDGES = 150;
/** A label that is wider takes two lines, and a detail is cut. */
const WIDEST = 190;
const ARROW = 7;
const pen = document.createElement("canvas").getContext("2d");

function measurer() {
  const style = getComputedStyle(document.body);
  const families = {
    sans: style.getPropertyValue("--sans"),
    mono: style.getPropertyValue("--mono"),
  };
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

export function typeOf({ kind, label, type }) {
  return kind === "stream" && type
    ? `${type} stream`
    : type === label || type === "any"
      ? undefined
      : type;
}

function nodeSize(node, width) {
  const { label, details = [] } = node;
  const badges = badgesOf(node);
  const head =
    20 +
    (CODE_KINDS.has(node.kind)
      ? width(label, "500 12px", "mono")
      : width(label, "600 13px", "sans"));
  const widths = [
    head,
    ...details.map((line) => width(line, "11px", "mono")),
    badges.reduce((sum, [, word]) => sum + width(word, "500 11px", "sans") + 33, 0),
  ];
  return {
    width: Math.min(WIDEST, Math.max(60, ...widths)) + 28,
    height: (head > WIDEST ? 52 : 34) + 16 * details.length + (badges.length ? 24 : 0),
  };
}

function labelSize(edge, width) {
  const [label, type] = [edge.label, typeOf(edge)];
  const widest = Math.max(width(label ?? "", "11px", "sans"), width(type ?? "", "10px", "mono"));
  return widest ? { width: widest + 8, height: label && type ? 30 : 16, labelpos: "c" } : {};
}

const box = ({ x, y, width, height }) => ({
  left: x - width / 2,
  top: y - height / 2,
  width,
  height,
});

/** A line through the points that is upright at each of them, and the head of its arrow. */
function outline(points) {
  const [before, tip] = points.slice(-2);
  const base = { x: tip.x, y: tip.y - (Math.sign(tip.y - before.y) || 1) * ARROW };
  const through = [...points.slice(0, -1), base];
  const curves = through.slice(1).map(({ x, y }, at) => {
    const middle = (through[at].y + y) / 2;
    return `C${through[at].x} ${middle} ${x} ${middle} ${x} ${y}`;
  });
  return {
    stroke: `M${through[0].x} ${through[0].y}${curves.join("")}`,
    head: `M${tip.x} ${tip.y}L${base.x - 4} ${base.y}h8z`,
  };
}

/** The line of an edge that returns to its own node, round that node's right side. */
function curl({ left, top, width, height }, reach) {
  const [x, y] = [left + width, top + height / 2];
  return {
    stroke: `M${x} ${y - 8}C${reach} ${y - 24} ${reach} ${y + 24} ${x + ARROW} ${y + 8}`,
    head: `M${x} ${y + 8}l${ARROW} -4v8z`,
  };
}

/** Moves the ends of edges to the tops and bottoms of their nodes, side by side and uncrossed. */
function dock(routes, graph) {
  const rowHeights = new Map();
  for (const { y, height } of routes.flatMap((route) => [
    graph.node(route.from),
    graph.node(route.to),
  ])) {
    rowHeights.set(y, Math.max(height, rowHeights.get(y) ?? 0));
  }
  const ends = routes.flatMap((route) =>
    [
      [route.from, "start", route.points[0]],
      [route.to, "end", route.points.at(-1)],
    ].map(([id, which, towards]) => ({
      route,
      id,
      which,
      towards,
      side: Math.sign(towards.y - graph.node(id).y) || 1,
    })),
  );
  for (const neighbours of Map.groupBy(ends, (end) => `${end.id} ${end.side}`).values()) {
    const { x, y, width, height } = graph.node(neighbours[0].id);
    const gap = Math.min(22, (width - 36) / neighbours.length);
    neighbours
      .sort((a, b) => a.towards.x - b.towards.x)
      .forEach(({ route, which, side, towards }, at) => {
        const isStraight = neighbours.length === 1 && Math.abs(towards.x - x) < width / 2 - 24;
        const across = isStraight ? towards.x : x + (at - (neighbours.length - 1) / 2) * gap;
        // It keeps straight until it is clear of any taller node beside its own.
        const clear = rowHeights.get(y) > height + 2 * ARROW ? [rowHeights.get(y)] : [];
        route[which] = [height, ...clear].map((tall) => ({ x: across, y: y + (side * tall) / 2 }));
      });
  }
}

/** Of points in one upright run, only the first and the last matter, and the label's. */
function thinned(points, label) {
  const isKept = (point) => point.y === label?.y;
  const isUpright = (a, b) => b && Math.abs(a.x - b.x) < 1;
  return points.filter(
    (point, at) =>
      isKept(point) || !(isUpright(point, points[at - 1]) && isUpright(point, points[at + 1])),
  );
}

function arrange(diagram) {
  const width = measurer();
  const graph = new Graph({ compound: diagram.groups.length > 0, multigraph: true });
  const ranker = diagram.edges.length > MANY_EDGES ? "tight-tree" : "network-simplex";
  const ranksep = diagram.groups.length ? 34 : 42;
  graph.setGraph({ nodesep: 20, edgesep: 10, ranksep, marginx: 16, marginy: 24, ranker });
  const held = new Set([
    ...diagram.nodes.map((node) => node.group),
    ...diagram.groups.map((group) => group.parent),
  ]);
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
  const key = (edge, at) => [
    ...(edge.back ? [edge.target, edge.source] : [edge.source, edge.target]),
    `e${at}`,
  ];
  diagram.edges.forEach((edge, at) => {
    const [from, to, name] = key(edge, at);
    graph.setEdge(from, to, labelSize(edge, width), name);
  });
  layout(graph);
  const routes = diagram.edges.map((edge, at) => {
    const [from, to, name] = key(edge, at);
    const placed = graph.edge(from, to, name);
    return { edge, placed, from, to, points: thinned(placed.points.slice(1, -1), placed) };
  });
  dock(
    routes.filter(({ from, to }) => from !== to),
    graph,
  );
  const nodes = diagram.nodes.map((node) => ({ node, box: box(graph.node(node.id)) }));
  return {
    width: Math.max(1, graph.graph().width),
    height: Math.max(1, graph.graph().height),
    nodes: nodes.sort(
      (a, b) =>
        a.box.top + a.box.height / 2 - b.box.top - b.box.height / 2 || a.box.left - b.box.left,
    ),
    groups: groups.map((group) => ({ group, box: box(graph.node(group.id)) })),
    edges: routes.map(({ edge, placed, from, to, start, points, end }) => {
      const line = from === to ? null : [...start, ...points, ...end.toReversed()];
      const shape = line
        ? outline(edge.back ? line.reverse() : line)
        : curl(box(graph.node(from)), placed.x ?? placed.points[2].x);
      return { edge, ...shape, box: placed.width ? box(placed) : null };
    }),
  };
}

const arranged = new WeakMap();

/** Nodes come in reading order. */
export function layoutOf(diagram) {
  if (!arranged.has(diagram)) arranged.set(diagram, arrange(diagram));
  return arranged.get(diagram);
}
