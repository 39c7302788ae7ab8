// The tabs beside a run, and its scrubber.

import { useState } from "preact/hooks";
import { classes, html } from "view/html.js";
import { Icon, Tool } from "view/icons.js";
import { ThemeSwitch } from "view/theme.js";
import { Cost } from "ui/cost.js";
import { GraphTab } from "ui/graph-tab.js";
import { Scrubber } from "ui/scrubber.js";
import { Timeline } from "ui/timeline.js";

/** The moment that is shown of a trace. It goes back to the end when the trace is another. */
export function useMoment(trace) {
  const [held, hold] = useState({});
  return [
    trace && held.trace === trace ? held.moment : Infinity,
    (moment) => hold({ trace, moment }),
  ];
}

/** `children` are the State tab, if there is one. */
export function Inspector({ trace, moment, onMove, preview, conversation, onSave, children }) {
  const [tab, setTab] = useState("Graph");
  const [flow, setFlow] = useState(null);
  const [isWide, setWide] = useState(false);
  const names = ["Graph", "Timeline", "Cost", ...(children ? ["State"] : [])];
  const shown = { trace, moment: Math.min(moment, trace?.length ?? 0) };

  function onKeyDown(event) {
    const at = names.indexOf(tab);
    const to = { ArrowRight: at + 1, ArrowLeft: at - 1, Home: 0, End: -1 }[event.key];
    if (to === undefined) return;
    const name = names.at(to % names.length);
    setTab(name);
    document.getElementById(`tab-${name}`).focus();
  }

  // On a narrow screen the panel lies below the fold.
  const show = (name) => (event) => {
    setTab(name);
    event.target.closest("aside").scrollIntoView({ block: "nearest", behavior: "smooth" });
  };

  function open(called) {
    setFlow(called);
    setTab("Graph");
  }

  return html`<aside class=${classes("column inspector", isWide && "wide")} aria-label="The run">
    <header class="bar">
      <div class="tabs" role="tablist" onKeyDown=${onKeyDown}>
        ${names.map(
          (name) =>
            html`<button
              role="tab"
              id="tab-${name}"
              aria-controls="panel"
              aria-selected=${name === tab}
              tabindex=${name === tab ? 0 : -1}
              onClick=${show(name)}
            >
              <${Icon} name=${name.toLowerCase()} />${name}
            </button>`,
        )}
      </div>
      ${onSave && html`<${Tool} icon="download" label="Save this run as a page" onClick=${onSave} />`}
      <${Tool}
        icon=${isWide ? "narrow" : "widen"}
        label="Widen this panel"
        aria-pressed=${isWide}
        onClick=${() => setWide(!isWide)}
      />
      <${ThemeSwitch} />
    </header>
    <div class="column panel" id="panel" role="tabpanel" aria-labelledby="tab-${tab}">
      ${tab === "Graph" && html`<${GraphTab} ...${shown} preview=${preview} chosen=${flow} onChoose=${setFlow} />`}
      ${tab === "Timeline" && html`<${Timeline} ...${shown} onOpen=${open} />`}
      ${tab === "Cost" && html`<${Cost} ...${shown} conversation=${conversation} />`}
      ${children && html`<div class="column" hidden=${tab !== "State"}>${children}</div>`}
    </div>
    ${trace?.length > 0 && tab !== "State" && html`<${Scrubber} ...${shown} onMove=${onMove} />`}
  </aside>`;
}
