"""`flow ui`: serve a page in which flows are run and chatted with."""

import argparse
import asyncio
from contextlib import closing, nullcontext
from functools import partial
from pathlib import Path

from msgspec.structs import replace

from flow_lsp.base.errors import InputError
from flow_lsp.base.extras import require_extra
from flow_lsp.chat import Chat, is_chat_flow
from flow_lsp.cli import flags, hosting
from flow_lsp.cli.listening import add_listening_arguments
from flow_lsp.cli.process import as_input_error
from flow_lsp.cli.spending import add_spending_arguments
from flow_lsp.cli.ui_files import FollowedFiles
from flow_lsp.loader.project_files import served_files
from flow_lsp.project.projects import Projects
from flow_lsp.project.state_folder import CONVERSATIONS, make_ignored_folder
from flow_lsp.remote.client.reconnecting import reconnecting
from flow_lsp.remote.connecting import connect
from flow_lsp.remote.safety import server_tls
from flow_lsp.report.escapes import well_formed
from flow_lsp.runtime.api.actions import ActionRegistry, Peer
from flow_lsp.runtime.api.events import Budget, Usage
from flow_lsp.ui.application import Application
from flow_lsp.ui.flow_entries import Reloaded
from flow_lsp.ui.serving import DEFAULT_PORT, serve_application


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    purpose = "flow files, or folders of them (default: the current folder)"
    add("paths", nargs="*", default=[], metavar="FILE", help=purpose)
    purpose = (
        f"where conversations are kept, or `:memory:` (default: {CONVERSATIONS} in the project)"
    )
    add("--database", metavar="FILE", help=purpose)
    flags.add_assignment_flags(parser, "header", "send a header with every run")
    add("--no-previews", action="store_true", help="keep values out of traces")
    add("--open", action="store_true", help="open the page in a browser")
    flags.add_peer_argument(parser)
    add_listening_arguments(parser, DEFAULT_PORT)
    hosting.add_host_arguments(parser)
    add_spending_arguments(parser, "a conversation, or a form's run,")


def run(options: argparse.Namespace) -> int:
    require_extra("gateway", "`flow ui`", "websockets")
    projects = Projects()
    names = served_files(options.paths or ["."], projects)
    root = projects.project_of(names[0]).root
    registry = hosting.own_actions(options, root)
    with as_input_error():
        return asyncio.run(_serve(options, projects, names, registry))


async def _serve(
    options: argparse.Namespace, projects: Projects, names: list[str], registry: ActionRegistry
) -> int:
    tls, root = server_tls(options.tls_cert, options.tls_key), projects.project_of(names[0]).root

    def budget(spent: Usage) -> Budget:
        return Budget(dollars=options.budget, tokens=options.token_budget, spent=spent)

    reach = partial(connect, options.peer, registry.copy())
    async with reconnecting(reach) if options.peer else nullcontext() as peer:
        files = FollowedFiles(options, projects, registry, peer.catalogue if peer else None)
        files.refresh()
        if files.problems or not files.entries:
            raise InputError("\n".join(files.problems) or f"{', '.join(names)}: there is no flow")
        with closing(_Project(files, options, root, peer)) as project:
            title = well_formed(root.name) or "Flow"
            application = Application(project.chat, files.entries, title, (), budget, project)
            where = options.host, options.port, tls, options.allow_origin
            await serve_application(application, *where, open_browser=options.open)
    return 0


class _Project:
    """The followed files, with a database from when there is a flow to chat with."""

    def __init__(
        self, files: FollowedFiles, options: argparse.Namespace, root: Path, peer: Peer | None
    ) -> None:
        self._files, self._options, self._root, self._peer = files, options, root, peer
        self._database = self._wanted_database()
        self.chat = _chat(options, self._database, files.registry, peer)

    def _wanted_database(self) -> Path | None:
        chats = any(entry.plan and is_chat_flow(entry.plan) for entry in self._files.entries)
        is_wanted = chats or (self._root / CONVERSATIONS).exists()
        return self._options.database or (_default_database(self._root) if is_wanted else None)

    def notices(self) -> list[str]:
        return self._files.notices

    def reload(self) -> Reloaded | None:
        files = self._files
        if (changed := files.refresh()) is None:
            return None
        if self._database is None and (database := self._wanted_database()):
            chat = _chat(self._options, database, files.registry, self._peer)
            self.chat.close()
            self.chat, self._database = chat, database
        self.chat.registry = files.registry
        return Reloaded(self.chat, files.entries, changed)

    def close(self) -> None:
        self.chat.close()


def _chat(
    options: argparse.Namespace, database: Path | None, registry: ActionRegistry, peer: Peer | None
) -> Chat:
    run_options = replace(
        hosting.run_options_from(options),
        peer=peer,
        prices=dict(options.price),
        trace_previews=not options.no_previews,
    )
    headers = flags.headers_from(options)
    return Chat(None, database, registry=registry, headers=headers, run_options=run_options)


def _default_database(root: Path) -> Path:
    path = root / CONVERSATIONS
    make_ignored_folder(path.parent)
    return path
