"""The codes with which a step can end."""

from enum import IntEnum


class StatusCode(IntEnum):
    OK = 0
    CANCELLED = 1
    UNKNOWN = 2
    INVALID_ARGUMENT = 3
    DEADLINE_EXCEEDED = 4
    NOT_FOUND = 5
    ALREADY_EXISTS = 6
    PERMISSION_DENIED = 7
    RESOURCE_EXHAUSTED = 8
    FAILED_PRECONDITION = 9
    ABORTED = 10
    OUT_OF_RANGE = 11
    UNIMPLEMENTED = 12
    INTERNAL = 13
    UNAVAILABLE = 14
    DATA_LOSS = 15
    UNAUTHENTICATED = 16


def status_code_named(word: str) -> StatusCode | None:
    """The code that a word spells, all in lower or all in upper case, with `-` allowed for `_`."""
    if word.isascii() and (word.islower() or word.isupper()):
        return StatusCode.__members__.get(word.upper().replace("-", "_"))
    return None
