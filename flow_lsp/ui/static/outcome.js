// What came of a run: its cards, its outputs and how it ended.

import { html } from "view/html.js";
import { Cards, Question } from "ui/cards.js";
import { counted } from "ui/format.js";
import { Failure, Previews } from "ui/values.js";

function Output({ output }) {
  // The server has made this from Markdown, and left the text's own tags as text.
  const answer =
    output.html && html`<div class="answer" dangerouslySetInnerHTML=${{ __html: output.html }} />`;
  return html`
    ${answer}
    ${answer && output.unseen > 0 && html`<p class="muted">The trace keeps the start of this answer, and not the other ${counted(output.unseen, "piece")}.</p>`}
    ${
      output.count > 0 &&
      html`<section class="output-box" aria-label="Output ${output.to}">
        <h3>
          ${output.to}${output.count > 1 && html`<span class="badge">${counted(output.count, "value")}</span>`}
        </h3>
        <div class="output-values" tabindex="0"><${Previews} passed=${output} /></div>
      </section>`
    }
  `;
}

/** `run` has a `trace`, `outputs`, `questions` and a `status`, as far as they are known. */
export function Outcome({
  run: { trace, outputs = [], questions = [], status, isCutOff },
  moment = Infinity,
  onDecide,
}) {
  const now = Math.min(moment, trace?.length ?? 0);
  const isAtEnd = !trace || now === trace.length;
  const written = outputs.filter((output) => isAtEnd || output.position < now);
  const failure = trace?.root?.failure?.code === status?.code ? trace?.root?.failure : undefined;
  const threads = [...new Set(trace?.threads.map((step) => step.title))];
  const isSilent = status?.code === "OK" && !outputs.some((output) => output.html || output.count);
  return html`<div class="outcome">
    ${trace && html`<${Cards} trace=${trace} moment=${now} asksApart=${isAtEnd && questions.length > 0} />`}
    ${questions.map((question) => html`<${Question} key=${question.id} question=${question} onDecide=${onDecide} />`)}
    ${written.map((output) => html`<${Output} key=${output.to} output=${output} />`)}
    ${isAtEnd && isSilent && html`<p class="muted">It ended with no output.</p>`}
    ${isAtEnd && status && status.code !== "OK" && html`<${Failure} status=${status} failure=${failure} />`}
    ${
      isAtEnd &&
      threads.map(
        (name) =>
          html`<p key=${name} class="notice warn">
            <strong><code>${name}</code> was not interrupted.</strong> It is a plain function, so
            its thread runs on until it returns, and may still have an effect.
          </p>`,
      )
    }
    ${isAtEnd && isCutOff && html`<p class="notice warn"><strong>Cut off.</strong> The trace ends before the run does.</p>`}
    ${onDecide && !status && !questions.length && html`<span class="busy" role="img" aria-label="Working"><i /><i /><i /></span>`}
  </div>`;
}
