// A conversation: its turns, the one under way, and the run of the turn that is looked at.

import { useEffect, useLayoutEffect, useMemo, useRef, useState } from "preact/hooks";
import { classes, html, prose } from "view/html.js";
import { Icon, Logo, Tool } from "view/icons.js";
import { controlsOf, saveReplay, useAnswer, usePreview, useRun } from "ui/asking.js";
import { Composer } from "ui/composer.js";
import { draftOf, keepDraft } from "ui/drafts.js";
import { duration, money } from "ui/format.js";
import { Inspector, useMoment } from "ui/inspector.js";
import { Errors, Notices } from "ui/notices.js";
import { Outcome } from "ui/outcome.js";
import { findFlow, go } from "ui/routes.js";
import { StateEditor } from "ui/state.js";
import { SteadyButton } from "ui/steady.js";
import { Trace } from "ui/trace.js";

/** The latest turns get their cards at once, and an earlier one when it is chosen. */
const TURNS_WITH_CARDS = 12;

const draftKey = (conversation = "") => `message ${conversation}`;

function useTraces(server, id, numbers) {
  const traces = useMemo(() => new Map(), [id]);
  const [, redraw] = useState();
  useEffect(() => {
    for (const turn of numbers.filter((number) => !traces.has(number))) {
      traces.set(turn, undefined);
      server.ask("recall", { conversation: id, turn }).then(
        (records) => redraw({}, traces.set(turn, new Trace(records, true))),
        () => traces.delete(turn),
      );
    }
  }, [id, numbers.join(), server.visit]);
  return traces;
}

/** Keeps a box at its end as it grows, unless the reader has scrolled up. */
function useTail(identity) {
  const box = useRef();
  const tail = useRef({ follows: true, top: 0 }).current;
  useLayoutEffect(() => void (tail.follows = true), [identity]);
  useLayoutEffect(() => {
    if (tail.follows) box.current.scrollTop = box.current.scrollHeight;
    tail.top = box.current.scrollTop;
  });
  function onScroll({ target: { scrollTop, scrollHeight, clientHeight } }) {
    tail.follows =
      scrollHeight - scrollTop - clientHeight < 8 || (tail.follows && scrollTop >= tail.top);
  }
  return { ref: box, onScroll };
}

function Turn({ turn, isChosen, moment, onChoose, onDecide }) {
  const facts = turn.usage && [
    turn.flow,
    duration(turn.seconds),
    turn.usage.requests > 0 && money(turn.usage),
  ];
  return html`<article
    class="turn"
    aria-label="Turn ${turn.number}"
    aria-busy=${!turn.status && !turn.questions.length}
  >
    <p class="message">${turn.message}</p>
    <${Outcome} run=${turn} moment=${isChosen ? moment : Infinity} onDecide=${onDecide} />
    ${
      facts &&
      html`<button
        class=${classes("facts", isChosen && "chosen")}
        title="Show this turn's run"
        aria-pressed=${isChosen}
        onClick=${onChoose}
      >
        <${Icon} name="graph" />${facts.filter(Boolean).join(" · ")}
      </button>`
    }
  </article>`;
}

