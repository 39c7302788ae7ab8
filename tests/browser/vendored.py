"""Copies the pages' libraries from their npm packages: `make vendor`."""

import json
from pathlib import Path

MODULES = Path(__file__).with_name("libraries") / "node_modules"
VENDOR = Path(__file__).parents[2] / "flow_lsp/view/static/vendor"
BUILDS = {
    "dagre.js": ("@dagrejs/dagre", "dist/dagre.esm.js"),
    "hooks.js": ("preact", "hooks/dist/hooks.mjs"),
    "htm.js": ("htm", "dist/htm.mjs"),
    "preact.js": ("preact", "dist/preact.mjs"),
}


def wanted_files():
    """The licence is inside each file, so that it travels with every page that is written."""
    for name, (package, build) in BUILDS.items():
        version = json.loads((MODULES / package / "package.json").read_bytes())["version"]
        licence = (MODULES / package / "LICENSE").read_text("utf-8").strip()
        code = (MODULES / package / build).read_text("utf-8").strip()
        yield VENDOR / name, f"/*! {package} {version}, {build}\n\n{licence}\n*/\n{code}\n"


if __name__ == "__main__":
    for path, text in wanted_files():
        path.write_text(text, "utf-8")
