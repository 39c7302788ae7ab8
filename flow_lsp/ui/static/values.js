// A step's values and outcome, as cards, the graph and the timeline show them.

import { html, prose } from "view/html.js";
import { Icon, STATES } from "view/icons.js";
import { codeWords, count, counted, money, total } from "ui/format.js";

export function Mark({ state }) {
  const [icon, word] = STATES[state];
  return html`<span class="mark ${state}" title=${word}
    ><${Icon} name=${icon} /><span class="unseen">${word}</span></span
  >`;
}

export function Previews({ passed: { count: amount, previews = [] } }) {
  const rest = amount - previews.length;
  return html`
    ${previews.map((text) => html`<pre>${text}</pre>`)}
    ${rest > 0 && html`<p class="muted">${previews.length ? `and ${count(rest)} more` : counted(rest, "value")}</p>`}
  `;
}

function Ports({ heading, ports }) {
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

export function Failure({ status: { code, message } }) {
  const isStop = code === "CANCELLED";
  return html`<p class="notice failure ${isStop ? "" : "bad"}">
    <strong>${outcomeWords(code)}.</strong> ${!isStop && prose(message)}
  </p>`;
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
    ${
      given
        ? html`<${Text} heading="Arguments" text=${given} />`
        : html`<${Ports} heading="Arguments" ports=${step.ready < moment && step.inputs} />`
    }
    ${
      hasEnded &&
      (isTool && step.outputs
        ? html`<${Text} heading="Result" text=${step.outputs} />`
        : html`<${Ports} heading=${step.isCall ? "Result" : "Wrote"} ports=${step.values} />`)
    }
    <${Attempts} attempts=${attemptsOf(step, moment)} moment=${moment} />
    ${usage.requests > 0 && html`<p class="muted">${count(usage.input)} tokens in, ${count(usage.output)} out · ${money(usage)}</p>`}
    ${hasEnded && step.code !== "OK" && html`<${Failure} status=${step} />`}
  </div>`;
}
