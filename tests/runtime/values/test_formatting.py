from decimal import Decimal
from itertools import product
from math import inf

import pytest

from flow_lsp.runtime.values.formatting import compile_log_format
from tests.runtime.values.calling import at, call, fails, secs


@pytest.mark.parametrize(
    ("template", "arguments", "filled"),
    [
        ("%4s|%-4s|%.2s|%04s", ["é", "é", "żółw", "a"], "   é|é   |żó|   a"),
        ("%5d|%-5d|%05d|%+d|% d", [42, 42, -42, 42, 42], "   42|42   |-0042|+42| 42"),
        ("%d %i %d", [-2.9, "17", 2**70], "-2 17 1180591620717411303424"),
        ("%x %#X %#o %#x %#o %+x", [-1, 255, 8, 0, 0, 5], "ffffffffffffffff 0XFF 010 0 0 5"),
        ("%.0d|%08.3d|%#06x", [0, 5, 255], "|     005|0x00ff"),
        (
            "%f %08.3f %E %g %05f",
            [2, 2.5, 12, 1e-5, inf],
            "2.000000 0002.500 1.200000E+01 1e-05   inf",
        ),
        ("%2$s, %s %s (%1$s) 100%%", ["Ada", "Byron", 0], "Byron, Ada Byron (Ada) 100%"),
        ("%s %s %3$d %q %.f %", ["tea"], "tea %s %3$d %q %.f %"),
        ("100% done", [5], "100 5one"),
        ("%1$(m)s %1$(m)d %1$(ms)s %1$(days)s %1$d", [secs(90)], "1.5 1 90000 1m30s 90"),
        ("%1$(epoch)s %1$(%d.%m.%Y %s %%s)s", [at(1.5)], "1.5 01.01.1970 1 %s"),
        ("%(ms)s", [90], "90"),
    ],
)
def test_formats(template, arguments, filled):
    assert call("strformat", template, *arguments) == filled


def test_a_numeric_slot_refuses_other_text():
    with fails(saying="the text `pear` is not a number"):
        call("strformat", "%3d", "pear")


def test_a_log_prints_null_in_any_slot():
    assert (
        compile_log_format("%s|%5d|%.2f|%s")(None, None, None, b"\xff") == "null| null|null|\\xff"
    )


@pytest.mark.parametrize("conversion", "feEgG")
def test_a_decimal_prints_as_the_float_of_the_same_value(conversion):
    amounts = [0.0, -0.0, 0.5, -2.5, 0.125, 9.5, 999.75, 1e6, 123456789.0, 2.0**-20, 2.0**70]
    for flags, precision in product(["", "+012", "-9", "#", " "], ["", ".0", ".2", ".30"]):
        template = f"%{flags}{precision}{conversion}"
        for amount in amounts:
            assert call("strformat", template, Decimal(amount)) == template % amount
