"""The signatures, calls, tables of fields and flags in the manual's prose agree with the code.

A signature is inline code such as `edge(source, target)`. Its names, their order, its `*` and its
literal defaults must be the function's, though it may leave out optional parameters at the end.
Any other call, such as `RunOptions(trace="run.jsonl")`, must only pass arguments that exist.
"""

import argparse
import ast
import inspect
import re
from functools import cache
from importlib import import_module
from itertools import pairwise

import pytest

from flow_lsp.cli.main import COMMANDS
from flow_lsp.language.functions import FUNCTIONS
from flow_lsp.language.words import KEYWORDS
from tests.docs.pages import MANUAL, inline, name_of, parse, tokens_of

# The calls on these pages are Flow's, Neovim's or A11's.
FOREIGN = {"guide.md", "language.md", "promise.md", "rules.md", "neovim.md", "switching.md"}
PAGES = [page for page in MANUAL if page.name not in FOREIGN]
NOT_OURS = {
    *("dict", "partial", "Template", "Field", "tolist", "model_dump", "model_copy", "fn", "get_"),
    *FUNCTIONS,
    *KEYWORDS,
}
FLAGS_OF_OTHER_PROGRAMS = {"--copy_files", "--stdio", "--version"}
CALL = re.compile(r"(?:await )?(\.?(?!vim\.)[A-Za-z_][\w.]*)(\(.*\))")


# Flow's functions share names with some methods. The manual writes them with `v`, or in capitals.
FLOW_CALL = re.compile(rf"({'|'.join([*FUNCTIONS, *KEYWORDS])})\((v|[A-Z]+)\b|node\(\)")


@cache
def public():
    """Every public function, class and method, by its dotted path."""
    found = {}

    def add(path, value):
        if inspect.ismodule(value):
            for name in value.__all__:
                add(f"{path}.{name}", getattr(value, name))
        elif callable(value):
            found[path] = value
            ours = [c for c in getattr(value, "__mro__", ()) if c.__module__.startswith("flow_lsp")]
            for name in {name for cls in ours for name in vars(cls) if not name.startswith("_")}:
                if inspect.isroutine(member := getattr(value, name, None)):
                    found[f"{path}.{name}"] = member

    for module in ("flow_lsp", "flow_lsp.http"):
        add(module, import_module(module))
    return found


def meant_by(name):
    """`flow.load` is one function. `store.get` may be any method `get`."""
    owner, _, last = name.rpartition(".")
    by_path = [value for path, value in public().items() if f".{path}".endswith(f".{name}")]
    if by_path or owner.split(".")[0] in ("flow_lsp", "flow", "llm", "testing", "ui", "http"):
        return by_path
    return [value for path, value in public().items() if path.endswith(f".{last}")]


def signature_of(function):
    real = inspect.signature(function)
    return real.replace(parameters=[p for p in real.parameters.values() if p.name != "self"])


def as_signature(brackets):
    try:
        written = ast.parse(f"def f{brackets}: ...").body[0].args
    except SyntaxError:
        return None
    if any(each.arg.isupper() for each in written.args):  # A placeholder for a value.
        return None
    if "*" in brackets or "=None" in brackets:
        return written
    has_names = len(written.defaults) < len(written.args) or not written.args
    literal = all(isinstance(default, ast.Constant) for default in written.defaults)
    return written if has_names and literal else None


def is_signature_of(written, real):
    parameters = list(real.parameters.values())
    positional = [p.name for p in parameters if p.kind <= p.POSITIONAL_OR_KEYWORD]
    names = [each.arg for each in written.args]
    defaults = dict(zip(reversed(names), reversed(written.defaults), strict=False))
    defaults |= {a.arg: d for a, d in zip(written.kwonlyargs, written.kw_defaults, strict=True)}
    kinds = {p.kind for p in parameters}
    required = {p.name for p in parameters if p.default is p.empty and "VAR" not in p.kind.name}
    return (
        names == positional[: len(names)]
        and required <= {*names, *defaults}
        and (not written.vararg or inspect.Parameter.VAR_POSITIONAL in kinds)
        and (not written.kwarg or inspect.Parameter.VAR_KEYWORD in kinds)
        and all(name in real.parameters for name in defaults)
        and all(
            real.parameters[name].default == default.value
            for name, default in defaults.items()
            if isinstance(default, ast.Constant)
        )
    )


