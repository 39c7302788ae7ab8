import time
from pathlib import Path

import pytest

from flow_lsp import ActionRegistry, ActionSchema, register_standard_actions
from flow_lsp.actions.option_values import read_options
from flow_lsp.actions.options import OPTIONS, CaptureOptions, FetchOptions, RecognizerOptions
from flow_lsp.actions.standard import GROUPS
from flow_lsp.schema.environment import Environment
from flow_lsp.schema.live import live_catalogue
from flow_lsp.schema.standard import standard_catalogue
from tests.actions.calling import Host, fails

ALWAYS = {
    *("read_stdin", "write_stdout", "write_stderr", "read_file", "list_directory", "stat_path"),
    *("sleep_for", "ticker", "new_uuid", "random_bytes"),
}
WRITING = {"write_file", "make_directory", "make_temp", "copy_path", "move_path", "remove_path"}
RUNNING = {"spawn_process", "shell_start", "shell_execute", "shell_list", "shell_exit"}
AUDIO = {"list_audio_inputs", "capture_audio", "transcribe_audio", "capture_transcription"}


@pytest.mark.parametrize(
    ("permission", "added"),
    [
        ({}, set()),
        ({"unrestricted": True, "allow_local_net": True}, set()),
        ({"allow_write": True}, WRITING),
        ({"allow_run": True}, RUNNING),
        ({"allow_env": ["HOME"]}, {"env_get"}),
        ({"allow_net": True}, {"web-fetch", "make_http_request", "web-render"}),
        ({"allow_audio": True}, AUDIO),
    ],
)
def test_an_action_exists_only_when_it_is_allowed(root, permission, added):
    assert set(Host(root, **permission).registry.list_registered_actions()) == ALWAYS | added


def test_a_withheld_action_names_its_flag(root):
    with fails("NOT_FOUND", "`--allow-write`", "`allow_write`"):
        Host(root).registry.make_action("write_file")


def test_a_run_sees_the_ports_that_the_checker_sees(root):
    def outline(signature):
        sides = signature.inputs, signature.outputs, signature.headers
        ports = [side.values() for side in sides]
        return [[(p.name, str(p.type), p.stream, p.required) for p in side] for side in ports]

    host = Host(
        root, allow_write=True, allow_run=True, allow_net=True, allow_env="A", allow_audio=True
    )
    live = Environment([lambda: live_catalogue(host.registry)], standard=False)
    names = list(standard_catalogue().actions)
    names = names[: names.index("interact_with_llm")]
    assert sorted(names) == sorted(name for group in GROUPS for name in group.names)
    for name in names:
        assert outline(live.action(name)) == outline(Environment().action(name))


def test_an_action_of_the_host_wins():
    registry, own = ActionRegistry(), ActionSchema("read_file")
    registry.register("read_file", own)
    register_standard_actions(registry)
    assert registry.get_schema("read_file") is own


def test_a_root_must_be_a_directory(root):
    with fails("INVALID_ARGUMENT", "nowhere` is not a directory"):
        register_standard_actions(ActionRegistry(), root / "nowhere")


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ("fast", "`options` must be an object, not a string"),
        ({"chunk_bytes": "x"}, "`options.chunk_bytes`: expected `int`, got `str`"),
        ({"chunk_bytes": 0}, "`options.chunk_bytes`"),
        ({"offset": -1}, "`options.offset`"),
        ({"omit": ["txt"]}, "`txt` is not `bytes`, `info`, `lines` or `text`"),
    ],
)
async def test_bad_options(host, options, words):
    with fails("INVALID_ARGUMENT", words):
        await host.run("read_file", path="a", options=options)


async def test_null_is_the_default_and_a_whole_float_an_integer(host):
    outputs = await host.run("random_bytes", options={"count": 2.0, "format": None})
    assert len(outputs["text"]) == 4


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"apend": True}, "`apend` in `options` is not a setting; did you mean `append`?"),
        ({"apend": False}, "did you mean `append`?"),
        ({"encoding": "latin-1"}, "did you mean `charset`?"),
        ({"encoding": "msgpack"}, 'accepted only as `"json"`'),
        ({"charset": "utf-99"}, "`options.charset`: expected the name of a Python codec"),
        ({"charset": "base64"}, "`options.charset`"),
    ],
)
async def test_an_unknown_option_fails_before_anything_is_done(host, root, options, words):
    with fails("INVALID_ARGUMENT", words):
        await host.run("write_file", path="d/a", options={"create_parents": True, **options})
    assert not list(root.iterdir())


async def test_an_unknown_option_may_be_null_or_the_default_of_a11(host):
    assert (await host.run("new_uuid", options={"cuont": None, "encoding": "json"}))["ids"]
    assert read_options({"tls": {"other": None}}, FetchOptions, "options") == FetchOptions()
    with fails("INVALID_ARGUMENT", "`ca-file` in `options.tls`", "did you mean `ca_file`?"):
        read_options({"tls": {"ca-file": "a"}}, FetchOptions, "options")


def test_the_default_options_of_a11_are_accepted():
    audio = pytest.importorskip("a11.sdk.audio")
    for theirs, ours in [
        (audio.AudioInputOptions(), CaptureOptions),
        (audio.SpeechRecognizerOptions(), RecognizerOptions),
    ]:
        values = {name: getattr(theirs, name) for name in dir(theirs) if name[0] != "_"}
        given = {name: value for name, value in values.items() if not callable(value)}
        assert len(given) > 5 and read_options(given, ours, "options") == ours()


def test_every_option_is_in_the_manual():
    docs = Path(__file__).parents[2] / "docs"
    manual = "".join((docs / name).read_text() for name in ("standard-actions.md", "speech.md"))
    for action in (name for group in GROUPS for name in group.names):
        ports = [
            p for p in Environment().action(action).inputs if p.endswith(("options", "meters"))
        ]
        assert sorted(OPTIONS.get(action, ())) == sorted(ports)
        for kind in OPTIONS.get(action, {}).values():
            assert not [key for key in kind.__struct_encode_fields__ if f"`{key}`" not in manual]


@pytest.mark.parametrize(("path", "words"), [(None, "needs a value"), ("", "needs"), (3, "string")])
async def test_a_required_input(host, path, words):
    with fails("INVALID_ARGUMENT", "`path`", words):
        await host.run("read_file", path=path)


async def test_nothing_is_done_after_the_deadline(host, root):
    with fails("DEADLINE_EXCEEDED", "x-a11-deadline"):
        await host.run("make_directory", path="late", headers={"x-a11-deadline": "1000"})
    assert not (root / "late").exists()
    in_time = {"x-a11-deadline": f"{time.time_ns() + 60 * 10**9}ns"}
    assert (await host.run("make_directory", path="early", headers=in_time))["created"]
    with fails("INVALID_ARGUMENT", "milliseconds since 1970"):
        await host.run("new_uuid", headers={"x-a11-deadline": "soon"})
