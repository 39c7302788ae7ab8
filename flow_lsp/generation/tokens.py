"""The names and literals of a generated flow. Each has a bounded length."""

from collections.abc import Iterable
from string import ascii_lowercase

from flow_lsp.generation.rules import Characters, Form, Grammar, Repeat, one_of, optional

_LETTERS = ascii_lowercase + "_"
_LONGEST_NAME = 24
_LONGEST_STRING = 500
_NOT_NAMES = ("after", "false", "it", "not", "null", "status", "true")
"""These are keywords where a value starts."""
_DIGIT, _NOT_ZERO = Characters("0-9"), Characters("1-9")


class Tokens:
    def __init__(self, grammar: Grammar) -> None:
        token = grammar.token
        self.name = token("name", _word_but(_NOT_NAMES, ascii_lowercase))
        """A port or a node of the flow's own. It has no digit, and so is never a step."""
        rest = Repeat(Characters("A-Za-z0-9_"), 0, 2 * _LONGEST_NAME)
        self.field = token("field", (Characters("A-Za-z"), rest))
        self.ordinal = token("ordinal", _NOT_ZERO)
        count = (_NOT_ZERO, Repeat(_DIGIT, 0, 5))
        self.count = token("count", count)
        fraction = optional(".", Repeat(_DIGIT, 1, 6))
        self.number = token("number", (optional("-"), Repeat(_DIGIT, 1, 15), fraction))
        self.duration = token("duration", (count, one_of(("ms", "s", "m", "h"))))
        character = one_of((Characters(r'^"\\\x00-\x1f'), ("\\", Characters(r'"\\nt'))))
        self.string = token("string", ('"', Repeat(character, 0, _LONGEST_STRING), '"'))


def _word_but(excluded: Iterable[str], first: str = _LETTERS) -> Form:
    """A word that is none of these: it leaves their letters somewhere, or stops short of one."""
    tails: dict[str, list[str]] = {}
    for word in filter(None, excluded):
        tails.setdefault(word[0], []).append(word[1:])
    others = "".join(letter for letter in first if letter not in tails)
    options: list[Form] = [(Characters(others), Repeat(Characters("a-z_"), 0, _LONGEST_NAME))]
    for letter, rests in tails.items():
        rest = _word_but(rests)
        options.append((letter, rest if "" in rests else optional(rest)))
    return one_of(options)
