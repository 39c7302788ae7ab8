// Where a message is written.

import { useLayoutEffect, useState } from "preact/hooks";
import { html } from "view/html.js";
import { Icon } from "view/icons.js";

/** `onSend` tells whether the message was taken. With `onStop`, a turn is under way. */
export function Composer({ box, onSend, onStop }) {
  const [text, setText] = useState("");
  useLayoutEffect(() => {
    box.current.style.height = "0";
    box.current.style.height = `${box.current.scrollHeight}px`;
  }, [text]);

  async function send(event) {
    event.preventDefault();
    if (onStop || !text.trim()) return;
    setText("");
    if (!(await onSend(text))) setText((since) => since || text);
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
        ? html`<button
            type="button"
            class="button"
            aria-label="Stop"
            title="Stop"
            onClick=${onStop}
          >
            <${Icon} name="stop" />
          </button>`
        : html`<button
            class="button primary"
            aria-label="Send"
            title="Send"
            disabled=${!text.trim()}
          >
            <${Icon} name="send" />
          </button>`
    }
  </form>`;
}
