// The graph of a run's flow, lit up as far as the run has come.

import { useState } from "preact/hooks";
import { Graph, titleOf } from "view/graph.js";
import { html } from "view/html.js";
import { Empty } from "view/icons.js";
import { Details } from "ui/details.js";
import { lightsOf } from "ui/lights.js";
import { failedNode, runsOf } from "ui/node-runs.js";
import { sourceSpan } from "ui/source.js";

/** `preview` is the flow to draw before anything has run. */
export function GraphTab({ trace, moment, preview, chosen, onChoose }) {
  const [picked, setPicked] = useState({});
  const flows = trace?.shownFlows ?? [];
  const flow = flows.includes(chosen) ? chosen : (flows[0] ?? preview);
  if (!flow)
    return html`<${Empty} icon="graph">The graph of the flow lights up here as it runs.<//>`;
  const { drawing, diagram } = flow;
  const hasRun = flows.length > 0;
  // A run that has failed opens where it did, until the reader chooses or closes a node.
  const failed = hasRun ? failedNode(trace, flow, moment) : undefined;
  const hasPicked = picked.diagram === diagram && (picked.trace === trace || !failed);
  const node = hasPicked ? picked.node : failed;
  const pick = (each) => setPicked({ trace, diagram, node: each });
  const close = () => {
    document.querySelector(".node[aria-pressed=true]")?.focus({ preventScroll: true });
    pick(undefined);
  };
  return html`<div class="column" onKeyDown=${({ key }) => key === "Escape" && close()}>
    <${Graph}
      diagram=${diagram}
      lights=${hasRun ? lightsOf(trace, flow, moment) : undefined}
      follows=${!node}
      selected=${node?.id}
      onPick=${(each) => pick(hasPicked && each === node ? undefined : each)}
    >
      ${
        flows.length > 1 &&
        html`<select
          class="flow-choice"
          aria-label="Flow to draw"
          onChange=${({ target }) => onChoose(flows[target.selectedIndex])}
        >
          ${flows.map((each) => html`<option selected=${each === flow}>${titleOf(each.diagram)}</option>`)}
        </select>`
      }
    <//>
    ${
      node &&
      html`<${Details}
        key=${node.id}
        title=${node.label}
        note=${node.error ?? node.description}
        drawing=${drawing}
        line=${node.line}
        span=${sourceSpan(drawing, node)}
        trace=${trace}
        steps=${hasRun ? runsOf(trace, flow, node, moment) : []}
        moment=${moment}
        onOpen=${onChoose}
        onClose=${close}
      />`
    }
  </div>`;
}
