"""Where the packages of a project's Python environment are."""

import ast
import os
import re
import sys
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

_FINDER_TABLE = re.compile(r"^MAPPING\b[^=\n]*= (\{.*\})$", re.MULTILINE)


def package_folders(root: str) -> list[str]:
    """The package folders of `VIRTUAL_ENV`, else of `.venv`, else of the running Python."""
    environments = filter(None, (os.environ.get("VIRTUAL_ENV"), os.path.join(root, ".venv")))
    if environment := next(filter(os.path.isdir, environments), None):
        patterns = ("lib/*/site-packages", "Lib/site-packages")
        sites = sorted(site for pattern in patterns for site in Path(environment).glob(pattern))
    else:
        sites = [Path(p) for p in sys.path if p.endswith(("site-packages", "dist-packages"))]
    folders = (folder for site in sites for folder in (site, *_editable_folders(site)))
    return list(dict.fromkeys(map(os.path.abspath, filter(os.path.isdir, folders))))


def _editable_folders(site: Path) -> Iterator[Path]:
    """Where `pip install -e` has left packages: in a `.pth` file, or in setuptools' finder."""
    for file in sorted(site.glob("*.pth")):
        lines = _text(file).splitlines()
        yield from (site / line for line in lines if line and not line.startswith(("#", "import")))
    for file in sorted(site.glob("__editable__*_finder.py")):
        if table := _FINDER_TABLE.search(_text(file)):
            with suppress(ValueError, SyntaxError, TypeError):
                yield from (Path(path).parent for path in ast.literal_eval(table[1]).values())


def _text(file: Path) -> str:
    try:
        return file.read_text("utf-8", "replace")
    except OSError:
        return ""
