"""The plugin in IntelliJ's real core. Its README lists what this leaves unverified."""

import json
import re
import shlex
import shutil
import subprocess
from collections import defaultdict
from pathlib import Path

import pytest
from lsprotocol import types as lsp
from pytest_lsp import make_test_lsp_client

from flow_lsp.embedded import FLOW, HOST_SUFFIXES, language_of
from tests.editors.setting import (
    JDK,
    MISTAKE,
    OUR_PROGRAMS,
    ROOT,
    SYSTEM_PATH,
    TOOLS,
    add_environment,
    copy_project,
    lsp4j_class_path,
)

PLUGIN = ROOT / "jetbrains-plugin"
HARNESS = Path(__file__).with_name("jetbrains")
CORE = [
    *(
        TOOLS / f"kotlin/libexec/kotlin/lib/{name}.jar"
        for name in ("kotlin-compiler", "kotlin-stdlib", "kotlinx-coroutines-core-jvm")
    ),
    TOOLS / "kotlin-kernel/run_kotlin_kernel/jars/kotlinx-serialization-core-jvm-1.9.0.jar",
]


def class_path(*folders):
    return lsp4j_class_path(*folders, *CORE)


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    """`plugin` holds only what is shipped, and `platform` the stubs and the harness."""
    built = tmp_path_factory.mktemp("jetbrains")
    for name, sources in (("platform", HARNESS), ("plugin", PLUGIN / "src")):
        options = ["--release", "21", "-proc:none", "-cp", class_path(built / "platform")]
        files = sources.rglob("*.java")
        subprocess.run([JDK / "javac", *options, "-d", built / name, *files], check=True)
    shutil.copytree(PLUGIN / "src/main/resources", built / "plugin", dirs_exist_ok=True)
    return built


@pytest.fixture
def project(tmp_path):
    return copy_project(tmp_path / "my café")


@pytest.fixture
def ide(built, project, tmp_path):
    def ide(*files, plugin=built / "plugin", path=SYSTEM_PATH, **properties):
        properties |= {
            "java.awt.headless": "true",
            "idea.home.path": tmp_path,
            "user.home": tmp_path,
        }
        command = [
            *(
                JDK / "java",
                "-XX:TieredStopAtLevel=1",
                "-cp",
                class_path(built / "platform", plugin),
            ),
            *(f"-D{name}={value}" for name, value in properties.items()),
            *("Platform", plugin, project, "brief.flow", *files),
        ]
        env = {"PATH": path, "LANG": "C.UTF-8"}
        done = subprocess.run(command, env=env, capture_output=True, encoding="utf-8", timeout=120)
        assert done.returncode == 0, done.stderr
        facts = defaultdict(list)
        for fact, value in re.findall(r"(?m)^(\w+)\t(.*)", done.stdout):
            facts[fact].append(value)
        return facts

    return ide


async def diagnostics_from(command, file):
    client = make_test_lsp_client()
    await client.start_io(*command)
    await client.initialize_session(lsp.InitializeParams(lsp.ClientCapabilities()))
    document = lsp.TextDocumentItem(file.as_uri(), file.suffix[1:], 1, file.read_text("utf-8"))
    client.text_document_did_open(lsp.DidOpenTextDocumentParams(document))
    await client.wait_for_notification(lsp.TEXT_DOCUMENT_PUBLISH_DIAGNOSTICS)
    await client.shutdown_session()
    await client.stop()
    return [each.message for each in client.diagnostics[file.as_uri()]]


async def test_the_projects_server_wins_over_the_paths_and_answers(ide, project):
    add_environment(project)
    command = ide(path=str(OUR_PROGRAMS))["command"]
    assert command == [str(project / ".venv/bin/flow-lsp"), "--stdio"]
    [message] = await diagnostics_from(command, project / "app.py")
    assert MISTAKE in message


def test_which_files_start_the_server_and_which_it_serves(ide, project):
    hosts = [f"empty{suffix}" for suffix in HOST_SUFFIXES]
    for name in hosts:
        (project / name).touch()
    for name in ("types.js.flow", "notes.txt"):
        (project / name).write_text("flow a {\n}")
    facts = ide("app.py", "app.ts", "actions.py", "types.js.flow", "notes.txt", *hosts)
    assert facts["starts"] == ["brief.flow", "app.py", "app.ts", "actions.py"]
    assert facts["serves"] == [*facts["starts"], *hosts]
    assert facts["tokens"] == ["true"]


def test_the_selected_interpreter_comes_first(ide, project):
    add_environment(project)
    facts = ide(interpreter=OUR_PROGRAMS / "python")
    assert facts["command"][0] == str(OUR_PROGRAMS / "flow-lsp")


