"""Values as MessagePack, for the wire and the journal. Types that it lacks are extensions."""

from collections.abc import Callable, Mapping
from contextlib import suppress
from datetime import date, datetime, timedelta
from decimal import Decimal
from typing import Any
from uuid import UUID

import msgspec
from msgspec.msgpack import Ext

from flow_lsp.base.status import invalid
from flow_lsp.language.constants import Duration, Value
from flow_lsp.runtime.values.hosts import UNTAGGED, Tagged, normalize
from flow_lsp.runtime.values.kinds import Chunk, Instant
from flow_lsp.runtime.values.models import built, has_serializers, is_model, is_model_class
from flow_lsp.runtime.values.sizes import deep_normalize, too_deep, with_text_keys
from flow_lsp.schema.python_types import TAG_ATTRIBUTE

_INTEGER, _DURATION, _TIME, _CHUNK, _TAGGED, _SURROGATES = range(1, 7)
_NATIVE: frozenset[type] = frozenset({str, bytes, int, float, bool, type(None)})
_MICROSECOND = timedelta(microseconds=1)
NESTING_EXTENSIONS = (_CHUNK, _TAGGED)
"""The extensions that hold a pair of a name and a content, as MessagePack."""
encode = msgspec.msgpack.Encoder().encode


def _datetime_text(moment: datetime) -> str:
    """A naive datetime is sent with the local offset, and a space for `T` marks it as naive."""
    if moment.utcoffset() is None:
        with suppress(ValueError, OverflowError, OSError):  # As for `datetime.min`.
            return moment.astimezone().isoformat(" ")
    return moment.isoformat()


def _read_datetime(written: str) -> datetime:
    moment = datetime.fromisoformat(written)
    if " " not in written:
        return moment
    # Unlike `astimezone`, this sets `fold` in the hour that a clock repeats.
    local = datetime.fromtimestamp(moment.replace(microsecond=0).timestamp())
    return local.replace(microsecond=moment.microsecond)


