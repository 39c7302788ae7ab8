"""VS Code, as code-server in Chromium, with the built extension installed."""

import json
import os
import re
import shutil
import signal
import subprocess
from contextlib import contextmanager
from urllib.parse import urlencode

from playwright.sync_api import expect, sync_playwright

from tests.editors.setting import INDEX_WAIT_SECONDS, ROOT, SYSTEM_PATH, TOOLS, eventually

PROGRAMS = TOOLS / "code-server/bin"
SETTINGS = {
    "workbench.colorTheme": "Dark+",
    "workbench.startupEditor": "none",
    "workbench.enableExperiments": False,
    "workbench.secondarySideBar.defaultVisibility": "hidden",
    "chat.disableAIFeatures": True,
    "editor.minimap.enabled": False,
    "editor.wordBasedSuggestions": "off",
    "extensions.autoCheckUpdates": False,
    "extensions.ignoreRecommendations": True,
    "files.autoSave": "off",
    "files.hotExit": "off",
    "git.enabled": False,
    "json.schemaDownload.enable": False,
    "remote.autoForwardPorts": False,
    "security.workspace.trust.startupPrompt": "never",
    "terminal.integrated.gpuAcceleration": "off",
    "typescript.disableAutomaticTypeAcquisition": True,
}
OFFLINE = [
    *("--disable-gpu", "--disable-quic", "--no-first-run", "--disable-background-networking"),
    *("--disable-component-update", "--disable-sync"),
    "--host-resolver-rules=MAP * ~NOTFOUND , EXCLUDE 127.0.0.1",
]

# The editor draws a line as many spans, and puts its hints among them.
FIND_TEXT = """(editor, text) => {
  for (const line of editor.querySelectorAll(".view-line")) {
    const walker = document.createTreeWalker(line, NodeFilter.SHOW_TEXT);
    const letters = [];
    for (let node; (node = walker.nextNode()); ) {
      if (node.parentElement.className.includes("dyn-rule")) continue;
      for (let at = 0; at < node.length; at++) letters.push([node, at]);
    }
    const shown = letters.map(([node, at]) => node.data[at]).join("").replaceAll("\\u00a0", " ");
    if (!shown.includes(text)) continue;
    const [node, at] = letters[shown.indexOf(text)];
    const range = document.createRange();
    range.setStart(node, at);
    range.setEnd(node, at + 1);
    const box = range.getBoundingClientRect();
    const colour = getComputedStyle(node.parentElement).color;
    return { x: box.x + 1, y: box.y + box.height / 2, colour };
  }
}"""


@contextmanager
def code_server(home, **settings):
    """Gives a function that opens a folder in a new window."""
    (home / "data/User").mkdir(parents=True)
    (home / "data/User/settings.json").write_text(json.dumps(SETTINGS | settings))
    (home / "config.yaml").write_text("auth: none\n")
    command = [
        *(PROGRAMS / "code-server", "--config", home / "config.yaml"),
        *("--user-data-dir", home / "data", "--extensions-dir", home / "extensions"),
        *("--disable-telemetry", "--disable-update-check"),
    ]
    env = {"HOME": str(home), "PATH": f"{PROGRAMS}:{SYSTEM_PATH}", "EXTENSIONS_GALLERY": "{}"}
    install = ["--install-extension", ROOT / "dist/flow-lsp.vsix"]
    subprocess.run(command + install, env=env, check=True, timeout=INDEX_WAIT_SECONDS)

    log = home / "log"
    command += ["--bind-addr", "127.0.0.1:0", "--disable-proxy"]
    with log.open("w") as out:
        server = subprocess.Popen(command, env=env, stdout=out, stderr=out, start_new_session=True)

    def address():
        found = re.search(r"listening on (http://\S+)", log.read_text())
        assert found, log.read_text()
        return found[1]

    try:
        with sync_playwright() as playwright:
            chromium = shutil.which("chromium")
            assert chromium, "chromium is not on the PATH"
            browser = playwright.chromium.launch(executable_path=chromium, args=OFFLINE)
            url = eventually(address)

            def open_folder(folder, width=1200, height=760, scale=1):
                size = {"width": width, "height": height}
                page = browser.new_page(viewport=size, device_scale_factor=scale)
                page.set_default_timeout(INDEX_WAIT_SECONDS * 1000)
                page.goto(f"{url}?{urlencode({'folder': folder})}")
                return Window(page, folder)

            yield open_folder
    finally:
        os.killpg(server.pid, signal.SIGTERM)
        server.wait()


class Window:
    def __init__(self, page, folder):
        self.page, self.folder = page, folder
        self.press, self.type = page.keyboard.press, page.keyboard.type
        self.editor = page.locator(".editor-instance .monaco-editor").first
        self.squiggles = self.editor.locator(".squiggly-error")

    def shows(self, selector, text, seconds=INDEX_WAIT_SECONDS):
        found = self.page.locator(f"{selector}:visible", has_text=text).first
        expect(found).to_be_visible(timeout=seconds * 1000)
        return found

    def has_squiggles(self, count):
        expect(self.squiggles).to_have_count(count, timeout=INDEX_WAIT_SECONDS * 1000)

    def command(self, title):
        self.press("F1")
        self.page.locator(".quick-input-box input").fill(f">{title}")
        self.shows(".quick-input-list .monaco-list-row.focused", title).click()

    def trust(self):
        self.page.locator(".statusbar-item", has_text="Restricted Mode").click()
        self.page.get_by_role("button", name="Trust", exact=False).filter(
            has_text=re.compile("^Trust$")
        ).click()
        self.page.get_by_text("You trust this folder").wait_for()
        self.page.get_by_role("button", name="Close Modal Editor").click()

    def open(self, name):
        explorer = self.page.get_by_role("tab", name="Explorer")
        if explorer.get_attribute("aria-selected") != "true":
            explorer.click()
        self.page.get_by_role("treeitem", name=name).first.dblclick()
        self.page.locator(f".editor-instance .monaco-editor[data-uri$='/{name}']").wait_for()

    def find(self, text):
        """The place and colour of the first letter of a text in the editor."""

        def found():
            letter = self.editor.evaluate(FIND_TEXT, text)
            assert letter, f"{text!r} is not in:\n{self.editor.inner_text()}"
            return letter

        return eventually(found)

    def put_cursor(self, text):
        def click():
            letter = self.find(text)
            self.page.mouse.click(letter["x"], letter["y"])
            assert self.find(text)["y"] == letter["y"]  # A lens that arrives moves the lines.

        self.press("Escape")
        eventually(click)

    def click_lens(self, title):
        """Clicks a lens of the first lines, which the tabs cover if the editor has scrolled."""
        self.editor.hover()
        self.page.mouse.wheel(0, -1000)
        self.shows(".codelens-decoration a", title).click()

    def offers_fix(self, title):
        """VS Code drops a request for fixes if it looks for a light bulb meanwhile."""

        def ask():
            self.press("Control+.")
            self.shows(".action-widget .monaco-list-row.focused", title, seconds=5)

        eventually(ask)

    def hover(self, text):
        self.put_cursor(text)
        self.press("Control+K")
        self.press("Control+I")