def test_the_setting_wins_and_restarts_the_server(ide, project, tmp_path):
    add_environment(project)
    add_environment(tmp_path)
    facts = ide(setting=" ~/.venv/bin/flow-lsp ")
    assert facts["command"][0] == str(tmp_path / ".venv/bin/flow-lsp")
    assert facts["modified"] == ["true", "false"]
    assert facts["restarted"] == ["flowlsp.FlowServerProvider"]


def test_an_untrusted_project_has_no_say(ide, project):
    add_environment(project)
    path = f"{project}/.venv/bin:{OUR_PROGRAMS}"
    facts = ide(untrusted="true", setting=".venv/bin/flow-lsp", path=path)
    assert facts["command"][0] == str(OUR_PROGRAMS / "flow-lsp")


def test_a_missing_server_is_reported(ide):
    facts = ide()
    assert facts["notification"] == facts["failure"]
    assert "pip install" in facts["failure"][0]


def lens(command, name):
    return json.dumps({"title": "", "command": command, "arguments": ["file:///a", name, 0]})


def menu_item(name):
    manifest = (PLUGIN / "src/main/resources/META-INF/plugin.xml").read_text()
    return re.search(rf'<action id="flowlsp.{name}" class="(.*?)"', manifest)[1]


def test_the_lens_run_asks_for_inputs_and_runs(ide, project):
    add_environment(project)
    facts = ide("greet.flow", lens=lens("flow.run", "greet"), answer="|$USER; 'Zoë'")
    assert facts["asked"] == [
        "name: string required Who to greet.",
        "name: string required `greet` needs a value for `name`",
    ]
    assert facts["shown"][0].startswith("flow run greet.flow --flow=greet")
    assert "Hello, $USER; 'Zoë'!" in facts["console"][0]


def test_a_secret_is_no_argument(ide, project):
    add_environment(project)
    facts = ide("greet.flow", lens=lens("flow.run", "greet"), answer="token=hunter2")
    assert "--input-env=name=FLOW_SECRET_1" in facts["shown"][0]
    assert "Hello, token=hunter2!" in facts["console"][0]


def test_the_menu_runs_the_chosen_flow_with_the_arguments_of_the_settings(ide, project):
    add_environment(project)
    facts = ide("greet.flow", action=menu_item("Run"), choice="welcome", arguments="--format json")
    assert facts["asked"] == ["greet welcome"]
    assert json.loads("".join(facts["console"])) == {"reply": "Hello, all!"}


def test_an_untrusted_project_runs_no_flow(ide):
    facts = ide("greet.flow", lens=lens("flow.run", None), untrusted="true", path=str(OUR_PROGRAMS))
    assert facts["notification"] == ["Trust this project to run its flows."]
    assert facts["console"] == []


def test_the_graph_opens_in_a_tab(ide, project):
    add_environment(project)
    (page,) = ide("greet.flow", lens=lens("flow.graph", "welcome"))["page"]
    assert '"flows":[{"flow":"welcome"' in page
    (page,) = ide("app.py", action=menu_item("Graph"))["page"]
    assert '"flows":[{"flow":"titles"' in page


def test_other_commands_go_to_the_server(ide):
    assert ide(lens=lens("flow.showReferences", None))["sent"] == ["flow.showReferences"]


def test_the_build_ships_the_bundle_where_the_plugin_looks(ide, built):
    script = (PLUGIN / "build.gradle.kts").read_text()
    [folder] = re.findall(r'"\$it/(\w+)"', script)
    assert ide()["bundle"] == [str(built / "plugin" / folder)]

    extension = ROOT / "editors/vscode"
    patterns = re.findall(r'"(.*?)"', re.search(r"include\((.*)\)", script)[1])
    shipped = {file for pattern in patterns for file in extension.glob(pattern)}
    named = re.findall(r'"(\./\S+\.json)"', (extension / "package.json").read_text())
    assert shipped == {extension / name for name in ["package.json", *named]}


def test_a_wrong_class_name_would_be_noticed(ide, built, tmp_path):
    plugin = shutil.copytree(built / "plugin", tmp_path / "plugin")
    manifest = plugin / "META-INF/plugin.xml"
    manifest.write_text(manifest.read_text().replace("FlowServerProvider", "Absent"))
    with pytest.raises(AssertionError, match="Absent"):
        ide(plugin=plugin)


async def test_the_lsp4ij_template(project):
    template = json.loads((PLUGIN / "lsp4ij/template.json").read_text())
    mapped = {
        pattern: mapping["languageId"]
        for mapping in template["fileTypeMappings"]
        for pattern in mapping["fileType"]["patterns"]
    }
    assert mapped == {f"*{end}": language_of(f"a{end}") for end in (f".{FLOW}", *HOST_SUFFIXES)}
    program, *arguments = shlex.split(template["programArgs"]["default"])
    command = [str(OUR_PROGRAMS / program), *arguments]
    [message] = await diagnostics_from(command, project / "brief.flow")
    assert MISTAKE in message
