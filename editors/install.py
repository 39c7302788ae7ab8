"""Sets up Neovim or Helix for Flow, for the current user. It needs only Python and a C compiler."""

import argparse
import os
import re
import shlex
import shutil
import subprocess
import sys
import tomllib
from pathlib import Path

EDITORS = Path(__file__).resolve().parent
GRAMMAR = EDITORS.parent / "grammar"

OURS = "; Installed by flow-lsp, which overwrites a file that starts with this line.\n"

NEOVIM_TEMPLATE_TEXT = "(#offset! @injection.content 0 1 0 -1) (#set! injection.include-children)"
"""Selects what is between the backticks. Helix does so unasked, and refuses `#offset!`."""

HELIX_CAPTURES = {
    "boolean": "constant.builtin.boolean",
    "function.call": "function",
    "keyword.conditional": "keyword.control.conditional",
    "keyword.exception": "keyword.control.exception",
    "keyword.modifier": "keyword.storage.modifier",
    "keyword.repeat": "keyword.control.repeat",
    "keyword.type": "keyword.storage.type",
    "number": "constant.numeric",
    "property": "variable.other.member",
    "variable.member": "variable.other.member",
}
"""The grammar's queries have Neovim's names. These are the ones that Helix's themes lack."""

# Our file for Python takes the place of Helix's, so it has to do this as well.
HELIX_PYTHON_COMMENTS = '((comment) @injection.content (#set! injection.language "comment"))\n\n'


def install_neovim() -> Path:
    package = user_folder("XDG_DATA_HOME", ".local/share") / "nvim/site/pack/flow/start/flow-lsp"
    build_parser(package / "parser/flow.so")
    shutil.copytree(EDITORS / "neovim", package, dirs_exist_ok=True)
    shutil.copytree(GRAMMAR / "queries", package / "queries/flow", dirs_exist_ok=True)
    templates = injections("ecma").replace("(#set!", f"{NEOVIM_TEMPLATE_TEXT} (#set!")
    hosts = dict.fromkeys(("javascript", "typescript", "tsx"), templates)
    for host, query in (hosts | {"python": injections("python")}).items():
        write(package / f"queries/{host}/injections.scm", f"; extends\n\n{query}")
    return package


def install_helix() -> Path:
    config = user_folder("XDG_CONFIG_HOME", ".config") / "helix"
    build_parser(config / "runtime/grammars/flow.so")
    highlights = read(GRAMMAR / "queries/highlights.scm").replace(" @spell", "")
    queries = {
        "flow/highlights": re.sub(
            r"(?<=@)[\w.]+", lambda name: HELIX_CAPTURES.get(name[0], name[0]), highlights
        ),
        "flow/indents": read(EDITORS / "helix/indents.scm"),
        "flow/textobjects": read(EDITORS / "helix/textobjects.scm"),
        "python/injections": HELIX_PYTHON_COMMENTS + injections("python"),
        # Helix's queries inherit from these two, and it has no injections there.
        "_javascript/injections": injections("ecma"),
        "_typescript/injections": injections("ecma"),
    }
    for name, query in queries.items():
        path = config / f"runtime/queries/{name}.scm"
        if path.exists() and not read(path).startswith(OURS):
            print(f"Kept your {path}; see {EDITORS} for what to add.")
        else:
            write(path, f"{OURS}\n{query}")
    add_languages(config / "languages.toml")
    return config


def add_languages(path: Path) -> None:
    """Appends the tables that the user's file lacks, and changes none that it has."""
    text = read(path) if path.exists() else ""
    existing = tomllib.loads(text)
    languages = {language.get("name"): language for language in existing.get("language", ())}
    for table in read(EDITORS / "helix/languages.toml").strip().split("\n\n"):
        match tomllib.loads(table):
            case {"language": [{"name": name}]} if name in languages:
                if "flow-lsp" not in str(languages[name].get("language-servers")):
                    print(f'In {path}, add "flow-lsp" to the language-servers of {name}.')
                if name == "flow" and "debugger" not in languages[name]:
                    print(f"For the debugger, remove flow from {path}, and run this again.")
            case {"language-server": _} if "flow-lsp" in existing.get("language-server", ()):
                pass
            case _:
                text += f"\n{table}\n"
    tomllib.loads(text)  # An inline array or table cannot be added to.
    write(path, text)


def build_parser(target: Path) -> None:
    target.parent.mkdir(parents=True, exist_ok=True)
    source = GRAMMAR / "src"
    compiler = [*shlex.split(os.environ.get("CC", "cc")), "-shared", "-fPIC", "-O2", "-I", source]
    subprocess.run([*compiler, source / "parser.c", source / "scanner.c", "-o", target], check=True)


def user_folder(variable: str, default: str) -> Path:
    return Path(os.environ.get(variable) or Path.home() / default)


def injections(host: str) -> str:
    return read(EDITORS / f"injections/{host}.scm")


def read(path: Path) -> str:
    return path.read_text("utf-8-sig")


def write(path: Path, text: str) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text, "utf-8")


if __name__ == "__main__":
    installers = {"neovim": install_neovim, "helix": install_helix}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("editor", choices=installers)
    try:
        print(f"Installed in {installers[parser.parse_args().editor]()}")
    except tomllib.TOMLDecodeError as error:
        sys.exit(f"Cannot add {EDITORS / 'helix/languages.toml'} to your languages.toml: {error}")
    except (OSError, UnicodeError, subprocess.CalledProcessError) as error:
        sys.exit(f"Cannot install: {error}")
