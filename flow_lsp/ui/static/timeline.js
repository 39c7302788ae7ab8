// A run's steps and log as rows, of which only those in view are on the page.

import { useLayoutEffect, useMemo, useRef, useState } from "preact/hooks";
import { classes, html } from "view/html.js";
import { Empty } from "view/icons.js";
import { useTicking } from "ui/clock.js";
import { Details } from "ui/details.js";
import { counted, duration } from "ui/format.js";
import { excerpt } from "ui/source.js";
import { readyAt, secondsOf } from "ui/trace.js";
import { Mark } from "ui/values.js";

const ROW = 28;
const SPARE_ROWS = 8;
const DEEPEST = 8;
const STRUCTURE = new Set(["flow", "if", "for", "repeat", "block", "fail", "abort", "attempt"]);
const LOG_TONES = { warning: "warn", error: "bad", critical: "bad" };

const spanOf = ({ start, end }) => [start, end];

function labelOf(step) {
  if (step.kind === "attempt") return step.name;
  const isNamed = step.name || step.node?.kind === "decision" || !step.flow;
  return isNamed
    ? step.title
    : excerpt(step.flow.drawing, spanOf(step.place))
        .split("\n")[0]
        .replace(/\s*\{$/, "");
}

/** Each step comes before those inside it, and the log comes last. */
function rowsOf(trace, showsAll) {
  const hasCalls = trace.steps.some((step) => step.isCall);
  const isShown = (step) =>
    showsAll || !hasCalls || step.isAtFault || step.isCall || STRUCTURE.has(step.kind);
  const rows = [];
  const pending = trace.steps.filter((step) => !step.parent).reverse();
  while (pending.length) {
    const step = pending.pop();
    if (isShown(step)) rows.push({ step });
    const inside = step.children.map((child) => [Math.min(readyAt(child), trace.length), child]);
    for (const [, child] of inside.sort(([a], [b]) => a - b).reverse()) pending.push(child);
  }
  return rows.concat(trace.logs.map((log) => ({ log })));
}

function StepRow({ trace, step, moment, percent }) {
  const state = trace.stateOf(step, moment);
  const end = step.ended < moment ? step.endTime : trace.clockAt(moment);
  const ready = readyAt(step) >= moment ? end : Math.min(end, trace.timeAt(readyAt(step) + 1));
  const bar = (name, from, to) =>
    html`<i class=${name} style=${{ left: percent(from), width: percent(to - from) }} />`;
  return html`
    <span
      class=${classes("row-label", state === "idle" && "muted")}
      style=${{ paddingLeft: `${Math.min(step.depth, DEEPEST) * 14}px` }}
    >
      <${Mark} state=${state} /><span class=${classes("clipped", step.isCall && "call-name")}
        >${labelOf(step)}</span
      >
    </span>
    <span class="row-bars ${state}"
      >${state !== "idle" && [bar("wait", step.t, ready), state !== "waiting" && bar("work", ready, end)]}</span
    >
    <span class="figure muted"
      >${state !== "idle" && duration(secondsOf(trace, step, moment))}</span
    >
  `;
}

function LogRow({ log, moment }) {
  return html`
    <span class=${classes("row-label log", log.position >= moment && "muted")}>
      <span class="badge ${LOG_TONES[log.level] ?? ""}">${log.level}</span
      ><span class="clipped">${log.message}</span>
    </span>
    <span class="figure muted">at ${duration(log.t)}</span>
  `;
}

function Rows({ trace, moment, onOpen }) {
  const [showsAll, setShowsAll] = useState(false);
  const [view, setView] = useState({ top: 0, height: 1200 });
  const [cursor, setCursor] = useState(null);
  const list = useRef();
  useTicking(trace, moment);
  const rows = useMemo(() => rowsOf(trace, showsAll), [trace, trace.length, showsAll]);
  const at = cursor ? rows.findIndex((row) => (row.step ?? row.log) === cursor) : -1;
  const seconds = trace.clockAt(trace.length) || 1;
  const percent = (time) => `${(100 * time) / seconds}%`;
  const look = () => setView({ top: list.current.scrollTop, height: Math.max(innerHeight, 1200) });
  const first = Math.max(0, Math.floor(view.top / ROW) - SPARE_ROWS);

  useLayoutEffect(() => {
    if (at < 0) return;
    const box = list.current;
    box.scrollTop = Math.min(at * ROW, Math.max(box.scrollTop, (at + 1) * ROW - box.clientHeight));
    look();
  }, [cursor]);

  function onKeyDown(event) {
    const page = Math.floor(list.current.clientHeight / ROW);
    const to = {
      ArrowDown: at + 1,
      ArrowUp: at - 1,
      PageDown: at + page,
      PageUp: at - page,
      Home: 0,
      End: Infinity,
    }[event.key];
    if (to === undefined) return;
    event.preventDefault();
    const row = rows[Math.max(0, Math.min(to, rows.length - 1))];
    setCursor(row.step ?? row.log);
  }

  function close() {
    setCursor(null);
    list.current.focus();
  }

  const { step, log } = rows[at] ?? {};
  return html`<div class="column" onKeyDown=${({ key }) => key === "Escape" && close()}>
    <div class="timeline-head">
      <span class="muted"
        >${counted(trace.steps.length, "step")} in ${duration(trace.clockAt(trace.length))}</span
      >
      <label
        ><input type="checkbox" checked=${showsAll} onChange=${() => setShowsAll(!showsAll)} />Show
        every step</label
      >
    </div>
    <div
      class="timeline"
      ref=${list}
      role="listbox"
      tabindex="0"
      aria-label="Steps"
      aria-activedescendant=${at >= 0 ? `row-${at}` : null}
      onScroll=${look}
      onKeyDown=${onKeyDown}
    >
      <div style=${{ height: `${rows.length * ROW}px` }}>
        ${rows.slice(first, first + view.height / ROW + 2 * SPARE_ROWS).map((row, offset) => {
          const position = first + offset;
          return html`<div
            class="row"
            key=${position}
            id="row-${position}"
            style=${{ top: `${position * ROW}px` }}
            role="option"
            aria-selected=${position === at}
            aria-posinset=${position + 1}
            aria-setsize=${rows.length}
            onClick=${() => setCursor(position === at ? null : (row.step ?? row.log))}
          >
            <${row.step ? StepRow : LogRow} ...${{ ...row, trace, moment, percent }} />
          </div>`;
        })}
      </div>
    </div>
    ${
      at >= 0 &&
      html`<${Details}
        title=${step?.title ?? log.source}
        note=${log?.message}
        drawing=${step?.flow?.drawing}
        line=${step?.place?.line}
        span=${step?.place && spanOf(step.place)}
        trace=${trace}
        steps=${step?.started < moment ? [step] : []}
        moment=${moment}
        onOpen=${onOpen}
        onClose=${close}
      />`
    }
  </div>`;
}

export function Timeline(props) {
  return props.trace?.steps.length
    ? html`<${Rows} ...${props} />`
    : html`<${Empty} icon="timeline"
        >The steps of a run appear here, with the time that each took.<//
      >`;
}
