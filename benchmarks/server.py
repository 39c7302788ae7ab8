"""Time a keystroke in a workspace of 1,000 flow files beside a lone file, and follow memory.

The edited flow runs one of the other files' flows, so the workspace must have been read.
"""

import subprocess
import tempfile
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import count
from pathlib import Path
from statistics import median

import psutil
from documents import document
from peer import Client, command_line, place, planted

FILES = 1000
KEYSTROKES = 100
EDITS = 10_000
SESSION_SECONDS = 600
FEATURES = ("hover", "completion", "semanticTokens/full", "documentSymbol", "codeLens")


class Typist:
    """Keeps changing the one unknown name of a document."""

    def __init__(self, client: Client, path: Path) -> None:
        self._client, self._file, self._versions = client, {"uri": path.as_uri()}, count(1)
        self._name = "zq"
        text, self._line = planted(100, False, 0, self._name)
        text.append('flow caller {\n  run flow-0(pieces: "a")\n}')
        opened = {"languageId": "flow", "version": 0, "text": "\n".join(text), **self._file}
        client.send(method="textDocument/didOpen", params={"textDocument": opened})
        client.request("workspace/symbol", {"query": "flow-0"})

    def press(self) -> float:
        """The milliseconds until the diagnostics come."""
        version = next(self._versions)
        span = {"start": place(self._line, 2), "end": place(self._line, 2 + len(self._name))}
        self._name = f"zq{version}"
        params = {
            "textDocument": {**self._file, "version": version},
            "contentChanges": [{"range": span, "text": self._name}],
        }
        self._client.send(method="textDocument/didChange", params=params)
        return self._client.wait_for_error(self._name, self._line)

    def ask(self, feature: str) -> None:
        params = {"textDocument": self._file, "position": place(self._line, 3)}
        if not self._client.request(f"textDocument/{feature}", params)[0]:
            raise SystemExit(f"FAIL: no answer to {feature}")


@contextmanager
def session(files: int) -> Iterator[tuple[Typist, psutil.Process]]:
    with tempfile.TemporaryDirectory() as folder:
        root = Path(folder)
        (root / "flow.toml").touch()
        for number in range(files):
            text = document(40, seed=number).replace("tidy", f"flow-{number}")
            (root / f"{number}.flow").write_text(text, encoding="utf-8")
        pipe = subprocess.PIPE
        with subprocess.Popen(command_line("flow-lsp"), stdin=pipe, stdout=pipe) as server:
            watchdog = threading.Timer(SESSION_SECONDS, server.kill)
            watchdog.start()
            client = Client(server)
            client.request("initialize", {"rootUri": root.as_uri(), "capabilities": {}})
            try:
                yield Typist(client, root / "typed.flow"), psutil.Process(server.pid)
            finally:
                watchdog.cancel()
                server.kill()


def main() -> None:
    with session(0) as (alone, _), session(FILES) as (among, process):
        pairs = [(alone.press(), among.press()) for _ in range(KEYSTROKES)]
        lone, many = (median(side) for side in zip(*pairs, strict=True))
        print(f"keystroke: {many:.2f} ms among {FILES} files, {lone:.2f} ms alone", end="")
        print(f", ratio {many / lone:.2f}")
        sizes = []
        for edit in range(1, EDITS + 1):
            among.press()
            among.ask(FEATURES[edit % len(FEATURES)])
            if edit % (EDITS // 10) == 0:
                sizes.append(f"{process.memory_info().rss / 2**20:.0f}")
        print(f"MiB after each {EDITS // 10} edits: {' '.join(sizes)}")


if __name__ == "__main__":
    main()
