// The controls of a form. A value is the text that was typed, or for a group an object of those.

import { useId } from "preact/hooks";
import { html } from "view/html.js";

const rowsFor = (text, fewest) => Math.min(12, Math.max(fewest, text.split("\n").length));

function Control({ field: { control, stream, choices, hint }, value = "", onChange, ...rest }) {
  const shared = {
    ...rest,
    value,
    placeholder: hint,
    spellcheck: false,
    onInput: ({ target }) => onChange(target.value),
  };
  if (stream)
    return html`<textarea
      ...${shared}
      rows=${rowsFor(value, 3)}
      class=${control === "json" ? "code" : ""}
      placeholder="One value on each line"
    />`;
  if (control === "choice") {
    return html`<select ...${rest} value=${value} onChange=${shared.onInput}>
      <option value="">${hint ? `${hint} (the default)` : "Not given"}</option>
      ${choices.map((choice) => html`<option value=${choice}>${choice}</option>`)}
    </select>`;
  }
  if (control === "secret") return html`<input type="password" autocomplete="off" ...${shared} />`;
  if (control === "number") return html`<input type="text" inputmode="decimal" ...${shared} />`;
  function onKeyDown(event) {
    if (control !== "text" || event.key !== "Enter" || event.shiftKey || event.isComposing) return;
    event.preventDefault();
    event.target.form.requestSubmit();
  }
  const rows = rowsFor(value, control === "json" ? 2 : 1);
  return html`<textarea
    ...${shared}
    rows=${rows}
    class=${control === "json" ? "code" : ""}
    onKeyDown=${onKeyDown}
  />`;
}

function Field({ field, value, onChange, isNeeded }) {
  const id = useId();
  const required = isNeeded && Boolean(field.required);
  const heading = html`
    <code class="muted clipped">${field.type}${field.stream && " stream"}</code>
    ${field.required && html`<span class="badge">required</span>`}
  `;
  const note = field.description && html`<p class="muted" id="${id}-note">${field.description}</p>`;
  if (field.control === "group") {
    return html`<div class="field" role="group" aria-labelledby=${id}>
      <div class="field-head"><label id=${id}>${field.name}</label>${heading}</div>
      ${note}
      <div class="fields nested">
        <${Fields}
          fields=${field.fields}
          values=${value}
          onChange=${onChange}
          isNeeded=${required}
        />
      </div>
    </div>`;
  }
  return html`<div class="field">
    <div class="field-head"><label for=${id}>${field.name}</label>${heading}</div>
    ${note}
    <${Control}
      id=${id}
      aria-describedby=${note ? `${id}-note` : null}
      required=${required}
      field=${field}
      value=${value}
      onChange=${onChange}
    />
  </div>`;
}

/** Without `isNeeded` the whole group may be left empty. */
export function Fields({ fields, values = {}, onChange, isNeeded = true }) {
  return fields.map((field) => {
    const value = Object.hasOwn(values, field.name) ? values[field.name] : undefined;
    const change = (typed) => onChange({ ...values, [field.name]: typed });
    return html`<${Field}
      key=${field.name}
      field=${field}
      value=${value}
      onChange=${change}
      isNeeded=${isNeeded}
    />`;
  });
}
