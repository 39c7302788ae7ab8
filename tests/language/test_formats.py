import pytest

from flow_lsp.language.formats import Slot, read_format


def test_every_part_of_a_slot():
    slot = Slot("%2$(ms)-08.3f", 1, "ms", "-0", 8, 3, "f")
    assert read_format("a%2$(ms)-08.3f%%") == ["a", slot, "%"]


def test_a_numbered_slot_does_not_affect_the_next():
    assert [slot.argument for slot in read_format("%s%3$s%s")] == [0, 2, 1]


@pytest.mark.parametrize("text", ["%q", "%.f", "%*d", "50%", "%0$s", "%(ms"])
def test_what_starts_no_slot_is_text(text):
    assert read_format(text) == [text]
