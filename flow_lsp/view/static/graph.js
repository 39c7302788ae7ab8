// A diagram on the screen: boxes for nodes, over a drawing of the edges.

import { useLayoutEffect, useMemo, useState } from "preact/hooks";
import { classes, html, prose } from "view/html.js";
import { Empty, Icon, STATES, Tool } from "view/icons.js";
import { badgesOf, layoutOf, typeOf } from "view/layout.js";
import { useViewport } from "view/viewport.js";

/** Laying out more would hold the page still for too long. */
const MAX_PARTS = 4000;
const MAX_ANIMATED = 60;
const EDGE_WORDS = { value: "one value", stream: "stream", after: "after", control: "control" };
const ZOOM = 1.25;

const pixels = (box) =>
  Object.fromEntries(Object.entries(box).map(([side, amount]) => [side, `${amount}px`]));

export const titleOf = (diagram) => diagram.flow || "the entry flow";

/** Only a node whose looks have changed is built again. */
function Node({ node, box, light, isSelected, isStop }) {
  const looks = [node, box, light?.state, String(light?.passes), isSelected, isStop];
  return useMemo(
    () =>
      html`<${Box}
        node=${node}
        box=${box}
        light=${light}
        aria-pressed=${isSelected}
        tabindex=${isStop ? 0 : -1}
      />`,
    looks,
  );
}

/** A statement that has run several times has a count for each state that its runs are in. */
function Marks({ light: { state, times, passes } }) {
  const marks = passes.length > 1 ? passes : [[state, times]];
  return html`<span class="node-marks">
    ${marks.map(([each, amount]) => {
      const [icon, word] = STATES[each];
      return html`<span class="node-mark ${each}" title=${times > 1 ? `${amount} ${word}` : word}
        ><${Icon} name=${icon} />${times > 1 && amount}</span
      >`;
    })}
  </span>`;
}

function Box({ node, box, light, ...rest }) {
  const badges = badgesOf(node);
  const [, word] = STATES[light?.state] ?? [];
  const hasMark = light && light.state !== "idle" && (node.step || light.state === "failed");
  return html`<button
    type="button"
    class=${classes("node", node.kind, node.error && "wrong", light?.state)}
    style=${pixels(box)}
    title=${[node.label, ...(node.details ?? []), node.error, node.description, `Line ${node.line}`].filter(Boolean).join("\n")}
    data-node=${node.id}
    ...${rest}
  >
    <span class="node-head"
      ><${Icon} name=${node.kind} /><span class="node-label">${node.label}</span></span
    >
    ${node.details?.map((line) => html`<span class="node-detail clipped">${line}</span>`)}
    ${
      badges.length > 0 &&
      html`<span class="node-badges">
        ${badges.map(([name, text, tone]) => html`<span class="badge ${tone}"><${Icon} name=${name} />${text}</span>`)}
      </span>`
    }
    ${hasMark && html`<${Marks} light=${light} />`}
    ${word && html`<span class="unseen">${word}</span>`}
  </button>`;
}

function Sheet({ sheet, lights, selected, onPick }) {
  const [focused, setFocused] = useState(null);
  const stop = (sheet.nodes.find(({ node }) => node.id === focused) ?? sheet.nodes[0]).node.id;
  const nodeAt = ({ target }) =>
    sheet.nodes.find(({ node }) => node.id === target.closest(".node").dataset.node).node;
  const looks = (edge) => classes(edge.kind, lights?.edges.get(edge));
  return html`
    ${sheet.groups.map(
      ({ group, box }) => html`
        <div class="group" style=${pixels(box)} />
        <div
          class="group-label clipped"
          style=${pixels({ left: box.left + 10, top: box.top - 9, maxWidth: box.width - 12 })}
        >
          ${group.label}
        </div>
      `,
    )}
    <svg class="graph-edges" width=${sheet.width} height=${sheet.height} aria-hidden="true">
      ${sheet.edges.map(
        ({ edge, stroke, head }) =>
          html`<g class="edge ${looks(edge)}"
            ><path class="stroke" d=${stroke} /><path class="head" d=${head}
          /></g>`,
      )}
    </svg>
    ${sheet.edges.map(
      ({ edge, box }) =>
        box &&
        html`<div class="edge-label ${looks(edge)}" style=${pixels(box)}>
          <span>${edge.label}</span><span class="type">${typeOf(edge)}</span>
        </div>`,
    )}
    <div
      onFocusIn=${(event) => setFocused(nodeAt(event).id)}
      onClick=${(event) => onPick(nodeAt(event))}
    >
      ${sheet.nodes.map(
        ({ node, box }) =>
          html`<${Node}
            key=${node.id}
            node=${node}
            box=${box}
            light=${lights?.nodes.get(node.id)}
            isSelected=${node.id === selected}
            isStop=${node.id === stop}
          />`,
      )}
    </div>
  `;
}

