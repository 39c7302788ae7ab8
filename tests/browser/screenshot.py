"""Takes the README's picture of the page: `make page-picture`.

It looks best with the fonts Inter and JetBrains Mono installed.
"""

import tempfile
from pathlib import Path

from tests.browser.pages import QUESTIONS, chromium, ended, help_desk, node, say
from tests.ui.serving import ROOT

SIZE = {"width": 1400, "height": 860}


def main():
    with (
        tempfile.TemporaryDirectory() as folder,
        help_desk(Path(folder, "desk.db")) as address,
        chromium() as browser,
    ):
        page = browser.new_page(viewport=SIZE, device_scale_factor=1.5, reduced_motion="reduce")
        page.goto(address)
        for question in (QUESTIONS[3], QUESTIONS[1]):
            ended(say(page, question))
            page.get_by_role("link", name="New conversation").click()
            page.locator(".welcome").wait_for()
        ended(say(page, QUESTIONS[0]))
        say(page, QUESTIONS[2]).locator(".question").wait_for()
        asking = node(page, "booked", "asking")
        page.get_by_role("button", name="Show the whole graph").click()
        for _ in range(3):  # The whole graph is too small to read.
            page.get_by_role("button", name="Zoom in").click()
        asking.evaluate("node => node.scrollIntoView({block: 'center', inline: 'center'})")
        page.locator("h1").click()
        page.screenshot(path=ROOT / "docs/images/page.png")


if __name__ == "__main__":
    main()
