// The editor of a conversation's state. It stays text here, so large numbers keep their digits.

import { useState } from "preact/hooks";
import { html } from "view/html.js";
import { Empty } from "view/icons.js";

export function StateEditor({ state, onSave }) {
  const [draft, setDraft] = useState(null);
  const [notice, setNotice] = useState(null);
  if (state === undefined)
    return html`<${Empty} icon="state"
      >What the conversation remembers appears here, where you can edit it.<//
    >`;

  async function save(event) {
    event.preventDefault();
    if (!draft) return;
    try {
      await onSave(draft.before, draft.after);
      setDraft(null);
      setNotice({ tone: "good", text: "Saved." });
    } catch (error) {
      setNotice({ tone: "bad", text: `Not saved: ${error.message}` });
    }
  }

  function edit(after) {
    setDraft(after === null ? null : { before: draft?.before ?? state, after });
    setNotice(null);
  }

  return html`<form class="pane state" onSubmit=${save}>
    <p class="muted">What this conversation remembers, as JSON. The next turn reads it.</p>
    <textarea
      aria-label="State as JSON"
      aria-invalid=${notice?.tone === "bad"}
      spellcheck=${false}
      value=${draft?.after ?? state}
      onInput=${({ target }) => edit(target.value)}
      onKeyDown=${(event) => event.key === "Enter" && (event.ctrlKey || event.metaKey) && save(event)}
    />
    <div role="status">${notice && html`<p class="notice ${notice.tone}">${notice.text}</p>`}</div>
    <div class="actions">
      <button class="button primary" disabled=${!draft}>Save</button>
      <button class="button" type="button" disabled=${!draft} onClick=${() => edit(null)}>
        Revert
      </button>
    </div>
  </form>`;
}
