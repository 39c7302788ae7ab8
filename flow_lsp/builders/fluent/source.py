"""Writes a fluent flow as Flow source: a flow for each chain, from `messages` to `result`."""

from collections.abc import Callable

from flow_lsp.builders.fluent import steps
from flow_lsp.builders.fluent.steps import Chain
from flow_lsp.builders.messages import Message
from flow_lsp.builders.writing import OWN_ACTION, Lines, Names, after, formatted, text_literal
from flow_lsp.language.constants import string_literal
from flow_lsp.llm.asking import MODEL
from flow_lsp.llm.steps import SUMMARY_LABEL
from flow_lsp.schema.standard import MODEL_STEPS

REPLY_FLOW = "reply-to"
PIECES = "pieces"
"""The output of a flow whose last message may be a model's: that message, as it is written."""
_MESSAGE = """
struct Message {
  role:    string required one of ["system", "user", "assistant"]
  content: string required
}
"""
_REPLY = f"""
flow {REPLY_FLOW} {{
  describe "The model's answer. If no user's message awaits one, a last system message stands in."
  in  messages: Message[] required
  out {PIECES}:   string stream

  let spoken = messages | flatten | where it.role != "system" | last 1
  said = node()
  if spoken.role != "user" and messages[-1].role == "system" {{
    [...slice(messages, 0, -1), {{role: "user", content: messages[-1].content}}] | flatten -> said
  }} else {{
    messages | flatten -> said
  }}
  model = run {MODEL}(interactions: said)
  model.text_output -> {PIECES}
}}
"""
REPLY_SOURCE = (_MESSAGE + _REPLY).lstrip()


class FluentDocument:
    def __init__(self, main: Chain) -> None:
        self.functions: dict[str, tuple[Callable[..., object], bool]] = {}
        """The custom steps, by the names of their actions, and whether a fork may run each."""
        self._forked = main.forked()
        self.replies = False
        self._names = Names((MODEL, REPLY_FLOW, "message", *MODEL_STEPS))
        self._flows: dict[Chain, str] = {}
        self._pending: list[Chain] = []
        self.name = self.flow_of(main)
        flows = [
            _FlowWriter(self, chain).text() for chain in self._pending
        ]  # Writing a flow can add chains.
        self.source = formatted("\n".join([*flows, _REPLY * self.replies, _MESSAGE]))

    def flow_of(self, chain: Chain) -> str:
        if chain not in self._flows:
            self._flows[chain] = self._names.fresh(chain.name)
            self._pending.append(chain)
        return self._flows[chain]

    def action_of(self, step: steps.Custom, chain: Chain) -> str:
        name = OWN_ACTION + self.flow_of(chain)
        self.functions[name] = step.function, chain in self._forked
        return name


