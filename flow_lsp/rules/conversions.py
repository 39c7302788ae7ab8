"""What a typed function converts on its way in, as pydantic does."""

import re
from collections.abc import Callable, Container
from enum import Enum, auto
from itertools import chain, repeat

from msgspec import UNSET
from msgspec.structs import replace

from flow_lsp.base.lazy_regex import lazy_regex
from flow_lsp.base.limits import MAX_TYPE_DEPTH
from flow_lsp.base.span import Span
from flow_lsp.language.constants import Value
from flow_lsp.language.constraints import STRICT
from flow_lsp.language.fitting import fits
from flow_lsp.language.readings import read_duration, read_instant
from flow_lsp.language.types import NUMBERS, Kind, Type
from flow_lsp.resolve import graph
from flow_lsp.resolve.constants import constant_of
from flow_lsp.rules.terms import Source, origin_of
from flow_lsp.schema.json_schema.keywords import ZONED
from flow_lsp.schema.signature import PortSignature

_FRACTION = lazy_regex(r"\s*[+-]?(?:[0-9][0-9_]*\.?[0-9]*|\.[0-9]+)(?:[eE][+-]?[0-9]+)?\s*")
_WHOLE = lazy_regex(r"\s*[+-]?[0-9]+(?:_[0-9]+)*(?:\.0+)?\s*")
_TRUTHS = {"0", "off", "f", "false", "n", "no", "1", "on", "t", "true", "y", "yes"}
_CLOCK = lazy_regex(
    r"[-+]?(?:[0-9]+ ?(?:days?|d)[, ]*)?(?:[0-9]+:[0-5][0-9](?::[0-5][0-9](?:\.[0-9]+)?)?)?(?<=.)",
    re.I,
)
_ZONE = lazy_regex(r"(?::[0-9.,]+(?:[Zz]|[-+][0-9:]+)|^[-+]?[0-9.]+)$")
_LOOSE_TIME = lazy_regex(
    r"[-+]?[0-9.]+|[0-9]{4}-(?:0[1-9]|1[0-2])-[0-3][0-9][Tt _][0-2][0-9]:[0-5][0-9]"
    r"(?::[0-5][0-9](?:[.,][0-9]+)?)?(?:[Zz]|[-+][0-9]{2}:?[0-9]{2})?"
)
_NOT_IN_JSON = frozenset({Kind.TIME, Kind.DURATION, Kind.DECIMAL, Kind.BYTES})
_IN_JSON = frozenset({Kind.INTEGER, Kind.NUMBER, Kind.BOOL})
"""A strict type takes what it takes from JSON, so it reads none of these from text."""

_READS_TEXT: dict[Kind, Callable[[str], object]] = {
    Kind.INTEGER: _WHOLE.fullmatch,
    Kind.NUMBER: _FRACTION.fullmatch,
    Kind.DECIMAL: _FRACTION.fullmatch,
    Kind.BOOL: lambda text: text.lower() in _TRUTHS,
    Kind.TIME: lambda text: read_instant(text) is not None or _LOOSE_TIME.fullmatch(text),
    Kind.DURATION: lambda text: (
        _CLOCK.fullmatch(text) or (text.startswith("P") and read_duration(text) is not None)
    ),
}


class Conversion(Enum):
    CERTAIN = auto()
    """It succeeds, or it parses text from outside, which the checker cannot judge."""
    DOUBTFUL = auto()
    IMPOSSIBLE = auto()


def conversion(source: Span, given: Type, port: PortSignature) -> Conversion:
    """What becomes of a value that does not fit the port as it is."""
    if port.converts:
        return _outcome(_Converter(), source, given, port.type)
    wanted = port.type
    if any(each.title or each.tag for each in (wanted, wanted.element, *wanted.members)):
        return conversion_in_model(source, given, wanted)
    # The handler may or may not read the value as the class that its port names.
    names_class = port.media_type not in ("", wanted.kind.value) and wanted.kind is not Kind.BYTES
    if names_class and wanted.kind in _NOT_IN_JSON:
        is_possible = conversion_in_model(source, given, wanted) is not Conversion.IMPOSSIBLE
        return Conversion.DOUBTFUL if is_possible else Conversion.IMPOSSIBLE
    return _outcome(_Converter({Kind.DECIMAL}), source, given, wanted)  # Any port reads those.


def conversion_in_model(source: Span, given: Type, wanted: Type) -> Conversion:
    """A model reads what JSON cannot carry, such as a time, from its JSON spelling."""
    return _outcome(_Converter(_NOT_IN_JSON), source, given, wanted)


def date_hint(given: Type, wanted: Type) -> str:
    """How to give a time as Python's `date` or `time`, which do not take its whole text."""
    format_ = wanted.constraints.keywords.get("format")
    if given.kind is not Kind.TIME or format_ not in ("date", "time"):
        return ""
    part, pattern = ("date", "%Y-%m-%d") if format_ == "date" else ("time of day", "%H:%M:%S")
    return f'take its {part} in UTC with `strformat("%({pattern})s", VALUE)`'


