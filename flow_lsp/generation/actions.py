"""The rules that a catalogue gives: how each action is started, read and written.

A grammar cannot remember which action a step runs, so the step's name says it: that of
`web-search` is `web_search`, or `web_search2` up to 9. Only that action's ports can follow it.
"""

import json
import re
from collections.abc import Iterable

from flow_lsp.generation.rules import Form, Grammar, Ref, one_of, optional
from flow_lsp.generation.tokens import INPUT_PREFIX, ITEM, OUTPUT_PREFIX, TOTAL
from flow_lsp.language.functions import FUNCTIONS
from flow_lsp.language.stages import STAGES
from flow_lsp.language.words import KEYWORDS, keyword_form
from flow_lsp.schema.signature import PortSignature, Signature

_START = r"A-Za-z_$\u00c0-\u1fff\u3040-\ud7ff"
_WORD = re.compile(rf"(?!_$)[{_START}](?:-?[0-9{_START}])*")


class Actions:
    def __init__(
        self, grammar: Grammar, signatures: Iterable[Signature], ordinal: Ref, argument: Ref
    ) -> None:
        self._grammar = grammar
        self._argument = argument
        self.calls: list[Form] = []
        self.steps: list[Form] = []
        self.inputs: list[Form] = []
        self.outputs: list[Form] = []
        self.functions: list[str] = []
        stems: set[str] = set()
        for signature in filter(_can_be_written, signatures):
            stem = _stem(signature.name)
            while stem in stems:
                stem += "_"
            stems.add(stem)
            self._add(signature, (stem, optional(ordinal)), f"action-{len(stems)}")

    def _add(self, signature: Signature, step: Form, rule: str) -> None:
        name = signature.name
        inputs = [port for port in signature.inputs.values() if _WORD.fullmatch(port.name)]
        outputs = [port for port in signature.outputs if _WORD.fullmatch(port)]
        is_bare = all(map(_WORD.fullmatch, name.split(".")))
        verb = "run" if signature.runnable else "call"
        start = f"{verb} {name if is_bare else json.dumps(name, ensure_ascii=False)}("
        arguments = self._arguments(inputs, rule)
        call = (step, " = ", optional("try "), start, arguments, ")")
        self.calls.append(self._grammar.rule(rule, call))
        self.steps.append(step)
        if inputs:
            self.inputs.append((step, ".", one_of(port.name for port in inputs)))
        if outputs:
            self.outputs.append((step, ".", one_of(outputs)))
        is_taken = keyword_form(name) in FUNCTIONS or keyword_form(name) in KEYWORDS
        if signature.runnable and signature.positional_input and _WORD.fullmatch(name):
            self.functions += [] if is_taken else [name]

    def _arguments(self, ports: list[PortSignature], rule: str) -> Form:
        """Each port at most once, in the order of the schema."""
        rest: Form = ""
        may_end = True
        for position, port in reversed(list(enumerate(ports))):
            after = rest and (optional(", ", rest) if may_end else (", ", rest))
            skipped = [rest] if rest and not _is_needed(port) else []
            given = (f"{port.name}: ", self._argument, after)
            rest = self._grammar.rule(f"{rule}-from-{position + 1}", given, *skipped)
            may_end = may_end and not _is_needed(port)
        return optional(rest) if rest and may_end else rest


def _stem(action: str) -> str:
    stem = re.sub(r"[^a-z0-9]+", "_", action.lower()).strip("_0123456789") or "step"
    is_taken = stem in (*KEYWORDS, *FUNCTIONS, *STAGES, ITEM, TOTAL)
    return f"step_{stem}" if is_taken or stem.startswith((INPUT_PREFIX, OUTPUT_PREFIX)) else stem


def _is_needed(port: PortSignature) -> bool:
    """Whether a port must be an argument. A stream need not, as later statements can write it."""
    return port.required and not port.stream


def _can_be_written(signature: Signature) -> bool:
    needed = (port.name for port in signature.inputs.values() if port.required)
    return signature.name.isprintable() and all(map(_WORD.fullmatch, needed))
