"""A grammar written out for llama.cpp (GBNF), and for Lark and llguidance."""

import json
import re
from collections.abc import Callable

from flow_lsp.generation.rules import Characters, Choice, Form, Grammar, Ref, Repeat

_SUFFIXES = {(0, 1): "?", (0, None): "*", (1, None): "+"}


class _Speller:
    """The three notations differ only in their literals, names and spacing."""

    def __init__(self, literal: Callable[[str], str], name: Callable[[str], str], gap: str) -> None:
        self._literal, self._name, self._gap = literal, name, gap

    def spell(self, form: Form) -> str:
        if isinstance(form, Choice):
            return f"{self._gap}|{self._gap}".join(map(self.spell, form.options))
        if isinstance(form, tuple):
            return self._gap.join(map(self._item, _flattened(form)))
        return self._item(form)

    def _item(self, form: Form) -> str:
        match form:
            case str():
                return self._literal(form)
            case Ref():
                return self._name(form.name)
            case Characters():
                return f"[{form.ranges}]"
            case Repeat(repeated, least, most):
                parts = _flattened((repeated,))
                is_atom = len(parts) == 1 and isinstance(parts[0], Ref | Characters | Choice)
                spelt = self._item(parts[0]) if is_atom else f"({self.spell(repeated)})"
                return spelt + _SUFFIXES.get((least, most), f"{{{least},{most}}}")
        return f"({self.spell(form)})"


def _flattened(sequence: tuple[Form, ...]) -> list[Form]:
    """Neighbouring literals are joined, since a greedy lexer must not stop between them."""
    items: list[Form] = []
    for form in sequence:
        for item in _flattened(form) if isinstance(form, tuple) else [form]:
            if isinstance(item, str) and items and isinstance(items[-1], str):
                items[-1] += item
            elif item != "":
                items.append(item)
    return items


def _quoted(text: str) -> str:
    return json.dumps(text, ensure_ascii=False)


def _gbnf(grammar: Grammar) -> str:
    speller = _Speller(_quoted, str, " ")
    rules = {"root": Ref(grammar.START), **grammar.rules, **grammar.tokens}
    return "".join(f"{name} ::= {speller.spell(form)}\n" for name, form in rules.items())


def _lark(grammar: Grammar) -> str:
    def name(rule: str) -> str:
        return (rule.upper() if rule in grammar.tokens else rule).replace("-", "_")

    in_rule, in_token = _Speller(_quoted, name, " "), _Speller(re.escape, name, "")
    rules = {"start": Ref(grammar.START), **grammar.rules}
    lines = [f"{name(rule)}: {in_rule.spell(form)}\n" for rule, form in rules.items()]
    lines += [f"{name(rule)}: /{in_token.spell(form)}/\n" for rule, form in grammar.tokens.items()]
    return "".join(lines)


NOTATIONS: dict[str, Callable[[Grammar], str]] = {"gbnf": _gbnf, "lark": _lark}
