import pickle

import pytest

from flow_lsp.base.status import Status, StatusCode, StatusException, invalid


def test_the_default_is_success():
    assert Status().is_ok()
    assert Status.ok().to_record() == {"ok": True, "code": "OK", "number": 0, "message": ""}
    Status().raise_if_not_ok()


def test_a_failure_travels_as_an_exception():
    status = Status(code=5, message="no such page")
    error = status.to_exception()
    assert error.status.code is StatusCode.NOT_FOUND
    assert str(error) == "NOT_FOUND: no such page"
    assert pickle.loads(pickle.dumps(error)).status == status
    with pytest.raises(StatusException, match="no such page"):
        status.raise_if_not_ok()


def test_success_is_no_exception():
    with pytest.raises(StatusException, match="INTERNAL"):
        Status().to_exception()


def test_any_exception_has_a_status():
    assert Status.from_exception(ValueError("odd")) == Status(StatusCode.UNKNOWN, "odd")
    assert Status.from_exception(invalid("odd")) == Status(StatusCode.INVALID_ARGUMENT, "odd")
