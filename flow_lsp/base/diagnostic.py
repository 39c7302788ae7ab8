"""The diagnostic record. It is data: reports and editors render it, and never word it."""

from collections.abc import Iterable
from enum import StrEnum
from typing import Self

from msgspec import Struct
from msgspec.structs import replace

from flow_lsp.base.advice import Advice, Suggestion
from flow_lsp.base.span import Origin, Span
from flow_lsp.base.wording import quoted


class Severity(StrEnum):
    ERROR = "error"
    WARNING = "warning"
    WEAK_WARNING = "weak-warning"
    INFORMATION = "information"


class Edit(Struct, frozen=True):
    """Replaces the bytes from `start` to `end` with `text`."""

    start: int
    end: int
    text: str


class Fix(Struct, frozen=True):
    """A repair. It is `safe` when it cannot change what the author meant; a guess is not."""

    label: str
    edits: tuple[Edit, ...]
    safe: bool = False


class Label(Struct, frozen=True):
    """A second place that explains a diagnostic.

    With an `origin`, the label is about something declared in another file, and a report adds
    " at FILE:LINE" to its text. `declaration` is set only while offsets are still relative: it
    names the flow or struct they count from, when that is not the diagnostic's own.
    """

    start: int
    end: int
    text: str
    origin: Origin | None = None
    declaration: str | None = None


class Diagnostic(Struct, frozen=True):
    """One finding. `hint` stands beside the underline, and `notes` below the source."""

    code: str
    severity: Severity
    start: int
    end: int
    message: str
    hint: str = ""
    related: tuple[Label, ...] = ()
    notes: tuple[str, ...] = ()
    fixes: tuple[Fix, ...] = ()
    flow: str | None = None
    suggestions: tuple[Suggestion, ...] = ()
    """The changes that the hint and the notes suggest, for an editor to offer."""

    @property
    def family(self) -> str:
        return self.code.split(".")[1]

    @property
    def full_message(self) -> str:
        """The message and its hint as one line, for outputs that cannot show the source."""
        return f"{self.message}; {self.hint}" if self.hint else self.message

    def moved(self, offset: int, declarations: dict[str, int], flow: str | None) -> Self:
        """Place a diagnostic whose offsets count from its declaration, which is at `offset`."""
        related = []
        for label in self.related:
            by = offset if label.declaration is None else declarations[label.declaration]
            related.append(Label(label.start + by, label.end + by, label.text, label.origin))
        fixes = tuple(
            replace(f, edits=tuple(Edit(e.start + offset, e.end + offset, e.text) for e in f.edits))
            for f in self.fixes
        )
        return replace(
            self,
            start=self.start + offset,
            end=self.end + offset,
            related=tuple(related),
            fixes=fixes,
            flow=flow,
        )


class Finding(Struct, frozen=True):
    """What a check has to say about one place, before it is given a code."""

    at: Span
    message: str
    hint: str | Advice = ""
    related: tuple[Label, ...] = ()
    notes: tuple[str | Advice, ...] = ()
    fixes: tuple[Fix, ...] = ()
    severity: Severity | None = None
    """Set where this finding is milder than its code usually is."""

    def coded(self, code: str, severity: Severity = Severity.ERROR) -> Diagnostic:
        hint, *notes = advice = [
            Advice(each) if isinstance(each, str) else each for each in (self.hint, *self.notes)
        ]
        return Diagnostic(
            code,
            self.severity or severity,
            self.at.start,
            self.at.end,
            self.message,
            hint.text,
            self.related,
            tuple(note.text for note in notes),
            self.fixes,
            suggestions=tuple(suggestion for each in advice for suggestion in each.suggestions),
        )


def label(at: Span, text: str) -> Label:
    return Label(at.start, at.end, text)


def replacement(at: Span, text: str, *, safe: bool = False) -> Fix:
    return Fix(f"Replace with `{text}`", (Edit(at.start, at.end, text),), safe)


def in_order(diagnostics: Iterable[Diagnostic]) -> list[Diagnostic]:
    return sorted(diagnostics, key=lambda found: (found.start, found.code))


def guessed(
    at: Span,
    message: str,
    meant: str | None,
    note: str | Advice = "",
    related: tuple[Label, ...] = (),
) -> Finding:
    """A finding about an unknown word. With a suggestion in `meant`, it has a hint and a fix."""
    notes = (note,) if note else ()
    if meant is None:
        return Finding(at, message, related=related, notes=notes)
    hint = f"did you mean {quoted(meant)}?"
    return Finding(at, message, hint, related, notes, (replacement(at, meant),))