# Python's own classes come out as they went in, as they do between the handlers of one process.
_CONVERTED: dict[type, tuple[Callable[[Any], Value], Callable[[Any], Value]]] = {
    datetime: (_datetime_text, _read_datetime),
    date: (date.isoformat, date.fromisoformat),
    timedelta: (lambda length: length // _MICROSECOND, lambda count: count * _MICROSECOND),
    Decimal: (str, Decimal),
    UUID: (str, UUID),
}


def tag_of(cls: type) -> str:
    own = vars(cls).get(TAG_ATTRIBUTE)
    return own if isinstance(own, str) else f"{UNTAGGED}{cls.__module__}.{cls.__qualname__}"


class ValueCodec:
    """`models` gives the classes, by tag, that decoded values may become."""

    malformed: type[Exception] = ValueError
    """What `decode` raises for bytes that are not values."""

    def __init__(self, models: Callable[[], Mapping[str, type]] = dict) -> None:
        self._known = models
        self._met: dict[str, type] = {}
        """The classes that this side has sent or asked for, and so may get back."""
        self._tags: dict[type, str] = {}
        self._decode = msgspec.msgpack.Decoder(ext_hook=self._unpacked).decode

    def expect(self, cls: object) -> None:
        if is_model_class(cls):
            self.tag(cls)

    def tag(self, cls: type) -> str:
        if cls not in self._tags:
            registered = (tag for tag, model in self._known().items() if model is cls)
            tag = self._tags[cls] = next(registered, None) or tag_of(cls)
            self._met[tag] = cls
        return self._tags[cls]

    def encode(self, values: list[Value]) -> bytes:
        """Raises a status for a value that is too large or too deep."""
        return self.encode_by(lambda native: Packer(self.tag, native, values), values)

    def encode_by(
        self, new_packer: Callable[[frozenset[type]], "Packer"], values: list[Value]
    ) -> bytes:
        try:
            try:
                return encode(new_packer(_NATIVE).packed(values))
            except (OverflowError, UnicodeEncodeError):
                return encode(new_packer(_NATIVE - {int, str}).packed(values))
        except RecursionError:
            raise too_deep() from None
        except (OverflowError, UnicodeEncodeError) as error:
            raise invalid(f"the key of an object cannot be encoded: {error}") from None

    def decode(self, data: bytes | bytearray | memoryview) -> list[Value]:
        try:
            values = self._decode(data)
        except RecursionError:
            raise too_deep() from None
        except (ValueError, TypeError, ArithmeticError, AttributeError) as error:
            raise self.malformed(f"malformed values: {str(error)[:200]}") from None
        if type(values) is not list:
            raise self.malformed("malformed values: they are not an array")
        return values

    def _unpacked(self, code: int, data: memoryview) -> Value:
        if code in (_INTEGER, _DURATION, _TIME):
            number = int.from_bytes(data, signed=True)
            return number if code == _INTEGER else (Duration, Instant)[code == _TIME](number)
        if code == _SURROGATES:
            return str(data, errors="surrogatepass")
        match code, self._decode(data):
            case kind, [str(mimetype), bytes(payload)] if kind == _CHUNK:
                return Chunk(payload, mimetype)
            case kind, [str(tag), content] if kind == _TAGGED:
                return self.revived(tag, content)
        raise ValueError(f"the extension {code} is unknown, or has another shape")

    def model_of(self, tag: str) -> type | None:
        return self._met.get(tag) or self._known().get(tag)

    def revived(self, tag: str, content: Value) -> Value:
        if tag in _READERS:
            return _READERS[tag](content)
        if model := self.model_of(tag):
            with suppress(Exception):  # A host's validators can raise anything.
                return _built(model, content)
        return Tagged(tag, content) if type(content) is dict else content


_READERS = {tag_of(cls): read for cls, (_, read) in _CONVERTED.items()}


def _built(model: Any, content: Value) -> Value:
    """Raises unless the model would give the content back, so that no serializer acts twice."""
    fields = content
    if not model.__pydantic_root_model__:
        is_by_alias = model.model_config.get("serialize_by_alias")
        names = {f.serialization_alias: name for name, f in model.model_fields.items()}
        fields = {
            names.get(key, key) if is_by_alias else key: item
            for key, item in content.items()
            if key not in model.model_computed_fields
        }
    made = built(model, fields)
    if has_serializers(model) and deep_normalize(made) != deep_normalize(content):
        raise ValueError("the model cannot be built from its dump")
    return made


class Packer:
    """Converts values to what msgspec can encode. The types in `native` pass unchanged."""

    def __init__(self, tag: Callable[[type], str], native: frozenset[type], whole: Value) -> None:
        self._tag = tag
        self._native = native
        self._unmeasured = whole
        self._seen: dict[int, Value] = {}
        self.losses = 0
        """How many parts will be decoded as another class than their own."""

    def packed(self, value: Value) -> Value:
        cls, native = type(value), self._native
        if cls in native:
            return value
        self._note(value)
        if cls is list:
            if native.issuperset(map(type, value)):
                return value
            return [self.packed(item) for item in value]
        if cls is dict:
            if not _NATIVE.issuperset(map(type, value)):
                self.losses += 1
                value = with_text_keys(value)
            if str in native and native.issuperset(map(type, value.values())):
                return value
            return {key: self.packed(item) for key, item in value.items()}
        return self._extension(value)

    def _note(self, value: Value) -> None:
        """Measure the whole value once a part repeats, since it may then be huge or cyclic."""
        if self._unmeasured is not None:
            if id(value) in self._seen:
                deep_normalize(self._unmeasured)
                self._unmeasured = None
            self._seen[id(value)] = value

    def _extension(self, value: Value) -> Value:
        cls = type(value)
        if cls is int:
            return value if -(2**63) <= value < 2**64 else _number(_INTEGER, value)
        if cls is str:
            with suppress(UnicodeEncodeError):
                value.encode()
                return value
            return Ext(_SURROGATES, value.encode(errors="surrogatepass"))
        if cls is Duration or cls is Instant:
            return _number(_DURATION if cls is Duration else _TIME, value.nanoseconds)
        if cls is Chunk:
            return Ext(_CHUNK, encode([value.mimetype, value.data]))
        if cls is Tagged:
            tag, content = value.tag, dict(value)
        elif cls in _CONVERTED:
            tag, content = tag_of(cls), _CONVERTED[cls][0](value)
        elif is_model(value):
            return self.model(value)
        else:
            return self.foreign(value)
        return self.tagged(tag, self.packed(content))

    def model(self, value: Value) -> Value:
        losses, packed = self.losses, self.packed(normalize(value))
        self.losses = losses  # A model validates its fields into their classes again.
        return self.tagged(self._tag(type(value)), packed)

    def foreign(self, value: Value) -> Value:
        """A value of a class that the wire does not have."""
        self.losses += 1
        return self.packed(normalize(value))

    def tagged(self, tag: str, packed: Value) -> Ext:
        return Ext(_TAGGED, encode([tag, packed]))


def _number(code: int, number: int) -> Ext:
    return Ext(code, number.to_bytes(number.bit_length() // 8 + 1, signed=True))
