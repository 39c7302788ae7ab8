// The page of `flow ui`: it connects, and shows a conversation or a form.

import { render } from "preact";
import { useEffect, useLayoutEffect, useMemo, useState } from "preact/hooks";
import { classes, html, prose } from "view/html.js";
import { Empty, Icon, Logo, Tool } from "view/icons.js";
import { useAnswer, useChanges } from "ui/asking.js";
import { ChatView } from "ui/chat.js";
import { Connection } from "ui/connection.js";
import { FormView } from "ui/form.js";
import { Notices } from "ui/notices.js";
import { currentRoute, findFlow, linkTo } from "ui/routes.js";
import { Sidebar } from "ui/sidebar.js";

function Lock({ isRefused, onToken }) {
  function submit(event) {
    event.preventDefault();
    const typed = event.target.elements.token.value.trim();
    onToken(typed.match(/https?:\/\/\S*[#&]token=([^&\s]+)/)?.[1] ?? typed);
  }
  return html`<main class="column">
    <form class="welcome lock" onSubmit=${submit}>
      <${Logo} />
      <h1>This page needs its token</h1>
      <p class="muted">
        Paste the address that the server printed, or the value of <code>FLOW_TOKEN</code>.
      </p>
      <input
        type="password"
        name="token"
        aria-label="Token"
        placeholder="Token"
        autocomplete="off"
        required
        ref=${(input) => input?.focus()}
      />
      ${isRefused && html`<p class="notice bad" role="alert">The server does not take that token. Unless it is given one, it makes a new one at each start.</p>`}
      <button class="button primary">Connect</button>
    </form>
  </main>`;
}

function Workspace({ server, route }) {
  const [overview, refreshOverview, problem] = useAnswer(server, "overview", {});
  useChanges(server, refreshOverview);
  const [showsMenu, setShowsMenu] = useState(false);
  useEffect(() => void (overview && (document.title = overview.title)), [overview?.title]);
  useEffect(() => void refreshOverview(), [route]);
  useEffect(() => void (showsMenu && document.querySelector(".sidebar a")?.focus()), [showsMenu]);
  if (!overview)
    return (
      problem && html`<main class="column"><${Empty} icon="fail">${problem.message}<//></main>`
    );

  const canChat = overview.picks || overview.flows.some((flow) => flow.chats);
  const usual =
    canChat || route.conversation || route.form
      ? undefined
      : (overview.flows.find((flow) => flow.runs) ?? overview.flows[0]);
  const form = route.form ? findFlow(overview.flows, route.form) : usual;
  const isMissing = !form && (route.form || (!canChat && !route.conversation));
  const menu = html`<span class="menu"
    ><${Tool}
      icon="menu"
      label="Conversations and flows"
      aria-expanded=${showsMenu}
      onClick=${() => setShowsMenu(!showsMenu)}
  /></span>`;
  const shared = { server, overview, refreshOverview, menu };
  const hideMenu = () => setShowsMenu(false);
  return html`<div
    class=${classes("app", showsMenu && "shows-menu")}
    onKeyDown=${({ key }) => key === "Escape" && hideMenu()}
  >
    <${Sidebar}
      overview=${overview}
      route=${route}
      form=${form}
      canChat=${canChat}
      onLeave=${hideMenu}
    />
    <div class="veil" onClick=${hideMenu} />
    ${form && html`<${FormView} key=${form.id} flow=${form} ...${shared} />`}
    ${
      isMissing &&
      html`<main class="column middle">
        <header class="bar">${menu}</header>
        <${Notices} overview=${overview} /><${Empty} icon="graph"
          >${route.form ? `No one flow goes by the name ${route.form} now. Choose one from the list.` : "There is no flow."}<//
        >
      </main>`
    }
    ${!form && !isMissing && html`<${ChatView} route=${route} ...${shared} />`}
  </div>`;
}

function App() {
  const [link, setLink] = useState({ state: "new", visit: 0 });
  const [route, setRoute] = useState({});
  const [complaint, setComplaint] = useState(null);
  const connection = useMemo(
    () =>
      new Connection((state) =>
        setLink(({ visit }) => ({ state, visit: visit + (state === "open") })),
      ),
    [],
  );

  useLayoutEffect(() => {
    function arrive(event) {
      const { token, ...rest } = currentRoute();
      // The token leaves the address at once, so that neither a bookmark nor a screen shows it.
      if (token) history.replaceState(null, "", linkTo(rest));
      if (token || !event) connection.connect(token);
      setRoute(rest);
      setComplaint(null);
    }
    arrive();
    addEventListener("hashchange", arrive);
    // Another tab may have changed things meanwhile, so everything is asked again.
    document.addEventListener("visibilitychange", () => {
      if (!document.hidden)
        setLink((now) => ({ ...now, visit: now.visit + (now.state === "open") }));
    });
  }, []);

  if (["locked", "refused"].includes(link.state)) {
    return html`<${Lock}
      isRefused=${link.state === "refused"}
      onToken=${(token) => connection.connect(token)}
    />`;
  }
  const server = {
    ask: connection.ask,
    visit: link.visit,
    complain: (error) => void setComplaint(error.message),
  };
  return html`
    ${link.visit > 0 && html`<${Workspace} server=${server} route=${route} />`}
    <div class="toasts" role="alert">
      ${link.state === "lost" && html`<p class="notice warn"><${Icon} name="spinner" />The server cannot be reached. Trying again.</p>`}
      ${complaint && html`<p class="notice bad"><span>That did not work: ${prose(complaint)}</span><${Tool} icon="cross" label="Dismiss" onClick=${() => setComplaint(null)} /></p>`}
    </div>
  `;
}

export function main(_, root) {
  render(html`<${App} />`, root);
}
