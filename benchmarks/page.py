"""Time the replay page on a graph of 200 calls and a trace of 10,000 steps, beside a small one.

Each figure is the median of some rounds, in milliseconds from the act to the next painted frame.
It needs chromium on the PATH: `python -m benchmarks.page`.
"""

import asyncio
import tempfile
from pathlib import Path
from statistics import median
from time import perf_counter
from typing import Any

from flow_lsp import RunOptions, flow
from flow_lsp.runtime.tracing.files import decode_trace
from flow_lsp.ui.pages import replay_page
from tests.browser.pages import chromium
from tests.view.samples import repeated_chain

ROUNDS = 3
SIZES = {"small": (10, 1), "large": (200, 13)}
"""The calls of a flow, and how often it is run."""
TIMED = """async (code) => {
  const painted = () => new Promise((done) => requestAnimationFrame(() => setTimeout(done)));
  const find = (selector) => document.querySelector(selector);
  const set = (selector, value, event) => {
    find(selector).value = value;
    find(selector).dispatchEvent(new Event(event));
  };
  await painted();
  const began = performance.now();
  new Function("find", "set", code)(find, set);
  await painted();
  return performance.now() - began;
}"""
ACTS = {
    "draw the long flow": "set('.flow-choice', 'long', 'change')",
    "scrub its graph": "set('[type=range]', find('[type=range]').max / 2, 'input')",
    "open the timeline": "find('#tab-Timeline').click()",
    "scroll the timeline": "find('.timeline').scrollTop = 1e5",
}


def write_page(folder: Path, calls: int, passes: int) -> Path:
    trace, page = folder / "run.jsonl", folder / f"{calls}.html"
    plan = flow.loads(repeated_chain(calls))["many"]
    asyncio.run(plan.invoke(xs=list(range(passes)), run_options=RunOptions(trace=trace)))
    page.write_text(replay_page(decode_trace(trace.read_bytes(), ""), ""), "utf-8")
    return page


def one_round(browser: Any, path: Path) -> dict[str, float]:
    page = browser.new_page(viewport={"width": 1440, "height": 900}, bypass_csp=True)
    began = perf_counter()
    page.goto(path.as_uri())
    page.locator(".node").first.wait_for()
    times = {"open the file": 1000 * (perf_counter() - began)}
    times |= {name: page.evaluate(TIMED, code) for name, code in ACTS.items()}
    page.close()
    return times


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        paths = [write_page(Path(folder), *size) for size in SIZES.values()]
        with chromium() as browser:
            small, large = ([one_round(browser, path) for _ in range(ROUNDS)] for path in paths)
    print(f"{'':20} {'small':>7} {'large':>7} {'ratio':>7}")
    for name in small[0]:
        few, many = (median(times[name] for times in side) for side in (small, large))
        print(f"{name:20} {few:7.0f} {many:7.0f} {many / few:7.1f}")


if __name__ == "__main__":
    main()
