"""`flow run`, as a process."""

import json
import os
import shutil
import signal
import subprocess
from pathlib import Path

import psutil
import pytest

from flow_lsp.cli.main import main
from tests.actions.calling import is_gone
from tests.cli.commands import MISSPELT, SCRIPTS, UNWRITTEN, command, save

PROGRAMS = Path(__file__).parents[2] / "examples/programs"
ECHO = "flow echo {{\n  in  x: {0}\n  out y: {0}\n  x -> y\n}}\n"
TWICE = "flow twice {\n  in  n: integer required\n  out m: integer\n  n + n -> m\n}\n"
USER = "flow main {\n  out m: any\n  t = run twice(n: 4)\n  t.m -> m\n}\n"
ACTIONS = """
from flow_lsp import ActionRegistry

registry = ActionRegistry()

@registry.action
async def halve(n: int) -> float:
    return 1 / (2 / n)
"""
HALVING = "flow main {\n  in  n: integer required\n  out m: number\n  n | map halve(it) -> m\n}\n"


@pytest.fixture
def run(tmp_path, monkeypatch, capfd):
    """Runs `main.flow` among other files, and gives the status and what was printed."""
    monkeypatch.chdir(tmp_path)

    def run(source, *flags, files=None):
        save(tmp_path, {"flow.toml": "", "main.flow": source, **(files or {})})
        return main(["run", "main.flow", *flags]), *capfd.readouterr()

    return run


@pytest.mark.parametrize(
    ("declared", "given", "wanted"),
    [
        ("integer", ["3"], 3),
        ("string", ["3"], "3"),
        ("string", ['"a=b"'], '"a=b"'),
        ("any", ["who?"], "who?"),
        ("any", ["NaN"], "NaN"),
        ("bytes", ["12"], "12"),
        ("duration", ["90"], "1m30s"),
        ("list", ["[1, 2]"], [1, 2]),
        ("integer stream", ["[1, 2]", "3"], [1, 2, 3]),
        ("string stream", ['["a", "b"]', "[1]"], ["a", "b", "[1]"]),
        ("object", [], None),
    ],
)
def test_an_input_is_read_by_the_type_of_its_port(run, declared, given, wanted):
    flags = [f"--input=x={value}" for value in given]
    status, out, err = run(ECHO.format(declared), "--format", "json", *flags)
    assert (status, json.loads(out), err) == (0, {"y": wanted}, "")


def test_bytes_need_not_be_text(run):
    source = "flow main {\nin x: bytes\nout y: string\nb64encode(x) -> y\n}"
    assert run(source, "--input", os.fsdecode(b"x=\xff")) == (0, "y: /w==\n", "")


def test_text_has_a_line_for_each_value(run):
    printed = run(ECHO.format("any stream"), "--input", 'x=["é", {"k": null}, 1.0]')
    assert printed == (0, 'y: é\ny: {"k": null}\ny: 1.0\n', "")


@pytest.mark.parametrize(
    ("flags", "status", "words"),
    [
        (["--input", "x=pear"], 1, "`x` must be an integer"),
        (["--input", "z=1"], 1, "no input `z`"),
        (["--input", "x=1", "--input", "x=2"], 2, "takes one value"),
        (["--flow", "other"], 2, "only `echo`"),
        (["--", "word"], 2, "only an entry program"),
        (["--root", "absent"], 2, "`absent` is not a directory"),
        (["--actions", "absent:registry"], 2, "cannot import"),
    ],
)
def test_what_is_wrong_with_the_flags_is_named(run, flags, status, words):
    found, out, err = run(ECHO.format("integer"), *flags)
    assert (found, out) == (status, "") and words in err


@pytest.mark.parametrize("flag", ["--timeout=soon", "--limit=speed=1", "--header=secret"])
def test_a_malformed_flag_is_refused(run, flag, capfd):
    with pytest.raises(SystemExit, match="2"):
        run(TWICE, flag)
    assert "secret" not in capfd.readouterr().err


def test_a_program_gets_its_arguments_and_gives_its_exit_code(run):
    source = 'flow {\nout exit_code: integer\nrun write_stdout(content: argv | join " ")\n'
    source += f"argc -> exit_code\n}}\n{TWICE}"
    assert run(source, "a", "-q", "--", "-b", "--", "c") == (5, "main.flow a -b -- c", "")
    assert run(source, "--flow", "twice", "--input", "n=1") == (0, "m: 2\n", "")


def test_headers_and_logs(run):
    source = 'flow main {\nheader "x-n" as n\nout m: any\nn | log | map it + 1 -> m\n}'
    logged = "main.flow:4:3: info: 4\n"
    assert run(source, "--header", "X-N=4", "--log-level", "info") == (0, "m: 5\n", logged)
    status, out, err = run(source, "--header", "x-n=pear")
    assert (status, out) == (1, "") and "the text `pear` is not a number" in err


