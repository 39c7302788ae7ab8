import textwrap

import pytest
from msgspec.structs import replace

from flow_lsp.language.constants import Bounds

IMPORTS = """
import dataclasses, datetime, enum, typing
from typing import Annotated, ClassVar, Literal, NotRequired, Optional, Required, TypedDict
import pydantic
from pydantic import BaseModel, ConfigDict, Field
"""


@pytest.fixture
def type_of(scan):
    """The type of a port whose `typeinfo` is the class `T` of a source."""

    def type_of(source):
        action = "\nActionSchema('act', inputs={'p': Port('p', 'application/json', typeinfo=T)})"
        return scan(IMPORTS + textwrap.dedent(source) + action).action("act").inputs["p"].type

    return type_of


def required(type_):
    return [name for name, field in type_.fields.items() if field.must_be_given]


@pytest.mark.parametrize(
    ("annotation", "expected"),
    [
        ("str", "string"),
        ("float | None", "number"),
        ("Optional['int']", "integer"),
        ("typing.Union[int, float]", "integer or number"),
        ("int | str", "integer or string"),
        ("list[bool]", "list[bool]"),
        ("typing.Sequence[str]", "list[string]"),
        ("tuple[int, ...]", "list[integer]"),
        ("tuple[int, str]", "[integer, string]"),
        ("dict[str, int]", "object[integer]"),
        ("Annotated[int, 'note']", "integer"),
        ("Annotated[int, pydantic.BeforeValidator(int)]", "any"),
        ("typing.NewType('Id', str)", "string"),
        ("datetime.datetime", "time"),
        ("datetime.date", "string"),
        ("bytes", "bytes"),
        ("'not Python'", "any"),
        ("Unknown", "any"),
    ],
)
def test_an_annotation(type_of, annotation, expected):
    assert str(type_of(f"class T(BaseModel):\n f: {annotation}").fields["f"].type) == expected


@pytest.mark.parametrize(
    ("kind", "choices"),
    [
        ("Kind = Literal['a', 'b']", ("a", "b")),
        ("class Kind(str, enum.Enum):\n A = 'a'\n def f(self): ...", ("a",)),
        ("class Kind(enum.StrEnum):\n BIG = enum.auto()", ("big",)),
        ("class Kind(enum.Enum):\n A = 'a'\n B = other()", ()),
    ],
)
def test_choices(type_of, kind, choices):
    assert type_of(f"{kind}\nclass T(BaseModel):\n f: Kind").fields["f"].type.choices == choices


def test_a_model_with_what_it_inherits(type_of):
    model = type_of('''
        class Base(BaseModel):
            id: int = Field(..., ge=1, le=9, description="The key.")
            note: str
        class T(Base):
            class Line(BaseModel):
                sku: str
            VERSION: ClassVar[int] = 1
            _cache: dict
            note: str = "none"
            """A remark."""
            lines: list[Line] = Field(default_factory=list)
            parent: "T | None"
            @pydantic.computed_field
            def total(self) -> float: ...
    ''')
    assert list(model.fields) == ["id", "note", "lines", "parent", "total"]
    assert model.closed
    assert required(model) == ["id", "parent"]
    assert model.fields["id"].type.constraints.bounds == Bounds(1, 9)
    assert [model.fields[name].description for name in ("id", "note")] == ["The key.", "A remark."]
    assert str(model.fields["lines"].type) == "list[Line]"
    assert "id" in model.fields["parent"].type.fields


@pytest.mark.parametrize(
    ("source", "expected", "needed"),
    [
        ("@dataclasses.dataclass\nclass T:\n a: int\n b: str = ''", "{a: integer, b: string}", "a"),
        ("class T(TypedDict):\n a: int\n b: NotRequired[str]", "{a: integer, b: string}", "a"),
        (
            "class T(TypedDict, total=False):\n a: int\n b: Required[str]",
            "{a: integer, b: string}",
            "b",
        ),
        ("class T(BaseModel, extra='allow'):\n a: int", "{a: integer, ...}", "a"),
        ("class T(BaseModel):\n model_config = ConfigDict(extra='allow')", "object", ""),
        (
            "class T(BaseModel):\n a: int\n class Config:\n  extra = 'allow'",
            "{a: integer, ...}",
            "a",
        ),
        ("class T(BaseModel, extra='forbid'):\n a: int", "{a: integer}", "a"),
        ("class T(BaseModel):\n a: int = Field(alias='b')", "{a: integer, b: integer}", "a"),
        ("class T(BaseModel, alias_generator=camel):\n a: int", "{a: integer, ...}", ""),
        ("class T(Mixin, BaseModel):\n a: int", "{a: integer, ...}", ""),
        ("class T(pydantic.RootModel[list[int]]): ...", "list[integer]", ""),
        ("class T(typing.NamedTuple):\n a: int", "list[integer]", ""),
        ("class T:\n a: int", "any", ""),
        ("class T(T):\n a: int", "any", ""),
        ("class T(BaseModel):\n a: int\n @pydantic.model_serializer\n def f(s): ...", "any", ""),
        (
            "class T(BaseModel):\n a: int\n @field_validator('a', mode='before')\n def f(s): ...",
            "{a: any}",
            "a",
        ),
    ],
)
def test_a_record_is_closed_only_if_its_class_keeps_no_other_keys(
    type_of, source, expected, needed
):
    record = type_of(source)
    assert (str(replace(record, title="")), "".join(required(record))) == (expected, needed)


MODELS = """
    from typing import ClassVar, Literal
    from pydantic import BaseModel

    class Line(BaseModel):
        A11_SERIAL_TAG: ClassVar[str] = "shop.Line"
        sku: str

    class Order(BaseModel):
        '''What was bought.'''
        lines: list[Line]
        first: Line | None = None
        state: Literal["open", "paid"] = "open"

    class Gift(Line):
        note: str
"""


@pytest.mark.parametrize(
    ("source", "tag"),
    [
        ("serialization.set_global_type_tag(Order, 'shop.Order')", "shop.Order"),
        ("ActionSchema('a', inputs={'p': Port('p', 'x/y;type=s.O', typeinfo=Order)})", "s.O"),
        ("", "app.models.Order"),
    ],
)
def test_ways_to_get_a_tag(scan, root, source, tag):
    env = scan(f"from app.models import Order\n{source}", {"app/models.py": MODELS})
    order = env.tag(tag)
    assert (order.closed, order.description) == (True, "What was bought.")
    assert order.fields["lines"].type.item is env.tag("shop.Line")
    assert order.fields["first"].type.fields is env.tag("shop.Line").fields
    assert order.fields["state"].type.choices == ("open", "paid")
    assert order.fields["state"].origin.line == 13
    assert env.tag(tag).origin.file == str(root / "app/models.py")
    assert env.tag("app.models.Missing") is None


def test_a_port_takes_the_tag_of_its_class_but_not_of_a_base(scan):
    source = """
        from models import Gift, Line
        ActionSchema.model_validate({"name": "a", "inputs": {
            "line": {"type": Line},
            "gift": {"type": "application/json;type=Gift", "typeinfo": Gift},
            "other": {"type": "application/json;type=far.Away"},
        }})
    """
    env = scan(source, {"models.py": MODELS})
    types = [str(replace(port.type, title="")) for port in env.action("a").inputs.values()]
    assert types == ["shop.Line", "{sku: string, note: string}", "far.Away"]
    assert env.tag_names()[:2] == ["shop.Line", "far.Away"]
