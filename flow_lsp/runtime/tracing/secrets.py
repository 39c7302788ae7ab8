"""Finds the secrets that pass through a run, so that they are hidden under any later name."""

from collections.abc import Iterable, Mapping, Sequence
from math import inf

from flow_lsp.base.status import Status, StatusException
from flow_lsp.language.constants import Value
from flow_lsp.runtime.execution.base_activation import BaseActivation
from flow_lsp.runtime.execution.watchers import Watcher
from flow_lsp.runtime.failures import FlowFailure, with_status
from flow_lsp.runtime.streams.channel import Channel
from flow_lsp.runtime.tracing.redaction import HIDDEN, Redactor, secrets_named_in
from flow_lsp.runtime.tracing.secret_names import is_secret_name
from flow_lsp.runtime.values.copies import stored_fields
from flow_lsp.runtime.values.sizes import deep_normalize

_WITHOUT_TEXT = frozenset({bool, int, float, type(None)})
_CHARACTERS_PER_PART = 64
LIGHT_EFFORT = 1000
"""The `effort` for a run that shows only failures and logs, where scanning must cost little."""


class SecretFinder(Watcher):
    """`effort` is how many parts of values it looks at on a port that is not named as a secret."""

    def __init__(self, headers: Mapping[str, bytes], effort: float = inf) -> None:
        self._headers, self._effort = headers, effort
        self._made: Redactor | None = None
        self._unscanned: dict[_Tap, None] = {}

    @property
    def _redactor(self) -> Redactor:
        """Made on first use, since most served calls meet no secret and do not fail."""
        self._made = self._made or Redactor(self._headers)
        return self._made

    def redactor(self) -> Redactor:
        """A redactor that knows every secret that has been written so far."""
        while self._unscanned:
            self._unscanned.popitem()[0].catch_up()
        return self._redactor

    def watch(self, activation: BaseActivation) -> None:
        gives_secrets = is_secret_name(activation.schema.name)
        for ports, is_secret in ((activation.inputs, False), (activation.outputs, gives_secrets)):
            for name, channel in ports.items():
                _Tap(self, channel, is_secret or is_secret_name(name)).resume()

    def scan(self, values: Sequence[Value], is_secret: bool, effort: float = inf) -> float:
        """Learn the secrets in some values, and give the effort that is left."""
        if not is_secret and _WITHOUT_TEXT.issuperset(map(type, values)):
            return effort - len(values)
        seen: set[tuple[int, bool]] = set()
        pending: list[tuple[Iterable[Value], bool]] = [(values, is_secret)]
        while pending and effort > 0:
            parts, is_secret = pending.pop()
            for part in parts:
                if (effort := effort - 1) < 0:
                    break
                if isinstance(part, str):
                    effort -= self._scan_text(part, is_secret, effort)
                elif type(part) in _WITHOUT_TEXT or isinstance(part, bytes):
                    if is_secret:
                        self._redactor.learn(_scalar_text(part))
                elif (id(part), is_secret) not in seen:
                    seen.add((id(part), is_secret))
                    pending += _inside(part, is_secret)
        return effort

    def _scan_text(self, text: str, is_secret: bool, effort: float) -> int:
        if is_secret:
            self._redactor.learn(text)
        if effort < inf:
            text = text[: int(effort + 1) * _CHARACTERS_PER_PART]
        if ":" in text or "=" in text:
            for secret in secrets_named_in(text):
                self._redactor.learn(secret)
        return len(text) // _CHARACTERS_PER_PART


def _scalar_text(scalar: Value) -> str:
    if isinstance(scalar, bytes):
        return scalar.decode(errors="replace")
    return str(scalar) if type(scalar) is int and scalar.bit_length() < 1024 else ""


def _inside(value: Value, is_secret: bool) -> list[tuple[Iterable[Value], bool]]:
    """The parts of a value, in groups, and whether each group is secret."""
    if isinstance(value, list | tuple | set | frozenset) and not hasattr(value, "_fields"):
        return [(value, is_secret)]
    if (fields := stored_fields(value)) is None:
        reveal = getattr(type(value), "get_secret_value", None)  # pydantic's `SecretStr`.
        return [([reveal(value)], True)] if reveal else []
    named = [item for key, item in fields.items() if type(key) is str and is_secret_name(key)]
    return (
        [(fields.values(), is_secret), (named, True)] if named else [(fields.values(), is_secret)]
    )


class _Tap:
    """Follows the end of a channel's log without being a reader."""

    __slots__ = ("_channel", "_effort", "_finder", "_is_secret", "_scanned", "_segment")

    def __init__(self, finder: SecretFinder, channel: Channel, is_secret: bool) -> None:
        self._finder, self._channel, self._is_secret = finder, channel, is_secret
        self._effort = inf if is_secret else finder._effort
        self._segment = channel.first or channel.last
        self._scanned = False

    def resume(self) -> None:
        while self._segment.next:
            self._scan()
            self._segment, self._scanned = self._segment.next, False
        if self._channel.ended or self._effort <= 0:
            self._scan()
            self._finder._unscanned.pop(self, None)
        else:
            # The last batch can grow without waking anyone, so it waits until it is needed.
            self._finder._unscanned[self] = self._channel.waiters[self] = None

    def catch_up(self) -> None:
        self._channel.seal()
        self._scan()

    def _scan(self) -> None:
        if not self._scanned and self._segment.batch and self._effort > 0:
            self._effort = self._finder.scan(self._segment.batch, self._is_secret, self._effort)
        self._scanned = True


class StatusRedactor(SecretFinder):
    """Hides secrets in the failures of a run that serves a client.

    A handler's failure is redacted as it is raised, so that a flow cannot pass its text on either.
    """

    def __init__(self, headers: Mapping[str, bytes]) -> None:
        super().__init__(headers, LIGHT_EFFORT)

    def reword(self, failure: FlowFailure) -> FlowFailure:
        status = self.status(failure.status)
        return failure if status == failure.status else with_status(failure, status)

    def status(self, status: Status) -> Status:
        if status.is_ok():
            return status
        try:
            self.scan(details := deep_normalize(status.details), False)
            hidden = redacted(details, self.redactor())
        except (StatusException, RecursionError):
            details, hidden = None, []
        message = self.redactor().message(status.message)
        return Status(status.code, message, status.details if hidden == details else hidden)


def redacted(value: Value, redactor: Redactor) -> Value:
    if type(value) is list:
        return [redacted(item, redactor) for item in value]
    if type(value) is dict:
        return {k: HIDDEN if is_secret_name(k) else redacted(v, redactor) for k, v in value.items()}
    return redactor.message(value) if type(value) is str else value
