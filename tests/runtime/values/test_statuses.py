import pytest

from flow_lsp.base.status import Status, StatusCode
from flow_lsp.runtime.values.statuses import status_of


@pytest.mark.parametrize(
    ("operands", "code", "message"),
    [
        (["not-found", [1]], "NOT_FOUND", "[1]"),
        ([StatusCode.ABORTED, None], "ABORTED", ""),
        *(([code, "why"], "INTERNAL", "why") for code in ("OK", "Not_Found", 17, 5.0, True)),
        ([5], "NOT_FOUND", "made up"),
        (["ok"], "INTERNAL", "made up"),
        ([{"code": "ABORTED", "number": 5, "message": "why"}], "ABORTED", "why"),
        ([{"code": "odd", "number": 5}], "NOT_FOUND", ""),
        ([{}], "UNKNOWN", ""),
        ([Status().to_record()], "OK", ""),
        ([Status(StatusCode.ABORTED, "why")], "ABORTED", "why"),
        (["out of tea"], "INTERNAL", "out of tea"),
        ([], "INTERNAL", "made up"),
    ],
)
def test_operands(operands, code, message):
    assert status_of(operands, "made up") == Status(StatusCode[code], message)