class _FlowWriter:
    def __init__(self, document: FluentDocument, chain: Chain) -> None:
        self._document = document
        self._chain = chain
        self._lines = Lines()
        self._names = Names(("messages", "result", PIECES))
        self._messages = "messages"
        """The Flow name of the list of messages after the steps written so far."""
        self._previous: list[str] = []
        """The steps that the next step names in its `after`."""
        self._streams = False
        """Whether the step that is being written writes the `pieces` output."""

    def text(self) -> str:
        lines, chain = self._lines, self._chain
        with lines.block(f"flow {self._document.flow_of(chain)}"):
            if description := chain.description.replace("\0", ""):
                lines.append(f"describe {text_literal(description)}")
            lines += ["in messages: Message[] required", "out result: Message[]"]
            if streams := chain.may_end_in_reply():
                lines.append(f"out {PIECES}: string stream")
            for step in chain.steps:
                self._streams = streams and step is chain.steps[-1]
                lines.gap()
                self._step(step)
            lines.gap()
            lines.append(f"{self._messages} -> result")
        return "\n".join(lines) + "\n"

    def _step(self, step: steps.Step) -> None:
        match step:
            case steps.Add(message, True):
                self._advance("prepended", f"[{_literal(message)}, ...{self._messages}]")
            case steps.Add(message):
                self._advance("appended", self._plus(_literal(message)))
            case steps.Reply(instructions):
                self._reply(self._plus(*map(_literal, instructions)))
            case steps.Then(chain):
                self._then(chain, self._messages)
            case steps.Custom():
                self._through(self._document.action_of(step, self._chain), self._messages)
            case steps.When():
                self._when(step)
            case steps.Branch():
                self._branch(step)
            case steps.Repeat():
                self._repeat(step)
            case steps.Fork():
                self._fork(step)
            case steps.Compress():
                self._compress(step)

    def _let(self, label: str, value: str) -> str:
        name = self._names.fresh(label)
        self._lines.append(f"let {name} = {value}")
        return name

    def _advance(self, label: str, messages: str) -> None:
        self._messages = self._let(label, messages)

    def _plus(self, *added: str) -> str:
        return f"[...{self._messages}, {', '.join(added)}]" if added else self._messages

    def _run(self, label: str, action: str, arguments: str, *, waits: bool = True) -> str:
        name, waited = self._names.fresh(label), after(self._previous if waits else ())
        self._lines.append(f"{name} = run {action}({arguments}){waited}")
        return name

    def _node(self, label: str) -> str:
        name = self._names.fresh(label)
        self._lines.append(f"{name} = node()")
        return name

    def _through(self, action: str, messages: str) -> str:
        call = self._run(action.removeprefix(OWN_ACTION), action, f"messages: {messages}")
        self._previous = [call]
        self._advance(f"from-{call}", f"{call}.result")
        return call

    def _then(self, chain: Chain, messages: str) -> None:
        self._pass_on(self._through(self._document.flow_of(chain), messages), chain)

    def _pass_on(self, call: str, chain: Chain | None = None) -> None:
        if self._streams and (chain is None or chain.may_end_in_reply()):
            self._lines.append(f"{call}.{PIECES} -> {PIECES}")

    def _reply(self, said: str) -> None:
        self._document.replies = True
        call = self._run("reply", REPLY_FLOW, f"messages: {said}")
        self._previous = [call]
        self._pass_on(call)
        answer = self._let("answer", f"{call}.{PIECES} | join")
        self._advance("replied", self._plus(_message("assistant", answer)))

    def _ask(self, label: str, action: str, question: str, options: str = "") -> str:
        about = f"interactions: {self._messages} | flatten"
        return self._run(label, action, f"question: {text_literal(question)}, {options}{about}")

    def _arm(self, heading: str, chain: Chain | None, outcome: str) -> None:
        with self._lines.block(heading):
            messages = self._messages
            if chain is not None:
                flow = self._document.flow_of(chain)
                call = self._run(flow, flow, f"messages: {messages}", waits=False)
                self._pass_on(call, chain)
                messages = f"{call}.result"
            self._lines.append(f"{messages} -> {outcome}")

    def _when(self, step: steps.When) -> None:
        decision, outcome = self._ask("decision", "decide", step.question), self._node("outcome")
        self._arm(f"if {decision}.result", step.then, outcome)
        self._arm("else", step.otherwise, outcome)
        self._previous = [outcome]
        self._advance("decided", outcome)

    def _branch(self, step: steps.Branch) -> None:
        options = f"options: [{', '.join(map(text_literal, step.choices))}], "
        choice = self._ask("choice", "choose", step.question, options)
        outcome = self._node("outcome")
        labels = list(map(text_literal, step.choices))
        # The checker sees that one arm is taken only if every label is a plain string.
        is_plain = all(label.startswith('"') for label in labels)
        for position, (label, chain) in enumerate(zip(labels, step.choices.values(), strict=True)):
            word = "else if" if position and not is_plain else "if"
            self._arm(f"{word} {choice}.result == {label}", chain, outcome)
        if not is_plain:
            self._arm("else", None, outcome)
        self._previous = [outcome]
        self._advance("chosen", outcome)

    def _repeat(self, step: steps.Repeat) -> None:
        lines, passes, carried = self._lines, self._node("passes"), self._names.fresh("carried")
        waited, self._previous = after(self._previous), []
        with lines.block(f"repeat {carried} = {{}} max {step.most}"):
            so_far = f'get({carried}, "messages", {self._messages})'
            self._then(step.body, so_far)
            lines += [f"{self._messages} -> {passes}"]
            lines += [f"{carried} <- {{messages: {self._messages}}}"]
            if step.until is not None:
                lines.append(f"until {self._ask('is-done', 'decide', step.until)}.result")
        lines[-1] += waited
        self._previous = [passes]
        self._advance("repeated", f"{passes} | last 1")

    def _fork(self, step: steps.Fork) -> None:
        calls, results = [], []
        for chain in step.branches:
            flow = self._document.flow_of(chain)
            calls.append(call := self._run(flow, flow, f"messages: {self._messages}"))
            last = self._let(f"from-{call}", f"{call}.result[-1].content")
            heading = text_literal(f"Result of {chain.name}:\n")
            results.append(
                self._let(f"{call}-result", _message("user", f"join([{heading}, {last}])"))
            )
        self._previous = calls
        if isinstance(step.aggregator, str):
            self._reply(self._plus(*results, _literal(Message.user(step.aggregator))))
        elif step.aggregator is not None:
            self._then(step.aggregator, self._plus(*results))
        else:
            self._advance("forked", self._plus(*results))

    def _compress(self, step: steps.Compress) -> None:
        if isinstance(step.aggregator, Chain):
            self._compress_with(step.aggregator, step.prefix, step.keep or 0)
        elif step.aggregator is not None or step.keep is not None:
            ports = f"interactions: {self._messages} | flatten, prefix: {step.prefix}"
            ports += f", keep: {step.keep}" if step.keep else ""
            ports += f", summary: {text_literal(step.aggregator)}" if step.aggregator else ""
            self._previous = [call := self._run("shorter", "compress", ports)]
            self._advance("compressed", f"{call}.result | collect")

    def _compress_with(self, aggregator: Chain, prefix: int, keep: int) -> None:
        lines, messages, outcome = self._lines, self._messages, self._node("outcome")
        cut = self._let("cut", f"len({messages}) - {keep}")
        with lines.block(f"if {cut} > {prefix}"):
            flow = self._document.flow_of(aggregator)
            call = self._run(flow, flow, f"messages: slice({messages}, 0, {cut})", waits=False)
            text = f"join([{string_literal(SUMMARY_LABEL)}, {call}.result[-1].content])"
            summary = self._let("summary", _message("system", text))
            start, end = f"slice({messages}, 0, {prefix})", f"slice({messages}, {cut})"
            lines.append(f"[...{start}, {summary}, ...{end}] -> {outcome}")
        self._arm("else", None, outcome)
        self._previous = [outcome]
        self._advance("compressed", outcome)


def _message(role: str, content: str) -> str:
    return f'Message{{role: "{role}", content: {content}}}'


def _literal(message: Message) -> str:
    return _message(message.role, text_literal(message.content))
