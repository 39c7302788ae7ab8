// Tokens and money: for each request to a model, each step, the run and the conversation.

import { html } from "view/html.js";
import { Empty } from "view/icons.js";
import { count, counted, money, total } from "ui/format.js";

const MOST_ROWS = 200;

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
      ${rows.slice(0, MOST_ROWS).map(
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
        rows.length > MOST_ROWS &&
        html`<tr>
          <td colspan="5" class="muted">and ${count(rows.length - MOST_ROWS)} more</td>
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

export function Cost({ trace, moment, conversation }) {
  const requests = trace?.requests.filter((request) => request.position < moment) ?? [];
  if (!requests.length && !conversation?.usage.requests) {
    return html`<${Empty} icon="cost"
      >No model has been asked. Tokens and their cost appear here.<//
    >`;
  }
  const usage = total(requests);
  const unpriced = [...new Set([...usage.unpriced, ...(conversation?.usage.unpriced ?? [])])];
  const bySteps = [
    ...Map.groupBy(requests, ({ step }) =>
      nameOf(callsTo(step).find((call) => call.flow === trace.shownFlows[0]) ?? callsTo(step)[0]),
    ),
  ];
  return html`<div class="pane" tabindex="0">
    <div class="tiles">
      <${Tile} title=${conversation ? "This turn" : "This run"} usage=${usage} />
      ${conversation && html`<${Tile} title="Conversation" usage=${conversation.usage} />`}
    </div>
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
          rows=${bySteps.map(([name, own]) => [name, count(own.length), total(own)])}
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