function Legend({ edges }) {
  const kinds = Object.keys(EDGE_WORDS).filter((kind) => edges.some((edge) => edge.kind === kind));
  return html`<div class="legend">
    ${kinds.map(
      (kind) =>
        html`<span>
          <svg class="edge ${kind}" width="22" height="6" aria-hidden="true">
            <path class="stroke" d="M1 3h20" />
          </svg>
          ${EDGE_WORDS[kind]}
        </span>`,
    )}
  </div>`;
}

function Drawing({ diagram, lights, follows, children, ...rest }) {
  const sheet = layoutOf(diagram);
  const { scroller, scale, isMeasured, zoom, fit, handlers } = useViewport(sheet, diagram.flow);

  const busy = follows
    ? sheet.nodes.findLast(({ node }) =>
        ["active", "asking"].includes(lights?.nodes.get(node.id).state),
      )
    : sheet.nodes.find(({ node }) => node.id === rest.selected);
  useLayoutEffect(() => {
    const [box, node] = [
      scroller.current,
      busy && scroller.current.querySelector(`[data-node="${busy.node.id}"]`),
    ];
    if (!node) return;
    const [outer, inner] = [box, node].map((each) => each.getBoundingClientRect());
    const outside = (low, high) =>
      Math.min(0, inner[low] - outer[low] - 40) || Math.max(0, inner[high] - outer[high] + 40);
    box.scrollBy(outside("left", "right"), outside("top", "bottom"));
  }, [busy, isMeasured]);

  function onKeyDown(event) {
    const nodes = [...scroller.current.querySelectorAll(".node")];
    const move = (by) => () => nodes[nodes.indexOf(event.target) + by]?.focus();
    const act = {
      ArrowDown: move(1),
      ArrowRight: move(1),
      ArrowUp: move(-1),
      ArrowLeft: move(-1),
      Home: () => nodes[0].focus(),
      End: () => nodes.at(-1).focus(),
      "+": () => zoom(ZOOM),
      "=": () => zoom(ZOOM),
      "-": () => zoom(1 / ZOOM),
      0: fit,
    }[event.key];
    if (act && !event.ctrlKey && !event.metaKey && !event.altKey) {
      event.preventDefault();
      act();
    }
  }

  return html`<div class=${classes("graph", sheet.nodes.length > MAX_ANIMATED && "large")}>
    <div
      class="graph-scroller"
      ref=${scroller}
      role="group"
      aria-label="Graph of ${titleOf(diagram)}"
      onKeyDown=${onKeyDown}
      ...${handlers}
    >
      <div
        class="graph-extent"
        style=${pixels({ width: sheet.width * scale, height: sheet.height * scale })}
      >
        <div
          class="graph-sheet"
          style=${{ ...pixels({ width: sheet.width, height: sheet.height }), transform: `scale(${scale})` }}
        >
          <${Sheet} sheet=${sheet} lights=${lights} ...${rest} />
        </div>
      </div>
    </div>
    <div class="graph-foot">
      <${Legend} edges=${diagram.edges} />
      ${children}
      <${Tool} icon="minus" label="Zoom out" onClick=${() => zoom(1 / ZOOM)} />
      <${Tool} icon="plus" label="Zoom in" onClick=${() => zoom(ZOOM)} />
      <${Tool} icon="fit" label="Show the whole graph" onClick=${fit} />
    </div>
  </div>`;
}

/** `lights` has the states of nodes and edges in a run, and with `follows` the busy node is kept in view. */
export function Graph(props) {
  const { nodes, edges, errors } = props.diagram;
  const parts = nodes.length + edges.length;
  return html`
    ${
      errors.length > 0 &&
      html`<div class="notice bad graph-errors" role="status">
        <strong>This flow has errors. What resolved is drawn.</strong>
        ${errors.map((error) => html`<p>${prose(error)}</p>`)}
      </div>`
    }
    ${
      parts === 0
        ? html`<${Empty} icon="graph">This flow has no ports or steps yet.<//>`
        : parts > MAX_PARTS
          ? html`<${Empty} icon="graph">
              This flow has ${parts.toLocaleString()} nodes and edges, and the page draws up to
              ${MAX_PARTS.toLocaleString()}. Use <code>flow graph --format dot</code>.
            <//>`
          : html`<${Drawing} ...${props} />`
    }
  `;
}
