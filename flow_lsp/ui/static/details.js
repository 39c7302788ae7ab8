// The drawer under the graph or the timeline: one step, with its source and its values.

import { useState } from "preact/hooks";
import { html } from "view/html.js";
import { Tool } from "view/icons.js";
import { titleOf } from "view/graph.js";
import { count, duration } from "ui/format.js";
import { secondsOf } from "ui/trace.js";
import { Mark, Values } from "ui/values.js";

const MOST_LINES = 6;

/** Offsets count UTF-8 bytes. */
export function excerpt(drawing, [start, end]) {
  drawing.bytes ??= new TextEncoder().encode(drawing.text);
  const lines = new TextDecoder()
    .decode(drawing.bytes.subarray(start, Math.min(end, start + 2000)))
    .split(/\r?\n/);
  const margin = Math.min(
    ...lines
      .slice(1)
      .filter((line) => line.trim())
      .map((line) => line.search(/\S/)),
  );
  const shown = lines.slice(0, MOST_LINES).map((line, at) => (at ? line.slice(margin) : line));
  return shown.join("\n") + (lines.length > MOST_LINES ? "\n…" : "");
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
  const [chosen, setChosen] = useState(Infinity);
  const at = Math.min(chosen, steps.length - 1);
  const step = steps[at];
  return html`<section class="details" aria-label="Details">
    <header>
      ${step && html`<${Mark} state=${trace.stateOf(step, moment)} />`}
      <h3 class="clipped">${title}</h3>
      <span class="muted clipped spacer">
        ${[drawing && `${drawing.name.split(/[\\/]/).at(-1) || "line"}:${line}`, step && duration(secondsOf(trace, step, moment))].filter(Boolean).join(" · ")}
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
