// The page of `flow replay`: one run, from the data in the file.

import { render } from "preact";
import { html, prose } from "view/html.js";
import { Logo } from "view/icons.js";
import { counted, duration } from "ui/format.js";
import { Inspector, useMoment } from "ui/inspector.js";
import { Outcome } from "ui/outcome.js";
import { Trace } from "ui/trace.js";
import { Ports } from "ui/values.js";

/** What the outermost flow wrote to its outputs, as far as the trace has it. */
function outputsOf(trace, answers) {
  const { root } = trace;
  const names =
    root?.runs?.diagram.nodes.filter((node) => node.kind === "output").map((node) => node.label) ??
    [];
  const isOwn = (step) =>
    step.parent === root || (step.parent && !step.parent.isCall && isOwn(step.parent));
  const writers = root?.isCall ? [root] : trace.steps.filter((step) => !step.isCall && isOwn(step));
  const outputs = new Map();
  for (const step of writers.filter((each) => each.values).sort((a, b) => a.ended - b.ended)) {
    for (const { to, count, previews = [], last } of step.values.filter(
      (each) => root.isCall || names.includes(each.to),
    )) {
      const output =
        outputs.get(to) ??
        outputs
          .set(to, { to, count: 0, unseen: 0, html: "", previews: [], position: step.ended })
          .get(to);
      const answer = answers[`${step.ended} ${to}`];
      if (answer)
        Object.assign(output, {
          html: output.html + answer,
          unseen: output.unseen + count - previews.length,
        });
      else
        Object.assign(output, {
          count: output.count + count,
          last:
            last ?? (output.previews.length + previews.length > 50 ? previews.at(-1) : undefined),
          previews: [...output.previews, ...previews].slice(0, 50),
        });
    }
  }
  return [...outputs.values()];
}

function Replay({ data: { title, started, previews, exchange, notes }, run }) {
  const { trace } = run;
  const [moment, setMoment] = useMoment(trace);
  const inputs = exchange?.inputs ?? (trace.root?.isCall ? [] : trace.root?.inputs);
  const when = new Date(started).getTime()
    ? new Date(started).toLocaleString(undefined, { dateStyle: "medium", timeStyle: "short" })
    : "";
  const facts = [when, counted(trace.steps.length, "step"), duration(trace.timeAt(trace.length))];
  return html`<div class="app">
    <main class="column middle">
      <header class="bar">
        <${Logo} />
        <h1 class="clipped">${title}</h1>
        <span class="badge accent">replay</span>
      </header>
      <div class="scroller" tabindex="-1">
        <div class="reading">
          <div class="lead">
            <h2>${trace.root?.title ?? "Nothing ran"}</h2>
            <p>${trace.root?.runs?.diagram.description}</p>
            <p class="muted">
              ${facts.filter(Boolean).join(" · ")}${!previews && " · values were not recorded"}
            </p>
          </div>
          ${exchange?.message && html`<p class="message">${exchange.message}</p>`}
          ${!exchange?.message && inputs?.length > 0 && html`<section class="values" aria-label="Inputs"><${Ports} heading="Inputs" ports=${inputs} /></section>`}
          <${Outcome} run=${run} moment=${moment} />
          ${moment >= trace.length && notes.map((note) => html`<p class="notice warn">${prose(`${note[0].toUpperCase()}${note.slice(1)}.`)}</p>`)}
        </div>
      </div>
    </main>
    <${Inspector} trace=${trace} moment=${moment} onMove=${setMoment} />
  </div>`;
}

export function main(data, root) {
  const trace = new Trace(data.records, true);
  const outputs = data.exchange?.outputs ?? outputsOf(trace, data.answers);
  const status =
    data.exchange?.status ?? trace.root?.failure ?? (trace.root?.code ? trace.root : null);
  render(
    html`<${Replay}
      data=${data}
      run=${{ trace, outputs, status, isCutOff: data.isCutOff && !data.notes.length }}
    />`,
    root,
  );
}
