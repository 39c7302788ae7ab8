// Icons, each one path on a grid of 24.

import { html } from "view/html.js";

const ring = (x, y, r) => `M${x - r} ${y}a${r} ${r} 0 1 0 ${2 * r} 0a${r} ${r} 0 1 0 ${-2 * r} 0`;

const PATHS = {
  logo: "M8 18V10a4 4 0 0 1 4-4h5M8 13h6",
  input: "M12 3v11M7.5 10l4.5 4.5 4.5-4.5M5 20h14",
  output: "M5 4h14M12 9v11M7.5 16l4.5 4.5 4.5-4.5",
  header: `M4 4h8l8 8-8 8-8-8z${ring(8.5, 8.5, 0.6)}`,
  node: "M5 6c0-3.5 14-3.5 14 0s-14 3.5-14 0v12c0 3.5 14 3.5 14 0V6",
  value: "M5 9h14M5 15h14",
  call: "M13 3 5 13.5h6L10.5 21 19 10.5h-6.5z",
  pipe: "M4 5h16l-6 7.5V19l-4 1.5v-8z",
  decision: "M12 3l9 9-9 9-9-9z",
  loop: "M20 12a8 8 0 1 1-3-6.2M18 2v4.5h-4.5",
  step: ring(12, 12, 5),
  fail: `${ring(12, 12, 9)}M12 7.5V13M12 16.5v.1`,
  remote: `${ring(12, 12, 9)}M3 12h18M12 3c-5 5-5 13 0 18 5-5 5-13 0-18`,
  shield: "M12 3 5 6v6c0 4.5 3 7.5 7 9 4-1.5 7-4.5 7-9V6z",
  check: "M5 12.5l4.5 4.5L19 7.5",
  cross: "M6 6l12 12M18 6 6 18",
  spinner: "M20 12a8 8 0 1 1-8-8",
  clock: `${ring(12, 12, 9)}M12 7v5l3 2`,
  plus: "M12 5v14M5 12h14",
  minus: "M5 12h14",
  fit: "M4 9V4h5M15 4h5v5M20 15v5h-5M9 20H4v-5",
  widen: "M14 4h6v6M20 4l-6.5 6.5M10 20H4v-6M4 20l6.5-6.5",
  narrow: "M20 10h-6V4M14 10l6-6M4 14h6v6M10 14l-6 6",
  sun: `${ring(12, 12, 4)}M12 2v2M12 20v2M2 12h2M20 12h2M5 5l1.4 1.4M17.6 17.6 19 19M5 19l1.4-1.4M17.6 6.4 19 5`,
  moon: "M20 14.5A8.5 8.5 0 1 1 9.5 4 7 7 0 0 0 20 14.5z",
  graph: "M9 3h6v5H9zM3 16h6v5H3zM15 16h6v5h-6zM12 8v4M6 16v-4h12v4",
  timeline: "M4 6h9M8 12h12M6 18h8",
  cost: `${ring(12, 12, 9)}M14.5 9.5c-1-2-5-1.5-5 .5s5 1.5 5 4-4 2.5-5 .5M12 6.5v11`,
  state: "M9 4C5 4 8.5 12 4 12c4.5 0 1 8 5 8M15 4c4 0 .5 8 5 8-4.5 0-1 8-5 8",
  chat: "M4 5h16v11h-9l-4.5 4v-4H4z",
  send: "M12 19V5M6 11l6-6 6 6",
  play: "M7 4.5v15l12-7.5z",
  pause: "M8 5v14M16 5v14",
  stop: "M7 7h10v10H7z",
  back: "M15 6l-6 6 6 6",
  next: "M9 6l6 6-6 6",
  bin: "M4 7h16M9 7V4h6v3M6.5 7l1 13h9l1-13",
  menu: "M4 6h16M4 12h16M4 18h16",
  download: "M12 4v11M7.5 11l4.5 4.5 4.5-4.5M4 16v4h16v-4",
};

export function Icon({ name }) {
  return html`<svg
    class="icon ${name === "spinner" ? name : ""}"
    viewBox="0 0 24 24"
    aria-hidden="true"
  >
    <path d=${PATHS[name]} />
  </svg>`;
}

/** A button that has only an icon. */
export function Tool({ icon, label, ...rest }) {
  return html`<button type="button" class="tool" title=${label} aria-label=${label} ...${rest}>
    <${Icon} name=${icon} />
  </button>`;
}

export const Logo = () => html`<span class="logo"><${Icon} name="logo" /></span>`;

export function Empty({ icon, children }) {
  return html`<div class="empty">
    <${Icon} name=${icon} />
    <p>${children}</p>
  </div>`;
}

/** The icon and the word for each state of a step. */
export const STATES = {
  idle: ["step", "not started"],
  waiting: ["clock", "waiting for input"],
  active: ["spinner", "running"],
  asking: ["shield", "waiting for approval"],
  done: ["check", "done"],
  failed: ["cross", "failed"],
  stopped: ["stop", "stopped"],
};
