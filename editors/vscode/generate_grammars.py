"""Writes the TextMate grammars in syntaxes/ from the tables in flow_lsp/language."""

import json
import re
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from flow_lsp.base.status_code import StatusCode
from flow_lsp.language.functions import FUNCTIONS
from flow_lsp.language.operators import OPERATORS
from flow_lsp.language.stages import STAGES
from flow_lsp.language.words import BUILTIN_TYPES, KEYWORDS, LOG_LEVELS, KeywordPlace

Rule = dict[str, Any]

FOLDER = Path(__file__).parent / "syntaxes"
EMBEDDED = "meta.embedded.block.flow"

PART = r"[\w$[^\x00-\x7F]]"
WORD = rf"(?!\d){PART}(?:-?{PART})*+"
DOTTED = rf"{WORD}(?:\.{WORD})*+"
STARTS = rf"(?<!{PART})(?<!{PART}-)(?<![^.]\.)"
ENDS = rf"(?!-?{PART})"
NOT_A_NAME = r"(?!\s*(?:->|<-|=(?!=)|[|:])|[.\[])"
"""No word is reserved, so what follows one can show that it is a name."""


def words(names: Iterable[str]) -> str:
    """A group for any of the words, all in lower or all in upper case."""
    spellings = (spelt for name in sorted(names) for spelt in (name, name.upper()))
    return f"{STARTS}({'|'.join(spellings)}){ENDS}"


def keywords(places: KeywordPlace) -> set[str]:
    return {name for name, keyword in KEYWORDS.items() if keyword.places & places}


def match(pattern: str, *scopes: str) -> Rule:
    """Gives each group of the pattern its scope."""
    captures = {str(group): {"name": f"{scope}.flow"} for group, scope in enumerate(scopes, 1)}
    return {"match": pattern, "captures": captures}


def include(name: str) -> Rule:
    return {"include": f"#{name}"}


def token_rules() -> list[Rule]:
    """The rules that match within one line. Of those that match at one place, the first wins."""
    literals = {"true", "false", "null"}
    sources = {"zip", "interleave", "node"}
    operators = {row.symbol for row in OPERATORS if row.symbol.isalpha()}
    signs = {row.symbol for row in OPERATORS} - operators | {"->", "<-", "...", "..", "|", "="}
    longest_first = sorted(signs, key=lambda sign: (-len(sign), sign))
    modifiers = keywords(KeywordPlace.PORT_MODIFIER | KeywordPlace.CONSTRAINT)
    others = set(KEYWORDS) - literals - sources - operators - modifiers - {"it"}
    stages = {row.word for row in STAGES.values()}
    codes = {code.name.lower().replace("_", mark) for code in StatusCode for mark in "_-"}
    control, stage, type_ = "keyword.control", "support.function.stage", "entity.name.type"
    separator = "punctuation.separator"
    port = rf"(?:^|(?<=\{{))\s*{words(['in', 'out'])}\s+({WORD})(?=\s*:)"
    return [
        match(
            rf"{words(['flow'])}\s*({DOTTED})?(?=\s*[{{\"])", "storage.type", "entity.name.function"
        ),
        match(rf"{words(['struct'])}\s+({WORD})(?=\s*\{{)", "storage.type", type_),
        match(port, "storage.type.port", "variable.parameter"),
        match(rf"{words(['run', 'call'])}\s+({DOTTED})", control, "entity.name.function"),
        match(rf"{words(['fail'])}\s+{words(codes)}", control, "constant.language"),
        {
            "begin": rf"{words(['on'])}(?=\s+{words(codes)})",
            "beginCaptures": {"1": {"name": f"{control}.flow"}},
            "end": rf"(?![\s,]*{words(codes)})",
            "patterns": [match(words(codes), "constant.language"), match("(,)", separator)],
        },
        match(rf"{words(['log', 'logf'])}\s+{words(LOG_LEVELS)}", control, "constant.language"),
        match(rf"{words(['wait'])}\s+{words(['first'])}(?=\s+(?i:of)\b)", control, control),
        match(
            rf"(\|)\s*(?:{words(['try'])}\s+)?{words(stages)}", "keyword.operator", control, stage
        ),
        match(rf"{words(['then', 'where'])}{NOT_A_NAME}(?!\s*$)", stage),
        match(rf"{words({*FUNCTIONS, *sources})}(?=\()", "support.function"),
        match(rf"(?:(?<=[:\[])|(?<=\b(?i:as)\s))\s*{words(BUILTIN_TYPES)}(?![(.])", "support.type"),
        match(rf"(->)\s*({DOTTED})", "keyword.operator", "variable.other"),
        match(words(literals), "constant.language"),
        match(words(["it"]), "variable.language"),
        match(words(operators) + NOT_A_NAME, "keyword.operator.word"),
        match(words(modifiers) + NOT_A_NAME, "storage.modifier"),
        match(words(others) + NOT_A_NAME, control),
        match(rf"({WORD})(?=\()", "entity.name.function"),
        match(rf"((?=[A-Z][a-z]){WORD})", type_),
        match(rf"({WORD})", "variable.other"),
        match(r"(-?(?:\d+(?:\.(?!\.)\d*)?(?:ns|us|ms|s|m|h|d)?)+)", "constant.numeric"),
        match(f"({'|'.join(map(re.escape, longest_first))})", "keyword.operator"),
        match(r"([,:.])", separator),
    ]


