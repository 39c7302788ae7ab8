"""The language in the size of a prompt. Its words come from the tables of `language`."""

from collections.abc import Mapping
from functools import cache

from flow_lsp.base.status_code import StatusCode
from flow_lsp.language.functions import FUNCTIONS, FunctionRow
from flow_lsp.language.operators import INFIX
from flow_lsp.language.stages import STAGES, StageRow
from flow_lsp.language.words import BUILTIN_TYPES, KEYWORDS, Keyword

_INTRODUCTION = """\
# Flow

A flow joins the streaming ports of actions. It cannot define code, and may use only the actions
that exist, with their own ports.

- `SOURCE | STAGE | ... -> DESTINATION` moves values. A source is an input, `step.port`, a node or
  a value. A destination is an output, `step.port`, a node, or `_` to discard.
- `step = run ACTION(PORT: SOURCE, ...)` starts an action. Name a step before using it.
- All statements run at once. Only data and `after` order them.
- A port has one value unless it is `stream`. Reduce a stream (`first 1`, `collect`, `join`)
  before it goes to a port with one value, or use `for`.
- In a stage, `it` is the value in hand, and `ACTION(it)` or `ACTION(PORT: v, ...)` runs an action.
  `(it.items | flatten | sum)` is a pipeline for each value.
- A count or a duration may be a name, or a value in parentheses: `first top`.
- Write one statement on a line, with no semicolon. `#` starts a comment.
- Values: `"text"`, `42`, `1.5`, `30s`, `true`, `null`, `[a, b]`, `{"key": v}`, `v.field`, `v[0]`.
- Operators: `OPERATORS`, `-v` and `A if CONDITION else B`.
  Put spaces around `-`, since names may contain it. Join texts with `strformat`, not `+`.
- Null fails in arithmetic, `strformat` and `join`: use `default(v, else)`. Use `decimal` for money.

## Examples

These assume `search(query) -> hits stream`, with a `url` and a `score` in each hit, and
`fetch(url) -> text`.

```flow
flow digest {
  in  question: string required
  out pages:    string stream
  out best:     string

  found = run search(query: question)
  found.hits | sort by it.score desc | first 1 | map it.url -> best
  for hit in (found.hits | first 3) parallel 3 {
    page = run fetch(url: hit.url) timeout 10s
    page.text | truncate 2000 -> pages
  }
}
```

```flow
flow careful {
  in  url:   string required
  out words: integer

  page = try run fetch(url: url)
  if (status page).ok {
    page.text | map len(split(it)) -> words
  } else {
    fail unavailable strformat("cannot fetch %s", url)
  }
}
```
"""


@cache
def reference() -> str:
    tables: dict[str, Mapping[str, Keyword | StageRow | FunctionRow]] = {
        "Keywords": KEYWORDS,
        "Stages": STAGES,
        "Functions": FUNCTIONS,
    }
    sections = {
        title: "\n".join(f"- `{row.signature}` {row.help}" for row in table.values())
        for title, table in tables.items()
    }
    sections["Types"] = ", ".join(BUILTIN_TYPES) + ", `T[]`, or the name of a struct."
    sections["Codes"] = ", ".join(code.name.lower() for code in StatusCode) + "."
    symbols = " ".join(dict.fromkeys(("not", *INFIX)))
    text = _INTRODUCTION.replace("OPERATORS", symbols)
    return text + "".join(f"\n## {title}\n\n{body}\n" for title, body in sections.items())