function Welcome({ overview, flow, onSend }) {
  return html`<div class="welcome">
    <${Logo} />
    <h2>${flow?.label ?? overview.title}</h2>
    <p class="muted">
      ${flow?.description || "Write a message, and watch the flow that answers it."}
    </p>
    ${overview.suggestions.map((text) => html`<${SteadyButton} key=${text} class="suggestion" onClick=${() => onSend(text)}>${text}<${Icon} name="next" /><//>`)}
  </div>`;
}

export function ChatView({ server, overview, refreshOverview, route, menu }) {
  const id = route.conversation;
  const [opened, refresh, problem] = useAnswer(server, "open", id && { conversation: id });
  const refreshBoth = () => Promise.all([refresh(), refreshOverview()]);
  const [choice, choose] = useState({});
  const [flowChoice, chooseFlow] = useState({});
  const stored = opened?.turns ?? [];
  const chosenNumber = choice.id === id ? choice.number : undefined;
  const wanted = [
    ...stored
      .slice(-TURNS_WITH_CARDS)
      .map((turn) => turn.number)
      .reverse(),
    chosenNumber,
  ];
  const traces = useTraces(server, id, wanted.filter(Boolean));
  const live = useRun(server, opened?.pending?.run, (ended) => {
    if (ended.turn) traces.set(ended.turn, ended.trace);
    refreshBoth();
  });
  const turns = stored.map((turn) => ({ ...turn, trace: traces.get(turn.number) }));
  if (live) turns.push({ ...live, number: stored.length + 1, message: opened.pending.message });
  const chosen = turns[(chosenNumber ?? turns.length) - 1];
  const [moment, setMoment] = useMoment(chosen?.trace);

  // A flow that now has errors stays chosen, so that no other answers in its place.
  const last = overview.flows.find((each) => each.id === opened?.flow);
  const usual = overview.picks ? undefined : (last ?? overview.flows.find((each) => each.chats));
  const flowKey =
    flowChoice.id === id && flowChoice.for === route.chat ? flowChoice.key : route.chat;
  const flow = (flowKey && findFlow(overview.flows, flowKey)) || usual;
  const flows = overview.flows.filter((each) => each.chats || each === flow);
  const preview = usePreview(server, turns.length ? undefined : flow, overview.loads);
  const box = useRef();
  const tail = useTail(`${id} ${turns.length}`);
  useEffect(() => box.current.focus({ preventScroll: true }), [id]);
  const controls = controlsOf(server, live);
  const isBusy = live && !live.status;

  async function send(message) {
    const sent = await server
      .ask("send", { message, conversation: id, flow: flow?.id })
      .catch(server.complain);
    if (!sent) return false;
    choose({});
    chooseFlow({ id: sent.conversation, key: flow?.id });
    if (!id) {
      keepDraft(draftKey(sent.conversation), draftOf(draftKey()));
      keepDraft(draftKey(), "");
      go({ conversation: sent.conversation });
    }
    box.current.focus();
    await refreshBoth();
    return true;
  }

  async function decide(approval, approved) {
    await controls.decide(approval, approved);
    box.current.focus({ preventScroll: true });
  }

  async function erase() {
    if (!confirm("Delete this conversation, with its turns and its state?")) return;
    await server.ask("delete", { conversation: id }).then(() => go({}), server.complain);
    refreshOverview();
  }

  const saveState = (before, after) =>
    server.ask("edit", { conversation: id, before, after }).then(refresh);
  const save = () =>
    saveReplay(
      server,
      { conversation: id, turn: chosen.number },
      `${chosen.flow}-turn-${chosen.number}`,
    );
  const unused = overview.suggestions.filter(
    (text) => !turns.some((turn) => turn.message === text),
  );

  return html`
    <main class="column middle">
      <header class="bar">
        ${menu}
        <h1 class="clipped spacer">${id ? opened?.title : "New conversation"}</h1>
        ${
          flows.length + overview.picks > 1 &&
          html`<select
            aria-label="Flow that answers"
            onChange=${({ target }) => chooseFlow({ id, for: route.chat, key: target.value })}
          >
            ${overview.picks && html`<option value="" selected=${!flow}>Automatic</option>`}
            ${flows.map((each) => html`<option value=${each.key} selected=${each === flow}>${each.label}</option>`)}
          </select>`
        }
        ${(opened || problem) && html`<${Tool} icon="bin" label="Delete this conversation" disabled=${isBusy} onClick=${erase} />`}
      </header>
      <${Notices} overview=${overview} />
      <div class="scroller" tabindex="-1" ...${tail}>
        ${!id && html`<${Welcome} overview=${overview} flow=${flow} onSend=${send} />`}
        <div class="reading" role="log" aria-label="Conversation" hidden=${!id}>
          ${problem && html`<p class="notice bad"><strong>It cannot be opened:</strong> ${prose(problem.message)}</p>`}
          ${turns.map(
            (turn) =>
              html`<${Turn}
                key="${id} ${turn.number}"
                turn=${turn}
                isChosen=${turn === chosen}
                moment=${moment}
                onChoose=${() => choose({ id, number: turn.number })}
                onDecide=${turn.id && decide}
              />`,
          )}
        </div>
      </div>
      <div class="reading foot">
        ${flow && !flow.runs && html`<${Errors} flow=${flow} />`}
        ${opened && !isBusy && unused.length > 0 && html`<${SteadyButton} key=${unused[0]} class="suggestion" onClick=${() => send(unused[0])}><span class="clipped">${unused[0]}</span><${Icon} name="next" /><//>`}
        <${Composer}
          box=${box}
          draftKey=${draftKey(id)}
          onSend=${send}
          onStop=${isBusy && controls.stop}
        />
      </div>
    </main>
    <${Inspector}
      trace=${chosen?.trace}
      moment=${moment}
      onMove=${setMoment}
      preview=${preview}
      conversation=${opened}
      onSave=${chosen?.usage && save}
    >
      <${StateEditor} key=${id} state=${opened?.state} onSave=${saveState} />
    <//>
  `;
}
