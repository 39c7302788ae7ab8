"""What a Python file may declare, judged from its text, so that few files need parsing."""

import os
import re

from msgspec import Struct

from flow_lsp.base.lazy_regex import lazy_regex
from flow_lsp.schema.python_types import TAG_ATTRIBUTE

ANY_NAME = ""
"""Stands for a name that is known only once the file is parsed."""

_SCHEMA = b"ActionSchema"
_TAG = TAG_ATTRIBUTE.encode()

_TEXT = rb"""(?:"(?P<double>[^"\\\n]+)"|'(?P<single>[^'\\\n]+)')"""
_SCHEMA_USE = lazy_regex(
    _SCHEMA
    + rb"""\s*(?:\(\s*(?:name\s*=\s*)?|\.\s*model_validate\s*\(\s*(?:\{\s*["']name["']\s*:\s*)?)"""
    + rb"(?:(?:%s|(?P<constant>\w+))\s*[,)}])?" % _TEXT
)
_CONSTANT = lazy_regex(rb"^(\w+)[ ]*(?::[^=\n]*)?=[ ]*%s[ ]*(?:#.*)?\r?$" % _TEXT, re.MULTILINE)
_IMPORTED_AS = lazy_regex(_SCHEMA + rb"\s+as\s+(\w+)")
_ASSIGNED_TO = lazy_regex(
    rb"^[ \t]*(\w+)[ ]*(?::[^=\n]*)?=[ ]*[\w.]*%s[ ]*(?:#.*)?\r?$" % _SCHEMA, re.MULTILINE
)
_TAG_USE = lazy_regex(
    _TAG + rb"[ ]*(?::[^=\n]*)?=[ ]*(?:%s[ ]*(?:#.*)?\r?$)?" % _TEXT, re.MULTILINE
)
_MEDIA_TAG = lazy_regex(rb""";[ ]?type=(?:([\w.-]+)["';])?""")
_TWO_ARGUMENTS = lazy_regex(
    rb"\.register\(\s*(?:\w+=)?(?:%s|[\w.]+)\s*,\s*(?:schema=)?[\w.]+" % _TEXT
    + rb"\s*(?:\(|,?\s*(?:(?:handler=)?None\s*,?\s*)?\))"
)
_DECORATOR = lazy_regex(
    rb"@[\w.]+\.action\b(?:\(\s*(?:name\s*=\s*)?%s\s*[,)]|(?P<options>\())?" % _TEXT
)
_FUNCTION = lazy_regex(rb"\bdef\s+([^\s(\[]+)")
_NAME_OPTION = lazy_regex(rb"\bname\s*=|\*|\A\s*[^\s)=]+\s*[,()]")
_DECORATOR_CALL = lazy_regex(rb"(?m)^[^@\n]*\.action\(")
_REGISTERED_NAME = lazy_regex(rb"\.register(?:_sync)?\(\s*(?:\w*name=)?%s\s*," % _TEXT)
_IMPORT_OF_A11 = lazy_regex(
    rb"\bimport +a11\b|\bfrom +a11[\w.]* +import +(?:\([^)]*|.*)(?:Registry|actions|\*)"
)
"""An import that can give A11's registry. A project may import only A11's schemas."""


class Prescan(Struct):
    actions: set[str] = set()
    tags: set[str] = set()
    media_tags: set[str] = set()
    """The tags in media types, as in `application/json;type=shop.Order`."""
    aliases: set[bytes] = set()
    """Other names for the schema class, under which other files may import it."""
    unhandled: set[str] = set()
    """The actions that the file may register without a handler."""
    assigns_tags: bool = False
    registers: bool = False
    """Whether the file may register an action, or pass a registry on."""
    adds_schemas: bool = False
    """Whether it calls a `register`."""
    marks_calls: bool = False
    """Whether it may register an action with `confirm` or `once`."""
    has_a11_registry: bool = False


