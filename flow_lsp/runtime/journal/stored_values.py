"""Values as a journal keeps them: in the wire's encoding, with a reference for each secret."""

import os
import re
from collections.abc import Callable, Mapping
from contextlib import suppress
from hashlib import blake2b
from typing import Any
from uuid import UUID

import msgspec
from msgspec.msgpack import Ext

from flow_lsp.base.status import Status, StatusCode, StatusException
from flow_lsp.language.constants import Value
from flow_lsp.runtime.failures import FlowFailure, failed
from flow_lsp.runtime.journal.call_paths import Scope, without_attempts
from flow_lsp.runtime.journal.entries import Failure, encode
from flow_lsp.runtime.journal.host_classes import HostCodec
from flow_lsp.runtime.journal.tracebacks import described_cause, rebuilt_cause
from flow_lsp.runtime.schemas import ActionSchema
from flow_lsp.runtime.tracing.redaction import HIDDEN, SHORTEST_CONFIGURED, configured_secrets
from flow_lsp.runtime.values.codec import NESTING_EXTENSIONS
from flow_lsp.schema.live import python_type_of

SHORTEST_READ = 8
"""A shorter variable without a secret's name, such as `prod`, would match ordinary text."""
_ARRAY_HEADER_BYTES = {0xDC: 3, 0xDD: 5}


class StoredValues:
    """Encodes and decodes a run's values. Without `headers`, each secret is decoded as stars."""

    def __init__(
        self,
        seed: str,
        headers: Mapping[str, bytes] | None = None,
        types: Callable[[], Mapping[str, type]] = dict,
    ) -> None:
        self.codec = HostCodec(types)
        self._expected: dict[int, ActionSchema] = {}
        self._salt = seed.encode()
        # No value can pass for a reference, since the seed never leaves the store.
        self._mark = b"\0" + blake2b(self._salt, digest_size=8).hexdigest().encode()
        self._reference = re.compile(re.escape(self._mark) + rb"([^\0]*)\0")
        self._is_for_showing = headers is None
        self._secrets: dict[bytes, bytes] = {}
        """Each secret, by the name of its header or variable."""
        self._names: dict[bytes, bytes] = {}
        if headers is not None:
            sent = {name: value.decode(errors="surrogateescape") for name, value in headers.items()}
            for kind, given in (("header", sent), ("variable", os.environ)):
                for name in sorted(given):
                    for part, secret in enumerate(configured_secrets(name, given[name])):
                        if len(secret) >= SHORTEST_CONFIGURED:
                            self._learn(f"{kind} {name}" + (f" #{part}" if part else ""), secret)

    def expect_outputs(self, schema: ActionSchema) -> None:
        """Learn the classes of an action's outputs, so that their values decode as those."""
        if id(schema) not in self._expected:
            self._expected[id(schema)] = schema
            for port in schema.outputs.values():
                self.codec.expect_annotation(python_type_of(port))

    def learn_variables(self, variables: Mapping[str, str]) -> None:
        """Treat the variables that a flow has read as secrets, whatever their names."""
        for name, value in variables.items():
            if len(value) >= SHORTEST_READ:
                self._learn(f"variable {name} #read", value)

    def _learn(self, name: str, secret: str) -> None:
        label, value = os.fsencode(name), secret.encode(errors="surrogateescape")
        self._secrets[label] = value
        self._names.setdefault(value, label)

    def encode(self, values: list[Value], *, with_classes: bool = False) -> bytes:
        data = self.codec.encode_with_classes(values) if with_classes else self.codec.encode(values)
        if not (found := [secret for secret in self._names if secret in data]):
            return data
        secrets = re.compile(b"|".join(map(re.escape, sorted(found, key=len, reverse=True))))
        return _rewritten(data, secrets, lambda it: self._mark + self._names[it[0]] + b"\0")

    def decode(self, data: bytes, *, needs_secrets: bool = True) -> list[Value]:
        def secret(reference: re.Match[bytes]) -> bytes:
            if value := self._secrets.get(reference[1]):
                return value
            name, _, part = os.fsdecode(reference[1]).partition(" #")
            if part == "read" and not self._is_for_showing:
                value = os.fsencode(os.environ.get(name.removeprefix("variable "), ""))
            if value or self._is_for_showing or not needs_secrets:
                return value or HIDDEN.encode()
            message = f"the run has used the {name}, which is not stored; give it again"
            raise failed(StatusCode.FAILED_PRECONDITION, message, fatal=True)

        if self._mark in data:
            data = _rewritten(data, self._reference, secret)
        return self.codec.decode(data)

    def pass_on(self, batch: list[Value]) -> bytes:
        """Encode what a handler has written. `receive` gives it to the flow."""
        return self.encode(batch, with_classes=True)

    def receive(self, data: bytes) -> list[Value]:
        return self.decode(data)

    def hasher(self, data: bytes = b"") -> "blake2b":
        return blake2b(data, digest_size=16, key=self._salt)

    def idempotency_key(self, scope: Scope, path: str) -> str:
        name = without_attempts("\0".join(("key", *scope, path))).encode(errors="replace")
        return str(UUID(bytes=self.hasher(name).digest(), version=4))

    def stored_failure(self, failure: FlowFailure) -> Failure:
        status = failure.status
        message = self.encode([status.message])
        with suppress(StatusException):
            message = self.encode([status.message, *status.details]) if status.details else message
        described = described_cause(failure)
        cause = self.encode(described) if described else b""
        return Failure(status.code, message, failure.fatal, failure.is_final, cause)

    def raised(self, stored: Failure) -> FlowFailure:
        """The failure, with a stand-in for the handler's exception as its cause."""
        failure = self.failure(stored)
        if stored.cause:
            failure.__cause__ = rebuilt_cause(*self.decode(stored.cause, needs_secrets=False))
        return failure

    def failure(self, stored: Failure) -> FlowFailure:
        message, *details = self.decode(stored.message, needs_secrets=False)
        status = Status(StatusCode(stored.code), message, details)
        failure = FlowFailure(status, fatal=stored.is_fatal)
        failure.is_final = stored.is_final
        return failure


