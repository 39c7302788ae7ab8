"""The type expected at a place, such as the struct that an object literal is to become."""

from collections.abc import Iterator

from flow_lsp.language.types import UNKNOWN, Kind, Type
from flow_lsp.resolve import graph
from flow_lsp.resolve.checked import Flow
from flow_lsp.rules.terms import terms_of
from flow_lsp.schema.environment import Environment
from flow_lsp.schema.signature import PortSignature


def _port_of(channel: graph.Channel, env: Environment | None) -> PortSignature | None:
    """A channel's port. With `env`, also that of a half-written model step."""
    if channel.port or not (env and channel.call):
        return channel.port
    signature = env.action(channel.call.action.text)
    return signature.inputs.get(channel.name) if signature else None


def _placements(flow: Flow, env: Environment | None) -> Iterator[tuple[Type, Type]]:
    for conversion in flow.conversions:
        yield from ((cast.operand, cast.target) for cast in conversion.casts)
    for channel in flow.destinations:
        wanted = port.type if (port := _port_of(channel, env)) else channel.type
        for write in channel.writes:
            if write.how is graph.Writing.PIPE and write.root and write.root.stream:
                yield write.root.stream.type, wanted
    for use in flow.action_uses:
        yield from ((value.type, port.type) for value, port in use.passed)


def records_passed(flow: Flow, env: Environment | None = None) -> Iterator[tuple[Type, Type]]:
    """Each record that is written or cast to another, with that other."""
    pending = list(_placements(flow, env))[::-1]
    seen: set[tuple[Type, Type]] = set()
    while pending:
        have, want = pair = pending.pop()
        if have.kind is not want.kind:
            pending += [(have, member) for member in want.members if member.kind is have.kind]
        if have.declared is want or have.kind is not want.kind or pair in seen:
            continue
        seen.add(pair)
        if have.kind is Kind.LIST:
            pending += [(item, want.element) for item in (have.element, *(have.positions or ()))]
        elif have.fields or have.closed:
            yield pair
            for key, field in have.fields.items():
                wanted = want.fields[key].type if key in want.fields else want.element
                pending.append((field.type, wanted))


def record_name(record: Type) -> str:
    """The name of a declared record. It is empty for an object literal's type."""
    return record.tag or record.name or record.title


class ExpectedTypes:
    """Follows the types of object literals to the declared records that they become."""

    def __init__(self, flow: Flow, env: Environment | None = None) -> None:
        self._becomes: dict[Type, Type] = {}
        for have, want in records_passed(flow, env):
            if want.fields and not record_name(have):
                self._becomes.setdefault(have, want)

    def meant_as(self, type_: Type) -> Type:
        seen = set()
        while type_ in self._becomes and type_ not in seen:
            seen.add(type_)
            type_ = self._becomes[type_]
        return type_


def expected_type_at(flow: Flow, offset: int, env: Environment) -> Type:
    """The type that suits the value which starts at `offset`."""
    for term in terms_of(flow):
        if isinstance(term, graph.ObjectOf):
            for key, value in term.entries:
                if key and value.start == offset:
                    field = ExpectedTypes(flow, env).meant_as(term.type).fields.get(key.text)
                    return field.type if field and field.type is not value.type else UNKNOWN
        elif isinstance(term, graph.ActionUse):
            for value, taker in term.passed:
                if value.start == offset:
                    return taker.type
        elif isinstance(term, graph.Operation) and len(term.operands) == 2:
            left, right = term.operands
            compared = right.items if isinstance(right, graph.ListOf) else [right]
            if any(each.start == offset for each in compared):
                return left.type
            if left.start == offset:
                return right.type
        elif isinstance(term, graph.ListOf) and any(each.start == offset for each in term.items):
            wanted = expected_type_at(flow, term.start, env)
            lists = (each for each in wanted.members or [wanted] if each.kind is Kind.LIST)
            return next(lists, UNKNOWN).element
        elif isinstance(term, graph.Conditional) and any(a.start == offset for a in term.arms[1:]):
            return expected_type_at(flow, term.start, env)
    for channel in flow.destinations:
        for write in channel.writes:
            stream = write.root.stream if write.root else None
            if stream and stream.start == offset and (port := _port_of(channel, env)):
                return UNKNOWN if isinstance(stream, graph.Pipeline) else port.type
    return UNKNOWN
