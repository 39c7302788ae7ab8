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
                ${link.fault && html`<span class="badge bad">${link.fault}</span>`}
                ${link.isAsking && html`<span class="badge warn" title="Waits for approval">approval</span>`}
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
  const talks = conversations.map(({ id, title, isBusy, isAsking, isDamaged }) => ({
    route: { conversation: id },
    text: title || "Untitled",
    hint: title,
    icon: isAsking ? "shield" : isBusy ? "spinner" : "chat",
    isAsking,
    fault: isDamaged && "damaged",
    isCurrent: id === route.conversation,
  }));
  const forms = flows.map((flow) => ({
    route: { form: flow.key },
    text: flow.label,
    hint: [flow.description, flow.file].filter(Boolean).join("\n"),
    icon: "graph",
    isCurrent: flow === form,
    isAsking: flow.isAsking,
    fault: !flow.runs && "errors",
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
