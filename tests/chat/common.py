"""What the tests of this folder share."""

from contextlib import contextmanager

import pytest

from flow_lsp import StatusException
from flow_lsp.format.formatter import format_source
from flow_lsp.rules.checker import check
from flow_lsp.schema.environment import Environment


@contextmanager
def fails(code, *parts):
    with pytest.raises(StatusException) as raised:
        yield raised
    status = raised.value.status
    assert status.code.name == code, status
    assert all(part in status.message for part in parts), status


def findings_in(source):
    return [
        (found.code, found.message) for found in check(source.encode(), Environment()).diagnostics
    ]


def assert_is_clean(source):
    assert findings_in(source) == [], source
    assert format_source(source.encode()).text.decode() == source
