"""What a program does with a string, as the text around it and around its name tells."""

import re
from functools import cached_property

from msgspec import Struct

_REACH = 200
"""How far before a string its context is read."""

_WRAPPERS = rb"(?:(?:[\w.]*(?:dedent|cleandoc)\s*+\(?|String\.raw|flow|\()\s*+)*+"
_TIDYING = rb"(?:\s*+(?:\)|\.(?:[lr]?strip|trim\w*+)\([^()]*+\)))*+\s*+"
_REPLACED = re.compile(
    rb"""\s*+\.replace(?:All)?\(\s*+(?:"([^"\\\n]++)"|'([^'\\\n]++)')(?:[^()]|\([^()]*+\))*+\)"""
)

_ASSIGNED = re.compile(rb"(\w++)[ \t]*+(?::[\w \t.\[\]]++)?=\s*+%b\Z" % _WRAPPERS)
_LOADED = re.compile(
    rb"(?:\bflow\.(?:loads|register|check_program)|(?i:registry)\.flow)\(\s*+%b\Z" % _WRAPPERS
)
_IN_TEMPLATE = re.compile(rb"Template\(\s*+%b\Z" % _WRAPPERS)
_AFTER_JOINER = re.compile(
    rb"(?:\+=?|[=!]=|(?:append|extend|push|write\w*+|print|with|With|includes|join)\((?:\s*+\[)?)\s*+%b\Z"
    % _WRAPPERS
)
_OPERATION = re.compile(_TIDYING + rb"(?:(%)|(\+|[=!]=|in\b|not in\b)|(?=\.replace))")
_ARGUMENT_END = re.compile(rb"\s*+[,)]")
_NAMES_OPERATED_ON = re.compile(rb"\b(\w++)(?=\s*+(?:[%+]|\.replace))")
_NAMES_IN_TEMPLATES = re.compile(rb"Template\(\s*+(\w++)")
_NAMES_JOINED = re.compile(rb"(?:\+=?\s*+|\{(?=\w++\})|join\([\[(](?=([\w\s,]++)))(\w++)?")


class Use(Struct):
    joined: bool = False
    """The string is concatenated with other text."""
    percent: bool = False
    """The string is a template for the `%` operator."""
    dollar: bool = False
    """The string is a `string.Template`."""
    replaced: set[bytes] = set()
    """The words that `replace` fills in."""


class Uses:
    def __init__(self, source: bytes) -> None:
        self._source = source

    def is_loaded(self, start: int, end: int) -> bool:
        """Whether the string is handed straight to a function that compiles it."""
        return bool(self._preceded_by(_LOADED, start) and _ARGUMENT_END.match(self._source, end))

    def of(self, start: int, end: int) -> Use:
        assigned = self._preceded_by(_ASSIGNED, start)
        named = self._by_name.get(assigned[1], Use()) if assigned else Use()
        use = Use(
            named.joined or self._preceded_by(_AFTER_JOINER, start) is not None,
            named.percent,
            named.dollar or self._preceded_by(_IN_TEMPLATE, start) is not None,
            set(named.replaced),
        )
        self._note_operation(use, end)
        return use

    def _preceded_by(self, pattern: re.Pattern[bytes], start: int) -> re.Match[bytes] | None:
        return pattern.search(self._source, max(0, start - _REACH), start)

    def _note_operation(self, use: Use, at: int) -> None:
        if operation := _OPERATION.match(self._source, at):
            use.percent |= bool(operation[1])
            use.joined |= bool(operation[2])
            at = operation.end()
            while replaced := _REPLACED.match(self._source, at):
                use.replaced.add(replaced[1] or replaced[2])
                at = replaced.end()

    @cached_property
    def _by_name(self) -> dict[bytes, Use]:
        uses: dict[bytes, Use] = {}
        for match in _NAMES_OPERATED_ON.finditer(self._source):
            self._note_operation(uses.setdefault(match[1], Use()), match.end())
        for name in _NAMES_IN_TEMPLATES.findall(self._source):
            uses.setdefault(name, Use()).dollar = True
        for listed, one in _NAMES_JOINED.findall(self._source):
            for name in (*listed.replace(b",", b" ").split(), one):
                uses.setdefault(name, Use()).joined = True
        return uses
