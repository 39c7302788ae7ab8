"""Pages that are one file each: their styles, scripts and data are inside, and they load nothing.

The scripts are the ES modules of `static` folders. An import map gives each under a bare name:
`view/graph.js` for ours, and a library's own name for those in `static/vendor`.
"""

import json
import re
from base64 import b64encode
from collections.abc import Mapping, Sequence
from functools import cache
from hashlib import sha256
from html import escape
from pathlib import Path

import msgspec

from flow_lsp.view.diagram import Diagrams

_STATIC = Path(__file__).with_name("static")
_LIBRARIES = {"preact": "preact", "preact/hooks": "hooks", "htm": "htm", "dagre": "dagre"}
_ICON = (
    '<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 24 24"><rect width="24" height="24" '
    'rx="6" fill="#5b5bd6"/><path d="M8 18V10a4 4 0 0 1 4-4h5M8 13h6" fill="none" stroke="#fff" '
    'stroke-width="2.4" stroke-linecap="round"/></svg>'
)


def graph_page(drawn: Diagrams, lights: object = None) -> str:
    """`lights` has, for each diagram, how its nodes and edges ended in a run."""
    data = msgspec.structs.asdict(drawn) | ({"lights": lights} if lights else {})
    return page(drawn.source, "view/viewer.js", data)


def page(
    title: str, entry: str, data: object, folders: Sequence[Path] = (), *, connects: bool = False
) -> str:
    """The module `entry` has a `main`, which is given `data`. `connects` allows its own server."""
    styles, imports = _assets((_STATIC, *folders))
    # Only `<` can end the element or start a comment in it.
    payload = msgspec.json.encode(data).decode().replace("<", "\\u003c")
    # A hash of the content is a nonce that the content cannot contain, and is reproducible.
    nonce = sha256(f"{title}{payload}{imports}".encode()).hexdigest()[:32]
    policy = (
        f"default-src 'none'; script-src 'nonce-{nonce}'; style-src 'nonce-{nonce}'; "
        "img-src data:; base-uri 'none'; form-action 'none'" + "; connect-src 'self'" * connects
    )
    return f"""<!doctype html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="{policy}">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta name="referrer" content="no-referrer">
<title>{escape(title)}</title>
<link rel="icon" href="{_data_url("image/svg+xml", _ICON)}">
<style nonce="{nonce}">
{styles}</style>
<script type="importmap" nonce="{nonce}">{imports}</script>
</head>
<body>
<noscript>This page needs JavaScript.</noscript>
<div id="page"></div>
<script type="application/json" id="data">{payload}</script>
<script type="module" nonce="{nonce}">
import {{ main }} from "{entry}";
main(JSON.parse(document.getElementById("data").textContent), document.getElementById("page"));
</script>
</body>
</html>
"""


@cache
def _assets(folders: tuple[Path, ...]) -> tuple[str, str]:
    modules = {name: _STATIC / "vendor" / f"{file}.js" for name, file in _LIBRARIES.items()}
    styles = []
    for folder in folders:
        modules |= {f"{folder.parent.name}/{js.name}": js for js in sorted(folder.glob("*.js"))}
        styles += [css.read_text("utf-8") for css in sorted(folder.glob("*.css"))]
    return "".join(styles), _import_map(modules)


def _import_map(modules: Mapping[str, Path]) -> str:
    imports = {}
    for name, path in modules.items():
        code = re.sub(r"(?m)^//# sourceMappingURL=.*", "", path.read_text("utf-8"))
        imports[name] = _data_url("text/javascript", f"{code}\n//# sourceURL={name}")
    return json.dumps({"imports": imports}, indent=1)


def _data_url(media_type: str, text: str) -> str:
    return f"data:{media_type};base64,{b64encode(text.encode()).decode()}"
