"""What may not fit a place although the type as a whole does: a null, or one member of a union."""

from collections.abc import Iterator

from msgspec import UNSET, Struct

from flow_lsp.base.limits import MAX_TYPE_DEPTH
from flow_lsp.language.fitting import fits, members_for, parts_to_fit
from flow_lsp.language.joining import part_of
from flow_lsp.language.types import CONTAINERS, NULL, Field, Type


class Risk(Struct, frozen=True):
    path: str
    """From the whole value to the part, such as `.lines[].sku`."""
    given: Type
    wanted: Type
    member: Type | None = None
    """The member of `given` that does not fit. Without one, the risk is that `given` is null."""
    field: Field | None = None
    """The place, if it is a field."""


def risks(value: Type, place: Type, levels: int = MAX_TYPE_DEPTH) -> Iterator[Risk]:
    """The risks of a value that is not itself null, in a place that it `fits`."""
    seen: set[tuple[Type, Type]] = set()
    pending = [(value, place, "")]
    while pending:
        have, want, path = pending.pop()
        if have.declared is want.declared or want.is_unknown or (have, want) in seen:
            continue
        seen.add((have, want))
        if have.members:
            for member in have.members:
                if fits(member, want):
                    pending.append((member, want, path))
                else:
                    yield Risk(path, have, want, member)
        elif want.members:
            places = [each for each in members_for(have, want) if fits(have, each)]
            if len(places) == 1 or (
                places and levels and all(any(risks(have, each, levels // 4)) for each in places)
            ):
                pending.append((have, places[0], path))
        elif have.kind in CONTAINERS and (have.fields is not want.fields or not have.fields):
            for part, wanted, step in parts_to_fit(have, want):
                if part.may_be_null:
                    field = want.fields.get(step[1:]) if step[0] == "." else None
                    if _refuses_null(have, want, wanted, field, step[1:]):
                        yield Risk(path + step, part, wanted, None, field)
                if part.members or part.kind in CONTAINERS:
                    pending.append((part, wanted, path + step))


def _refuses_null(have: Type, want: Type, wanted: Type, field: Field | None, key: str) -> bool:
    if field is None:
        is_absent = key in have.fields and not have.fields[key].type.may_be_null
        return not (wanted.may_be_null or wanted.is_unknown or is_absent)
    if want.is_struct:
        return field.must_be_given
    if wanted.may_be_null or wanted.is_unknown:
        return field.must_be_given and have.fields[key].optional and not have.is_struct
    return field.must_be_given or (have.fields[key].type.may_be_null and field.default is not None)


def unfilled_defaults(value: Type, struct: Type) -> list[str]:
    """The fields with a default that a record may lack. Only a cast fills them."""
    if not struct.is_struct or value.declared is struct:
        return []
    records = [member for member in value.members or (value,) if member.closed]
    return [
        name
        for name, field in struct.fields.items()
        if field.default not in (UNSET, None)
        and any((part_of(each, name) or NULL).may_be_null for each in records)
    ]
