// Time passes in a run that is under way, whether or not a record comes.

import { useEffect, useState } from "preact/hooks";

const TICK_MS = 100;

/** Draws the component again and again while it shows the present of such a run. */
export function useTicking(trace, moment) {
  const [, redraw] = useState();
  const isLive = Boolean(trace?.isLiveAt(moment));
  useEffect(() => {
    if (!isLive) return;
    const timer = setInterval(() => redraw({}), TICK_MS);
    return () => clearInterval(timer);
  }, [isLive]);
}
