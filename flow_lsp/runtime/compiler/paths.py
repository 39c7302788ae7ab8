"""How a durable run knows a call or a timer again: by names and positions, never by its line.

`payment[2]` is the step `payment` in the third pass of its loop, and `bonus/wire#2` the second
step named `wire` in the flow that the step `bonus` runs. `~1` marks the second attempt.
"""

from collections import Counter
from collections.abc import Callable
from weakref import WeakKeyDictionary

from flow_lsp.runtime.compiler.context import Context
from flow_lsp.runtime.compiler.frames import Frame
from flow_lsp.runtime.scheduling.fibers import Timer

_labels: WeakKeyDictionary[Context, Counter[str]] = WeakKeyDictionary()


def new_label(cx: Context, name: str) -> str:
    """The name, with a number if the flow has had it before."""
    counts = _labels.setdefault(cx, Counter())
    counts[name] += 1
    return name if counts[name] == 1 else f"{name}#{counts[name]}"


def path_of(frame: Frame, label: str) -> str:
    positions, each = "", frame
    while each.outer is not None:
        if each.position is not None:
            positions = f"[{each.position}]{positions}"
        each = each.outer
    caller = frame.instance.activation.path
    return f"{caller}/{label}{positions}" if caller else f"{label}{positions}"


def next_path_of(frame: Frame, label: str) -> str:
    """The path of the next use of an action in a stage. Uses are counted within each pass."""
    while frame.position is None and frame.outer is not None:
        frame = frame.outer
    key = label, "uses"
    count = frame[key] = frame.get(key, -1) + 1
    return f"{path_of(frame, label)}[{count}]"


def start_timer(frame: Frame, label: str, seconds: float, *, is_timeout: bool = False) -> Timer:
    if journal := frame.instance.run.journal:
        return journal.timer(path_of(frame, label), seconds, None, is_timeout=is_timeout)
    return Timer(frame.scheduler, seconds)


def clock_of(frame: Frame) -> Callable[[], float]:
    """Gives seconds that a replay reads again."""
    if journal := frame.instance.run.journal:
        return lambda: journal.now() / 10**9
    return frame.scheduler.clock
