"""The names of the actions that a model may use."""

import re
from collections.abc import Iterable

from flow_lsp.base.status import StatusCode, StatusException, failure, invalid
from flow_lsp.base.wording import listed, quoted
from flow_lsp.language.regexes import MatchingTimeout, RegexError, compile_regex, is_found
from flow_lsp.runtime.values.media import glob_matches

ALLOWED_ACTIONS = "x-a11-allowed-llm-actions"

_GLOB = re.compile(r"(?!.*(?<![^\W_])\.\*)[\w$.*-]+")


class AllowList:
    """Patterns separated by commas, each of which must cover a whole name.

    In a name, `*` stands for any text, so `shop.*` needs its dot. A pattern with other punctuation,
    or with a `.*` that follows no letter or digit, is a regular expression, as all of A11's are.
    """

    def __init__(self, patterns: Iterable[str]) -> None:
        written = patterns if isinstance(patterns, str) else ",".join(patterns)
        self._patterns = [each for each in map(str.strip, written.split(",")) if each]
        self._globs = [each for each in self._patterns if _GLOB.fullmatch(each)]
        self._expressions = [_anchored(p) for p in self._patterns if not _GLOB.fullmatch(p)]

    def __contains__(self, name: str) -> bool:
        if any(glob_matches(glob, name) for glob in self._globs):
            return True
        try:
            return any(is_found(expression, name) for expression in self._expressions)
        except MatchingTimeout:
            raise invalid(f"a pattern of `{ALLOWED_ACTIONS}` takes too long to match") from None

    def refusal(self, *names: str) -> StatusException:
        allowed = f"allows only {listed(self._patterns)}" if self._patterns else "allows nothing"
        message = f"{listed(names)} may not be used here: `{ALLOWED_ACTIONS}` {allowed}"
        return failure(StatusCode.PERMISSION_DENIED, message)


def _anchored(pattern: str) -> str:
    try:
        compile_regex(pattern)
    except RegexError as error:
        raise invalid(f"{quoted(pattern)} is not a pattern of action names: {error}") from None
    return f"^(?:{pattern})$"
