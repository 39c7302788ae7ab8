"""The fix after a rename in Python reaches uses that an earlier use hides from the checker."""

import pytest

from flow_lsp.base.edits import edited
from flow_lsp.ide import code_actions

MODELS = """\
from pydantic import BaseModel
class Part(BaseModel):
    %s: "Part"
    fee: int
"""
FLOW = "flow f {\n  in parts: models.Part stream\n  in inner: integer\n  %s -> _\n}\n"


@pytest.mark.parametrize("new", ["up", "enclosing_part"])
@pytest.mark.parametrize(
    "pipe",
    [
        "parts | where it.@.fee > inner | sum it.@.fee",
        "parts | map it.@.@ | map it.@.fee + inner",
    ],
)
def test_every_use_is_mended(project, pipe, new):
    def text(name):
        return FLOW % pipe.replace("@", name)

    made = project({"a.flow": text("inner"), "models.py": MODELS % new})
    found = next(each for each in made.file.diagnostics() if each.code.endswith("unknown-field"))
    offered = code_actions.quick_fixes(made.workspace, made.file, found.start, found.end)
    (fix,) = (each for each in offered if f"`{new}` in every flow" in each.title)
    assert edited(made.file.source, fix.changes[made.file]).decode() == text(new)
