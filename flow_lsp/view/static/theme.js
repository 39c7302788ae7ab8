// Light or dark: as the system is, until the reader chooses.

import { useLayoutEffect, useState } from "preact/hooks";
import { html } from "view/html.js";
import { Tool } from "view/icons.js";

const KEY = "flow.theme";
const system = matchMedia("(prefers-color-scheme: dark)");

/** A browser may refuse storage, above all to a page that is opened from a file. */
export function stored(kind, key, value) {
  try {
    return value === undefined ? window[kind].getItem(key) : window[kind].setItem(key, value);
  } catch {
    return null;
  }
}

const preferred = () => stored("localStorage", KEY) ?? (system.matches ? "dark" : "light");
document.body.dataset.theme = preferred();

export function ThemeSwitch() {
  const [theme, setTheme] = useState(preferred);
  useLayoutEffect(() => {
    system.onchange = () => setTheme(preferred());
    document.body.dataset.theme = theme;
  }, [theme]);
  const other = theme === "dark" ? "light" : "dark";
  const choose = () => {
    stored("localStorage", KEY, other);
    setTheme(other);
  };
  return html`<${Tool}
    icon=${other === "dark" ? "moon" : "sun"}
    label="Use the ${other} theme"
    onClick=${choose}
  />`;
}
