"""The flags of every command that runs actions: which there are, and what they may do."""

import argparse
from pathlib import Path

from msgspec import structs

from flow_lsp.actions.standard import register_standard_actions
from flow_lsp.base.errors import InputError
from flow_lsp.base.status import StatusException
from flow_lsp.base.wording import listed, quoted
from flow_lsp.cli import flags
from flow_lsp.cli.mcp_servers import add_mcp_arguments, add_mcp_tools
from flow_lsp.cli.process import as_input_error
from flow_lsp.language.readings import read_number
from flow_lsp.project.registry_import import import_registry
from flow_lsp.runtime.api.actions import ActionRegistry, Limits, RunOptions
from flow_lsp.schema.standard import FLOW_TOOLS, MODEL_STEPS

_SWITCHES = {
    "allow_write": "let flows write, inside the roots",
    "allow_run": "let flows start programs, which nothing confines",
    "allow_net": "let flows reach public addresses",
    "allow_local_net": "with `--allow-net`, private and loopback addresses too",
    "allow_audio": "let flows record, transcribe, and download a speech model",
    "unrestricted": "let file actions reach every directory",
}
_MODEL_ACTIONS = ("interact_with_llm", *FLOW_TOOLS, *MODEL_STEPS)


def add_host_arguments(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group("actions and permissions")
    add = group.add_argument
    for flag, word, purpose in (
        ("--actions", "MODULE:NAME", "import this registry and offer its actions"),
        ("--root", "DIR", "a directory that file actions may reach; `flow run` has `.` by default"),
        ("--allow-env", "NAME", "an environment variable that flows may read"),
    ):
        add(flag, action="append", default=[], metavar=word, help=f"{purpose} (repeatable)")
    add_mcp_arguments(group)
    for name, purpose in _SWITCHES.items():
        add(flags.flag_for(name), action="store_true", help=purpose)
    purpose = "let flows ask models, at any address that a header names"
    add("--allow-llm", action="store_true", help=purpose)
    purpose = f"change a limit of each run: {', '.join(Limits.__struct_fields__)} (repeatable)"
    add("--limit", action="append", default=[], type=_limit, metavar="NAME=N", help=purpose)


def own_actions(options: argparse.Namespace, root: Path) -> ActionRegistry:
    """A new registry from `--actions` and `--mcp`. Of two registries, the later wins."""
    registry = ActionRegistry()
    for reference in options.actions:
        try:
            registry.update(import_registry(reference, root))
        except StatusException as error:
            raise InputError(f"{reference}: {error.status.message}") from None
    add_mcp_tools(registry, options)
    return registry


def add_allowed_actions(
    registry: ActionRegistry, options: argparse.Namespace, *, is_server: bool
) -> None:
    """Add the standard actions that the flags allow, under the names that are still free.

    A server's current directory may hold secrets, such as `.env`, so it is no root by default.
    """
    with as_input_error():
        register_standard_actions(
            registry,
            options.root or ([] if is_server else None),
            allow_env=options.allow_env,
            standard_streams=not is_server,
            **{name: getattr(options, name) for name in _SWITCHES},
        )
    if options.allow_llm:
        _add_model_actions(registry)
    else:
        registry.withheld |= dict.fromkeys(_MODEL_ACTIONS, "allow it with `--allow-llm`")
        advice = "allow the model step with `--allow-llm`, or give yours with `--actions`"
        registry.withheld |= dict.fromkeys(MODEL_STEPS, advice)


def _add_model_actions(registry: ActionRegistry) -> None:
    from flow_lsp import llm

    models = ActionRegistry()
    models.register("interact_with_llm", llm.INTERACT_WITH_LLM_SCHEMA, llm.interact_with_llm)
    llm.register_flow_tools(models)
    llm.register_model_steps(models)
    for name in _MODEL_ACTIONS:
        if not registry.is_registered(name):
            registry.register(name, models.get_schema(name), models.get_handler(name))


def run_options_from(options: argparse.Namespace) -> RunOptions:
    return RunOptions(limits=structs.replace(Limits(), **dict(options.limit)))


def _limit(written: str) -> tuple[str, float]:
    given, value = flags.assignment(written)
    name, amount = given.replace("-", "_"), read_number(value)
    if name not in Limits.__struct_fields__:
        known = listed(Limits.__struct_fields__)
        raise argparse.ArgumentTypeError(f"{quoted(given)} is not a limit; they are {known}")
    if amount is None or not amount > 0:
        raise argparse.ArgumentTypeError(f"{quoted(given)} needs a number above 0")
    return name, amount
