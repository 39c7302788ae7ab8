"""Failures that know where in a flow they happened."""

import sysconfig
from collections.abc import Iterator
from functools import cached_property
from pathlib import Path
from traceback import extract_tb

from msgspec import UNSET, Struct

from flow_lsp.base.lines import LineIndex
from flow_lsp.base.status import Status, StatusCode, StatusException
from flow_lsp.language.types import Type


class Source:
    """The text of a document, and the name that reports give it."""

    def __init__(self, name: str, text: bytes) -> None:
        self.name = name
        self.text = text
        self.structs: dict[str, Type] = {}
        """The structs that the source declares or names, once it is loaded.

        `extract` looks them up.
        """

    @cached_property
    def lines(self) -> LineIndex:
        return LineIndex(self.text)


class Site(Struct, frozen=True):
    """A place in a flow, as UTF-8 byte offsets into its document."""

    source: Source
    flow: str
    start: int
    end: int

    @property
    def line(self) -> int:
        return self.source.lines.line_of(self.start)

    @property
    def column(self) -> int:
        return self.source.lines.position(self.start)[1]

    @property
    def text(self) -> str:
        return self.source.text[self.start : self.end].decode(errors="replace")

    def __str__(self) -> str:
        return f"{self.source.name or '<flow>'}:{self.line}:{self.column}"

    def __repr__(self) -> str:
        return f"<Site {self}>"


class Origin:
    """The one place of a failure. Its copies share this, so it also tells failures apart."""

    def __init__(self, site: Site) -> None:
        self.site = site
        self.it: object = UNSET
        """The value that a stage failed on, or `UNSET` if the place is in no stage."""

    def note_it(self, stage: Site, value: object) -> None:
        """The innermost stage around the place gives `it`."""
        site = self.site
        is_inside = site.source is stage.source and stage.start <= site.start < stage.end
        if is_inside and self.it is UNSET:
            self.it = value


class _Trail(Struct, frozen=True):
    """A list that shares its tail, so that failing through N flows costs N."""

    site: Site
    inner: "_Trail | None"
    origin: Origin

    def __iter__(self) -> Iterator[Site]:
        link: _Trail | None = self
        while link:
            yield link.site
            link = link.inner


class FlowFailure(StatusException):
    """A failed run. If a handler raised, its exception is the `__cause__`."""

    def __init__(
        self, status: Status, *, fatal: bool = False, related: tuple[Site, ...] = ()
    ) -> None:
        super().__init__(status)
        self.fatal = fatal
        """Whether it ends the run even under `try`, as a limit does."""
        self.related = related
        """The other steps of a deadlock."""
        self.is_final = False
        """Whether `retry` must leave it, whatever its code, as with a refused approval."""
        self._trail: _Trail | None = None

    @property
    def sites(self) -> list[Site]:
        """Where it happened, and then each call that led there."""
        return list(self._trail or ())[::-1]

    @property
    def origin(self) -> Origin | None:
        """None until the failure has a place."""
        return self._trail.origin if self._trail else None

    def through(self, site: Site) -> "FlowFailure":
        """A copy with `site` added as a caller. Several readers may share the original."""
        further = FlowFailure(self.status, fatal=self.fatal, related=self.related)
        further.__cause__ = self.__cause__
        further._trail = _Trail(site, self._trail, self.origin or Origin(site))
        further.is_final = self.is_final
        return further


class Cancellation(FlowFailure):
    """What `cancel` raises in a call, wherever that is waiting."""


class RunWaiting(FlowFailure):
    """The run can only wait for approvals, and is stored. Start it again once they are decided."""

    def __init__(self, run_id: str, message: str) -> None:
        super().__init__(Status(StatusCode.UNAVAILABLE, message), fatal=True)
        self.run_id = run_id


def as_failure(error: BaseException) -> FlowFailure:
    """An exception of the runtime's own as a failure. An unexpected one is `INTERNAL`."""
    if isinstance(error, FlowFailure):
        return error.with_traceback(None)
    if isinstance(error, StatusException):
        failure = FlowFailure(error.status)
        failure.__cause__ = error.__cause__
        return failure
    status = Status(StatusCode.INTERNAL, f"{type(error).__name__}: {error}")
    failure = FlowFailure(status, fatal=True)
    failure.__cause__ = error
    return failure


def raised_by_host(error: BaseException) -> FlowFailure:
    """A handler's exception as the failure of its action."""
    if isinstance(error, FlowFailure):
        return error
    failure = FlowFailure(Status.from_exception(error))
    failure.__cause__ = error
    return failure


def located(error: BaseException, site: Site) -> FlowFailure:
    """The failure, placed at `site` unless it has a place already."""
    failure = as_failure(error)
    is_placed = failure._trail is not None or isinstance(failure, Cancellation)
    return failure if is_placed else failure.through(site)


def failed(code: StatusCode, message: str, *, fatal: bool = False) -> FlowFailure:
    return FlowFailure(Status(code, message), fatal=fatal)


def with_status(failure: FlowFailure, status: Status) -> FlowFailure:
    """A copy that differs only in its status."""
    other = type(failure)(status, fatal=failure.fatal, related=failure.related)
    other.__cause__, other._trail = failure.__cause__, failure._trail
    other.is_final = failure.is_final
    return other


def final(failure: FlowFailure) -> FlowFailure:
    """A copy that `retry` leaves alone."""
    marked = with_status(failure, failure.status)
    marked.is_final = True
    return marked


def cancelled(what: str) -> FlowFailure:
    return failed(StatusCode.CANCELLED, f"{what} was cancelled")


def covered(error: StatusException) -> Status:
    """The status of a failure that a `try` has caught. A fatal failure is raised again."""
    if isinstance(error, FlowFailure) and error.fatal:
        raise error
    return error.status


def python_cause(error: StatusException) -> str:
    """Such as `KeyError at app.py:12`. It is empty if the handler raised a status, or none did."""
    cause = error.__cause__
    if cause is None or isinstance(cause, StatusException):
        return ""
    frames = list(extract_tb(cause.__traceback__))
    frames = [frame for frame in frames if not is_library(frame.filename)] or frames
    where = f" at {frames[-1].filename}:{frames[-1].lineno}" if frames else ""
    return f"{type(cause).__name__}{where}"


def is_library(file: str) -> bool:
    """Whether a Python file is a library's or ours, rather than the user's own."""
    folders = (sysconfig.get_path("stdlib"), str(Path(__file__).parents[1]))
    if {"site-packages", "dist-packages"}.intersection(Path(file).parts):
        return True
    return file.startswith("<frozen ") or any(map(Path(file).is_relative_to, folders))
