// The template tag of all components. What is put into a template is text, never markup.

import htm from "htm";
import { h } from "preact";

const build = htm.bind(h);
const spaced = new WeakMap();

/** A line break counts as a space, as in HTML. Left to itself, htm would join the words around it. */
export function html(strings, ...values) {
  if (!spaced.has(strings))
    spaced.set(
      strings,
      strings.map((text) => text.replace(/\s*\n\s*/g, " ")),
    );
  return build(spaced.get(strings), ...values);
}

export const classes = (...names) => names.filter(Boolean).join(" ");

/** One of our own messages, in which backticks mark names. */
export const prose = (text = "") =>
  text.split(/`([^`\n]+)`/).map((part, at) => (at % 2 ? html`<code>${part}</code>` : part));
