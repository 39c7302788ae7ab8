"""Rewrite the tables of the language reference from `flow_lsp.language`."""

import re
from collections.abc import Iterable
from pathlib import Path

from flow_lsp.base.status_code import StatusCode
from flow_lsp.language.functions import FUNCTIONS
from flow_lsp.language.operators import OPERATORS
from flow_lsp.language.stages import STAGES
from flow_lsp.language.words import BUILTIN_TYPES, KEYWORDS, KeywordPlace

PAGE = Path(__file__).with_name("language.md")
_MARKED = re.compile(r"(<!-- generated: (\w+) -->\n).*?(<!-- end -->)", re.DOTALL)


def _table(heading: str, rows: Iterable[tuple[str, ...]], *between: str) -> str:
    headings = (heading, *between, "Meaning")
    lines = [headings, ("---",) * len(headings), *((f"`{form}`", *rest) for form, *rest in rows)]
    return "".join(
        "| " + " | ".join(cell.replace("|", "\\|") for cell in line) + " |\n" for line in lines
    )


def _keywords(heading: str, places: KeywordPlace) -> str:
    return _table(heading, ((k.signature, k.help) for k in KEYWORDS.values() if k.places & places))


def _stages(heading: str, *, reducers: bool) -> str:
    rows = (stage for stage in STAGES.values() if stage.reduces == reducers)
    return _table(heading, ((stage.signature, stage.help) for stage in rows))


TABLES = {
    "declarations": _keywords(
        "Declaration", KeywordPlace.DOCUMENT | KeywordPlace.MEMBER | KeywordPlace.PORT_MODIFIER
    ),
    "types": _table("Type", ((row.name, row.help) for row in BUILTIN_TYPES.values())),
    "constraints": _keywords("Constraint", KeywordPlace.CONSTRAINT),
    "statements": _keywords("Statement", KeywordPlace.STATEMENT | KeywordPlace.BINDING),
    "modifiers": _keywords("Modifier", KeywordPlace.CALL_MODIFIER),
    "stages": _stages("Stage", reducers=False),
    "reducers": _stages("Reducer", reducers=True),
    "tails": _keywords("After a stage", KeywordPlace.STAGE_TAIL),
    "operators": _table(
        "Operator", ((o.signature, str(o.precedence), o.help) for o in OPERATORS), "Precedence"
    ),
    "values": _keywords("Value", KeywordPlace.VALUE),
    "functions": _table("Function", ((row.signature, row.help) for row in FUNCTIONS.values())),
    "codes": ",\n".join(f"`{code.name}`" for code in StatusCode) + ".\n",
}


def with_tables(page: str) -> str:
    return _MARKED.sub(lambda marked: marked[1] + TABLES[marked[2]] + marked[3], page)


if __name__ == "__main__":
    PAGE.write_text(with_tables(PAGE.read_text(encoding="utf-8")), encoding="utf-8")
