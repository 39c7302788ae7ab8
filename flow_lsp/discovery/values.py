"""The values of expressions, as far as they are plain without running anything."""

import ast
import math
from collections.abc import Sequence
from typing import Any

from msgspec import UNSET, Struct

from flow_lsp.discovery.library_schemas import library_meaning
from flow_lsp.discovery.names import External, Meaning, Names
from flow_lsp.discovery.scopes import Code, assigned_to

_MAX_STEPS = 200_000
"""Bounds the evaluation, since constants that double each other grow exponentially."""
_LONGEST_TEXT = 100_000
_TEXT_METHODS = ("strip", "lstrip", "rstrip", "lower", "upper")
_TEXT_EDITS = {"replace": 2, "removeprefix": 1, "removesuffix": 1}
"""Methods of text, with the number of their arguments."""
_TEXT_FUNCTIONS = ("textwrap.dedent", "inspect.cleandoc")
_TABLE_FUNCTIONS = (
    "builtins.dict",
    "collections.OrderedDict",
    "types.MappingProxyType",
    "copy.copy",
    "copy.deepcopy",
    "pydantic.ConfigDict",
)


class StepLimitError(Exception):
    """Working a declaration out would take more steps than any real one needs."""


TOO_MUCH = (StepLimitError, RecursionError)


class Table(Struct):
    """A dictionary, or the arguments of a call. An `open` one may have more than its entries."""

    entries: dict[str, Code] = {}
    open: bool = False
    keys: dict[str, Code] = {}
    """Where each entry is named: a dictionary's key, or a call's keyword."""

    def update(self, other: "Table") -> None:
        self.entries.update(other.entries)
        self.keys.update(other.keys)
        self.open |= other.open


