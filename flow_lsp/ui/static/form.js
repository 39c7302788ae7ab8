// A flow's form, and its latest run.

import { useLayoutEffect, useRef, useState } from "preact/hooks";
import { html, prose } from "view/html.js";
import { Icon } from "view/icons.js";
import { controlsOf, saveReplay, usePreview, useRun } from "ui/asking.js";
import { useDraft } from "ui/drafts.js";
import { Fields } from "ui/fields.js";
import { Inspector, useMoment } from "ui/inspector.js";
import { Errors, Notices } from "ui/notices.js";
import { Outcome } from "ui/outcome.js";
import { go } from "ui/routes.js";
import { SteadyButton } from "ui/steady.js";

const EMPTY = { inputs: {}, headers: {} };

function withoutSecrets(fields, values) {
  const kept = fields.filter(({ name, secret }) => !secret && Object.hasOwn(values, name));
  const valueOf = ({ name, control, fields }) =>
    control === "group" ? withoutSecrets(fields, values[name]) : values[name];
  return Object.fromEntries(kept.map((field) => [field.name, valueOf(field)]));
}

/** An edit of the flow may have removed a field, or changed its kind. */
function fitted(fields, values) {
  const fits = ({ name, control }) =>
    Object.hasOwn(values, name) && (control === "group") === (typeof values[name] === "object");
  const valueOf = ({ name, control, fields }) =>
    control === "group" ? fitted(fields, values[name]) : values[name];
  return Object.fromEntries(fields.filter(fits).map((field) => [field.name, valueOf(field)]));
}

export function FormView({ server, overview, refreshOverview, flow, menu }) {
  const through = (filter, { inputs, headers }) => ({
    inputs: filter(flow.inputs, inputs),
    headers: filter(flow.headers, headers),
  });
  // `stale` is the run whose result no longer belongs to what is typed.
  const [draft, setDraft] = useDraft(`form ${flow.id}`, EMPTY, (each) => ({
    ...each,
    ...through(withoutSecrets, each),
  }));
  const typed = through(fitted, draft);
  const [problem, setProblem] = useState(null);
  const run = useRun(server, flow.run && flow.run !== draft.stale ? flow.run : undefined);
  const [moment, setMoment] = useMoment(run?.trace);
  const preview = usePreview(server, flow, overview.loads);
  const controls = controlsOf(server, run);
  const isBusy = run && !run.status;
  const [result, button] = [useRef(), useRef()];
  const hasStarted = useRef(false);
  const setTyped = (next) => setDraft({ ...next, stale: isBusy ? draft.stale : flow.run });

  useLayoutEffect(() => {
    if (hasStarted.current || run?.questions?.length)
      result.current?.scrollIntoView({ block: "nearest" });
  }, [run?.status, run?.questions?.length]);

  async function start(event) {
    event.preventDefault();
    if (isBusy) return;
    setProblem(null);
    setTyped(typed);
    hasStarted.current = true;
    await server.ask("start", { flow: flow.id, ...typed }).then(refreshOverview, setProblem);
  }

  const decide = (approval, approved) =>
    controls.decide(approval, approved).then(() => button.current?.focus({ preventScroll: true }));
  const onKeyDown = (event) =>
    event.key === "Enter" &&
    (event.ctrlKey || event.metaKey) &&
    event.currentTarget.requestSubmit();
  return html`
    <main class="column middle">
      <header class="bar">
        ${menu}
        <h1 class="clipped">${flow.title}</h1>
        <span class="muted clipped spacer" title=${flow.file}>${flow.flow && flow.file}</span>
        ${flow.chats && html`<button class="button" onClick=${() => go({ chat: flow.key })}><${Icon} name="chat" />Chat</button>`}
      </header>
      <${Notices} overview=${overview} />
      <div class="scroller" tabindex="-1">
        <div class="reading">
          ${flow.description && html`<p>${flow.description}</p>`}
          ${!flow.runs && html`<${Errors} flow=${flow} />`}
          <form
            class="fields"
            aria-label="Inputs"
            hidden=${!flow.runs}
            onSubmit=${start}
            onKeyDown=${onKeyDown}
          >
            <${Fields}
              fields=${flow.inputs}
              values=${typed.inputs}
              onChange=${(inputs) => setTyped({ ...typed, inputs })}
            />
            <${Fields}
              fields=${flow.headers}
              values=${typed.headers}
              onChange=${(headers) => setTyped({ ...typed, headers })}
            />
            ${problem && html`<p class="notice bad" role="alert">${prose(problem.message)}</p>`}
            <div class="actions">
              <button
                class="button primary"
                ref=${button}
                aria-disabled=${Boolean(isBusy)}
                onClick=${(event) => event.detail > 1 && event.preventDefault()}
              >
                <${Icon} name=${isBusy ? "spinner" : "play"} />Run
              </button>
              ${isBusy && html`<${SteadyButton} class="button" type="button" onClick=${controls.stop}><${Icon} name="stop" />Stop<//>`}
            </div>
          </form>
          ${
            run &&
            html`<section
              class="result"
              ref=${result}
              aria-label="Result"
              aria-live="polite"
              aria-busy=${isBusy && !run.questions.length}
            >
              ${flow.isOutdated && html`<p class="notice warn">This run began before its file was edited, and uses the earlier text.</p>`}
              <${Outcome} key=${run.id} run=${run} moment=${moment} onDecide=${decide} />
            </section>`
          }
        </div>
      </div>
    </main>
    <${Inspector}
      trace=${run?.trace}
      moment=${moment}
      onMove=${setMoment}
      preview=${preview}
      onSave=${run?.status && (() => saveReplay(server, { run: run.id }, flow.title))}
    />
  `;
}
