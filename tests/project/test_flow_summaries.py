from flow_lsp.project.projects import Projects
from tests.project.test_structs import findings


def relay(name, source):
    return f"flow {name} {{\n  out n: integer\n  step = run {source}()\n  step.n -> n\n}}\n"


FIND = "flow find {\n  in given: integer\n  out n: integer\n  given -> n\n}\n"
MAIN = relay("main", "middle").replace("step.n ->", "step.n + 1 ->")


def test_a_missing_output_passes_through_files_and_follows_their_edits(root, write):
    files = {"find.flow": FIND, "middle.flow": relay("middle", "find"), "main.flow": MAIN}
    write({"flow.toml": "", **files})
    projects = Projects()
    [(code, _)] = findings(projects, root / "main.flow")
    assert code == "flow.type.missing-value"
    projects.set_text(root / "find.flow", FIND.replace("given ->", "given or 0 ->").encode())
    assert findings(projects, root / "main.flow") == []


def test_files_that_call_each_other_get_one_verdict_in_any_order(root, write):
    write({"flow.toml": "", "main.flow": MAIN + FIND, "middle.flow": relay("middle", "find")})
    paths = [root / "main.flow", root / "middle.flow"]
    verdicts = []
    for order in (paths, paths[::-1]):
        projects = Projects()
        verdicts.append({path: findings(projects, path) for path in order})
    assert verdicts[0] == verdicts[1] and verdicts[0][paths[0]]
