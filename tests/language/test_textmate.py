import runpy
from pathlib import Path

GENERATOR = Path(__file__).parents[2] / "editors/vscode/generate_grammars.py"


def test_the_committed_grammars_are_what_the_tables_generate():
    generated = runpy.run_path(GENERATOR)["grammars"]()
    committed = {path: path.read_text() for path in GENERATOR.with_name("syntaxes").iterdir()}
    stale = [
        path.name for path in generated | committed if generated.get(path) != committed.get(path)
    ]
    assert not stale, "run `make textmate`"
