"""Why a JSON file was refused, in terms that its author can act on."""

from codecs import BOM_UTF16_BE, BOM_UTF16_LE

from flow_lsp.base.lazy_regex import lazy_regex
from flow_lsp.base.lines import LineIndex

_OFFSET = lazy_regex(r" \(byte (\d+)\)$")
_SLIPS = {
    (b"//", b"/*", b"#"): "JSON has no comments",
    (b"```",): "remove the Markdown fence",
    (b"'",): 'JSON quotes with `"`',
    (b"<<<<<<<",): "a merge conflict is unresolved",
}


def json_problem(error: Exception, data: bytes) -> str:
    """The error with a line and column, where msgspec gives a byte offset."""
    if not data.strip():
        return "it is empty"
    if data.startswith((BOM_UTF16_LE, BOM_UTF16_BE)):
        return "it is UTF-16; save it as UTF-8"
    if not (found := _OFFSET.search(message := str(error))):
        return message
    offset = min(int(found[1]), len(data))
    line, column = LineIndex(data).position(offset)
    slips = (f"; {advice}" for marks, advice in _SLIPS.items() if data.startswith(marks, offset))
    return f"{message[: found.start()]} at line {line}, column {column}{next(slips, '')}"
