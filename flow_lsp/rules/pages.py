"""The manual page of a code, for `flow explain`, the manual, reports and editors."""

from textwrap import dedent

from msgspec import Struct

from flow_lsp.rules.codes import RULES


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
