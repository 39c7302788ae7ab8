"""The journals of the turns that are under way, in a store of runs beside the database."""

import asyncio
import os
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import msgspec
from msgspec import Struct

from flow_lsp.base.status import StatusException
from flow_lsp.runtime.api.durable import Store, StoredRun
from flow_lsp.runtime.api.playback import LenientStore, Recording


class UnfinishedTurn(Struct, frozen=True, kw_only=True):
    """A turn as the `launch` of its run stores it, so its fields are part of the stored format."""

    conversation: str
    run_id: str
    message: str
    flow: str
    file: str
    """The real path of the flow's file. It is empty if the chat itself chose the flow."""
    started: float


class TurnStore:
    """The store's file is made for the first turn that needs it. A database in memory has none."""

    def __init__(self, database: str) -> None:
        self._path = None if database == ":memory:" else f"{os.path.realpath(database)}-runs"

    @property
    def exists(self) -> bool:
        return self._path is not None and os.path.exists(self._path)

    def open(self) -> LenientStore | None:
        return LenientStore(self._path) if self._path else None

    def delete_all(self, conversation: str) -> None:
        """Delete a conversation's runs.

        This uses a thread, since the caller may be in an event loop.
        """

        async def delete(store: Store) -> None:
            try:
                for run in await store.runs(owner=conversation):
                    await store.delete(run.id)
            finally:
                await store.close()

        if self.exists and (store := self.open()):
            with ThreadPoolExecutor(1) as thread:
                thread.submit(asyncio.run, delete(store)).result()


async def turn_of(store: Store, run: StoredRun) -> UnfinishedTurn | None:
    """Secrets in its message are stars. None for a run that is no turn."""
    with suppress(msgspec.ValidationError, StatusException):
        return msgspec.convert((await Recording.read(store, run.id)).launch, UnfinishedTurn)
    return None
