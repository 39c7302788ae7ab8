"""Temporary files for the editor to open: the rules' pages, graphs and the output of runs."""

from pathlib import Path
from tempfile import TemporaryDirectory

from flow_lsp.rules.pages import page_of


class Pages:
    """The files are in a temporary folder that is removed when the server ends."""

    def __init__(self) -> None:
        self._folder: TemporaryDirectory[str] | None = None
        self._uris: dict[str, str | None] = {}

    def uri(self, code: str) -> str | None:
        """The URI of a rule's page, or None if it cannot be written."""
        if code not in self._uris:
            # `ignore` keeps the page's wrong example from being checked when it is opened.
            page = page_of(code).markdown.replace("```flow\n", "```flow ignore\n")
            try:
                self._uris[code] = self.write(f"{code}.md", f"# {code}\n\n{page}\n")
            except OSError:
                self._uris[code] = None
        return self._uris[code]

    def write(self, name: str, text: str) -> str:
        """Gives the file's URI."""
        self._folder = self._folder or TemporaryDirectory(prefix="flow-lsp-")
        path = Path(self._folder.name, name)
        path.write_text(text, encoding="utf-8")
        return path.as_uri()

    def remove(self) -> None:
        if self._folder:
            self._folder.cleanup()
