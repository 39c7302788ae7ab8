"""The names and literals of a generated flow. Each has a bounded length.

The start of a name says what it names. So no name is a keyword, and a model cannot begin a word
as one thing and find that the grammar has taken it for another.
"""

from flow_lsp.generation.rules import Characters, Grammar, Repeat, one_of, optional

INPUT_PREFIX, OUTPUT_PREFIX = "in_", "out_"
ITEM, TOTAL = "item", "total"
"""The variables of a loop, and of `scan` and `fold`."""

_LONGEST_NAME = 40
_LONGEST_STRING = 500
_DIGIT, _NOT_ZERO = Characters("0-9"), Characters("1-9")


class Tokens:
    def __init__(self, grammar: Grammar) -> None:
        token = grammar.token
        word = Repeat(Characters("a-z0-9_"), 1, _LONGEST_NAME)
        self.own_input = token("own-input", (INPUT_PREFIX, word))
        self.own_output = token("own-output", (OUTPUT_PREFIX, word))
        rest = Repeat(Characters("A-Za-z0-9_"), 0, _LONGEST_NAME)
        self.field = token("field", (Characters("A-Za-z"), rest))
        self.ordinal = token("ordinal", Characters("2-9"))
        count = (_NOT_ZERO, Repeat(_DIGIT, 0, 5))
        self.count = token("count", count)
        fraction = optional(".", Repeat(_DIGIT, 1, 6))
        self.number = token("number", (optional("-"), Repeat(_DIGIT, 1, 15), fraction))
        self.duration = token("duration", (count, one_of(("ms", "s", "m", "h"))))
        character = one_of((Characters(r'^"\\\x00-\x1f'), ("\\", Characters(r'"\\nt'))))
        self.string = token("string", ('"', Repeat(character, 0, _LONGEST_STRING), '"'))
