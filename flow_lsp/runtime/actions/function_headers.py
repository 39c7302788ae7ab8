"""A parameter of a typed function that takes the value of a header."""

import json
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import Any

from msgspec import UNSET
from pydantic.fields import FieldInfo

from flow_lsp.base.status import StatusException, invalid
from flow_lsp.base.wording import quoted
from flow_lsp.runtime.actions.markers import Header, union_members
from flow_lsp.runtime.execution.inputs import needs_header
from flow_lsp.runtime.schemas import ActionHeaderSchema, RequiredHeaderSchema
from flow_lsp.runtime.values.python_validation import python_validator


class HeaderParameter:
    def __init__(self, action: str, parameter: str, marker: Header, field: FieldInfo) -> None:
        self.parameter = parameter
        self.name = (marker.name or parameter.replace("_", "-")).lower()
        self._action = action
        self._validate = python_validator(field.rebuild_annotation(), self.name, "")
        members = union_members(field.annotation)
        others = [each for each in members if each is not type(None)]
        self._is_json_first = others == [Any] or len(others) > 1
        """Whether the type takes both `3` and `"3"`. The header is then read as JSON first."""
        self._default = marker.default_factory
        if marker.default is not UNSET:
            self._default = lambda: marker.default
        elif not (self._default or field.is_required()):
            self._default = partial(field.get_default, call_default_factory=True)
        elif not self._default and (len(others) < len(members) or others == [Any]):
            self._default = lambda: None
        self.schema = (ActionHeaderSchema if self._default else RequiredHeaderSchema)(
            self.name, marker.description or field.description or "", _encoded(marker.default)
        )

    def read(self, raw: bytes | None) -> Any:
        """No error shows the value, which may be a credential."""
        if raw is None and self._default:
            return self._default()
        if raw is None:
            raise needs_header(self._action, self.name)
        readings: list[Callable[[bytes], Any]] = [_as_text, json.loads]
        for reading in reversed(readings) if self._is_json_first else readings:
            with suppress(StatusException, ValueError, RecursionError):
                return self._validate(reading(raw))
        header = f"the header {quoted(self.name)} of {quoted(self._action)}"
        raise invalid(f"{header} does not fit the type of the parameter {quoted(self.parameter)}")


def _as_text(raw: bytes) -> Any:
    try:
        return raw.decode()
    except UnicodeDecodeError:
        return raw


def _encoded(default: Any) -> bytes | None:
    """The default as a header, if it has a spelling that reads back as the same value."""
    if type(default) is bytes or default is None:
        return default
    with suppress(TypeError, ValueError):
        return (default if type(default) is str else json.dumps(default)).encode()
    return None
