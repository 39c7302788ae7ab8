"""An editor in a real terminal, which is tmux."""

import re
import subprocess
import sys
from contextlib import contextmanager

from tests.editors.setting import INDEX_WAIT_SECONDS, ROOT, SYSTEM_PATH, TOOLS, eventually

PROGRAMS = TOOLS / "terminal/bin"
HELIX_RUNTIME = TOOLS / "terminal/libexec/helix/runtime"


def install(editor, home):
    command = [sys.executable, ROOT / "editors/install.py", editor]
    env = {"HOME": str(home), "PATH": SYSTEM_PATH}
    return subprocess.run(command, env=env, capture_output=True, text=True)


@contextmanager
def terminal(program, *arguments, home, cwd, path=SYSTEM_PATH):
    env = {"HOME": str(home), "PATH": path, "LANG": "C.UTF-8", "COLORTERM": "truecolor"}
    screen = Screen(cwd.parent / "tmux", env)
    size = ("-x", "130", "-y", "40")
    screen.tmux("new-session", "-d", *size, "-c", cwd, PROGRAMS / program, *arguments)
    try:
        yield screen
    finally:
        screen.keep("screen")
        screen.tmux("kill-server")


class Screen:
    def __init__(self, socket, env):
        self._socket, self._env = socket, env

    def tmux(self, *words):
        command = ["tmux", "-u", "-f", "/dev/null", "-S", self._socket, *words]
        return subprocess.check_output(command, env=self._env, encoding="utf-8")

    def press(self, *keys):
        self.tmux("send-keys", *keys)

    def type(self, text):
        self.tmux("send-keys", "-l", "--", text.replace("\n", "\r"))

    def shows(self, text, seconds=INDEX_WAIT_SECONDS):
        def check():
            shown = self.tmux("capture-pane", "-p")
            assert text in shown, shown

        eventually(check, seconds)

    def keep(self, name):
        """Leaves the screen beside the project, for `cat` to show."""
        self._socket.with_name(f"{name}.ansi").write_text(self.tmux("capture-pane", "-p", "-e"))

    def colour_of(self, text):
        """The foreground of a text's first letter, as `#rrggbb`."""
        letters, colours, colour = "", [], None
        for part in re.split(r"(\x1b\[[\d;:]*m)", self.tmux("capture-pane", "-p", "-e")):
            if not part.startswith("\x1b"):
                letters += part
                colours += [colour] * len(part)
            elif rgb := re.search(r"\b38;2;(\d+);(\d+);(\d+)", part):
                colour = "#" + bytes(map(int, rgb.groups())).hex()
            elif re.match(r"\x1b\[(0|39)\b", part):
                colour = None
        assert text in letters, letters
        return colours[letters.index(text)]

    def has_colours(self, expected):
        def check():
            shown = {text: self.colour_of(text) for text in expected}
            assert shown == expected, shown

        eventually(check)
