"""`confirm` and `once`, as read from source and as the running code has them."""

import runpy

from flow_lsp.project.projects import Projects
from flow_lsp.schema.live import live_catalogue

SOURCE = """
    from flow_lsp import ActionRegistry, ActionSchema

    registry = ActionRegistry()
    IS_RISKY = True


    @registry.action(once=IS_RISKY)
    def decorated() -> None: ...


    @registry.action(confirm=True, once=False)
    def confirmed() -> None: ...


    def called() -> None: ...


    async def handler(action): ...


    registry.action(called, once=True)
    registry.register("declared", ActionSchema("declared", once=True), handler)
    registry.register("registered", ActionSchema("registered"), handler, once=True)
    registry.register("plain", ActionSchema("plain"), handler)
"""


def test_the_marks_in_source_are_those_of_the_registry(root, write):
    write({"app.py": SOURCE, "flow.toml": "", "main.flow": ""})
    live = live_catalogue(runpy.run_path(str(root / "app.py"))["registry"]).actions
    read = Projects().environment_for(str(root / "main.flow")).action
    marks = {name: (read(name).confirm, read(name).once) for name in live}
    assert marks == {name: (each.confirm, each.once) for name, each in live.items()}
    assert [name for name in marks if not marks[name][1]] == ["confirmed", "plain"]