class LenientValues(StoredValues):
    """For a run that has to work as if it had no journal, whatever its handlers pass.

    Its flow gets the handlers' own objects. One that cannot be stored fails only a replay.
    """

    def __init__(
        self, seed: str, headers: Mapping[str, bytes], types: Callable[[], Mapping[str, type]]
    ) -> None:
        super().__init__(seed, headers, types)
        self._gap = encode([self._mark[1:]])
        self._passing: dict[int, tuple[bytes, list[Value]]] = {}

    def encode(self, values: list[Value], *, with_classes: bool = False) -> bytes:
        try:
            return super().encode(values, with_classes=with_classes)
        except StatusException:
            return encode([self._mark[1:]])  # A new object, since `_passing` goes by identity.

    def decode(self, data: bytes, *, needs_secrets: bool = True) -> list[Value]:
        if needs_secrets and data == self._gap:
            message = "the run cannot go on, since it had a value that could not be stored"
            raise failed(StatusCode.FAILED_PRECONDITION, message, fatal=True)
        return super().decode(data, needs_secrets=needs_secrets)

    def pass_on(self, batch: list[Value]) -> bytes:
        data = super().pass_on(batch)
        self._passing[id(data)] = data, batch
        return data

    def receive(self, data: bytes) -> list[Value]:
        own = self._passing.pop(id(data), None)
        return own[1] if own else self.decode(data)


def items_of(data: bytes) -> bytes:
    """An encoded list without its length, so that a digest does not depend on batches."""
    return data[_ARRAY_HEADER_BYTES.get(data[0], 1) :]


def _rewritten(
    data: bytes, pattern: re.Pattern[bytes], replace: Callable[[re.Match[bytes]], bytes]
) -> bytes:
    def rewrite(part: Any) -> Any:
        match part:
            case str():
                return pattern.sub(replace, part.encode()).decode(errors="replace")
            case bytes():
                return pattern.sub(replace, part)
            case list():
                return [rewrite(item) for item in part]
            case dict():
                return {rewrite(key): rewrite(item) for key, item in part.items()}
            case Ext() if part.code in NESTING_EXTENSIONS:
                tag, content = msgspec.msgpack.decode(part.data)
                return Ext(part.code, encode([tag, rewrite(content)]))
            case Ext():
                return Ext(part.code, rewrite(bytes(part.data)))
        return part

    return encode(rewrite(msgspec.msgpack.decode(data)))
