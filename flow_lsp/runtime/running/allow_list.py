"""The names of the actions that a model may use."""

import re
from typing import Any

from flow_lsp.base.status import StatusCode, StatusException, failure, invalid
from flow_lsp.base.wording import listed, quoted
from flow_lsp.runtime.values.media import glob_matches

ALLOWED_ACTIONS = "x-a11-allowed-llm-actions"

_GLOB = re.compile(r"(?!.*\.\*)[\w$.*-]+")
_MATCHING_SECONDS = 0.1


class AllowList:
    """Patterns separated by commas, each of which must cover a whole name.

    In a name, `*` stands for any text. A pattern with `.*` or other punctuation is a regular
    expression, as all of A11's are.
    """

    def __init__(self, patterns: str) -> None:
        self._patterns = [each for each in map(str.strip, patterns.split(",")) if each]
        self._globs = [each for each in self._patterns if _GLOB.fullmatch(each)]
        self._expressions = [_compiled(p) for p in self._patterns if not _GLOB.fullmatch(p)]

    def __contains__(self, name: str) -> bool:
        if any(glob_matches(glob, name) for glob in self._globs):
            return True
        try:
            return any(e.fullmatch(name, timeout=_MATCHING_SECONDS) for e in self._expressions)
        except TimeoutError:
            raise invalid(f"a pattern of `{ALLOWED_ACTIONS}` takes too long to match") from None

    def refusal(self, *names: str) -> StatusException:
        allowed = f"allows only {listed(self._patterns)}" if self._patterns else "allows nothing"
        message = f"{listed(names)} may not be used here: `{ALLOWED_ACTIONS}` {allowed}"
        return failure(StatusCode.PERMISSION_DENIED, message)


def _compiled(pattern: str) -> Any:
    import regex  # Unlike `re` it has a timeout, and most runs never need it.

    try:
        return regex.compile(pattern)
    except (regex.error, RecursionError) as error:
        raise invalid(f"{quoted(pattern)} is not a pattern of action names: {error}") from None
