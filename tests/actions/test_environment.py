import pytest

from tests.actions.calling import Host, fails


@pytest.fixture(autouse=True)
def variables(monkeypatch):
    monkeypatch.setenv("SHARED", "é")
    monkeypatch.setenv("SECRET", "key")
    monkeypatch.delenv("UNSET", raising=False)


async def test_only_allowed_variables_are_read(root):
    host = Host(root, allow_env=["SHARED", "UNSET"])
    both = await host.run("env_get", names=["SHARED", "UNSET"])
    assert both == {"values": {"SHARED": "é"}, "missing": ["UNSET"]}
    assert await host.run("env_get", names="SHARED") == both | {"missing": []}
    with fails("PERMISSION_DENIED", "`SECRET`", "--allow-env"):
        await host.run("env_get", names=["SHARED", "SECRET"])
    with fails("INVALID_ARGUMENT"):
        await host.run("env_get", names=[1])


@pytest.mark.parametrize(
    ("inherit", "options", "expected"),
    [
        (False, {}, {"PATH", "SHARED"}),
        (True, {}, {"PATH", "SHARED", "SECRET"}),
        (True, {"clear_environment": True, "environment": {"OWN": 1}}, {"OWN"}),
    ],
)
async def test_what_a_program_inherits(root, inherit, options, expected):
    host = Host(root, allow_run=True, allow_env="SHARED", inherit_environment=inherit)
    lines = (await host.run("spawn_process", program="env", options=options))["stdout_lines"]
    assert {line.split("=")[0] for line in lines} & {"PATH", "SHARED", "SECRET", "OWN"} == expected
