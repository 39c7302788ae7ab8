// A step's values and outcome, as cards, the graph and the timeline show them.

import { html, prose } from "view/html.js";
import { Icon, STATES } from "view/icons.js";
import { codeWords, count, counted, money, total } from "ui/format.js";
import { lineAround, placeOf, textOf } from "ui/source.js";

export function Mark({ state }) {
  const [icon, word] = STATES[state];
  return html`<span class="mark ${state}" title=${word}
    ><${Icon} name=${icon} /><span class="unseen">${word}</span></span
  >`;
}

export function Previews({ passed: { count: amount, previews = [], last } }) {
  const rest = amount - previews.length - (last !== undefined);
  const gap = last === undefined ? `and ${count(rest)} more` : `${count(rest)} more, and then`;
  return html`
    ${previews.map((text) => html`<pre>${text}</pre>`)}
    ${rest > 0 && html`<p class="muted">${previews.length ? gap : counted(rest, "value")}</p>`}
    ${last !== undefined && html`<pre>${last}</pre>`}
  `;
}

export function Ports({ heading, ports }) {
  return (
    ports?.length > 0 &&
    html`<h3>${heading}</h3>
      <dl class="ports">
        ${ports.map(
          (passed) =>
            html`<dt>${passed.to}</dt>
              <dd><${Previews} passed=${passed} /></dd>`,
        )}
      </dl>`
  );
}

const Text = ({ heading, text }) =>
  text &&
  html`<h3>${heading}</h3>
    <pre>${text}</pre>`;

function outcomeWords(code) {
  const words =
    code === "CANCELLED" ? "stopped" : code === "UNKNOWN" || !code ? "failed" : codeWords(code);
  return words[0].toUpperCase() + words.slice(1);
}

/** Where a failure happened, and the values that were in hand there. */
function Fault({ failure: { drawing, at, cause, it, variables = [] } }) {
  const [before, marked, after] = drawing ? lineAround(drawing, at) : [];
  const known = [...(it === undefined ? [] : [{ name: "it", value: it }]), ...variables];
  return html`
    ${
      drawing &&
      html`<p class="muted">At ${placeOf(drawing, at.line)}${cause && `, caused by ${cause}`}</p>
        <pre>${before}<mark>${marked}</mark>${after}</pre>`
    }
    ${
      known.length > 0 &&
      html`<dl class="ports" aria-label="Values at the failure">
        ${known.map(
          ({ name, value }) =>
            html`<dt>${name}</dt>
              <dd><pre>${value}</pre></dd>`,
        )}
      </dl>`
    }
  `;
}

/** `failure` is the trace's record of it, if it has one. */
export function Failure({ status, failure }) {
  const { code, message } = failure ?? status;
  const isStop = code === "CANCELLED";
  return html`<div class="notice failure ${isStop ? "" : "bad"}">
    <p><strong>${outcomeWords(code)}.</strong> ${!isStop && prose(message)}</p>
    ${failure && !isStop && html`<${Fault} failure=${failure} />`}
  </div>`;
}

function Ending({ step }) {
  if (!step.failure || step.isAtFault)
    return html`<${Failure} status=${step} failure=${step.failure} />`;
  const { drawing, at } = step.failure;
  return html`<p class="notice failure">
    <strong>Stopped</strong> by the failure at ${drawing ? placeOf(drawing, at.line) : at.line}.
  </p>`;
}

function Stages({ step: { stages, flow } }) {
  return (
    flow &&
    stages?.length > 0 &&
    html`<h3>Stages</h3>
      <dl class="ports stages">
        ${stages
          .toSorted((a, b) => a.start - b.start)
          .map(
            ({ start, end, count: amount, last }) =>
              html`<dt>${textOf(flow.drawing, start, end)}</dt>
                <dd>
                  <p class="muted">
                    ${counted(amount, "value")}${amount > 1 && last !== undefined && ", the last"}
                  </p>
                  ${last !== undefined && html`<pre>${last}</pre>`}
                </dd>`,
          )}
      </dl>`
  );
}

/** The attempts of a call with `retry` that have begun, if one has failed. */
function attemptsOf(step, moment) {
  const begun = step.attempts.filter((each) => each.started < moment);
  return begun.some((each) => each.ended < moment && each.code !== "OK") ? begun : [];
}

function Attempts({ attempts, moment }) {
  const outcome = ({ ended, code, message }) => {
    if (ended >= moment) return "Running";
    return code === "OK" ? "Done" : html`${outcomeWords(code)}. ${prose(message)}`;
  };
  return (
    attempts.length > 0 &&
    html`<h3>Attempts</h3>
      <dl class="ports">
        ${attempts.map(
          (attempt, at) =>
            html`<dt>${at + 1}</dt>
              <dd><p>${outcome(attempt)}</p></dd>`,
        )}
      </dl>`
  );
}

export function Values({ step, moment }) {
  const hasEnded = step.ended < moment;
  const isTool = step.kind === "tool";
  const usage = total(step.requests.filter((request) => request.position < moment));
  const given = step.arguments || step.approval?.arguments;
  return html`<div class="values">
    ${hasEnded && step.code !== "OK" && html`<${Ending} step=${step} />`}
    ${
      given
        ? html`<${Text} heading="Arguments" text=${given} />`
        : html`<${Ports} heading="Arguments" ports=${step.given < moment && step.inputs} />`
    }
    ${
      hasEnded &&
      (isTool && step.outputs
        ? html`<${Text} heading="Result" text=${step.outputs} />`
        : html`<${Ports}
            heading=${step.isPoint ? "Values" : step.isCall ? "Result" : "Wrote"}
            ports=${step.values}
          />`)
    }
    ${hasEnded && html`<${Stages} step=${step} />`}
    <${Attempts} attempts=${attemptsOf(step, moment)} moment=${moment} />
    ${usage.requests > 0 && html`<p class="muted">${count(usage.input)} tokens in, ${count(usage.output)} out · ${money(usage)}</p>`}
  </div>`;
}
