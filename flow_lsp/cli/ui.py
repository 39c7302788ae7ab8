"""`flow ui`: serve a page in which flows are run and chatted with."""

import argparse
import asyncio
import os
from collections.abc import Iterator
from contextlib import nullcontext
from functools import partial
from pathlib import Path

from msgspec.structs import replace

from flow_lsp.base.errors import InputError
from flow_lsp.base.extras import require_extra
from flow_lsp.base.status import StatusException
from flow_lsp.chat import Chat, is_chat_flow
from flow_lsp.cli import hosting
from flow_lsp.cli.listening import add_listening_arguments
from flow_lsp.cli.loading import print_findings
from flow_lsp.cli.spending import add_spending_arguments
from flow_lsp.loader.project_files import CheckFailed, ProjectLoader, served_files
from flow_lsp.project.files import read_source
from flow_lsp.project.projects import Projects
from flow_lsp.remote.client.reconnecting import kept_up
from flow_lsp.remote.connecting import connect
from flow_lsp.remote.safety import server_tls
from flow_lsp.report.escapes import well_formed
from flow_lsp.runtime.api.actions import ActionRegistry, Peer
from flow_lsp.runtime.api.events import Budget, Usage
from flow_lsp.runtime.api.traces import Redactor
from flow_lsp.ui.application import Application
from flow_lsp.ui.drawings import drawing_of
from flow_lsp.ui.flow_entries import FlowEntry
from flow_lsp.ui.serving import DEFAULT_PORT, serve_application

_DATABASE = Path(".flow-lsp", "conversations.db")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    purpose = "flow files, or folders of them (default: the current folder)"
    add("paths", nargs="*", default=[], metavar="FILE", help=purpose)
    purpose = f"where conversations are kept, or `:memory:` (default: {_DATABASE} in the project)"
    add("--database", metavar="FILE", help=purpose)
    pairs = partial(add, action="append", default=[], type=hosting.assignment, metavar="NAME=VALUE")
    pairs("--header", help="send a header with every run (repeatable)")
    add("--no-previews", action="store_true", help="keep values out of traces")
    add("--open", action="store_true", help="open the page in a browser")
    purpose = "send `call` steps to a gateway (ws://...) or to workers (nats://...)"
    add("--peer", metavar="URL", help=purpose)
    add_listening_arguments(parser, DEFAULT_PORT)
    hosting.add_host_arguments(parser)
    add_spending_arguments(parser, "a conversation, or a form's run,")


def run(options: argparse.Namespace) -> int:
    require_extra("gateway", "`flow ui`", "websockets")
    projects = Projects()
    names = served_files(options.paths or ["."], projects)
    root = projects.project_of(names[0]).root
    registry = hosting.own_actions(options, root)
    try:
        return asyncio.run(_serve(options, projects, names, registry))
    except StatusException as error:
        raise InputError(error.status.message) from None


async def _serve(
    options: argparse.Namespace, projects: Projects, names: list[str], registry: ActionRegistry
) -> int:
    tls, root = server_tls(options.tls_cert, options.tls_key), projects.project_of(names[0]).root

    def budget(spent: Usage) -> Budget:
        return Budget(dollars=options.budget, tokens=options.token_budget, spent=spent)

    reach = partial(connect, options.peer, registry.copy())
    async with kept_up(reach) if options.peer else nullcontext() as peer:
        files = ProjectLoader(projects, registry, print_findings, peer.catalogue if peer else None)
        offers = [offer for name in names for offer in _offers(name, files, options)]
        if not offers:
            raise InputError(f"{', '.join(names)}: there is no flow")
        if not (plans := [offer.plan for offer in offers if offer.plan]):
            return 1
        hosting.add_allowed_actions(registry, options, is_server=True)
        chats = any(map(is_chat_flow, plans))
        database = options.database or (_default_database(root) if chats else None)
        with _chat(options, database, registry, peer) as chat:
            title = well_formed(root.name) or "Flow"
            application = Application(chat, offers, title, budget=budget)
            where = options.host, options.port, tls, options.allow_origin
            await serve_application(application, *where, open_browser=options.open)
    return 0


def _chat(
    options: argparse.Namespace, database: Path | None, registry: ActionRegistry, peer: Peer | None
) -> Chat:
    run_options = replace(
        hosting.run_options_from(options),
        peer=peer,
        prices=dict(options.price),
        trace_previews=not options.no_previews,
    )
    headers = {name: os.fsencode(value) for name, value in options.header}
    return Chat(None, database, registry=registry, headers=headers, run_options=run_options)


def _offers(name: str, files: ProjectLoader, options: argparse.Namespace) -> Iterator[FlowEntry]:
    try:
        program = files.load(name)
        plans = [*filter(None, [program.entry]), *program]
        for plan in plans:
            files.supply(plan)
    except CheckFailed:
        text, shown = Redactor({}).text(read_source(name).decode()), well_formed(name)
        drawing = drawing_of(shown, text, files.environment_for(name), with_errors=True)
        for each in drawing.flows:
            yield FlowEntry(each.flow, shown, each.description, lambda _: drawing)
        return
    for plan in plans:
        if options.allow_llm:
            files.offer_as_tools(program, plan)
        yield FlowEntry.of(plan)


def _default_database(root: Path) -> Path:
    path = root / _DATABASE
    if not path.parent.exists():
        path.parent.mkdir()
        path.with_name(".gitignore").write_text("*\n")
    return path