class Values:
    """Reads one declaration. `UNSET` is a value that only running the program can tell."""

    def __init__(self, names: Names) -> None:
        self.names = names
        self._steps = 0

    def resolve(self, code: Code) -> Meaning:
        """As `Names.resolve`, and also through `TABLE["key"]`."""
        self._steps += 1
        if self._steps > _MAX_STEPS:
            raise StepLimitError
        meaning = self.names.resolve(code)
        if isinstance(meaning, External):
            return library_meaning(meaning, code, self.names)
        if isinstance(meaning, Code) and isinstance(meaning.node, ast.Subscript):
            table = self.table(meaning.at(meaning.node.value))
            key = self.text(meaning.at(meaning.node.slice)) if table.entries else None
            if key in table.entries and not table.open:
                return self.resolve(table.entries[key])
        return meaning

    def definition(self, code: Code | None) -> Code | None:
        meaning = self.resolve(code) if code else None
        return meaning if isinstance(meaning, Code) else None

    def text(self, code: Code | None) -> str | None:
        value = self.constant(code)
        return value if isinstance(value, str) else None

    def constant(self, written: Code | None) -> Any:
        """A value that JSON can hold, or `UNSET`."""
        if (code := self.definition(written)) is None:
            return _method_name(written) if written else UNSET
        match code.node:
            case ast.Constant(value=value):
                return _plain(value)
            case ast.UnaryOp(op=ast.USub(), operand=operand):
                number = self.constant(code.at(operand))
                return -number if isinstance(number, int | float) else UNSET
            case ast.JoinedStr(values=parts):
                return self._joined([code.at(part) for part in parts])
            case ast.FormattedValue(value=part, conversion=-1, format_spec=None):
                return self._joined([code.at(part)])
            case ast.BinOp(left=left, op=ast.Add(), right=right):
                return self._joined([code.at(left), code.at(right)])
            case ast.List(elts=items) | ast.Tuple(elts=items):
                values = [self.constant(code.at(item)) for item in items]
                return UNSET if code.altered or UNSET in values else values
        text = self._reworked_text(code)
        return self._object(code) if text is None else text

    def table(self, written: Code | None) -> Table:
        """The entries of a dictionary. Anything that is not known to be one is open."""
        if (code := self.definition(written)) is None:
            return Table(open=True)
        table = Table(open=code.altered)
        match code.node:
            case ast.Dict(keys=keys, values=values):
                for key, value in zip(keys, values, strict=True):
                    table.update(self._entry(code.at(key) if key else None, code.at(value)))
            case ast.BinOp(left=left, op=ast.BitOr(), right=right):
                table.update(self.table(code.at(left)))
                table.update(self.table(code.at(right)))
            case ast.Call(func=ast.Attribute(value=original, attr="copy"), args=[], keywords=[]):
                table.update(self.table(code.at(original)))
            case ast.Call(args=originals) if self.callee(code) in _TABLE_FUNCTIONS:
                for original in originals:
                    table.update(self.table(code.at(original)))
                table.update(self.keywords(code, code.node))
            case _:
                table.open = True
        return table

    def arguments(self, call: Code, parameters: Sequence[str] = ()) -> Table:
        """The arguments of a call by name. `parameters` names the positional ones."""
        if not isinstance(call.node, ast.Call):
            return Table(open=True)
        table = self.keywords(call, call.node)
        for position, argument in enumerate(call.node.args):
            if isinstance(argument, ast.Starred) or position >= len(parameters):
                return Table(table.entries, open=True)
            table.entries[parameters[position]] = call.at(argument)
        return table

    def callee(self, code: Code) -> str | None:
        """The dotted name of the library function that an expression calls."""
        node = code.node
        found = self.names.external(code.at(node.func)) if isinstance(node, ast.Call) else None
        return found.dotted if found else None

    def keywords(self, code: Code, call: ast.Call) -> Table:
        table = Table()
        for keyword in call.keywords:
            value = code.at(keyword.value)
            if keyword.arg:
                table.entries[keyword.arg], table.keys[keyword.arg] = value, code.at(keyword)
            else:
                table.update(self.table(value))
        return table

    def _entry(self, key: Code | None, value: Code) -> Table:
        if key is None:
            return self.table(value)
        name = self.text(key)
        return Table(open=True) if name is None else Table({name: value}, keys={name: key})

    def _joined(self, parts: list[Code]) -> Any:
        texts = [text for part in parts if (text := self.text(part)) is not None]
        whole = len(texts) == len(parts) and sum(map(len, texts)) <= _LONGEST_TEXT
        return "".join(texts) if whole else UNSET

    def _reworked_text(self, code: Code) -> str | None:
        match code.node:
            case ast.Call(func=ast.Attribute(value=text, attr=method), args=[], keywords=[]):
                value = self.text(code.at(text)) if method in _TEXT_METHODS else None
                return None if value is None else str(getattr(value, method)())
            case ast.Call(func=ast.Attribute(value=text, attr=method), args=given) if (
                _TEXT_EDITS.get(method) == len(given)
            ):
                value, *texts = (self.text(code.at(each)) for each in (text, *given))
                if (
                    value is None
                    or None in texts
                    or len(value) * len(texts[-1] or "") > _LONGEST_TEXT
                ):
                    return None
                return str(getattr(value, method)(*texts))
            case ast.Call(args=[text], keywords=[]) if self.callee(code) in _TEXT_FUNCTIONS:
                from textwrap import dedent

                value = self.text(code.at(text))
                return None if value is None else dedent(value)
        return None

    def _object(self, code: Code) -> Any:
        table = self.table(code)
        if table.open:
            return UNSET
        values = {key: self.constant(value) for key, value in table.entries.items()}
        return UNSET if UNSET in values.values() else values


def _method_name(written: Code) -> Any:
    """The `find` of `shop.find.__name__`, or of `method.__name__` where that is `shop.find`."""
    if not (isinstance(written.node, ast.Attribute) and written.node.attr == "__name__"):
        return UNSET
    method = written.at(written.node.value)
    method = assigned_to(method) or method
    return method.node.attr if isinstance(method.node, ast.Attribute) else UNSET


def _plain(value: object) -> Any:
    if isinstance(value, str):
        return value.encode(errors="replace").decode()  # A lone surrogate cannot be printed.
    if isinstance(value, float):
        return value if math.isfinite(value) else UNSET
    if isinstance(value, int):
        return value if value.bit_length() < 64 else UNSET
    return None if value is None else UNSET
