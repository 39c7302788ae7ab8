"""Rules that hold what a call or a literal is given to the constraints of its place."""

from collections.abc import Iterator

from msgspec import UNSET, Struct
from msgspec.structs import replace

from flow_lsp.base.diagnostic import Finding, Label, Severity, guessed, label
from flow_lsp.base.limits import MAX_TYPE_DEPTH
from flow_lsp.base.span import Span
from flow_lsp.base.wording import listed, nearest, quoted
from flow_lsp.language.constants import is_word, string_literal
from flow_lsp.language.constraints import FORBIDS_EXTRA, TOLERATED_KEYS, broken_constraint
from flow_lsp.language.fitting import fits, members_for
from flow_lsp.language.types import UNCONSTRAINED, Constraints, Kind, Type
from flow_lsp.resolve import graph
from flow_lsp.resolve.checked import Flow
from flow_lsp.resolve.constants import constant_of
from flow_lsp.resolve.ports import declared_label
from flow_lsp.rules.defaults import default_of
from flow_lsp.rules.field_values import constant_fits, constraint_finding
from flow_lsp.rules.ranges import wider_source
from flow_lsp.rules.registry import rule
from flow_lsp.rules.terms import Source, alternatives, origin_of
from flow_lsp.schema.json_schema.reader import read_type
from flow_lsp.schema.signature import PortSignature, Provenance, Signature
from flow_lsp.syntax.nodes import Name


class _Target(Struct, frozen=True):
    """An input or a field that is given a value, and how surely a wrong value fails there."""

    name: str
    type: Type
    declared: tuple[Label, ...] = ()
    is_enforced: bool = True
    """Whether its owner is known to check JSON Schema's own keywords."""
    is_tried: bool = False
    is_certain: bool = True
    """False where the value is only one of several that may arrive."""
    in_cast: bool = False

    def part(self, name: str, type_: Type) -> "_Target":
        return replace(self, name=name, type=type_)


@rule("flow.type.constraint", Severity.ERROR)
def broken_constraints(flow: Flow) -> Iterator[Finding]:
    """A value breaks the range, length, pattern, format or choices of its input or field.

    A constant or a literal that breaks one is an error. It is a warning if the source declares more
    choices or a wider range than the input or field takes, or if a literal has a key that would be
    dropped. The warning goes away under a condition that rules out the other values.

    Example:
          struct Order {
            size: string one of ["small", "large"]
          }
          flow usual {
            out order: Order
        -   Order{size: "medium"} -> order
        +   Order{size: "large"} -> order
          }
    """
    for call in flow.calls:
        for channel in call.inputs.values():
            if call.signature and channel.port and _has_limits(channel.port.type):
                for write in channel.writes:
                    if write.how is graph.Writing.PIPE and write.root and write.root.stream:
                        place = _port(write, call.signature, channel.port, is_tried=call.tried)
                        yield from _Check(flow).source(write.root.stream, place)
    for use in flow.action_uses:
        for value, port in use.passed:
            if use.signature and _has_limits(port.type):
                at = value if use.names else use.action
                yield from _Check(flow).source(value, _port(at, use.signature, port))
    for conversion in flow.conversions:
        if conversion.casts and isinstance(conversion.operand, graph.ObjectOf | graph.ListOf):
            target = conversion.casts[0].target
            place = _Target(str(target), target, in_cast=True)
            yield from _Check(flow).source(conversion.operand, place)


def _has_limits(type_: Type) -> bool:
    return bool(type_.constraints != UNCONSTRAINED or type_.fields or type_.item or type_.members)


def _port(at: Span, action: Signature, port: PortSignature, *, is_tried: bool = False) -> _Target:
    is_enforced = port.converts or action.provenance is Provenance.STANDARD
    return _Target(port.name, port.type, (declared_label(at, action, port),), is_enforced, is_tried)


