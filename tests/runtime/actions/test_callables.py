"""Ordinary callables as actions, in a module with postponed annotations."""

from __future__ import annotations

from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING, ClassVar, NamedTuple

import pytest
from pydantic import BaseModel

from flow_lsp import ActionRegistry, StatusException
from tests.runtime.actions.test_functions import run

if TYPE_CHECKING:
    from collections.abc import AsyncIterator
    from datetime import date

    from only_stubs import Invoice, Receipt  # noqa: F401

early = ActionRegistry()


@early.action
async def weigh(sack: Sack) -> Weight:
    return Weight(sack.kilos)


copied_early = early.copy()


class Sack(BaseModel):
    A11_SERIAL_TAG: ClassVar[str] = "mill.Sack"
    kilos: int


class Weight(NamedTuple):
    net: int


@pytest.fixture
def registry():
    return ActionRegistry()


@pytest.mark.parametrize("registry", [early, copied_early])
async def test_a_class_may_be_defined_later(registry):
    assert await run(registry, "w = run weigh(sack: mill.Sack{kilos: 3})\n w.net -> out") == 3


async def test_a_class_may_be_local(registry):
    def add_actions():
        class Crate(BaseModel):
            lid: Lid

        @registry.action
        async def pack(crate: Crate, label: Label) -> str:
            return f"{crate.lid.colour} {label.day.year}"

        class Lid(BaseModel):
            colour: str

        @dataclass
        class Label:
            day: date
            lid: Lid | None = None

    add_actions()
    call = 'pack(crate: {lid: {colour: "red"}}, label: {day: "2031-05-06"})'
    assert await run(registry, f"p = run {call}\n p.result -> out") == "red 2031"


async def test_a_name_may_be_imported_only_for_type_checkers(registry):
    @registry.action
    async def years(day: date) -> AsyncIterator[int]:
        yield day.year

    assert await run(registry, 'y = run years(day: "2031-05-06")\n y.result | sum -> out') == 2031


def test_what_cannot_be_resolved_names_the_import(registry):
    @registry.action
    def send(invoice: Invoice) -> None: ...

    with pytest.raises(StatusException, match=r"move `from only_stubs import Invoice` \(.*py:\d+"):
        registry.get_schema("send")
    with pytest.raises(StatusException, match="'Nowhere' is not defined; import"):

        @registry.action
        def lose(letter: Nowhere) -> None: ...  # noqa: F821


class Scale:
    """Multiplies."""

    def __init__(self, factor):
        self.factor = factor

    async def __call__(self, sack: Sack) -> AsyncIterator[int]:
        yield self.factor * sack.kilos


async def scale(factor: int, sack: Sack, *, extra: int = 0) -> int:
    """Multiplies."""
    return factor * sack.kilos + extra


@pytest.mark.parametrize(
    "function",
    [Scale(2), partial(Scale(2)), partial(scale, 1, extra=3), partial(scale, factor=2, extra=0)],
)
async def test_partials_and_callable_objects_register(registry, function):
    registry.action(function, name="double")
    schema = registry.get_schema("double")
    assert (schema.description, list(schema.inputs)) == ("Multiplies.", ["sack"])
    assert await run(registry, "d = run double(sack: {kilos: 3})\n d.result | sum -> out") == 6
