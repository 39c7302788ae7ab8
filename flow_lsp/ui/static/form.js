// A flow's form, and its latest run.

import { useLayoutEffect, useRef, useState } from "preact/hooks";
import { html, prose } from "view/html.js";
import { Icon } from "view/icons.js";
import { controlsOf, saveReplay, usePreview, useRun } from "ui/asking.js";
import { Fields } from "ui/fields.js";
import { Inspector, useMoment } from "ui/inspector.js";
import { Outcome } from "ui/outcome.js";
import { go } from "ui/routes.js";
import { SteadyButton } from "ui/steady.js";

/** What was typed stays while another flow is looked at. It is stored nowhere, as it may be secret. */
const drafts = new Map();

export function FormView({ server, refreshOverview, flow, menu }) {
  const [typed, setTyped] = useState(drafts.get(flow.key) ?? { inputs: {}, headers: {} });
  const [problem, setProblem] = useState(null);
  const run = useRun(server, flow.run ?? undefined);
  const [moment, setMoment] = useMoment(run?.trace);
  const preview = usePreview(server, flow);
  const controls = controlsOf(server, run);
  const isBusy = run && !run.status;
  const [result, button] = [useRef(), useRef()];
  const hasStarted = useRef(false);
  drafts.set(flow.key, typed);

  useLayoutEffect(() => {
    if (hasStarted.current || run?.questions?.length)
      result.current?.scrollIntoView({ block: "nearest" });
  }, [run?.status, run?.questions?.length]);

  async function start(event) {
    event.preventDefault();
    if (isBusy) return;
    setProblem(null);
    hasStarted.current = true;
    await server.ask("start", { flow: flow.key, ...typed }).then(refreshOverview, setProblem);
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
        <span class="muted clipped spacer" title=${flow.file}
          >${flow.flow && flow.file.split(/[\\/]/).at(-1)}</span
        >
        ${flow.chats && html`<button class="button" onClick=${() => go({ chat: flow.key })}><${Icon} name="chat" />Chat</button>`}
      </header>
      <div class="scroller" tabindex="-1">
        <div class="reading">
          ${flow.description && html`<p>${flow.description}</p>`}
          ${!flow.runs && html`<p class="notice bad"><strong>It cannot run.</strong> Its file, or one that it uses, has errors, which the terminal shows. Mend them, and start the server again.</p>`}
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