def _outcome(converter: "_Converter", source: Span, given: Type, wanted: Type) -> Conversion:
    if not fits(converter.converted(source, given, wanted, MAX_TYPE_DEPTH), wanted):
        return Conversion.IMPOSSIBLE
    return Conversion.DOUBTFUL if converter.may_fail else Conversion.CERTAIN


class _Converter:
    def __init__(self, kinds: Container[Kind] = frozenset(Kind)) -> None:
        self._kinds = kinds
        """The kinds that it may convert to."""
        self.may_fail = False
        self._in_strict_model = False
        self._known: dict[tuple[int, Type, Type, bool], Type] = {}

    def converted(self, source: Span | None, given: Type, wanted: Type, levels: int) -> Type:
        """`given`, with the wanted type in the place of each part that is converted."""
        key = id(source), given, wanted, self._in_strict_model
        if levels and key not in self._known:
            origin = origin_of(source) if isinstance(source, Source) else None
            self._known[key] = given  # What a recursive record finds when it meets itself.
            self._known[key] = self._converted(origin, given, wanted, levels - 1)
        return self._known.get(key, given)

    def _converted(self, source: Span | None, given: Type, wanted: Type, levels: int) -> Type:
        if wanted.members and not given.members and not fits(given, wanted):
            for member in wanted.members:
                if fits(found := self.converted(source, given, member, levels), member):
                    return found
            return given
        if given.kind is wanted.kind is Kind.LIST:
            items: list[Span | None] = [*source.items] if isinstance(source, graph.ListOf) else []
            if not given.positions:
                item = self.converted(None, given.element, wanted.element, levels)
                return replace(given, item=item)
            if len(items) != len(given.positions):
                items = [None] * len(given.positions)
            places = chain(wanted.positions or (), repeat(wanted.element))
            triples = zip(items, given.positions, places, strict=False)
            parts = tuple(self.converted(*triple, levels) for triple in triples)
            return replace(given, item=wanted.element, positions=parts)
        if given.kind is wanted.kind is Kind.RECORD:
            entries = source.entries if isinstance(source, graph.ObjectOf) else []
            terms = {key.text: term for key, term in entries if key}
            fields, outer = {}, self._in_strict_model
            if wanted.fields:
                self._in_strict_model = wanted.constraints.keywords.get(STRICT) is True
            for key, field in given.fields.items():
                place = wanted.fields[key].type if key in wanted.fields else wanted.element
                part = self.converted(terms.get(key), field.type, place, levels)
                fields[key] = replace(field, type=part)
            self._in_strict_model = outer
            return replace(given, fields=fields)
        is_strict = wanted.constraints.keywords.get(STRICT, self._in_strict_model)
        if wanted.kind not in self._kinds or (is_strict and wanted.kind in _IN_JSON):
            return given
        if ZONED in wanted.constraints.keywords and given.kind is Kind.STRING:
            text = constant_of(source) if isinstance(source, graph.Term) else UNSET
            is_date = given.constraints.keywords.get("format") == "date"
            if is_date or (isinstance(text, str) and not _ZONE.search(text)):
                return given
        formats = (each.constraints.keywords.get("format") for each in (given, wanted))
        match given.kind, wanted.kind, *formats:
            case (Kind.STRING, Kind.TIME, "date", _):
                return wanted
            case (Kind.TIME, Kind.STRING, _, "date") | (Kind.DECIMAL, Kind.INTEGER, _, _):
                self.may_fail = True  # Only midnight is a date, and only a whole amount an integer.
                return wanted
        if given.kind in NUMBERS and wanted.kind in (Kind.DURATION, Kind.TIME):
            self.may_fail |= wanted.kind is Kind.TIME  # It would count as seconds since 1970.
            return wanted
        return wanted if self._converts(source, given.kind, wanted.kind) else given

    def _converts(self, source: Span | None, given: Kind, wanted: Kind) -> bool:
        constant = constant_of(source) if isinstance(source, graph.Term) else UNSET
        if given is Kind.NUMBER and wanted is Kind.INTEGER:
            return isinstance(constant, float) and constant.is_integer()
        if given is not Kind.STRING or wanted not in _READS_TEXT:
            return given is Kind.STRING and wanted is Kind.BYTES
        reads = _READS_TEXT[wanted]
        if isinstance(constant, str):
            return bool(reads(constant))
        defaults = _header_defaults(source)
        if defaults is None and wanted in _NOT_IN_JSON and not _is_field_of_a_class(source):
            return True  # Text is how these come from outside.
        self.may_fail |= defaults is None or not all(reads(str(each)) for each in defaults)
        return True


def _is_field_of_a_class(source: Span | None) -> bool:
    """Whether the text is a class's field, which would be typed as a time if it were one."""
    return isinstance(source, graph.Part | graph.Projection) and bool(source.path[-1].owner.title)


def _header_defaults(source: Span | None) -> list[Value] | None:
    """The defaults of a header that is not sent, or None if the source is not a header."""
    if isinstance(source, graph.Header):
        return [source.default.value] if source.default else []
    if isinstance(source, graph.Application) and source.row.name == "default" and source.arguments:
        first, *others = map(origin_of, source.arguments)
        if isinstance(first, graph.Header) and all(isinstance(o, graph.Constant) for o in others):
            return [other.value for other in others if isinstance(other, graph.Constant)]
    return None
