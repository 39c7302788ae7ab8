"""A struct of another file of the project."""

import pytest

from flow_lsp import StatusException, flow
from flow_lsp.project.diagnosis import diagnose
from flow_lsp.project.projects import Projects

ORDER = "struct Order {\n  price: decimal required 0..\n  by: Customer\n}\n"
CUSTOMER = "struct Customer {\n  name: string required\n  last: Order\n}\n"
MAIN = """flow main {
  in  order: Order required
  out due:   decimal
  out name:  string

  order.price * 2 -> due
  default(order.by.last.by.NAME, "nobody") -> name
}
"""


def findings(projects, path):
    project = projects.project_of(path)
    found = diagnose(path.read_bytes(), project.environment_for(path), project.config, path)
    return [(each.code, each.message) for each in found.diagnostics]


async def test_structs_of_files_that_name_each_other_are_checked_and_run(root, write):
    main = MAIN.replace("NAME", "name")
    write({"flow.toml": "", "a/order.flow": ORDER, "b/who.flow": CUSTOMER, "main.flow": main})
    assert findings(Projects(), root / "main.flow") == []
    plan = flow.load(root / "main.flow")["main"]
    assert str((await plan.invoke(order={"price": "1.10"}))["due"]) == "2.20"
    with pytest.raises(StatusException, match=r"`order.by.name` is required"):
        await plan.invoke(order={"price": 1, "by": {}})


def test_a_change_two_files_away_is_seen(root, write):
    main = MAIN.replace("NAME", "title")
    write({"flow.toml": "", "order.flow": ORDER, "who.flow": CUSTOMER, "main.flow": main})
    projects = Projects()
    assert [code for code, _ in findings(projects, root / "main.flow")] == [
        "flow.form.unknown-field"
    ]
    projects.set_text(root / "who.flow", CUSTOMER.replace("name", "title").encode())
    assert findings(projects, root / "main.flow") == []


def test_the_nearest_wins_and_a_tie_or_a_tests_struct_is_not_used(root, write):
    def tagged(name):
        return f"struct Tag {{\n  {name}: string\n}}\n"

    write({"flow.toml": "", "a/t.flow": tagged("a"), "b/t.flow": tagged("b")})
    write(
        {"tests/t.flow": tagged("t") + "struct Stub {}", "main.flow": "flow f { [] as Tag[] -> _ }"}
    )
    projects = Projects()
    assert list(projects.environment_for(root / "b/deep/x.flow").struct("Tag").fields) == ["b"]
    assert projects.environment_for(root / "main.flow").struct("Stub") is None
    assert projects.environment_for(root / "tests/x.flow").struct("Stub")
    assert projects.environment_for(root / "b/x.py").struct("Tag") is None
    [(_, message)] = findings(projects, root / "main.flow")
    assert "several files declare `Tag`" in message


def test_a_struct_that_only_another_file_names_is_used(root, write):
    write({"flow.toml": "", "lib.flow": "struct Tag {}\nflow idle {}\n"})
    projects = Projects()
    assert [code for code, _ in findings(projects, root / "lib.flow")] == ["flow.unused.struct"]
    write({"main.flow": "flow f {\n  in tag: Tag\n}\n"})
    projects.refresh()
    assert findings(projects, root / "lib.flow") == []


def test_a_long_chain_of_files(root, write):
    write({f"s{n}.flow": f"struct S{n} {{\n  next: S{n + 1}\n}}\n" for n in range(400)})
    link, length = Projects().environment_for(root / "main.flow").struct("S0"), 0
    while link.fields:
        link, length = link.fields["next"].type, length + 1
    assert length == 400
