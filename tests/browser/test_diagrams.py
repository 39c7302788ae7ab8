"""Mermaid, Graphviz and our own page each draw what `flow graph` writes.

`MORE_FLOWS` names a folder of further flows to try, and `MORE_CATALOGUE` their actions.
"""

import json
import os
import subprocess
from pathlib import Path
from xml.etree import ElementTree

import msgspec
import pytest
from playwright.sync_api import expect

from flow_lsp.cli.main import main
from flow_lsp.view.diagram import Diagrams
from tests.browser.pages import browser, page
from tests.browser.vendored import MODULES, wanted_files
from tests.cli.commands import command, save
from tests.ui.serving import ROOT
from tests.view.samples import HOSTILE_FLOW, ORDER, repeated_chain

__all__ = ["browser", "page"]

ODD = """flow {
  out ticks: integer stream
  again = node()
  again | first 3 -> again, ticks
  try { }
  for each in argv { }
}
flow end { }
"""
SAMPLES = {"order": ORDER, "hostile": HOSTILE_FLOW, "odd": ODD, "cut": ORDER[:400]}
FILES = sorted(ROOT.glob("examples/help-desk/*.flow"))
if folder := os.environ.get("MORE_FLOWS"):
    FILES += sorted(Path(folder).glob("*.flow")) or [Path(folder)]

RENDER = """async (text) => {
  document.body.innerHTML = (await mermaid.render("chart", text)).svg;
  const nodes = [...document.querySelectorAll("g.node")];
  return {
    texts: nodes.map((node) => node.textContent),
    markup: document.querySelectorAll("b, em, strong, a, img, i, code, math").length,
  };
}"""


@pytest.fixture(params=[*SAMPLES, *FILES], ids=lambda each: Path(each).stem)
def drawn(request, tmp_path):
    """Gives a format's file, and the nodes that it must show."""
    source = request.param
    if source in SAMPLES:
        save(tmp_path, {"sample.flow": SAMPLES[source]})
        source = tmp_path / "sample.flow"
    catalogue = (
        os.environ.get("MORE_CATALOGUE") if folder and source.parent == Path(folder) else None
    )

    def written(suffix):
        path = tmp_path / f"graph.{suffix}"
        flags = ["--catalogue", catalogue] if catalogue else []
        assert main(["graph", str(source), "-o", str(path), *flags]) == 0
        return path

    return written, msgspec.json.decode(written("json").read_bytes(), type=Diagrams).flows


def texts_of(diagrams):
    return sorted("\n".join(node.lines) for each in diagrams for node in each.nodes)


def unspaced(texts):
    """Mermaid breaks lines where it likes."""
    return sorted("".join(text.split()) for text in texts)


@pytest.fixture(scope="module")
def mermaid(browser):
    page = browser.new_page()
    page.add_script_tag(path=MODULES / "mermaid/dist/mermaid.min.js")
    page.evaluate("mermaid.initialize({startOnLoad: false, securityLevel: 'loose'})")
    return page


def test_mermaid_shows_each_text_as_it_is(drawn, mermaid):
    written, diagrams = drawn
    shown = mermaid.evaluate(RENDER, written("mmd").read_text("utf-8"))
    assert unspaced(shown["texts"]) == unspaced(texts_of(diagrams))
    assert shown["markup"] == 0


def test_graphviz_shows_each_text_as_it_is(drawn):
    written, diagrams = drawn
    made = subprocess.run(["dot", "-Tsvg", written("dot")], capture_output=True, timeout=60)
    assert (made.returncode, made.stderr) == (0, b"")
    nodes = ElementTree.fromstring(made.stdout).iterfind(".//{*}g[@class='node']")
    shown = ["\n".join(line.text for line in node.iterfind("{*}text")) for node in nodes]
    assert sorted(shown) == texts_of(diagrams)


def test_our_page_shows_each_flow(drawn, page):
    written, diagrams = drawn
    page.goto(written("html").as_uri())
    for position, diagram in enumerate(diagrams):
        if position:
            page.get_by_label("Flow", exact=True).select_option(index=position)
        expect(page.locator(".node")).to_have_count(len(diagram.nodes))
        labels = page.locator(".node-label").all_text_contents()
        assert sorted(labels) == sorted(node.label for node in diagram.nodes)


def test_a_long_flow_and_a_long_trace_stay_usable(page, tmp_path):
    save(tmp_path, {"long.flow": repeated_chain(200)})
    flags = "--input", f"xs={json.dumps(list(range(13)))}", "--trace", "run.jsonl"
    assert command("flow", "run", "long.flow", *flags, cwd=tmp_path).returncode == 0
    assert (tmp_path / "run.jsonl").read_text().count('"type":"start"') > 10_000
    assert main(["replay", str(tmp_path / "run.jsonl")]) == 0

    page.goto((tmp_path / "run.html").as_uri())
    page.get_by_label("Flow to draw").select_option("long")
    expect(page.locator(".node.call.done")).to_have_count(200)
    page.get_by_role("slider").press("Home")
    expect(page.locator(".node.call.idle")).to_have_count(200)
    page.get_by_role("tab", name="Timeline").click()
    page.get_by_label("Show every step").check()
    page.get_by_role("listbox").press("End")
    last = page.get_by_role("listbox").get_by_role("option", selected=True)
    expect(last).to_be_in_viewport()
    assert int(last.get_attribute("aria-posinset")) > 10_000
    assert page.locator("#page *").count() < 1500


def test_the_libraries_are_the_published_ones():
    for path, text in wanted_files():
        assert path.read_text("utf-8") == text, "run `make vendor`"
