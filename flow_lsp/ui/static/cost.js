// Tokens and money: for each request to a model, each step, the run and the conversation.

import { html } from "view/html.js";
import { Empty } from "view/icons.js";
import { count, counted, money, total } from "ui/format.js";
import { readyAt } from "ui/trace.js";

const MAX_ROWS = 200;

function Tile({ title, usage }) {
  return html`<section class="tile" aria-label=${title}>
    <h3 class="muted">${title}</h3>
    <p class="amount">${money(usage)}</p>
    <p class="muted">${count(usage.input)} tokens in, ${count(usage.output)} out</p>
    <p class="muted">${counted(usage.requests, "request")}</p>
  </section>`;
}

/** A row is a label, a remark and a usage. */
function Table({ caption, headings, rows }) {
  return html`<table class="costs">
    <caption>
      ${caption}
    </caption>
    <thead>
      <tr>
        ${[...headings, "In", "Out", "Cost"].map((text) => html`<th scope="col">${text}</th>`)}
      </tr>
    </thead>
    <tbody>
      ${rows.slice(0, MAX_ROWS).map(
        ([label, remark, usage]) =>
          html`<tr>
            <td class="clipped" title=${label}>${label}</td>
            <td class="clipped muted" title=${remark}>${remark}</td>
            <td>${count(usage.input)}</td>
            <td>${count(usage.output)}</td>
            <td>${money(usage)}</td>
          </tr>`,
      )}
      ${
        rows.length > MAX_ROWS &&
        html`<tr>
          <td colspan="5" class="muted">and ${count(rows.length - MAX_ROWS)} more</td>
        </tr>`
      }
    </tbody>
  </table>`;
}

/** The calls that lead to a step, from the outermost in. */
function callsTo(step) {
  const calls = [];
  for (let each = step; each; each = each.parent)
    if (each.isCall && (each.place || each.kind === "tool" || !each.parent)) calls.unshift(each);
  return calls;
}

const nameOf = (step) => step?.title ?? "the run";

/** The statement of the outermost flow through which a step was started. */
const statementOf = (trace, step) =>
  callsTo(step).find((call) => call.flow === trace.shownFlows[0]) ?? callsTo(step)[0];

/** The passes of one statement share a row, and two statements never do. */
function rowsByStep(trace, requests) {
  const identity = ({ step }) => {
    const { place, title } = statementOf(trace, step) ?? {};
    return `${title} ${place?.source} ${place?.start}`;
  };
  return [...Map.groupBy(requests, identity).values()].map((own) => {
    const step = statementOf(trace, own[0].step);
    const name = step?.node?.label ?? nameOf(step);
    return [step?.place ? `${name}, line ${step.place.line}` : name, count(own.length), total(own)];
  });
}

/** The steps that were ended while they waited for a model, and not for a tool or for inputs. */
function interrupted(trace, moment) {
  const isAsking = (step) => step.name === "interact_with_llm" || step.requests.length > 0;
  const isEnded = (step) =>
    step.ended < moment && ["CANCELLED", "DEADLINE_EXCEEDED"].includes(step.code);
  const hadBegun = (step) => step.inputs?.length && readyAt(step) < step.ended;
  const isAtTool = (step) =>
    step.children.some(
      (each) => each.kind === "tool" && (each.ended > step.ended || each.code === "CANCELLED"),
    );
  return trace.steps.filter(
    (step) =>
      step.kind !== "call" && isAsking(step) && isEnded(step) && hadBegun(step) && !isAtTool(step),
  );
}

/** A request that is stopped is counted after its step has ended, if at all. */
function Interrupted({ steps }) {
  const isEstimated = (step) => step.requests.some((each) => each.position > step.ended);
  const [estimated, missing] = [true, false].map(
    (kind) => steps.filter((step) => isEstimated(step) === kind).length,
  );
  const subject = (amount) => `${counted(amount, "stopped request")} ${amount > 1 ? "are" : "is"}`;
  return html`
    ${missing > 0 && html`<p class="notice warn"><strong>${subject(missing)} missing from these figures.</strong> The model reported no usage, and its provider may still charge for it.</p>`}
    ${estimated > 0 && html`<p class="notice warn"><strong>${subject(estimated)} only estimated.</strong> The provider's own count is missing, and may be higher.</p>`}
  `;
}

export function Cost({ trace, moment, conversation }) {
  const requests = trace?.requests.filter((request) => request.position < moment) ?? [];
  const stopped = trace ? interrupted(trace, moment) : [];
  if (!requests.length && !stopped.length && !conversation?.usage.requests) {
    return html`<${Empty} icon="cost"
      >No model has been asked. Tokens and their cost appear here.<//
    >`;
  }
  const usage = total(requests);
  const unpriced = [...new Set([...usage.unpriced, ...(conversation?.usage.unpriced ?? [])])];
  return html`<div class="pane" tabindex="0">
    <div class="tiles">
      <${Tile} title=${conversation ? "This turn" : "This run"} usage=${usage} />
      ${conversation && html`<${Tile} title="Conversation" usage=${conversation.usage} />`}
    </div>
    <${Interrupted} steps=${stopped} />
    ${
      unpriced.length > 0 &&
      html`<p class="notice warn">
        <strong>No price for ${unpriced.join(", ")}.</strong> Give one with
        <code>--price MODEL=IN,OUT</code>.
      </p>`
    }
    ${
      requests.length > 0 &&
      html`<${Table}
          caption="By step"
          headings=${["Step", "Requests"]}
          rows=${rowsByStep(trace, requests)}
        />
        <${Table}
          caption="By request"
          headings=${["Asked by", "Model"]}
          rows=${requests.map((each) => [nameOf(callsTo(each.step).at(-1)), each.model, total([each])])}
        />`
    }
    ${
      conversation?.turns.length > 0 &&
      html`<${Table}
        caption="By turn"
        headings=${["Message", "Flow"]}
        rows=${conversation.turns.map((turn) => [turn.message, turn.flow, turn.usage])}
      />`
    }
  </div>`;
}
