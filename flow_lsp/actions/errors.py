"""The operating system's errors as statuses."""

import errno
from collections.abc import Iterator
from contextlib import contextmanager

from flow_lsp.base.status import StatusCode, failure
from flow_lsp.base.wording import quoted

_LONGEST_PATH = 200
_ERRORS = {
    StatusCode.NOT_FOUND: (errno.ENOENT,),
    StatusCode.ALREADY_EXISTS: (errno.EEXIST,),
    StatusCode.PERMISSION_DENIED: (errno.EACCES, errno.EPERM, errno.EROFS),
    StatusCode.INVALID_ARGUMENT: (errno.EINVAL, errno.ENAMETOOLONG, errno.E2BIG),
    StatusCode.RESOURCE_EXHAUSTED: (
        *(errno.ENOSPC, errno.EDQUOT, errno.EFBIG),
        *(errno.EMFILE, errno.ENFILE, errno.ENOMEM, errno.EAGAIN),
    ),
    StatusCode.FAILED_PRECONDITION: (
        *(errno.EISDIR, errno.ENOTDIR, errno.ENOTEMPTY, errno.ELOOP),
        *(errno.EXDEV, errno.ENOEXEC, errno.EBADF),
    ),
}
_CODES = {number: code for code, numbers in _ERRORS.items() for number in numbers}


@contextmanager
def os_errors(verb: str, path: str | None = None) -> Iterator[None]:
    """Turn an `OSError` into a failure that says "cannot VERB PATH: REASON"."""
    try:
        yield
    except OSError as error:
        task = verb if path is None else f"{verb} {quoted_path(path)}"
        code = _CODES.get(error.errno or 0, StatusCode.UNAVAILABLE)
        raise failure(code, f"cannot {task}: {error.strerror or error}") from error


def quoted_path(path: str) -> str:
    """A path for a message. A long one loses its start, so that the file name stays."""
    if len(path) > _LONGEST_PATH:
        path = "..." + path[-_LONGEST_PATH:]
    return f"`{''.join(quoted(character)[1:-1] for character in path)}`"
