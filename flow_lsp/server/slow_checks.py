"""Checks a file with a very large flow in another thread, so that requests are served meanwhile."""

from collections.abc import Callable
from concurrent.futures import Future
from functools import partial
from threading import RLock, Thread
from typing import Any, cast

from flow_lsp.ide.files import FlowDocument, SourceFile
from flow_lsp.schema.environment import Environment
from flow_lsp.server.protocol import Job


class _Locked:
    """An environment behind the lock, since the main thread may be changing its index."""

    def __init__(self, env: Environment, lock: RLock) -> None:
        self._env, self._lock = env, lock

    def __getattr__(self, name: str) -> Any:
        member = getattr(self._env, name)
        return partial(self._call, member) if callable(member) else member

    def _call(self, method: Callable[..., Any], *arguments: Any) -> Any:
        with self._lock:
            return method(*arguments)


class SlowChecks:
    """One open file at a time. A thread makes new documents, and shares only the environment."""

    def __init__(self, post: Callable[[Job], None], checked: Callable[[str], None]) -> None:
        self.lock = RLock()
        """The main thread holds it during each of its jobs."""
        self.due: dict[str, SourceFile] = {}
        self.is_running = False
        self.was_overtaken = False
        """Whether an edit made the last check useless, so that the next should wait for a pause."""
        self._post, self._checked = post, checked

    @property
    def is_busy(self) -> bool:
        return self.is_running or bool(self.due)

    def start(self) -> None:
        _, file = self.due.popitem()
        if not file.has_slow_check_due:
            self._checked(file.path)
            return

        def finished(is_current: bool) -> None:
            self.is_running, self.was_overtaken = False, not is_current
            if is_current:
                self._checked(file.path)

        self.is_running = True
        self.check(file, finished)

    def check(self, file: SourceFile, finished: Callable[[bool], None]) -> None:
        """`finished` is told, in the main thread, whether the file now has the result."""
        source, regions, env = file.source, file.regions, file.settings.env
        locked = cast("Environment", _Locked(env, self.lock))
        result: Future[list[FlowDocument]] = Future()

        def work() -> None:
            try:
                result.set_result([FlowDocument(file, each, locked) for each in regions])
            except Exception as error:
                result.set_exception(error)
            self._post(finish)

        def finish() -> None:
            is_current = file.source is source
            try:
                if is_current:
                    file.adopt(result.result(), env)
            except Exception:
                file.release()  # So that the next check is made in the main thread.
                is_current = False
                raise
            finally:
                finished(is_current)

        Thread(target=work, daemon=True).start()
