// The page of `flow graph --format html`, which is also the panel in VS Code.

import { render } from "preact";
import { useLayoutEffect, useState } from "preact/hooks";
import { Graph, titleOf } from "view/graph.js";
import { html } from "view/html.js";
import { Empty, Logo } from "view/icons.js";
import { ThemeSwitch } from "view/theme.js";

/** It posts `{flows, lights}` after an edit or a run and `{line}` to choose a flow, and is told of a click. */
const editor = globalThis.acquireVsCodeApi?.();

function Viewer({ drawn }) {
  const [{ flows, lights }, setDrawn] = useState(drawn);
  const [choice, setChoice] = useState({ at: 0 });
  const [picked, setPicked] = useState(null);

  useLayoutEffect(() => {
    if (!editor) return;
    addEventListener("message", ({ data }) => {
      setDrawn(data);
      if (data.line === undefined) return;
      const at = Math.max(
        0,
        data.flows.findLastIndex((each) => each.line <= data.line),
      );
      setChoice({ at, name: data.flows[at]?.flow });
    });
    editor.postMessage({ ready: true });
  }, []);

  // An edit may move the flow or rename it, but hardly both at once.
  const named =
    flows[choice.at]?.flow === choice.name
      ? choice.at
      : flows.findIndex((each) => each.flow === choice.name);
  const at = named >= 0 ? named : Math.min(choice.at, flows.length - 1);
  const diagram = flows[at];
  const lit = lights?.[at] && {
    nodes: new Map(Object.entries(lights[at].nodes)),
    edges: new Map(diagram.edges.map((edge, position) => [edge, lights[at].edges[position]])),
  };
  const choose = ({ target }) =>
    setChoice({ at: target.selectedIndex, name: flows[target.selectedIndex].flow });
  const pick = (node) => (editor ? editor.postMessage({ line: node.line }) : setPicked(node));
  const shown = diagram?.nodes.includes(picked) ? picked : null;

  return html`<main class="column viewer">
    <header class="bar">
      ${!editor && html`<${Logo} />`}
      ${
        flows.length > 1
          ? html`<select aria-label="Flow" onChange=${choose}>
              ${flows.map((each, position) => html`<option selected=${position === at}>${titleOf(each)}</option>`)}
            </select>`
          : html`<h1>${diagram ? titleOf(diagram) : drawn.source}</h1>`
      }
      <span class="muted clipped spacer" title=${diagram?.description}
        >${diagram?.description}</span
      >
      ${!editor && html`<${ThemeSwitch} />`}
    </header>
    ${
      diagram
        ? html`<${Graph} diagram=${diagram} lights=${lit} selected=${shown?.id} onPick=${pick}>
            <span class="muted clipped" role="status">
              ${shown && [`${drawn.source}:${shown.line}`, shown.error ?? shown.description].filter(Boolean).join(" · ")}
            </span>
          <//>`
        : html`<${Empty} icon="graph">There is no flow in this file.<//>`
    }
  </main>`;
}

export function main(drawn, root) {
  render(html`<${Viewer} drawn=${drawn} />`, root);
}
