"""What `Annotated` can say of a typed function's parameter: that it is a port, or a header."""

import types
from collections.abc import Callable
from typing import Annotated, Any, Union, get_args, get_origin

from msgspec import UNSET, Struct

from flow_lsp.base.status import invalid

DEFAULT_OUTPUT = "result"


class PortMarker(Struct, frozen=True, kw_only=True, eq=False):
    name: str | None = None
    mimetype: str | None = None
    description: str = ""
    typeinfo: Any = None
    required: bool | None = None
    unary: bool | None = None


class InputPort(PortMarker, frozen=True):
    """Describes the input of a parameter. What it leaves out comes from the parameter."""


class OutputPort(PortMarker, frozen=True):
    """Makes an `AsyncNode` parameter an output. As `output=`, it describes the result's port."""


class Header(Struct, frozen=True, kw_only=True, eq=False):
    """Gives a parameter the value of a header. By default, `x_user` reads the header `x-user`."""

    name: str | None = None
    description: str = ""
    default: Any = UNSET
    default_factory: Callable[[], Any] | None = None

    def __post_init__(self) -> None:
        if self.default is not UNSET and self.default_factory is not None:
            raise TypeError("a `Header` takes `default` or `default_factory`, not both")


Marker = InputPort | OutputPort | Header
_NAMES = frozenset(cls.__name__ for cls in get_args(Marker))


def split_marker(annotation: Any, what: str) -> tuple[Any, Marker | None]:
    """An annotation without its marker, and the marker. An error calls the parameter `what`."""
    if any(map(_markers_in, union_members(annotation))) and len(union_members(annotation)) > 1:
        raise invalid(f"{what} has a marker inside a union; write `Annotated[T | None, ...]`")
    if not (markers := _markers_in(annotation)):
        return annotation, None
    if len(markers) > 1:
        raise invalid(f"{what} takes at most one of `InputPort`, `OutputPort` and `Header`")
    if not isinstance(marker := markers[0], Marker):
        name = _class_of(marker).__name__
        raise invalid(f"{what} needs `{name}(...)`, called and imported from `flow_lsp`")
    bare, *metadata = get_args(_without_alias(annotation))
    kept = [each for each in metadata if each is not marker]
    return Annotated[bare, *kept] if kept else bare, marker


def is_marker(candidate: object) -> bool:
    """Also true of A11's markers and of an uncalled class, so that none is silently ignored."""
    cls = _class_of(candidate)
    return cls.__name__ in _NAMES and cls.__module__.partition(".")[0] in ("flow_lsp", "a11")


def union_members(annotation: Any) -> tuple[Any, ...]:
    is_union = get_origin(annotation) in (Union, types.UnionType)
    return get_args(annotation) if is_union else (annotation,)


def _markers_in(annotation: Any) -> list[Any]:
    return list(filter(is_marker, getattr(_without_alias(annotation), "__metadata__", ())))


def _without_alias(annotation: Any) -> Any:
    return annotation.__value__ if type(annotation).__name__ == "TypeAliasType" else annotation


def _class_of(candidate: object) -> type:
    return candidate if isinstance(candidate, type) else type(candidate)
