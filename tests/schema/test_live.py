import dataclasses
import typing

import a11
import pydantic
import pytest
from a11.sdk.llm import Interaction
from msgspec.structs import replace

from flow_lsp.schema.environment import Environment
from flow_lsp.schema.live import live_catalogue, signature_of


class Line(pydantic.BaseModel):
    A11_SERIAL_TAG: typing.ClassVar[str] = "shop.Line"
    sku: str


class Order(pydantic.BaseModel):
    A11_SERIAL_TAG: typing.ClassVar[str] = "shop.Order"
    lines: list[Line]
    parent: "Order | None" = None


class Gift(Line):
    ship_to: str = pydantic.Field(alias="to")


class Loose(pydantic.BaseModel, extra="allow"):
    a: int
    parts: list[a11.Chunk]


@dataclasses.dataclass
class Point:
    x: float


class Row(typing.TypedDict, total=False):
    n: int


def environment_of(registry):
    return Environment([lambda: live_catalogue(registry)])


def registry_with(port):
    registry = a11.ActionRegistry()
    schema = a11.ActionSchema.model_validate({"name": "act", "inputs": {"p": port}})
    registry.register("act", schema)
    return registry


@pytest.mark.parametrize(
    ("port", "expected"),
    [
        ({"type": "text/plain"}, "string stream"),
        ({"type": int, "unary": True, "required": True}, "integer required"),
        ({"type": bytes}, "bytes stream"),
        ({"type": typing.Any}, "any stream"),
        ({"type": a11.Chunk}, "any stream"),
        ({"type": "x/y", "json_schema": '{"type": "boolean"}', "typeinfo": str}, "bool stream"),
        ({"type": "x/y", "typeinfo": Interaction}, "a11.sdk.Interaction stream"),
        ({"type": "x/y;type=far.Away"}, "far.Away stream"),
        ({"type": Line}, "shop.Line stream"),
        ({"type": Gift}, "{sku: string, ship_to: string, to: string} stream"),
        ({"type": Loose}, "{a: integer, parts: list, ...} stream"),
        ({"type": Point}, "{x: number} stream"),
        ({"type": Row}, "{n: integer} stream"),
        ({"type": type("Plain", (), {})}, "any stream"),
    ],
)
def test_a_port(port, expected):
    found = environment_of(registry_with(port)).action("act").inputs["p"]
    assert str(replace(found, type=replace(found.type, title=""))) == f"p: {expected}"


def test_tagged_classes_become_host_types_at_any_depth():
    env = environment_of(registry_with({"type": Order}))
    order = env.tag("shop.Order")
    assert order.closed
    assert order.fields["parent"].type.fields is order.fields
    assert order.fields["parent"].type.nullable
    assert order.fields["lines"].type.item is env.tag("shop.Line")
    assert env.tag("shop.Line").fields["sku"].required


def test_a_typed_function_keeps_its_integers_and_has_a_handler():
    registry = registry_with({"type": str})

    @registry.action
    async def count(limit: int, gift: Gift) -> str:
        """Counts."""

    actions = live_catalogue(registry).actions
    assert {name: action.runnable for name, action in actions.items()} == {
        "act": False,
        "count": True,
    }
    inputs = environment_of(registry).action("count").inputs
    assert str(inputs["limit"].type) == "integer"
    assert inputs["gift"].type.closed


def test_descriptions_and_headers():
    header = a11.ActionHeaderSchema("x-key", "The key.")
    action = signature_of(a11.ActionSchema("act", "Acts.", headers={"x-key": header}))
    assert action.description == "Acts."
    assert [(h.name, h.description) for h in action.headers.values()] == [("x-key", "The key.")]
