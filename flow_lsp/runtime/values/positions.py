"""Sets of positions in a text, as the bits of one integer.

Position `i` of a text of `n` characters is bit `n - i`. So a shift to the left steps back by a
character, and an addition's carry steps back over a whole run, for all positions at once.
"""

import re


class Positions:
    """Given the positions at which something may end, finds those at which it may start.

    A `chars` argument is a regular expression for one character.
    """

    def __init__(self, text: str) -> None:
        self._text = text
        self._alphabet = "".join(set(text))
        self._zeros = dict.fromkeys(map(ord, self._alphabet), "0")
        self._masks: dict[str, int] = {}
        self.everywhere = (2 << len(text)) - 1

    def flags(self, positions: int) -> str:
        """A `1` at the index of each position, and a `0` at the others."""
        return f"{positions:0{len(self._text) + 1}b}"

    def at(self, chars: str) -> int:
        if chars not in self._masks:
            ones = dict.fromkeys(map(ord, re.findall(chars, self._alphabet)), "1")
            self._masks[chars] = int(self._text.translate(self._zeros | ones) + "0", 2)
        return self._masks[chars]

    def before_one(self, chars: str, ends: int) -> int:
        return ends and ends << 1 & self.at(chars)

    def before_some(self, chars: str, ends: int) -> int:
        """Where a run of one or more starts, which may stop short of more such characters."""
        mask, last = self.at(chars), self.before_one(chars, ends)
        return ((mask + last) ^ mask) & mask | last

    def before_all(self, chars: str, ends: int) -> int:
        """Where a run of one or more starts that takes all such characters."""
        return self.before_some(chars, ends & ~self.at(chars))

    def before_any(self, chars: str, ends: int) -> int:
        """As `before_all`, but the run may be empty."""
        return self.before_all(chars, ends) | ends & ~self.at(chars)
