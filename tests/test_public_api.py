"""`public_api.txt` is the public surface. Running this module adds to it, and drops nothing."""

import argparse
import inspect
from importlib import import_module
from pathlib import Path

from flow_lsp.cli.main import COMMANDS
from flow_lsp.project.config import _Settings
from flow_lsp.rules.codes import CODES
from flow_lsp.schema.standard import standard_catalogue

LIST = Path(__file__).with_name("public_api.txt")


def of_module(module):
    for name in module.__all__:
        path, value = f"{module.__name__}.{name}", getattr(module, name)
        yield path
        yield from of_module(value) if inspect.ismodule(value) else of_value(path, value)


def of_value(path, value):
    if not (inspect.isclass(value) or inspect.isfunction(value) or inspect.ismethod(value)):
        return
    if not value.__module__.startswith("flow_lsp"):
        return
    if not inspect.isclass(value):
        yield from parameters(path, value)
        return
    ours = [cls for cls in value.__mro__ if cls.__module__.startswith("flow_lsp")]
    yield from of_value(path, value.__init__)
    for name in {name for cls in ours for name in (*vars(cls), *inspect.get_annotations(cls))}:
        if not name.startswith(("_", "model_config", "model_post_init")):
            yield f"{path}.{name}"
            yield from of_value(f"{path}.{name}", getattr(value, name, None))


def parameters(path, function):
    """With its place if it can be passed by position, and `=` if it can be left out."""
    given = [p for p in inspect.signature(function).parameters.values() if p.name != "self"]
    for place, each in enumerate(given):
        if each.kind in (each.VAR_POSITIONAL, each.VAR_KEYWORD):
            yield f"{path}({'*' if each.kind is each.VAR_POSITIONAL else '**'})"
        else:
            position = "" if each.kind is each.KEYWORD_ONLY else f"{place}: "
            yield f"{path}({position}{each.name}{'' if each.default is each.empty else '='})"


def of_commands():
    for name, (module, _) in COMMANDS.items():
        parser = argparse.ArgumentParser(add_help=False)
        import_module(f"flow_lsp.cli.{module}").add_arguments(parser)
        yield f"flow {name}"
        for action in parser._actions:
            for flag in action.option_strings:
                yield f"flow {name} {flag}"
                yield from (f"flow {name} {flag} {choice}" for choice in action.choices or ())


def surface():
    return {
        *of_module(import_module("flow_lsp")),
        *of_module(import_module("flow_lsp.http")),
        *of_commands(),
        *(f"code {code}" for code in CODES),
        *(f"setting {key}" for key in _Settings.__struct_encode_fields__),
        *(f"action {name}" for name in standard_catalogue().actions),
    }


def listed():
    return set(LIST.read_text().splitlines())


def test_nothing_public_has_gone():
    assert sorted(listed() - surface()) == []


def test_nothing_became_public_by_accident():
    assert sorted(surface() - listed()) == []


if __name__ == "__main__":
    LIST.write_text("".join(f"{line}\n" for line in sorted(listed() | surface())))
