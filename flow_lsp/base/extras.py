"""The optional parts of the package, and what a user is told when one is not installed."""

from importlib.util import find_spec

from flow_lsp.base.errors import InputError
from flow_lsp.base.status import Status, StatusCode, StatusException


class MissingExtra(StatusException, InputError):
    """A step fails with it as a status, and a command prints it as one line."""

    def __init__(self, extra: str, purpose: str, library: str | None) -> None:
        advice = f"install the `{extra}` extra: pip install 'flow-lsp[{extra}]'"
        message = f"{purpose} needs `{library}`; {advice}"
        super().__init__(Status(StatusCode.FAILED_PRECONDITION, message))

    def __str__(self) -> str:
        return self.status.message


def require_extra(extra: str, purpose: str, *libraries: str) -> None:
    """Refuse unless each top-level library is installed. None of them is imported."""
    for library in libraries:
        if find_spec(library) is None:
            raise MissingExtra(extra, purpose, library)
