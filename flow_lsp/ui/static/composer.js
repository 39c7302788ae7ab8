// Where a message is written.

import { useLayoutEffect } from "preact/hooks";
import { html } from "view/html.js";
import { Icon } from "view/icons.js";
import { draftOf, useDraft } from "ui/drafts.js";
import { SteadyButton } from "ui/steady.js";

/** `onSend` tells whether the message was taken. With `onStop`, a turn is under way. */
export function Composer({ box, draftKey, onSend, onStop }) {
  const [text, setText] = useDraft(draftKey, "");
  useLayoutEffect(() => {
    box.current.style.height = "0";
    box.current.style.height = `${box.current.scrollHeight}px`;
  }, [text]);

  async function send(event) {
    event.preventDefault();
    if (onStop || !text.trim()) return;
    setText("");
    if (!(await onSend(text))) setText(draftOf(draftKey) || text);
  }

  return html`<form class="composer" onSubmit=${send}>
    <textarea
      ref=${box}
      rows="1"
      aria-label="Message"
      placeholder="Write a message"
      value=${text}
      onInput=${({ target }) => setText(target.value)}
      onKeyDown=${(event) => event.key === "Enter" && !event.shiftKey && !event.isComposing && send(event)}
    />
    ${
      onStop
        ? html`<${SteadyButton}
            key="stop"
            type="button"
            class="button"
            aria-label="Stop"
            title="Stop"
            onClick=${onStop}
          >
            <${Icon} name="stop" />
          <//>`
        : html`<${SteadyButton}
            key="send"
            class="button primary"
            aria-label="Send"
            title="Send"
            disabled=${!text.trim()}
          >
            <${Icon} name="send" />
          <//>`
    }
  </form>`;
}
