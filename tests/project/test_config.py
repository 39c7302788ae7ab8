import re
from pathlib import Path

import pytest

from flow_lsp.base.diagnostic import Diagnostic, Severity
from flow_lsp.base.errors import InputError
from flow_lsp.project.config import Overrides, load_config

FINDINGS = [
    Diagnostic("flow.name.unknown-port", Severity.ERROR, 0, 1, ""),
    Diagnostic("flow.type.mismatch", Severity.ERROR, 0, 1, ""),
    Diagnostic("flow.type.operand", Severity.WARNING, 0, 1, ""),
]


@pytest.fixture
def load(root, write):
    def load(text, **flags):
        write({"flow.toml": text})
        return load_config(root, Overrides(**flags))

    return load


def kept(config, path):
    return " ".join(found.code.rpartition(".")[2] for found in config.apply(FINDINGS, path))


@pytest.mark.parametrize(
    ("text", "flags", "expected"),
    [
        ("version = 1", {}, "unknown-port mismatch operand"),
        ("select = []", {}, ""),
        ("ignore = ['flow.type']", {}, "unknown-port"),
        ("select = ['type']\nignore = ['type.operand']", {}, "mismatch"),
        ("select = ['flow.type.operand', 'name']\nignore = ['type.*']", {}, "unknown-port operand"),
        ("select = ['type']\nignore = ['flow.type']", {}, ""),
        ("ignore = ['type']", {"select": ("type",)}, "mismatch operand"),
        ("select = ['type.operand', 'name']", {"ignore": ("type",)}, "unknown-port"),
        ("[per-file-ignores]\n'./flows' = ['type']", {}, "unknown-port"),
        ("[per-file-ignores]\n'*.flow' = ['name']\n'other/**' = ['type']", {}, "mismatch operand"),
    ],
)
def test_selection(load, root, text, flags, expected):
    assert kept(load(text, **flags), root / "flows/old/a.flow") == expected


def test_a_codes_severity_beats_its_familys(load, root):
    config = load("[severity]\nflow.type.operand = 'error'\n'type' = 'information'")
    severities = [found.severity for found in config.apply(FINDINGS, root / "a.flow")]
    assert severities == ["error", "information", "error"]


def test_strict_closes_the_environment_and_fails_on_warnings(load):
    strict, lenient = load("strict = true"), load("strict = true", strict=False)
    assert (strict.is_closed, strict.fails(FINDINGS[2])) == (True, True)
    assert (lenient.is_closed, lenient.fails(FINDINGS[2])) == (False, False)


def test_paths_count_from_the_project_and_those_of_flags_from_here(load, root):
    config = load("catalogues = ['a.json']", catalogues=(Path("b.json"),))
    assert config.catalogues == (root / "a.json", Path.cwd() / "b.json")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("catalogs = []", "unknown key `catalogs`; did you mean `catalogues`?"),
        ("per_file_ignores = {}", "did you mean `per-file-ignores`?"),
        ("[tool.flow]", "without `[tool.flow]`"),
        ("ignore = ['type.mismach']", "unknown code `type.mismach`; did you mean `type.mismatch`?"),
        ("select = ['unknown-port']", "did you mean `name.unknown-port`?"),
        ("severity = {type = 'warnig'}", "did you mean `warning`?"),
        ("exclude = 'build'", "Expected `array`, got `str` - at `exclude`"),
        ("sources = ['gone']", "does not exist"),
        ("version = 2\nnew = 1", "version 2; we read 1"),
        ("strict = ", "not valid TOML"),
        (b"# \xff", "UTF-8"),
    ],
)
def test_a_mistake_is_one_line_that_names_the_file(load, text, message):
    with pytest.raises(InputError, match=rf"^.*flow\.toml: .*{re.escape(message)}.*$"):
        load(text)


@pytest.mark.parametrize(
    "text", ["", "[project\nname = 'flow'", b"# flow \xff", "tool = 'flow'", "[tool.flowers]\na = "]
)
def test_a_pyproject_that_is_not_ours_is_not_judged(root, write, text):
    write({"pyproject.toml": text})
    assert not load_config(root).strict


def test_pyproject_is_read_unless_there_is_a_flow_toml(root, write):
    write({"pyproject.toml": "\ufeff[tool.flow]\r\nstrict = true\r\n"})
    assert load_config(root).strict
    write({"pyproject.toml": "[tool.flow]\nstrict = "})
    with pytest.raises(InputError, match=r"pyproject\.toml: not valid TOML"):
        load_config(root)
    write({"flow.toml": ""})
    assert not load_config(root).strict


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("[project]\rname = 'a'\r[tool.flow]\rstrict = true\r", "lone CR"),
        ("# A note.\r[tool.flow]\nstrict = true\n", "lone CR"),
        ("\u00a0[tool.flow]\r\nstrict = true", "no-break space"),
        ("[tool.flow\u00a0]\nstrict = true", "no-break space"),
        ("[tool.flow]\nstrict\u202f= true", "no-break space"),
        ("[tool]\nother = 1\nflow.strict =\u00a0true", "no-break space"),
        ("[tool.flow]\nstrict = true".encode("utf-16"), "save it as UTF-8"),
    ],
)
def test_settings_that_do_not_parse_never_vanish(root, write, text, cause):
    write({"pyproject.toml": text})
    with pytest.raises(InputError, match=cause):
        load_config(root)
