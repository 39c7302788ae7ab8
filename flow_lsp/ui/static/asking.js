// Hooks that ask the server. `server` has `ask`, `complain`, and a `visit` that changes when all must be asked again.

import { useEffect, useMemo, useRef, useState } from "preact/hooks";
import { Lost } from "ui/connection.js";
import { Trace } from "ui/trace.js";

const LOOK_MS = 1000;

/** The answer to a question, an error instead, and a function that asks again. No `fields`, no question. */
export function useAnswer(server, name, fields) {
  const key = JSON.stringify(fields);
  const [got, setGot] = useState({});
  const latest = useRef(0);
  async function refresh() {
    if (!fields) return;
    const number = ++latest.current;
    const outcome = await server.ask(name, fields).then(
      (answer) => ({ answer }),
      (error) => ({ error }),
    );
    if (number === latest.current && !(outcome.error instanceof Lost)) setGot({ key, ...outcome });
  }
  useEffect(() => void refresh(), [key, server.visit]);
  return got.key === key ? [got.answer, refresh, got.error] : [undefined, refresh];
}

/** Calls `onChange` when files are edited, or a run starts, asks or ends. */
export function useChanges(server, onChange) {
  useEffect(() => {
    let known, timer;
    let isWanted = true;
    async function look() {
      const now = document.hidden ? null : await server.ask("changes").catch(() => null);
      if (!isWanted) return;
      if (now && JSON.stringify(now) !== known) {
        known = JSON.stringify(now);
        onChange();
      }
      timer = setTimeout(look, LOOK_MS);
    }
    look();
    return () => {
      isWanted = false;
      clearTimeout(timer);
    };
  }, [server.visit]);
}

/** The graph of a listed flow, for the time before it has run. `loads` changes with its file. */
export function usePreview(server, flow, loads) {
  const [drawing] = useAnswer(server, "draw", flow && { flow: flow.id, loads });
  return useMemo(() => {
    const diagram = drawing?.flows.find((each) => each.flow === flow.flow);
    return diagram && { drawing, diagram };
  }, [drawing]);
}

/** Follows a run to its end, and then calls `onEnd`. */
export function useRun(server, id, onEnd) {
  const run = useMemo(
    () => id && { id, trace: new Trace(), version: -1, outputs: [], questions: [] },
    [id],
  );
  const [, redraw] = useState();
  useEffect(() => {
    let isWanted = Boolean(run);
    (async () => {
      while (isWanted && !run.status) {
        const asked = { run: id, version: run.version, known: run.trace.length };
        const gone = (error) =>
          error instanceof Lost
            ? null
            : { questions: [], status: { code: "UNAVAILABLE", message: error.message } };
        const news = await server.ask("follow", asked).catch(gone);
        if (!news || !isWanted) return;
        const { records = [], elapsed, ...rest } = news;
        if (elapsed) run.trace.setElapsed(elapsed);
        run.trace.add(records);
        Object.assign(run, rest);
        run.trace.isClosed = Boolean(run.status);
        redraw({});
        if (run.status) onEnd?.(run);
      }
    })();
    return () => (isWanted = false);
  }, [run, server.visit]);
  return run;
}

export function controlsOf(server, run) {
  return {
    decide: (approval, approved) =>
      server.ask("decide", { run: run.id, approval, approved }).catch(server.complain),
    stop: () => server.ask("stop", { run: run.id }).catch(server.complain),
  };
}

/** Has the browser save a page that replays a run. */
export async function saveReplay(server, fields, name) {
  const page = await server.ask("save", fields).catch(server.complain);
  if (!page) return;
  const href = URL.createObjectURL(new Blob([page], { type: "text/html" }));
  Object.assign(document.createElement("a"), { href, download: `${name}.html` }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}
