"""Every field of a Python class that the checker accepts can be read, and given."""

import pytest

from flow_lsp import StatusException, flow
from flow_lsp.cli.main import main
from tests.cli.commands import save

ACTIONS = """
from dataclasses import dataclass
from datetime import date
from functools import cached_property

from pydantic import BaseModel, Field, computed_field

from flow_lsp import ActionRegistry

registry = ActionRegistry()


@dataclass
class Shelf:
    row: int

    @property
    def label(self) -> str:
        return f"row {self.row}"


class Book(BaseModel):
    title: str = Field(alias="Title")
    pin: str = Field("1234", exclude=True)
    shelf: Shelf = Shelf(4)
    loans: dict[int, date] = {7: date(2031, 5, 6)}

    @computed_field
    @property
    def loud(self) -> str:
        return self.title.upper()

    @cached_property
    def letters(self) -> int:
        return len(self.title)

    @property
    def broken(self) -> int:
        raise KeyError("torn")

    @property
    def _inner(self) -> int:
        return 1


registry.register_type(Book, "shop.Book")


@registry.action
def lend(book: Book) -> Book:
    return book
"""


def source(read, given='{Title: "Emma"}'):
    return f"flow f {{\n out r: any\n b = run lend(book: {given})\n b.result | map {read} -> r\n}}"


async def outcome(*parts):
    module = {"__name__": __name__}
    exec(ACTIONS, module)
    return (await flow.register(source(*parts), module["registry"])["f"].invoke())["r"]


def scan_accepts(folder, *parts):
    save(folder, {"flow.toml": "", "shop.py": ACTIONS, "f.flow": source(*parts)})
    return main(["check", str(folder / "f.flow")]) == 0


@pytest.mark.parametrize(
    ("read", "expected"),
    [
        ("[it.title, it.Title, it.pin]", ["Emma", "Emma", "1234"]),
        ("[it.loud, it.letters, it.shelf.label]", ["EMMA", 4, "row 4"]),
        ('[slice(it.loans["7"], 0, 4), it.loans["8"]]', ["2031", None]),
        ("slice([it.letters, keys(it)], 1)", [["loans", "loud", "shelf", "title"]]),
        ('[get(it, "_inner"), get(it, "model_fields_set"), get(it, "copy")]', [None] * 3),
    ],
)
async def test_what_checks_is_read(tmp_path, read, expected):
    assert scan_accepts(tmp_path, read)
    assert await outcome(read) == expected


@pytest.mark.parametrize("given", ['{title: "Emma"}', 'shop.Book{title: "Emma"}'])
async def test_a_field_with_an_alias_is_given_by_its_name_too(tmp_path, given):
    assert scan_accepts(tmp_path, "it.loud", given)
    assert await outcome("it.loud", given) == "EMMA"


async def test_a_private_property_is_no_field(tmp_path):
    assert not scan_accepts(tmp_path, "it._inner")
    with pytest.raises(flow.FlowSyntaxError, match="no field"):
        await outcome("it._inner")


async def test_a_property_that_raises_fails_the_step():
    with pytest.raises(StatusException, match=r"`Book` cannot be read.*torn"):
        await outcome("it.broken")