def test_values_from_the_environment(run, monkeypatch, capfd):
    source = 'flow main {\nheader "x-n" as n\nin k: integer\nout m: any\nn + k -> m\n}'
    monkeypatch.setenv("N", "4")
    monkeypatch.setenv("K", '"\\u0033"')
    assert run(source, "-q", "--header-env", "x-n=N", "--input-env=k=json:K") == (0, "m: 7\n", "")
    for flag, said in (("x-n=hunter2", "is not set"), ("x-n=json:N", "not a JSON string")):
        with pytest.raises(SystemExit):
            run(source, "--header-env", flag)
        err = capfd.readouterr().err
        assert said in err and "hunter2" not in err


def test_a_timeout_and_a_limit_end_a_run(run):
    source = "flow main { repeat { until false } }"
    assert "DEADLINE_EXCEEDED" in run(source, "-q", "--timeout", "20ms")[2]
    assert "max_loop_passes" in run(source, "-q", "--limit", "max_loop_passes=9")[2]


MISMATCH = 'flow main {\n  out n: integer\n  "a" -> n\n}\n'


@pytest.mark.parametrize(
    ("source", "config", "status"),
    [
        (MISSPELT, "", 1),
        (MISMATCH, "", 1),
        (MISMATCH, 'ignore = ["flow.type"]', 0),
        (MISMATCH, '[severity]\n"flow.type.mismatch" = "warning"', 0),
        (MISMATCH.replace("-> n", "-> n  # flow: ignore[flow.type.mismatch]"), "", 0),
        (UNWRITTEN, "", 0),
        (UNWRITTEN, "strict = true", 1),
        (UNWRITTEN, "nonsense = true", 2),
    ],
)
def test_the_verdict_is_that_of_the_linter(run, source, config, status):
    assert run(source, files={"flow.toml": config})[0] == status
    assert main(["check", "main.flow"]) == status


def test_an_ignored_error_that_leaves_no_flow_to_run_is_still_refused(run):
    status, _, err = run(MISSPELT, files={"flow.toml": 'ignore = ["flow.name"]'})
    assert status == 1 and "qestion" in err and "even if it is ignored" in err


def test_flows_of_other_files_run_and_fail_at_their_own_lines(run):
    relay = TWICE.replace("n + n -> m", "a = run add(n: n)\n  a.m -> m")
    files = {"lib/relay.flow": relay, "add.flow": TWICE.replace("twice", "add"), "bad.flow": "{"}
    assert run(USER, files=files) == (0, "m: 8\n", "")
    failing = TWICE.replace("twice", "add").replace("n + n", "len(b64decode(n + 1))")
    status, _, err = run(USER, files={"add.flow": failing})
    assert status == 1 and "--> add.flow:4:7" in err and "at lib/relay.flow:4:7" in err


def test_a_flow_that_two_files_declare_is_not_chosen(run):
    status, _, err = run(USER, "-q", files={"a.flow": TWICE, "b.flow": TWICE})
    assert status == 1 and "`a.flow` and `b.flow` declare it" in err


def test_a_hosts_actions_are_imported_only_on_request(tmp_path):
    save(tmp_path, {"flow.toml": "", "main.flow": HALVING, "tools.py": ACTIONS})

    def run(*flags):
        return command("flow", "run", "main.flow", *flags, cwd=tmp_path)

    assert "tools.py declares it, so add `--actions tools.py:registry`" in run("--input=n=8").stderr
    assert run("--actions", "tools:registry", "--input", "n=8").stdout == "m: 4.0\n"
    failed = run("--actions", "tools:registry", "--input", "n=0").stderr
    assert "caused by ZeroDivisionError at" in failed and "Traceback" not in failed


def test_a_librarys_exception_is_shown_line_by_line_at_the_users_call(tmp_path):
    tools = """from pydantic import TypeAdapter
from flow_lsp import ActionRegistry
registry = ActionRegistry()
@registry.action
def halve(n: int) -> float:
    return TypeAdapter(float).validate_python("half")
"""
    save(tmp_path, {"flow.toml": "", "main.flow": HALVING, "tools.py": tools})
    flags = ["--actions", "tools:registry", "--input", "n=1"]
    failed = command("flow", "run", "main.flow", *flags, cwd=tmp_path).stderr
    assert failed.startswith("error[UNKNOWN]: 1 validation error for float\n")
    assert "=   Input should be a valid number" in failed
    assert f"caused by ValidationError at {tmp_path / 'tools.py'}:6" in failed


@pytest.mark.parametrize(
    ("statement", "flag"),
    [
        ('run write_file(path: "a", content: "b")', "--allow-write"),
        ('run spawn_process(program: "true")', "--allow-run"),
        ('run env_get(names: "HOME")', "--allow-env HOME"),
        ('run stat_path(path: "..")', "--root .."),
    ],
)
def test_a_refusal_names_the_flag_that_allows_it(run, statement, flag):
    source = f"flow {{ {statement} }}"
    status, _, err = run(source, "-q")
    assert status == 1 and flag.split()[0] in err
    assert run(source, "-q", *flag.split()) == (0, "", "")