def is_call_of(call, real):
    given = [each for each in call.args if ast.unparse(each) != "..."]
    try:
        real.bind_partial(*given, **{k.arg: k.value for k in call.keywords if k.arg})
    except TypeError:
        return False
    return True


def agrees(name, fits):
    if not (functions := meant_by(name)):
        return name.rpartition(".")[2] in NOT_OURS
    return any(fits(signature_of(function)) for function in functions)


def is_right(code):
    if FLOW_CALL.match(code) or not (match := CALL.fullmatch(code)):
        return True
    name, brackets = match[1].lstrip("."), match[2]
    if written := as_signature(brackets):
        return agrees(name, lambda real: is_signature_of(written, real))
    try:
        calls = [n for n in ast.walk(ast.parse(name + brackets)) if isinstance(n, ast.Call)]
    except SyntaxError:
        return name in NOT_OURS and not meant_by(name)
    return all(
        agrees(re.sub(r".*\)", "_", ast.unparse(c.func)), lambda real, c=c: is_call_of(c, real))
        for c in calls
    )


def wrong_signatures(tokens):
    return [each.content for each in inline(tokens, "code_inline") if not is_right(each.content)]


def wrong_fields(tokens):
    """In a table headed "Field of `X`" or "Argument of `X`", the names that `X` does not take."""
    wrong, taken = [], None
    for token, first_cell in pairwise(t for t in tokens if t.type not in ("th_open", "td_open")):
        if token.type == "table_close":
            taken = None
        elif token.type != "tr_open":
            continue
        elif heading := re.fullmatch(r"(?:Field|Argument) of `(.*)`", first_cell.content):
            taken = signature_of(meant_by(heading[1])[0]).parameters
        elif taken:
            wrong += [
                t.content for t in inline([first_cell], "code_inline") if t.content not in taken
            ]
    return wrong


def flags_of(parser):
    for action in parser._actions:
        yield from action.option_strings
        if isinstance(action, argparse._SubParsersAction):
            for operation in action.choices.values():
                yield from flags_of(operation)


@cache
def flags():
    found = set()
    for module, _ in COMMANDS.values():
        parser = argparse.ArgumentParser()
        import_module(f"flow_lsp.cli.{module}").add_arguments(parser)
        found.update(flags_of(parser))
    return found


def wrong_flags(tokens):
    codes = " ".join(each.content for each in inline(tokens, "code_inline"))
    written = set(re.findall(r"(?<![\w-])--[a-z][\w-]*\b(?![-*])", codes))
    return sorted(written - flags() - FLAGS_OF_OTHER_PROGRAMS)


@pytest.mark.parametrize("page", PAGES, ids=name_of)
def test_the_page_agrees_with_the_code(page):
    tokens = tokens_of(page)
    assert wrong_signatures(tokens) + wrong_fields(tokens) + wrong_flags(tokens) == []


@pytest.mark.parametrize(
    "code",
    [
        "FlowRunner(registry=None, *, model=None)",
        "MockLLM(answers)",
        "MockLLM(answers=[True])",
        "edge(target, source)",
        "edge(source)",
        "flow.loads(source, source_name=None)",
        "flow.invoke(inputs=None)",
        "await runner.run(flow, start, ctx=None)",
        "RunOptions(limits=Limits(max_minutes=5))",
        "registry.vanish()",
    ],
)
def test_a_wrong_signature_is_noticed(code):
    assert wrong_signatures(parse(f"See `{code}`.")) == [code]


def test_a_wrong_field_or_flag_is_noticed():
    tokens = parse("| Field of `RunOptions` | Flag |\n| - | - |\n| `peer`, `pear` | `--pear URL` |")
    assert (wrong_fields(tokens), wrong_flags(tokens)) == (["pear"], ["--pear"])