class _Check:
    def __init__(self, flow: Flow) -> None:
        self._flow = flow
        self._seen: set[tuple[int, Type]] = set()

    def source(
        self, source: Source, place: _Target, levels: int = MAX_TYPE_DEPTH
    ) -> Iterator[Finding]:
        if not levels or not _has_limits(place.type) or (id(source), place.type) in self._seen:
            return
        self._seen.add((id(source), place.type))
        origin = origin_of(source)
        # A name may have been narrowed since it was given its value.
        is_in_place = source.start <= origin.start < source.end
        if is_in_place and (parts := alternatives(origin)):
            is_fallback = isinstance(origin, graph.Term)
            for part in parts:
                is_passed_over = (constant := constant_of(part)) is not UNSET and not constant
                if not (is_fallback and is_passed_over and part is not parts[-1]):
                    yield from self.source(
                        part, replace(place, is_certain=not is_fallback), levels - 1
                    )
        elif isinstance(origin, graph.Constant):
            yield from self._graded(self._constant(origin, place), place)
        elif found := self._default(origin, place):
            yield from self._graded(iter(found), replace(place, is_certain=False))
        elif isinstance(origin, graph.ListOf):
            if member := _member_for(origin.type, place.type):
                yield from self._list(origin, place.part(place.name, member), levels - 1)
        elif isinstance(origin, graph.ObjectOf):
            if member := _member_for(origin.type, place.type):
                yield from self._object(origin, place.part(place.name, member), levels - 1)
        else:
            yield from self._type(source, source.type, place, "", levels)

    def _graded(self, findings: Iterator[Finding], place: _Target) -> Iterator[Finding]:
        for finding in findings:
            severity = finding.severity if place.is_certain else Severity.WARNING
            yield replace(finding, related=(*finding.related, *place.declared), severity=severity)

    def _default(self, origin: Source, place: _Target) -> list[Finding]:
        if not (default := default_of(self._flow, origin)):
            return []
        name, value = place.name, default.value
        return [*constraint_finding(default, name, place.type, value, place.is_enforced)]

    def _constant(self, term: graph.Constant, place: _Target) -> Iterator[Finding]:
        """Check a constant. For a union, every member of the constant's kind must refuse it."""
        members = [m for m in place.type.members or [place.type] if constant_fits(term.value, m)]
        members = [each for each in members if fits(term.type, each)] or members
        found = [
            next(constraint_finding(term, place.name, each, term.value, place.is_enforced), None)
            for each in members
        ]
        if all(found):
            yield from filter(None, found[:1])

    def _list(self, term: graph.ListOf, place: _Target, levels: int) -> Iterator[Finding]:
        wanted, value = place.type, constant_of(term)
        is_whole = not any(isinstance(item, graph.Spread) for item in term.items)
        if is_whole:
            # Items that are computed count as different.
            items = list(range(len(term.items))) if value is UNSET else value
            yield from self._whole(term, items, place)
        for position, item in enumerate(term.items):
            if isinstance(item, graph.Spread):
                continue
            positions = wanted.positions or () if is_whole else ()
            type_ = positions[position] if position < len(positions) else wanted.element
            yield from self.source(item, place.part(place.name, type_), levels)

    def _whole(self, at: Span, value: object, place: _Target) -> Iterator[Finding]:
        stated = place.type.constraints
        if stated.bounds and stated.bounds.is_empty:
            return
        if reason := broken_constraint(
            Constraints(bounds=stated.bounds, unique=stated.unique), value
        ):
            yield from self._graded(iter([Finding(at, f"{quoted(place.name)} {reason}")]), place)

    def _object(self, term: graph.ObjectOf, place: _Target, levels: int) -> Iterator[Finding]:
        wanted = place.type
        entries = {key.text: (key, value) for key, value in term.entries if key}
        if len(entries) == len(term.entries) and not wanted.is_struct:
            yield from self._whole(term, dict.fromkeys(entries), place)
        names = wanted.constraints.keywords.get("propertyNames")
        for name, (key, value) in entries.items():
            if name in wanted.fields:
                yield from self.source(value, place.part(name, wanted.fields[name].type), levels)
                continue
            if isinstance(names, dict):
                key_type = read_type({"type": "string", **names})
                found = constraint_finding(
                    key, f"{place.name}'s key", key_type, name, place.is_enforced
                )
                yield from self._graded(found, place)
            yield from self.source(value, place.part(name, wanted.element), levels)
            # A cast reports its own unknown keys, and a key that is lacking is a mismatch.
            if not (place.in_cast and (wanted.name or wanted.tag)) and fits(term.type, wanted):
                yield from self._graded(self._unknown_key(term, key, value, place), place)

    def _unknown_key(
        self, record: graph.ObjectOf, key: Name, value: graph.Term, place: _Target
    ) -> Iterator[Finding]:
        wanted, constant = place.type, constant_of(value)
        tolerated = _tolerated(wanted)
        if not key.text or not (wanted.closed or tolerated is not None):
            return
        noun = "field" if wanted.closed else "setting"
        message = f"{quoted(place.name)} has no {noun} {quoted(key.text)}"
        if tolerated is not None and (constant is None or key.text in tolerated):
            default = tolerated.get(key.text)
            if constant is not None and constant is not UNSET and constant != default:
                message += ", and takes A11's only at its default"
                yield Finding(key, message, "remove it")
            return
        if key.text == "omit" and (wanted.tag or "").startswith("a11.sdk."):
            return  # Every standard action takes it, though A11's class of options lacks it.
        takes = [name for name, field in wanted.fields.items() if not field.read_only]
        meant = nearest(key.text, (name for name in takes if name not in record.type.fields))
        if meant and (self._flow.text_of(key).startswith('"') or not is_word(meant)):
            meant = string_literal(meant)
        finding = guessed(key, message, meant, f"it takes {listed(takes)}" if takes else "")
        severity = None if _refuses_other_keys(wanted) else Severity.WARNING
        yield replace(finding, hint=finding.hint or "remove it", severity=severity)

    def _type(
        self, at: Source, given: Type, place: _Target, path: str, levels: int
    ) -> Iterator[Finding]:
        """Check a value that is not a literal, by the constraints that its type declares."""
        wanted = place.type
        is_same = given.declared is wanted.declared or (
            given.fields and given.fields is wanted.fields
        )
        if is_same or not levels or not _has_limits(wanted) or (id(given), wanted) in self._seen:
            return
        self._seen.add((id(given), wanted))
        if given.members:
            # A member that does not fit at all is reported as that.
            for member in (each for each in given.members if fits(each, wanted)):
                yield from self._type(
                    at, member, replace(place, is_certain=False), path, levels - 1
                )
            return
        if (chosen := _member_for(given, wanted)) is None:
            return
        wanted = chosen
        whose = f"its {quoted(path.lstrip('.'))}" if path else "this"
        if given.kind is wanted.kind is Kind.LIST and given.positions is not None:
            yield from self._whole(
                at, list(range(len(given.positions))), place.part(place.name, wanted)
            )
        elif not place.is_tried and (found := wider_source(given, wanted, self._is_measured(at))):
            message = f"{quoted(place.name)} {found.wanted}, and {whose} {found.given}"
            yield Finding(
                at,
                message,
                found.hint,
                (*_source_label(at), *place.declared),
                fixes=found.fixes(at, path),
                severity=Severity.WARNING,
            )
        if given.kind is wanted.kind is Kind.LIST:
            if given.positions is None or wanted.positions is None:
                pairs = [(given.element, wanted.element)]
            else:
                pairs = list(zip(given.positions, wanted.positions, strict=False))
            for part, type_ in pairs:
                yield from self._type(
                    at, part, place.part(place.name, type_), f"{path}[]", levels - 1
                )
        for name, field in given.fields.items() if wanted.kind is Kind.RECORD else ():
            if field.read_only or field.alias_of:
                continue
            if name in wanted.fields:
                part_place = place.part(name, wanted.fields[name].type)
                yield from self._type(at, field.type, part_place, f"{path}.{name}", levels - 1)
            elif _refuses_other_keys(wanted) and name not in (_tolerated(wanted) or ()):
                message = f"{quoted(place.name)} refuses the key {quoted(name)}, which {whose} has"
                hint = "pass an object of the keys that it takes"
                yield Finding(at, message, hint, place.declared, severity=Severity.WARNING)
                return

    def _is_measured(self, source: Source) -> bool:
        """Whether the flow takes a value's `len`, as a condition on its length does."""
        text = self._flow.text_of(source)
        calls = (each for each in self._flow.applications if each.row.name == "len")
        return any(self._flow.text_of(term) in (text, "it") for c in calls for term in c.arguments)