def prescan_of(source: bytes) -> Prescan | None:
    """The prescan of a file, or None if it declares nothing, as nearly every file does."""
    prescan = Prescan()
    if _SCHEMA in source:
        prescan.aliases = {*_IMPORTED_AS.findall(source), *_ASSIGNED_TO.findall(source)}
        prescan.actions = {ANY_NAME} if prescan.aliases else _action_names(source)
    if _TAG in source:
        prescan.tags = {_text(use) for use in _TAG_USE.finditer(source)}
    if b";" in source and b"type=" in source:
        prescan.media_tags = {tag.decode() or ANY_NAME for tag in _MEDIA_TAG.findall(source)}
    prescan.assigns_tags = b"_type_tag(" in source or b".register_type(" in source
    prescan.registers = b"egistry" in source or b"EGISTRY" in source
    if b".register" in source:
        prescan.registers = prescan.adds_schemas = True
        prescan.actions |= {_text(call) for call in _REGISTERED_NAME.finditer(source)}
        prescan.marks_calls = b"confirm=" in source or b"once=" in source
        prescan.unhandled = {
            _text(call) for call in _TWO_ARGUMENTS.finditer(source) if _is_named(call)
        }
    if b".action" in source and (names := _function_names(source)):
        prescan.registers = True
        prescan.actions |= names
    if b"action_from_callable" in source or _may_rename_flow(source):
        prescan.registers = True
        prescan.actions |= {ANY_NAME}
    if b"ActionRegistry" in source:
        prescan.has_a11_registry = _IMPORT_OF_A11.search(source) is not None
    return None if prescan == _NOTHING else prescan


def may_run_flows(source: bytes) -> bool:
    """Whether a file may compile a flow, or start an action by its name."""
    words = (b"flow_lsp", b"a11", b".make_action(", b".make_nested(", b".flow(")
    return any(word in source for word in words)


def imports_alias(source: bytes, alias: bytes, giver: str) -> bool:
    """Whether a file may make a schema under a name that the file `giver` gave to the class."""
    folder, name = os.path.split(giver.removesuffix(".py"))
    if not any(os.fsencode(word) in source for word in (name, os.path.basename(folder))):
        return False
    return alias in source and re.search(rb"\b%s(?:\s*[(.]|\s+as\b)" % alias, source) is not None


def _may_rename_flow(source: bytes) -> bool:
    return b".flow(" in source and re.search(rb"\bname\s*=", source) is not None


def _action_names(source: bytes) -> set[str]:
    uses = list(_SCHEMA_USE.finditer(source))
    constants: dict[bytes, set[str]] = {}
    if any(use["constant"] for use in uses):
        for match in _CONSTANT.finditer(source):
            constants.setdefault(match[1], set()).add(_text(match))
    return {name for use in uses for name in constants.get(use["constant"], [_text(use)])}


def _function_names(source: bytes) -> set[str]:
    """The names of the actions that `registry.action` may make."""
    names = {ANY_NAME} if b".action(" in source and _DECORATOR_CALL.search(source) else set()
    for use in _DECORATOR.finditer(source):
        function = _FUNCTION.search(source, use.end())
        if use["double"] or use["single"]:
            names.add(_text(use))
        elif function and not (
            use["options"] and _may_hide_name(source[use.end() : function.start()])
        ):
            names.add(function[1].decode(errors="replace"))
        else:
            names.add(ANY_NAME)
    return names


def _may_hide_name(options: bytes) -> bool:
    """Whether a decorator's options may set the name, or hold a `def` in a description."""
    return b"description" in options or _NAME_OPTION.search(options) is not None


def _is_named(call: re.Match[bytes]) -> bool:
    """Whether a `register` takes a name, unlike `site.register(Order, OrderAdmin)`."""
    first = call[0].partition(b",")[0].partition(b"(")[2].strip()
    return bool(call["double"] or call["single"]) or first.isupper() or b"name" in first.lower()


def _text(match: re.Match[bytes]) -> str:
    text = match["double"] or match["single"] or b""
    return text.decode() if text and text.isascii() else ANY_NAME


_NOTHING = Prescan()
