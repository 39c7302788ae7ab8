// The lists of conversations and of flows.

import { html } from "view/html.js";
import { Icon, Logo } from "view/icons.js";
import { linkTo } from "ui/routes.js";

/** A list is one stop of the Tab key, and the arrows move inside it. */
function Links({ title, links }) {
  const stop = links.find((link) => link.isCurrent) ?? links[0];
  function onKeyDown(event) {
    const item = event.target.closest("li");
    const next = { ArrowDown: item.nextElementSibling, ArrowUp: item.previousElementSibling }[
      event.key
    ];
    if (next) event.preventDefault();
    next?.firstElementChild.focus();
  }
  return (
    links.length > 0 &&
    html`<section class="links">
      <h2>${title}</h2>
      <ul aria-label=${title} onKeyDown=${onKeyDown}>
        ${links.map(
          (link) =>
            html`<li key=${linkTo(link.route)}>
              <a
                href=${linkTo(link.route)}
                title=${link.hint}
                tabindex=${link === stop ? 0 : -1}
                aria-current=${link.isCurrent ? "page" : null}
              >
                <${Icon} name=${link.icon} /><span class="clipped spacer">${link.text}</span>
                ${link.isWrong && html`<span class="badge bad">errors</span>`}
              </a>
            </li>`,
        )}
      </ul>
    </section>`
  );
}

export function Sidebar({
  overview: { title, conversations, flows },
  route,
  form,
  canChat,
  onLeave,
}) {
  const talks = conversations.map(({ id, title, isBusy }) => ({
    route: { conversation: id },
    text: title || "Untitled",
    hint: title,
    icon: isBusy ? "spinner" : "chat",
    isCurrent: id === route.conversation,
  }));
  const forms = flows.map((flow) => ({
    route: { form: flow.key },
    text: flow.title,
    hint: [flow.description, flow.file].filter(Boolean).join("\n"),
    icon: "graph",
    isCurrent: flow === form,
    isWrong: !flow.runs,
  }));
  return html`<nav
    class="column sidebar"
    onClick=${({ target }) => target.closest("a") && onLeave()}
  >
    <header class="bar"><${Logo} /><strong class="clipped">${title}</strong></header>
    ${canChat && html`<a class="button" href="#"><${Icon} name="plus" />New conversation</a>`}
    <${Links} title="Conversations" links=${talks} />
    <${Links} title="Flows" links=${forms} />
  </nav>`;
}
