"""Pieces of messages: quoting, listing and "did you mean"."""

from collections.abc import Iterable, Sequence
from itertools import islice

_DIGITS = "0123456789"
_LONGEST_QUOTE = 60
_LONGEST_LIST = 12
# These limits keep the time linear for thousands of names and thousands of mistakes.
_MAX_CANDIDATES = 500
_LONGEST_NAME = 80


def quoted(text: str) -> str:
    """Users' text in backticks, on one line and of bounded length."""
    if len(text) > _LONGEST_QUOTE:
        text = text[:_LONGEST_QUOTE] + "..."
    if not text.isprintable():
        text = "".join(char if char.isprintable() else ascii(char)[1:-1] for char in text)
    return f"`{text}`"


def shortened(text: str, length: int) -> str:
    """At most `length` characters, of which the last is an ellipsis if some were cut."""
    return text if len(text) <= length else f"{text[: length - 1]}…"


def listed(items: Iterable[str], joiner: str = "and") -> str:
    """`a`, `b` and `c`."""
    words = [quoted(item) for item in islice(items, _LONGEST_LIST + 1)]
    if len(words) > _LONGEST_LIST:
        words[-1] = "others"
    if len(words) < 2:
        return "".join(words)
    return f"{', '.join(words[:-1])} {joiner} {words[-1]}"


def counted(number: int, noun: str) -> str:
    return f"{number} {noun}" if number == 1 else f"{number} {noun}s"


def nearest(name: str, candidates: Iterable[str]) -> str | None:
    """The candidate that `name` most likely misspells. Longer names may be further off."""
    if len(name) > _LONGEST_NAME:
        return None
    wanted = _plain(name)
    letters = set(wanted)
    best, limit = None, max(1, len(name) // 3) if len(name) > 2 else 0
    considered = list(islice(candidates, _MAX_CANDIDATES))
    for candidate in considered:
        if abs(len(candidate) - len(name)) > limit or candidate == name:
            continue
        plain = _plain(candidate)
        if len(letters.symmetric_difference(plain)) > 2 * limit:
            continue
        if (distance := _edits_between(wanted, plain, limit)) <= limit:
            best, limit = candidate, distance - 1
    return best or _sharing_words(wanted, considered)


def misspelt(name: str, candidates: Iterable[str]) -> str | None:
    """Like `nearest`, but only for a difference so small that it is almost surely a typo."""
    wanted = _plain(name).replace("_", "")
    if len(wanted) > _LONGEST_NAME:
        return None
    letters, stem = set(wanted), wanted.rstrip(_DIGITS)
    best, limit = None, (len(wanted) >= 4) + (len(wanted) >= 11)
    for candidate in candidates:
        plain = _plain(candidate).replace("_", "")
        is_far = abs(len(plain) - len(wanted)) > limit or len(letters ^ set(plain)) > 2 * limit
        is_numbered_sibling = plain != wanted and plain.rstrip(_DIGITS) == stem
        if is_far or is_numbered_sibling or candidate == name:
            continue
        if (distance := _edits_between(wanted, plain, limit)) <= limit:
            best, limit = candidate, distance - 1
    return best


def _sharing_words(wanted: str, candidates: list[str]) -> str | None:
    """The only candidate that is this name with words added or left out: `is_paid` for `paid`."""
    inner = f"_{wanted}_"
    spelt = ((candidate, f"_{_plain(candidate)}_") for candidate in candidates)
    alike = [c for c, outer in spelt if outer != inner and (inner in outer or outer in inner)]
    return alike[0] if len(alike) == 1 and min(len(alike[0]), len(wanted)) > 2 else None


def _plain(name: str) -> str:
    return name.lower().replace("-", "_")


def _edits_between(a: str, b: str, limit: int) -> int:
    """Edit distance, where swapping neighbours is one edit. It gives up past `limit`."""
    older: Sequence[int] = ()
    previous: Sequence[int] = range(len(b) + 1)
    for i, left in enumerate(a):
        row = [i + 1]
        for j, right in enumerate(b):
            cost = min(previous[j + 1] + 1, row[j] + 1, previous[j] + (left != right))
            if i and j and left == b[j - 1] and a[i - 1] == right:
                cost = min(cost, older[j - 1] + 1)
            row.append(cost)
        if min(row) > limit:
            return limit + 1
        older, previous = previous, row
    return previous[-1]
