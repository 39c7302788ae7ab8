// The drawer under the graph or the timeline: one step, with its source and its values.

import { useState } from "preact/hooks";
import { html } from "view/html.js";
import { Tool } from "view/icons.js";
import { titleOf } from "view/graph.js";
import { useTicking } from "ui/clock.js";
import { count, duration } from "ui/format.js";
import { excerpt, placeOf } from "ui/source.js";
import { secondsOf } from "ui/trace.js";
import { Mark, Values } from "ui/values.js";

/** The run at fault for the whole run's failure, or else the first that failed, or the latest. */
function usualRun(trace, steps, moment) {
  const failed = steps.filter((step) => trace.stateOf(step, moment) === "failed");
  const first = failed.find((step) => step.failure && step.failure === trace.root.failure);
  return failed.length ? steps.indexOf(first ?? failed[0]) : steps.length - 1;
}

/** `steps` are the runs of one statement. `onOpen` shows the graph of a flow that it calls. */
export function Details({
  title,
  note,
  drawing,
  line,
  span,
  trace,
  steps,
  moment,
  onOpen,
  onClose,
}) {
  const [chosen, setChosen] = useState();
  useTicking(trace, moment);
  const at = Math.min(chosen ?? usualRun(trace, steps, moment), steps.length - 1);
  const step = steps[at];
  return html`<section class="details" aria-label="Details">
    <header>
      ${step && html`<${Mark} state=${trace.stateOf(step, moment)} />`}
      <h3 class="clipped">${title}</h3>
      <span class="muted clipped spacer">
        ${[drawing && placeOf(drawing, line), step && !step.isPoint && duration(secondsOf(trace, step, moment))].filter(Boolean).join(" · ")}
      </span>
      ${step?.runs && step.runs !== step.flow && html`<button class="button" onClick=${() => onOpen(step.runs)}>Open ${titleOf(step.runs.diagram)}</button>`}
      ${
        steps.length > 1 &&
        html`<${Tool}
            icon="back"
            label="Earlier run"
            onClick=${() => setChosen(Math.max(0, at - 1))}
          />
          <span class="figure muted">${count(at + 1)} of ${count(steps.length)}</span>
          <${Tool} icon="next" label="Later run" onClick=${() => setChosen(at + 1)} />`
      }
      <${Tool} icon="cross" label="Close the details" onClick=${onClose} />
    </header>
    <div class="details-body" tabindex="0">
      ${note && html`<p class="muted">${note}</p>`}
      ${drawing && html`<pre class="source">${excerpt(drawing, span)}</pre>`}
      ${step && html`<${Values} step=${step} moment=${moment} />`}
    </div>
  </section>`;
}
