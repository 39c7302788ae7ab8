// What the server says about the files that it serves.

import { html, prose } from "view/html.js";

export function Notices({ overview: { notices } }) {
  return notices.map(
    (text) => html`<p class="notice warn banner" role="status">${prose(text)}</p>`,
  );
}

export function Errors({ flow }) {
  return html`<div class="notice failure bad">
    <p>
      <strong>It cannot run.</strong> Its file, or one that it uses, has errors. The page follows
      your edits.
    </p>
    ${flow.errors.map((text) => html`<p>${prose(text)}</p>`)}
  </div>`;
}
