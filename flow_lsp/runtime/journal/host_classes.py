"""Keeps the classes of a handler's values, which the wire's encoding turns into lists and objects.

A value is stored with its class only if all of it will come back as it was. Any other is stored
plain, so that a typed function validates it into its class again.
A class is looked up among the modules that are loaded. Where it is missing, the value is plain.
"""

import dataclasses
import sys
from collections.abc import Callable, Mapping
from contextlib import suppress
from datetime import time
from enum import Enum
from pathlib import PurePath
from typing import Any, get_args, get_type_hints

from flow_lsp.base.status import StatusException
from flow_lsp.language.constants import Value
from flow_lsp.runtime.values.codec import Packer, ValueCodec
from flow_lsp.runtime.values.hosts import UNTAGGED, is_named_tuple, normalize
from flow_lsp.runtime.values.kinds import SCALARS
from flow_lsp.runtime.values.models import is_model
from flow_lsp.runtime.values.sizes import deep_normalize

_PREFIX = "class:"
_WITH_STATE = "model-state"
"""The tag of a model that is stored as its own tag, its pickle state and a fallback dump."""
_COLLECTIONS = (tuple, set, frozenset)


def _is_secret(cls: type) -> bool:
    return cls.__module__ == "pydantic.types" and cls.__name__ in ("SecretStr", "SecretBytes")


def _tag_of(cls: type) -> str:
    return f"{_PREFIX}{cls.__module__}.{cls.__qualname__}"


def _content_of(value: Any) -> Value:
    """The data from which `_maker_of` can rebuild a value, or None if it cannot."""
    cls = type(value)
    if _maker_of(cls) is None:
        return None
    if _is_secret(cls):
        return value.get_secret_value()
    if isinstance(value, Enum):
        return value.value
    if not dataclasses.is_dataclass(cls):
        return normalize(value)
    fields = {field.name: getattr(value, field.name) for field in dataclasses.fields(cls)}
    if getattr(value, "__dict__", {}).keys() - fields.keys():
        return None
    has_own_dump = hasattr(cls, "__pydantic_serializer__")
    return None if has_own_dump and deep_normalize(value) != deep_normalize(fields) else fields


def _maker_of(cls: Any) -> Callable[[Value], Value] | None:
    if cls in _COLLECTIONS or issubclass(cls, Enum | PurePath) or _is_secret(cls):
        return cls  # type: ignore[no-any-return]
    if cls is time:
        return time.fromisoformat
    if is_named_tuple(cls):
        return cls._make  # type: ignore[no-any-return]
    return (lambda fields: _dataclass(cls, fields)) if dataclasses.is_dataclass(cls) else None


def _dataclass(cls: Any, fields: dict[str, Value]) -> Value:
    """Build a dataclass without `__post_init__`, which has already acted on these fields."""
    if fields.keys() != {field.name for field in dataclasses.fields(cls)}:
        raise ValueError("the class has changed")
    made = object.__new__(cls)
    for name, item in fields.items():
        object.__setattr__(made, name, item)
    return made


def _has_more_than_its_dump(value: Any) -> bool:
    """Whether the value holds a model with private attributes, or excluded or unset fields."""
    if isinstance(value, list | tuple | dict):
        parts = value.values() if isinstance(value, dict) else value
        return any(_has_more_than_its_dump(part) for part in parts if type(part) not in SCALARS)
    if not is_model(value):
        return False
    fields = type(value).__pydantic_fields__
    is_partial = bool(value.__pydantic_private__ or fields.keys() - value.model_fields_set)
    return (
        is_partial
        or any(field.exclude for field in fields.values())
        or _has_more_than_its_dump(vars(value))
    )


def _loaded_class(dotted: str) -> type | None:
    parts = dotted.split(".")
    for length in range(len(parts) - 1, 0, -1):
        found: object = sys.modules.get(".".join(parts[:length]))
        for name in parts[length:]:
            found = getattr(found, name, None)
        if isinstance(found, type):
            return found
    return None


class _ClassPacker(Packer):
    def __init__(self, codec: "HostCodec", native: frozenset[type], whole: Value) -> None:
        super().__init__(codec.tag, native, whole)
        self._codec = codec

    def model(self, value: Value) -> Value:
        dump = super().model(value)
        if not _has_more_than_its_dump(value):
            return dump
        losses = self.losses
        with suppress(StatusException):  # A private attribute may be anything, such as a client.
            state = self.packed(value.__getstate__())
            if self.losses == losses:
                return self.tagged(_WITH_STATE, [self._codec.tag(type(value)), state, dump])
        self.losses = losses
        return dump

    def foreign(self, value: Value) -> Value:
        try:
            content = _content_of(value)
        except Exception:  # `normalize` words the error of a host's own method.
            content = None
        if content is None:
            return super().foreign(value)
        losses = self.losses
        packed = self.packed(content)
        if self.losses > losses:
            return packed
        return self.tagged(self._codec.class_tag(type(value)), packed)


class HostCodec(ValueCodec):
    """Adds `encode_with_classes`.

    Digests use the plain `encode`, which does not depend on classes.
    """

    def __init__(self, models: Callable[[], Mapping[str, type]]) -> None:
        super().__init__(models)
        self._classes: dict[str, type] = {}

    def encode_with_classes(self, values: list[Value]) -> bytes:
        return self.encode_by(lambda native: _ClassPacker(self, native, values), values)

    def class_tag(self, cls: type) -> str:
        self._classes[tag := _tag_of(cls)] = cls
        return tag

    def expect_annotation(self, annotation: Any) -> None:
        """Remember the classes in an annotation, since a local class cannot be found by name."""
        self.expect(annotation)
        parts = list(get_args(annotation))
        is_class = isinstance(annotation, type) and not parts
        if is_class and _maker_of(annotation) and _tag_of(annotation) not in self._classes:
            self.class_tag(annotation)
            with suppress(NameError, TypeError):
                parts += get_type_hints(annotation).values()
        for part in parts:
            self.expect_annotation(part)

    def model_of(self, tag: str) -> type | None:
        if (model := super().model_of(tag)) or not tag.startswith(UNTAGGED):
            return model
        self.expect(_loaded_class(tag.removeprefix(UNTAGGED)))
        return super().model_of(tag)

    def _with_state(self, tag: str, state: dict[str, Value], dump: Value) -> Value:
        model: Any = self.model_of(tag)
        if model is None or model.__pydantic_fields__.keys() - state["__dict__"].keys():
            return dump
        made = model.__new__(model)
        made.__setstate__(state)
        return made

    def revived(self, tag: str, content: Value) -> Value:
        if tag == _WITH_STATE:
            return self._with_state(*content)
        if not tag.startswith(_PREFIX):
            return super().revived(tag, content)
        if tag.startswith(f"{_PREFIX}pydantic.types."):
            import pydantic.types  # noqa: F401  # Without its class, a secret would be shown.
        cls = self._classes.get(tag) or _loaded_class(tag.removeprefix(_PREFIX))
        if cls and (make := _maker_of(cls)):
            self._classes[tag] = cls
            with suppress(Exception):  # The class may have been edited since.
                return make(content)
        return content
