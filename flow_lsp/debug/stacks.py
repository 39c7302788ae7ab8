"""Threads, stack frames and failures, as the protocol shows them."""

import os
import traceback
from itertools import count
from pathlib import Path
from urllib.parse import urlparse
from urllib.request import url2pathname

from msgspec import Struct

from flow_lsp.base.status import StatusException
from flow_lsp.base.wording import shortened
from flow_lsp.debug.connection import Body, Refusal
from flow_lsp.debug.literals import Secrets
from flow_lsp.debug.sources import Position, Sources
from flow_lsp.resolve import graph
from flow_lsp.runtime.api.debugging import Point, Stop, Thread, Visit, span_of
from flow_lsp.runtime.failures import FlowFailure, Site, Source

_NAME_LENGTH = 60
_OURS = os.path.join(Path(__file__).parents[1], "")


class Dialect(Struct, rename="camel"):
    """How an editor counts and names files, from its `initialize`."""

    lines_start_at1: bool | None = True
    columns_start_at1: bool | None = True
    path_format: str | None = "path"

    def line_in(self, line: int) -> int:
        return line + (self.lines_start_at1 is False)

    def column_in(self, column: int) -> int:
        return column + (self.columns_start_at1 is False)

    def path_in(self, path: str) -> str:
        return url2pathname(urlparse(path).path) if path.startswith("file:") else path

    def position(self, at: Position) -> Body:
        return {"line": at.line - self.line_in(0), "column": at.column - self.column_in(0)}

    def source(self, path: str) -> Body:
        spelling = Path(path).as_uri() if self.path_format == "uri" else path
        return {"name": os.path.basename(path), "path": spelling}


class Stacks:
    def __init__(self, sources: Sources, secrets: Secrets) -> None:
        self.dialect = Dialect()
        self._sources, self._secrets = sources, secrets
        self._visits: dict[int, Visit] = {}
        self._frame_ids = count(1)
        self._unfiled: list[Source] = []
        """The sources that are in no file. Each one's reference is its position, from 1."""

    def forget(self) -> None:
        self._visits.clear()

    def visit(self, frame_id: int) -> Visit:
        if frame_id not in self._visits:
            raise Refusal("the run has gone on since this frame was shown")
        return self._visits[frame_id]

    def thread_name(self, thread: Thread, stop: Stop | None) -> str:
        is_stopped = stop is not None and stop.thread is thread
        visit = thread.statement or thread.visit
        name = self._text(visit.point) if visit else "the run"
        if stop and is_stopped and stop.approval:
            return f"{name} (waits for approval)"
        awaited = thread.waits_for()
        return f"{name} (waits for {awaited})" if awaited else name

    def frames(self, stack: list[Visit], failure: FlowFailure | None) -> list[Body]:
        """The frames of a stack. With a failure, the first frame points at the failure's place."""
        sites = [visit.point.site for visit in stack]
        for at in failure.sites[:1] if failure and sites else ():
            if (at.source, at.flow) == (sites[0].source, sites[0].flow):
                sites[0] = at
        return list(map(self._frame, stack, sites))

    def unfiled_text(self, reference: int) -> str:
        if not 0 < reference <= len(self._unfiled):
            raise Refusal("there is no such source")
        return self._secrets.redactor().text(self._unfiled[reference - 1].text.decode())

    def exception_info(self, failure: FlowFailure, *, is_caught: bool) -> Body:
        status, hide = failure.status, self._secrets.hide
        details = {"message": hide(status.message), "typeName": status.code.name}
        lines = [f"at {site}" for site in failure.sites]
        if cause := _raised_by_handler(failure):
            details["typeName"] = type(cause).__name__
            lines = [_traceback(cause).rstrip()]
        return {
            "exceptionId": status.code.name,
            "description": hide(status.message),
            "breakMode": "always" if is_caught else "unhandled",
            "details": details | {"stackTrace": hide("\n".join(lines))},
        }

    def _frame(self, visit: Visit, site: Site) -> Body:
        point = visit.point
        self._visits[frame_id := next(self._frame_ids)] = visit
        if location := self._sources.locate(point):
            source = self.dialect.source(location.file.path)
        else:
            if site.source not in self._unfiled:
                self._unfiled.append(site.source)
            reference = self._unfiled.index(site.source) + 1
            source = {"name": f"{site.flow or 'entry'}.flow", "sourceReference": reference}
        name = f"{site.flow or 'entry flow'}: {self._text(point)}"
        position = self.dialect.position(self._sources.position(point, site))
        return {"id": frame_id, "name": name, "source": source, **position}

    def _text(self, point: Point) -> str:
        """A statement or stage on one line, without the block that it holds."""
        site, bodies = point.site, getattr(point.part, "bodies", None)
        whole = site.text
        if bodies:
            length = bodies[0].start - span_of(point.part).start
            whole = site.source.text[site.start : site.start + length].decode()
        elif isinstance(point.part, graph.Root):
            whole = f"let {', '.join(dict.fromkeys(n.name for n in point.part.names))} = {whole}"
        text = " ".join(self._secrets.hide(whole or "{ … }").split()).removeprefix("| ")
        return shortened(text, _NAME_LENGTH)


def _raised_by_handler(failure: FlowFailure) -> BaseException | None:
    cause = failure.__cause__
    is_the_runtimes = isinstance(cause, StatusException) and all(
        frame.filename.startswith(_OURS) for frame in traceback.extract_tb(cause.__traceback__)
    )
    return None if is_the_runtimes else cause


def _traceback(error: BaseException) -> str:
    """The traceback as text, from the handler's first frame on."""
    first = error.__traceback__
    while first and first.tb_frame.f_code.co_filename.startswith(_OURS):
        first = first.tb_next
    return "".join(traceback.format_exception(type(error), error, first or error.__traceback__))
