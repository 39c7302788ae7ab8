"""The manual page of a code, for `flow explain`, the manual, reports and editors."""

from textwrap import dedent

from msgspec import Struct

from flow_lsp.rules.codes import CODES, RULES
from flow_lsp.rules.registry import LINTS

_PREFACE = """# Rules

<!-- `make docs` writes this page from the rules in flow_lsp/rules. -->

Each finding has a code and a severity:

| Severity | Means |
| --- | --- |
| Error | The flow contradicts a declaration, or must fail or hang. It does not run. |
| Warning | The flow runs, but may fail, or probably does not do what its author meant. |
| Weak warning | Something is unused, redundant or unchecked. It never fails a check. |

A code that is marked as a lint is reported only when its document has no error. The checker does
not report what it cannot know. `flow explain CODE` prints one entry, and
[configuration](configuration.md) says how to turn a code off or change its severity.
"""


class Page(Struct, frozen=True):
    code: str
    summary: str
    reason: str
    wrong: str
    """A document that has this finding. Empty for a code without an example."""
    right: str

    @property
    def markdown(self) -> str:
        parts = [self.summary, self.reason]
        if self.wrong:
            parts += ["Wrong:", f"```flow\n{self.wrong}```", "Right:", f"```flow\n{self.right}```"]
        return "\n\n".join(filter(None, parts))


def page_of(code: str) -> Page:
    prose, _, example = RULES[code].page.partition("Example:\n")
    summary, *reason = (" ".join(paragraph.split()) for paragraph in prose.strip().split("\n\n"))
    lines = dedent(example).rstrip().splitlines()
    return Page(code, summary, "\n\n".join(reason), _without("+", lines), _without("-", lines))


def _without(mark: str, lines: list[str]) -> str:
    return "".join(f"{line[2:]}\n" for line in lines if not line.startswith(mark))


def manual() -> str:
    """Every page, as Markdown."""
    sections = [_PREFACE]
    for code, severity in CODES.items():
        kind = f"{severity}, lint" if code in LINTS and severity != "error" else severity
        sections.append(f"## {code}\n\n*{kind}*. {page_of(code).markdown}\n")
    return "\n".join(sections)