def _member_for(given: Type, wanted: Type) -> Type | None:
    """The one member of a union that a value is meant for, or None if that is unclear."""
    members = [
        each for each in members_for(given, wanted) if each.kind is given.kind or fits(given, each)
    ]
    if len(members) > 1:
        members = [each for each in members if fits(given, each)]
    return members[0] if len(members) == 1 else None


def _tolerated(record: Type) -> dict[str, object] | None:
    found = record.constraints.keywords.get(TOLERATED_KEYS)
    return found if isinstance(found, dict) else None


def _refuses_other_keys(record: Type) -> bool:
    return FORBIDS_EXTRA in record.constraints.keywords or _tolerated(record) is not None


def _source_label(source: Source) -> Iterator[Label]:
    """Where the type of a value comes from."""
    origin = origin_of(source)
    if isinstance(origin, graph.Part | graph.Projection):
        owner, key = origin.path[-1].owner, constant_of(origin.path[-1].key)
        if isinstance(key, str) and key in owner.fields:
            declared = owner.fields[key].origin
            text = f"{quoted(key)} of `{owner}` {'is declared' if declared else 'allows that'}"
            yield Label(origin.start, origin.end, text, declared)
    elif isinstance(origin, graph.Channel) and origin.port:
        if origin.call and origin.call.signature:
            yield declared_label(source, origin.call.signature, origin.port)
        else:
            yield label(origin, f"`{origin.port}` is declared here")
