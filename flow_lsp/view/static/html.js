// The template tag of all components. What is put into a template is text, never markup.

import htm from "htm";
import { h } from "preact";

export const html = htm.bind(h);

export const classes = (...names) => names.filter(Boolean).join(" ");

/** One of our own messages, in which backticks mark names. */
export const prose = (text = "") => text.split(/`([^`\n]+)`/).map((part, at) => (at % 2 ? html`<code>${part}</code>` : part));
