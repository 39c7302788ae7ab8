// Moves through a run, from one change to the next.

import { useEffect, useState } from "preact/hooks";
import { html } from "view/html.js";
import { Tool } from "view/icons.js";
import { useTicking } from "ui/clock.js";
import { duration } from "ui/format.js";

/** Most runs are over in a blink, so playing goes by steps and not by the clock. */
const [SLOWEST_MS, FASTEST_MS, WHOLE_MS] = [260, 60, 20_000];

/** The moment `Infinity` is the end, wherever that comes to be. */
export function Scrubber({ trace: { stops }, trace, moment, onMove }) {
  const [isPlaying, setPlaying] = useState(false);
  const last = stops.length - 1;
  const at = stops.findLastIndex((stop) => stop.moment <= moment);
  const move = (to) => onMove(to >= last ? Infinity : stops[Math.max(0, to)].moment);
  const pause = Math.max(FASTEST_MS, Math.min(SLOWEST_MS, WHOLE_MS / stops.length));

  useEffect(() => {
    if (!isPlaying) return;
    if (at >= last) return setPlaying(false);
    const timer = setTimeout(
      () => move(at + Math.ceil((stops.length * pause) / WHOLE_MS - 0.01)),
      pause,
    );
    return () => clearTimeout(timer);
  }, [isPlaying, at]);

  useTicking(trace, moment);

  function toggle() {
    if (!isPlaying && at >= last) move(0);
    setPlaying(!isPlaying);
  }

  function seek(to) {
    setPlaying(false);
    move(to);
  }

  return html`<div class="scrubber" role="group" aria-label="Replay">
    <${Tool} icon="back" label="Step back" onClick=${() => seek(at - 1)} />
    <${Tool}
      icon=${isPlaying ? "pause" : "play"}
      label=${isPlaying ? "Pause" : "Play"}
      onClick=${toggle}
    />
    <${Tool} icon="next" label="Step forward" onClick=${() => seek(at + 1)} />
    <input
      type="range"
      aria-label="Moment of the run"
      aria-valuetext=${stops[at].caption}
      min="0"
      max=${last}
      value=${at}
      onInput=${({ target }) => seek(target.valueAsNumber)}
    />
    <span class="caption clipped">${stops[at].caption}</span>
    <span class="figure muted">${duration(trace.clockAt(moment))}</span>
  </div>`;
}
