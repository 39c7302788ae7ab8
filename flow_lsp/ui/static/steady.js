// A button that takes no click which was aimed at what was in its place a moment before.

import { useLayoutEffect, useRef, useState } from "preact/hooks";
import { html } from "view/html.js";

/** As long as the usual double click may take. */
const SETTLING_MS = 500;

/** Whether an element has stayed where it is for a moment. The reader's own scrolling is no move. */
function useSteadiness(element) {
  const [isSteady, setSteady] = useState(false);
  useLayoutEffect(() => {
    let place, timer;
    const measure = () => {
      const { left, top } = element.current.getBoundingClientRect();
      return `${Math.round(left)} ${Math.round(top)}`;
    };
    const follow = () => (place = measure());
    function check() {
      if (place === measure()) return;
      follow();
      setSteady(false);
      clearTimeout(timer);
      timer = setTimeout(() => setSteady(true), SETTLING_MS);
    }
    check();
    // The page scrolls itself only as it renders, so the observer runs before that scroll's event.
    const observer = new MutationObserver(check);
    const everything = { subtree: true, childList: true, attributes: true, characterData: true };
    observer.observe(document.body, everything);
    addEventListener("scroll", follow, true);
    addEventListener("resize", follow);
    return () => {
      clearTimeout(timer);
      observer.disconnect();
      removeEventListener("scroll", follow, true);
      removeEventListener("resize", follow);
    };
  }, []);
  return isSteady;
}

/** Give it a `key` for what it does, so that it settles again when that changes. */
export function SteadyButton({ onClick, children, ...rest }) {
  const button = useRef();
  const isSteady = useSteadiness(button);
  const wasPressedEarly = useRef(false);
  function click(event) {
    const isByKey = event.detail === 0 && document.activeElement === button.current;
    const isEarly = !isSteady || (event.detail > 0 && wasPressedEarly.current);
    if (!isByKey && (isEarly || event.detail > 1)) event.preventDefault();
    else onClick?.(event);
  }
  return html`<button
    ...${rest}
    ref=${button}
    aria-disabled=${!isSteady}
    onPointerDown=${() => (wasPressedEarly.current = !isSteady)}
    onClick=${click}
  >
    ${children}
  </button>`;
}