def text_rules(closer: str, hosted: list[Rule]) -> list[Rule]:
    """Comments and strings, which end early at a host's `closer`, and hold its `hosted` rules."""
    escape = match(r"(\\.)", "constant.character.escape")
    inside = [*hosted, escape]
    return [
        {
            "name": "comment.line.number-sign.flow",
            "begin": "#",
            "end": f"$|(?={closer})",
            "patterns": hosted,
        },
        {
            "name": "string.quoted.triple.flow",
            "begin": '"""',
            "end": f'(?={closer})|"""',
            "patterns": inside,
        },
        {
            "name": "string.quoted.double.flow",
            "begin": '"',
            "end": f'"(?={closer})|(?={closer})|"|$',
            "patterns": inside,
        },
    ]


def flow_grammar() -> Rule:
    return {
        "name": "Flow",
        "scopeName": "source.flow",
        "patterns": [*text_rules("(?!)", []), include("tokens")],
        "repository": {"tokens": {"patterns": token_rules()}},
    }


def declaration_rules(name: str, closer: str, braces: int, hosted: list[Rule]) -> dict[str, Rule]:
    """A declaration in a host's string, up to its closing brace or else the string's end."""
    opening, closing = r"\{" * braces, r"\}" * braces
    inside = [*hosted, *text_rules(closer, hosted), {"include": "source.flow#tokens"}]
    head = r"(?:flow|FLOW|struct|STRUCT)(?:[ \t]+\S+)?\s*"
    starts = rf"(?:^|(?<={closer}))\s*(?={head}{opening}(?:\s|$|(?:in|out)\s))"
    body = [include(f"{name}-body")]
    ends = rf"{closing}|(?={closer})"
    outermost = {"begin": opening, "end": f"(?={ends})", "patterns": body}
    return {
        name: {"name": EMBEDDED, "begin": starts, "end": ends, "patterns": [outermost, *inside]},
        f"{name}-body": {"patterns": [{"begin": opening, "end": ends, "patterns": body}, *inside]},
    }


def interpolation(begin: str) -> Rule:
    mark = {"0": {"name": "punctuation.definition.template-expression.flow"}}
    nested = {"begin": r"\{", "end": r"\}"}
    return {
        "name": "meta.template.expression.flow",
        "begin": begin,
        "end": r"\}|$",
        "captures": mark,
        "patterns": [nested],
    }


def injection(host: str, scopes: list[str], repository: dict[str, Rule]) -> Rule:
    return {
        "scopeName": f"flow.injection.{host}",
        "injectionSelector": ", ".join(f"L:{scope} -{EMBEDDED}" for scope in scopes),
        "patterns": [include(name) for name in repository if not name.endswith("-body")],
        "repository": repository,
    }


def python_injection() -> Rule:
    closer, escape = "\"\"\"|'''", {"match": r"\\[\\\"']"}
    fields = [escape, interpolation(r"(?<!\{)\{(?!\{)")]
    scopes = ["string.quoted.multi", "string.quoted.raw.multi", "string.regexp.quoted.multi"]
    return injection(
        "python",
        [f"{scope}.python" for scope in (*scopes, "meta.fstring")],
        declaration_rules("template", closer, 2, fields)
        | declaration_rules("plain", closer, 1, [escape]),
    )


def javascript_injection() -> Rule:
    hosted = [{"match": r"\\[\\`$]"}, interpolation(r"\$\{")]
    return injection("javascript", ["string.template"], declaration_rules("plain", "`", 1, hosted))


def markdown_injection() -> Rule:
    fence = {"name": "punctuation.definition.markdown"}
    content = {
        "begin": r"(^|\G)(?=.)",
        "while": r"(^|\G)(?!\s*(```|~~~)[`~]*\s*$)",
        "contentName": EMBEDDED,
        "patterns": [{"include": "source.flow"}],
    }
    block = {
        "name": "markup.fenced_code.block.markdown",
        "begin": r"(^|\G)\s*(`{3,}|~{3,})\s*(?i:(flow))(\s[^`~]*)?$",
        "beginCaptures": {"2": fence, "3": {"name": "fenced_code.block.language.markdown"}},
        "end": r"(^|\G)\s*(\2)\s*$",
        "endCaptures": {"2": fence},
        "patterns": [content],
    }
    return injection("markdown", ["text.html.markdown -markup.fenced_code"], {"fence": block})


def grammars() -> dict[Path, str]:
    """The text of each file."""
    made = {
        "flow": flow_grammar(),
        "python": python_injection(),
        "javascript": javascript_injection(),
        "markdown": markdown_injection(),
    }
    note = {"comment": "Generated by generate_grammars.py; run `make textmate`."}
    return {
        FOLDER / f"{name}.tmLanguage.json": json.dumps(note | grammar, indent=2) + "\n"
        for name, grammar in made.items()
    }


if __name__ == "__main__":
    for path, text in grammars().items():
        path.write_text(text)
