// The calls of a run, and its questions, as cards.

import { useState } from "preact/hooks";
import { html } from "view/html.js";
import { Icon } from "view/icons.js";
import { count, counted, duration, total } from "ui/format.js";
import { SteadyButton } from "ui/steady.js";
import { isBuilders, readyAt, secondsOf } from "ui/trace.js";
import { Mark, Values } from "ui/values.js";

const [AT_FIRST, AT_A_TIME] = [8, 100];

/** A flow is shown by the calls in it, and an action's own helpers stay behind it. */
const hasCard = (step) =>
  step.approval ||
  step.kind === "tool" ||
  (step.isCall && !step.runs && !isBuilders(step) && (step.place || !step.parent));

function gist(step, moment) {
  const requests = step.requests.filter((request) => request.position < moment);
  const usage = total(requests);
  if (requests.length)
    return `${requests[0].model} · ${counted(usage.input + usage.output, "token")}`;
  const given = (step.inputs ?? []).filter(
    (each) => each.count === 1 && /^[^[{]/.test(each.previews?.[0] ?? ""),
  );
  return given.map((each) => `${each.to}: ${each.previews[0]}`).join(", ") || step.arguments;
}

function Verdict({ approval, moment }) {
  if (!approval || approval.asked >= moment) return null;
  const verdicts = {
    true: ["good", "approved"],
    false: ["bad", "denied"],
    null: ["", "not decided"],
  };
  const [tone, word] =
    approval.decided < moment ? verdicts[approval.approved] : ["warn", "needs approval"];
  return html`<span class="badge ${tone}"><${Icon} name="shield" />${word}</span>`;
}

function Card({ trace, step, moment }) {
  const [isOpen, setOpen] = useState(false);
  const attempts = step.attempts.filter((each) => each.started < moment).length;
  return html`<details class="card" onToggle=${(event) => setOpen(event.target.open)}>
    <summary>
      <${Mark} state=${trace.stateOf(step, moment)} />
      <span class="card-name clipped">${step.title}</span>
      <span class="muted clipped spacer">${gist(step, moment)}</span>
      ${step.kind === "tool" && html`<span class="badge accent">tool</span>`}
      ${step.kind === "call" && html`<span class="badge accent">remote</span>`}
      ${attempts > 1 && html`<span class="badge warn">${counted(attempts, "attempt")}</span>`}
      <${Verdict} approval=${step.approval} moment=${moment} />
      ${step.ended < moment && html`<span class="figure muted">${duration(secondsOf(trace, step, moment))}</span>`}
      <${Icon} name="next" />
    </summary>
    ${isOpen && html`<${Values} step=${step} moment=${moment} />`}
  </details>`;
}

/** With `asksApart`, a step that waits for a decision is left to its `Question`. */
export function Cards({ trace, moment, asksApart }) {
  const [room, setRoom] = useState(AT_FIRST);
  const steps = trace.steps
    .filter(hasCard)
    .map((step) => ({ step, ready: readyAt(step), state: trace.stateOf(step, moment) }))
    .filter(
      ({ step, ready, state }) =>
        ready < moment && !(asksApart && state === "asking") && !isUnbegun(step, state),
    )
    .sort((a, b) => a.ready - b.ready);
  let urgent = 0;
  const isUrgent = ({ step, state }) => (step.approval || state !== "done") && urgent++ < AT_FIRST;
  const shown = steps.filter((each, at) => at < room || isUrgent(each));
  const rest = steps.length - shown.length;
  return (
    steps.length > 0 &&
    html`<div class="cards">
      ${shown.map(({ step }) => html`<${Card} key=${step.started} trace=${trace} step=${step} moment=${moment} />`)}
      ${rest > 0 && html`<button class="more" onClick=${() => setRoom(room + AT_A_TIME)}>Show more (${count(rest)})</button>`}
    </div>`
  );
}

/** A failure elsewhere ended it while it still waited for its inputs. */
const isUnbegun = (step, state) =>
  state === "stopped" &&
  !step.approval &&
  !step.inputs?.length &&
  step.node &&
  step.ready >= step.ended - 1;

export function Question({ question: { id, name, arguments: given, isInDoubt }, onDecide }) {
  const [isSent, setSent] = useState(false);
  async function decide(approved) {
    setSent(true);
    await onDecide(id, approved);
    setSent(false);
  }
  return html`<section class="question" aria-label="Approval of ${name}">
    <h3 role="alert">
      <${Icon} name="shield" /><span><code>${name}</code> needs your approval</span>
    </h3>
    ${isInDoubt && html`<p class="notice warn"><strong>It had started before the server stopped,</strong> and may have had its effect. Approve runs it again.</p>`}
    ${
      given.length > 0
        ? html`<dl class="ports">
            ${given.map(
              ([port, text]) =>
                html`<dt>${port}</dt>
                  <dd><pre>${text}</pre></dd>`,
            )}
          </dl>`
        : html`<p class="muted">It has no arguments.</p>`
    }
    <div class="actions">
      <${SteadyButton} class="button primary" disabled=${isSent} onClick=${() => decide(true)}>
        <${Icon} name="check" />Approve
      <//>
      <${SteadyButton} class="button" disabled=${isSent} onClick=${() => decide(false)}>
        <${Icon} name="cross" />Deny
      <//>
    </div>
  </section>`;
}
