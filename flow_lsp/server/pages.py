"""The rules' pages as files, since a diagnostic can only link to its explanation."""

from pathlib import Path
from tempfile import TemporaryDirectory

from flow_lsp.rules.pages import page_of


class Pages:
    """Each is written when first linked to, in a folder that goes when the server ends."""

    def __init__(self) -> None:
        self._folder: TemporaryDirectory[str] | None = None
        self._uris: dict[str, str | None] = {}

    def uri(self, code: str) -> str | None:
        """None where nothing can be written."""
        if code not in self._uris:
            try:
                self._uris[code] = self._written(code).as_uri()
            except OSError:
                self._uris[code] = None
        return self._uris[code]

    def _written(self, code: str) -> Path:
        self._folder = self._folder or TemporaryDirectory(prefix="flow-rules-")
        path = Path(self._folder.name, f"{code}.md")
        # `ignore` keeps the page's wrong example from being checked when it is opened.
        page = page_of(code).markdown.replace("```flow\n", "```flow ignore\n")
        path.write_text(f"# {code}\n\n{page}\n", encoding="utf-8")
        return path

    def remove(self) -> None:
        if self._folder:
            self._folder.cleanup()
