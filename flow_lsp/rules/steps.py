"""Rules about the form of single statements."""

from collections.abc import Callable, Iterator

from flow_lsp.base.advice import Advice
from flow_lsp.base.diagnostic import Finding, Severity, label
from flow_lsp.base.wording import quoted
from flow_lsp.resolve import graph
from flow_lsp.resolve.checked import Flow
from flow_lsp.resolve.ports import declared_label
from flow_lsp.rules.registry import reported, rule
from flow_lsp.syntax.nodes import Name


@rule("flow.name.no-handler", Severity.ERROR)
def no_handler(flow: Flow) -> Iterator[Finding]:
    """`run` names an action that has a schema here but no handler.

    Such an action runs on a peer, which `call` reaches. In the example, the catalogue marks
    `translate` as `"runnable": false`.

    Example:
          flow german {
            out text: string
        -   step = run translate(text: "good morning")
        +   step = call translate(text: "good morning")
            step.result -> text
          }
    """
    for caller in flow.local_callers:
        name, signature = caller.action, caller.signature
        if signature and not signature.runnable:
            message = f"{quoted(name.text)} has no handler here, so it cannot be run"
            hint = Advice("to run it on the peer, use `call`").respelling(r"\brun( +)@", r"call\1")
            yield Finding(name, message, hint, (declared_label(name, signature),))


@rule("flow.form.duplicate-argument", Severity.WARNING)
def duplicate_argument(flow: Flow) -> Iterator[Finding]:
    """A call names one argument twice.

    Both are written to the port, in no fixed order.

    Example:
          flow {
        -   run write_stdout(content: "a", content: "b")
        +   run write_stdout(content: "a" then "b")
          }
    """
    for call in flow.calls:
        seen: dict[str, Name] = {}
        for name, _ in call.arguments:
            if (first := seen.setdefault(name.text, name)) is not name:
                hint = "remove one, or join the two with `then`"
                related = (label(first, "first given here"),)
                yield Finding(name, f"{quoted(name.text)} is given twice", hint, related)


@rule("flow.form.bind-many-targets", Severity.ERROR)
def bound_fan_out(flow: Flow) -> Iterator[Finding]:
    """A named pipe has several destinations.

    A pipe's name stands for the status of writing to one destination.

    Example:
          flow copy {
            in  lines: string stream
            out left:  string stream
            out right: string stream
        -   copied = try lines -> left, right
        +   lines -> left, right
          }
    """
    for step in flow.steps:
        if step.name and isinstance(step, graph.Pipe) and step.targets > 1:
            message = f"{quoted(step.name.text)} names a pipe with {step.targets} destinations"
            yield Finding(step.name, message, "drop the name, or write one pipe for each")


@rule("flow.form.count-not-positive", Severity.WARNING, lint=True)
def loop_count(flow: Flow) -> Iterator[Finding]:
    for loop in flow.loops:
        if loop.limit and loop.limit.count is not None and loop.limit.count < 1:
            word = "parallel" if isinstance(loop, graph.ForLoop) else "max"
            related = (label(loop.limit, "write at least 1"),)
            yield Finding(flow.keyword_of(loop), f"this loop's `{word}` is below 1", "", related)


@rule("flow.form.unbounded-repeat", Severity.ERROR)
def unbounded_repeat(flow: Flow) -> Iterator[Finding]:
    """A `repeat` has no `max`, `until` or `while`, so nothing ends it.

    Example:
          flow countdown {
            out passes: integer stream
        -   repeat {
        +   repeat max 3 {
              index -> passes
            }
          }
    """
    for loop in flow.loops if not flow.syntax.broken else ():
        if isinstance(loop, graph.RepeatLoop) and not (loop.max or loop.until):
            hint = Advice("add `max N`, or an `until` or `while` in its body").respelling(
                r"@(repeat\b.*?) *\{(?=\s*(?:#.*)?$)", r"\1 max 100 {"
            )
            yield Finding(flow.keyword_of(loop), "nothing ends this `repeat`", hint)


_UNCONDITIONAL = {
    "fail": ("ends the flow at once, every time", "fail not_found", "if not text { %s }"),
    "abort": ("fails its target at once, every time", "abort copy not_found", "if not text { %s }"),
    "cancel": ("stops the call as soon as it starts", "cancel nap", "%s after text"),
    "log": ("records before anything has happened", 'log "copied"', "%s after copy"),
    "logf": ("records before anything has happened", 'logf "%s is done" "copy"', "%s after copy"),
}
"""Each statement that needs a guard, with what it does without one, an example and its repair."""

_UNCONDITIONAL_PAGE = """`{word}` is in no `if` or loop and has no `after`.

Statements start together, wherever they stand, so this one {effect}.

Example:
      flow relay {{
        in  text: string
        out copy: string
        nap = run sleep_for(duration: 1s)
        text -> copy after nap
    -   {wrong}
    +   {right}
      }}
"""


def _word_of(effect: graph.Ending | graph.Cancel | graph.Log) -> str:
    if isinstance(effect, graph.Ending):
        return "abort" if effect.aborts else "fail"
    return "cancel" if isinstance(effect, graph.Cancel) else "logf" if effect.format else "log"


def _unconditional(word: str, consequence: str) -> Callable[[Flow], Iterator[Finding]]:
    def find(flow: Flow) -> Iterator[Finding]:
        for effect in flow.effects:
            if not (effect.body.guarded or effect.ordered) and _word_of(effect) == word:
                note = "statements start together, whatever their order in the text"
                hint = "put it in an `if`, or add `after STEP`"
                at = flow.keyword_of(effect)
                yield Finding(at, f"this `{word}` {consequence}", hint, notes=(note,))

    return find


def _declare_unconditional_rules() -> None:
    for word, (effect, wrong, repair) in _UNCONDITIONAL.items():
        code = f"flow.form.unconditional-{word}"
        page = _UNCONDITIONAL_PAGE.format(
            word=word, effect=effect, wrong=wrong, right=repair % wrong
        )
        reported(code, Severity.ERROR, page)
        rule(code, Severity.ERROR)(_unconditional(word, effect))


_declare_unconditional_rules()