def started(folder, source, *flags):
    save(folder, {"main.flow": source})
    words = [SCRIPTS / "flow", "run", "-q", "main.flow", *flags]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    return subprocess.Popen(words, cwd=folder, text=True, **pipes)


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_values_show_as_they_arrive_and_a_signal_leaves_nothing_behind(tmp_path, number):
    source = """flow main {
      out pid: integer
      p = run spawn_process(program: "sleep", arguments: ["600"])
      run write_file(path: "copy", content: p.stdout)
      p.pid -> pid
    }"""
    with started(tmp_path, source, "--allow-run", "--allow-write") as process:
        child = psutil.Process(int(process.stdout.readline().removeprefix("pid: ")))
        process.send_signal(number)
        assert process.communicate(timeout=30) == ("", "")
    assert process.returncode == 128 + number and is_gone(child.pid)
    assert [path.name for path in tmp_path.iterdir()] == ["main.flow"]


@pytest.mark.parametrize(
    "source",
    [
        "flow main {\nout n: any stream\nrepeat { index -> n\nuntil false }\n}",
        'flow {\nt = run ticker(options: {every: "1ms"})\nrun write_stdout(content: t.ticks)\n}',
    ],
)
def test_a_closed_pipe_ends_a_run_quietly(tmp_path, source):
    with started(tmp_path, source) as process:
        process.stdout.read(1)
        process.stdout.close()
        assert (process.wait(30), process.stderr.read()) == (141, "")


def test_the_example_programs_hold_only_a_little_of_a_file(tmp_path):
    text = "".join(f"line {number} of a file\n" for number in range(100_000))
    save(tmp_path, {"a b": text})
    shutil.copytree(PROGRAMS, tmp_path, dirs_exist_ok=True)

    def run(name, *arguments, **options):
        flags = ["--allow-write", "--limit", "max_buffered_bytes=1500000"]
        done = command("flow", "run", name, *flags, "--", *arguments, cwd=tmp_path, **options)
        return done.returncode, done.stdout + done.stderr

    assert run("wc.flow", "a b") == (0, f"100000 500000 {len(text)} a b\n")
    assert run("grep.flow", "99999", input=text) == (0, "line 99999 of a file\n")
    assert run("grep.flow", "absent", input="text") == (1, "")
    assert run("copy.flow", "a b", "c") == (0, "")
    assert (tmp_path / "c").read_text() == text


@pytest.mark.parametrize(
    ("file", "reference"),
    [
        ("sums.py", "sums"),
        ("sums.py", "sums.py:registry"),
        ("my tools/sums.py", "my tools/sums.py"),
        ("lib/maths/sums.py", "lib/maths/sums.py"),
        ("lib/maths/__init__.py", "lib/maths/__init__.py"),
    ],
)
def test_a_registry_is_named_by_its_module_or_its_file(tmp_path, file, reference):
    sibling = "from . import other\n" * file.startswith("lib")
    package = {"lib/maths/__init__.py": "", "lib/maths/other.py": ""}
    save(tmp_path, {"main.flow": HALVING, **package, file: sibling + ACTIONS})
    words = [SCRIPTS / "flow", "run", "main.flow", "--actions", reference, "--input", "n=4"]
    assert subprocess.check_output(words, cwd=tmp_path, text=True) == "m: 2.0\n"


def test_what_a_handler_prints_stays_out_of_the_json(run):
    files = {"noisy.py": ACTIONS.replace("    return", "    print('halving')\n    return")}
    flags = ["--actions", "noisy", "--input", "n=4", "--format", "json"]
    status, out, err = run(HALVING, *flags, files=files)
    assert (status, json.loads(out), err) == (0, {"m": 2.0}, "halving\n")


@pytest.mark.parametrize("form", ["text", "json"])
@pytest.mark.parametrize("code", ["256", "-1", "1.5", '"failed"', "true"])
def test_an_exit_code_that_no_process_can_have_fails(run, code, form):
    status, out, err = run(
        f"flow {{\nout exit_code: any\n{code} -> exit_code\n}}", "--format", form
    )
    assert (status, out) == (1, "") and "must be an integer from 0 to 255" in err


def test_a_warning_stops_a_strict_run(run):
    source = "flow main {\nout n: integer\nlen(5) -> n\n}"
    assert run(source)[:2] == (0, "n: 0\n")
    status, out, err = run(source, "--strict")
    assert (status, out) == (1, "") and "flow.type.argument" in err


def test_a_decimal_keeps_every_digit_from_a_flag_to_the_output(run):
    source = "flow main {\nin x: decimal stream\nout y: any\n({sum: (x | sum)}) -> y\n}"
    flags = "--input", "x=12345678901234567890.10", "--input", 'x=[0.10, "0.10"]'
    assert run(source, *flags)[:2] == (0, 'y: {"sum": 12345678901234567890.30}\n')
    assert '"sum": 12345678901234567890.30\n' in run(source, *flags, "--format", "json")[1]


def test_a_header_that_is_not_utf8_is_not_replaced(run):
    source = 'flow main {\nheader "x-n" as n\nout m: any\nn -> m\n}'
    status, out, err = run(source, "--header", os.fsdecode(b"x-n=caf\xe9"))
    assert (status, out) == (1, "") and "not UTF-8" in err
