"""A hint together with the changes that it suggests, as data that an editor can act on.

A `Fix` has its edits worked out by the rule. A `Suggestion` only names a change: the editor places
it in the concrete tree, and offers it if a trial shows that it removes the finding.
"""

from enum import Enum, auto

from msgspec import Struct


class Suggest(Enum):
    """A kind of change. `text` and `pattern` are those of its `Suggestion`."""

    ADD_STAGES = auto()
    """Put the stages in `text` before the place that misuses the values."""
    CALL_FUNCTION = auto()
    """Call the function in `text` instead of taking a field."""
    DECLARE_STREAM = auto()
    DISCARD_VALUES = auto()
    GUARD = auto()
    """Test the condition in `text` first, with `if` or `where`."""
    JOIN_LISTS = auto()
    JOIN_TEXTS = auto()
    NAME_VALUE = auto()
    """Read the stream in `text` once, with `let`."""
    REMOVE_CLAUSE = auto()
    """Remove a clause that starts with the keyword in `text`."""
    REMOVE_DECLARATION = auto()
    REMOVE_NAME = auto()
    REPLACE_TOKEN = auto()
    """Write `text` in place of the finding's first token."""
    RESPELL = auto()
    """Replace a match of `pattern` in the finding's line with the template in `text`."""
    TAKE_FIRST_ITEM = auto()


class Suggestion(Struct, frozen=True):
    kind: Suggest
    text: str = ""
    pattern: str = ""
    """A regular expression in which `@` stands for the start of the finding."""


class Advice(Struct, frozen=True):
    """The text of a hint or a note, with the changes that it suggests."""

    text: str
    suggestions: tuple[Suggestion, ...] = ()

    def suggesting(self, kind: Suggest, text: str = "", pattern: str = "") -> "Advice":
        return Advice(self.text, (*self.suggestions, Suggestion(kind, text, pattern)))

    def adding(self, *alternatives: str) -> "Advice":
        """Suggest each alternative, which is one or more stages such as `| flatten | max`."""
        added = (Suggestion(Suggest.ADD_STAGES, stages) for stages in alternatives)
        return Advice(self.text, (*self.suggestions, *added))

    def respelling(self, pattern: str, replacement: str) -> "Advice":
        return self.suggesting(Suggest.RESPELL, replacement, pattern)


def stage_advice(template: str, *alternatives: str) -> Advice:
    """Advice to add stages. Each `{}` of the template shows one of the alternatives."""
    return Advice(template.format(*(f"`{each}`" for each in alternatives))).adding(*alternatives)
