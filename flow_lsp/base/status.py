"""How a step or a stream ended, and the exception that carries a bad ending."""

from typing import Any, Self

from msgspec import Struct

from flow_lsp.base.status_code import StatusCode

__all__ = ["Status", "StatusCode", "StatusException", "failure", "invalid"]


class Status(Struct):
    """A code and a message. `details` is for hosts; a flow does not see it."""

    code: StatusCode = StatusCode.OK
    message: str = ""
    details: list[Any] = []

    def __post_init__(self) -> None:
        self.code = StatusCode(self.code)

    def __str__(self) -> str:
        return f"{self.code.name}: {self.message}" if self.message else self.code.name

    @classmethod
    def ok(cls) -> Self:
        return cls()

    @staticmethod
    def from_exception(error: BaseException) -> "Status":
        """The status that an exception carries, or else `UNKNOWN` with its text or class."""
        if isinstance(error, StatusException):
            return error.status
        return Status(StatusCode.UNKNOWN, str(error) or type(error).__name__)

    def is_ok(self) -> bool:
        return self.code is StatusCode.OK

    def to_exception(self) -> "StatusException":
        """What to raise in order to fail with this status."""
        if self.is_ok():
            raise failure(StatusCode.INTERNAL, "an `OK` status is not a failure")
        return StatusException(self)

    def raise_if_not_ok(self) -> None:
        if not self.is_ok():
            raise StatusException(self)

    def model_dump(self, *, mode: str = "python") -> dict[str, Any]:
        """The fields that are set, as a pydantic model would give them."""
        code = int(self.code) if mode == "json" else self.code
        details = {"details": self.details} if self.details else {}
        return {"code": code, "message": self.message, **details}

    def to_record(self) -> dict[str, Any]:
        """The status as a flow reads it."""
        code = self.code
        return {"ok": self.is_ok(), "code": code.name, "number": int(code), "message": self.message}


class StatusException(Exception):
    """A failure, described by its `status`."""

    def __init__(self, status: Status) -> None:
        super().__init__(status)
        self.status = status

    def __str__(self) -> str:
        return str(self.status)


def failure(code: StatusCode, message: str) -> StatusException:
    return StatusException(Status(code, message))


def invalid(message: str) -> StatusException:
    return failure(StatusCode.INVALID_ARGUMENT, message)
