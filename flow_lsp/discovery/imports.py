"""What a Python file imports, judged from its text, so that following imports parses nothing."""

import re
from codecs import BOM_UTF8

from msgspec import Struct

SCHEMA_LIBRARIES = frozenset({"a11", "flow_lsp"})

_IMPORT = re.compile(rb"import[ \t(\\](?<!\wimport.)")
_BEFORE = re.compile(rb"(?:.*[;:])?[ \t]*(?:from[ \t]+(\.*)[ \t]*([^\s.][^\s]*)?[ \t]+)?")
_NAMES = re.compile(rb"[ \t]*\(((?:#[^\n]*+|[^)#]++)*+)|((?:\\\r?\n|[^\n#;])*+)")
_COMMENT = re.compile(rb"#[^\n]*|\\")
_LONGEST_LINE = 300


class ImportedModule(Struct, frozen=True):
    dotted: str
    level: int = 0
    members: tuple[str, ...] = ()
    """The names after `from MODULE import`, any of which may be a module too."""

    @property
    def library(self) -> str:
        return "" if self.level else self.dotted.partition(".")[0]


def imports_in(source: bytes) -> tuple[ImportedModule, ...]:
    """Every import, also inside functions. A string's line that reads as one does no harm."""
    found: list[ImportedModule] = []
    source = source.removeprefix(BOM_UTF8)
    for word in _IMPORT.finditer(source):
        before = source[max(0, word.start() - _LONGEST_LINE) : word.start()].rpartition(b"\n")[2]
        if (head := _BEFORE.fullmatch(before)) and (tail := _NAMES.match(source, word.end() - 1)):
            listed = _COMMENT.sub(b"", tail[1] or tail[2] or b"").decode(errors="replace")
            names = [words[0] for each in listed.split(",") if (words := each.split())]
            if head[1] is None:
                found += map(ImportedModule, names)
            else:
                module = (head[2] or b"").decode(errors="replace")
                found.append(ImportedModule(module, len(head[1]), tuple(names)))
    return tuple(each for each in dict.fromkeys(found) if _is_dotted(each.dotted or "_"))


def _is_dotted(name: str) -> bool:
    return all(map(str.isidentifier, name.split(".")))
