// What has been typed and not yet sent. It lasts as long as the tab, through reloads.

import { useState } from "preact/hooks";
import { stored } from "view/theme.js";

const drafts = new Map();

function recalled(key) {
  try {
    return JSON.parse(stored("sessionStorage", `flow.draft ${key}`));
  } catch {
    return null;
  }
}

export const draftOf = (key) => drafts.get(key) ?? recalled(key);

/** `storable` is the draft less its secrets, which stay in memory. */
export function keepDraft(key, draft, storable = draft) {
  drafts.set(key, draft);
  stored("sessionStorage", `flow.draft ${key}`, JSON.stringify(storable));
}

export function useDraft(key, empty, withoutSecrets = (draft) => draft) {
  const [, redraw] = useState();
  function change(draft) {
    keepDraft(key, draft, withoutSecrets(draft));
    redraw({});
  }
  return [draftOf(key) ?? empty, change];
}
