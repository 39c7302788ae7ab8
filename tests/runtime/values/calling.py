"""Calls built-in functions as a run does."""

from contextlib import contextmanager

import pytest

from flow_lsp.base.status import StatusCode, StatusException
from flow_lsp.language.constants import Duration
from flow_lsp.runtime.values.functions import bind_function
from flow_lsp.runtime.values.kinds import Instant
from flow_lsp.runtime.values.sizes import max_value_bytes


def call(name, *arguments):
    return bind_function(name, len(arguments))(*arguments)


def secs(amount):
    return Duration(round(amount * 10**9))


def at(seconds):
    return Instant(round(seconds * 10**9))


def same(left, right):
    """Equal, with `2` and `2.0` kept apart, and keys in the same order."""
    return repr(left) == repr(right)


@contextmanager
def fails(code=StatusCode.INVALID_ARGUMENT, saying=""):
    with pytest.raises(StatusException) as caught:
        yield
    assert caught.value.status.code is code
    assert saying in caught.value.status.message


@contextmanager
def values_limited_to(size):
    token = max_value_bytes.set(size)
    try:
        yield
    finally:
        max_value_bytes.reset(token)
