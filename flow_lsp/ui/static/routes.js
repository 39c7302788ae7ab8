// Where the page is, kept after the `#` of its address: a `conversation`, a `form`, or a new `chat`.

import { stored } from "view/theme.js";

export const currentRoute = () => Object.fromEntries(new URLSearchParams(location.hash.slice(1)));

export const linkTo = (route) => `#${new URLSearchParams(route)}`;

export function go(route) {
  location.hash = linkTo(route);
}

/** A flow's key changes when a namesake appears, so the tab remembers what each key stood for. */
export function findFlow(flows, key) {
  const id = stored("sessionStorage", `flow.key ${key}`);
  const flow =
    flows.find((each) => [each.key, each.id].includes(key)) ?? flows.find((each) => each.id === id);
  if (flow) stored("sessionStorage", `flow.key ${key}`, flow.id);
  return flow;
}
