"""What the writer writes, the reader reads back, and the input check accepts."""

import random

import pytest
from jsonschema import Draft202012Validator

from flow_lsp.language.constants import Duration
from flow_lsp.language.readings import read_duration
from flow_lsp.language.types import Kind, types_within
from flow_lsp.resolve.export import exported_flows
from flow_lsp.runtime.values.validation import compile_validator
from flow_lsp.schema.catalogue import Catalogue
from flow_lsp.schema.catalogue_json import decode_catalogue, encode_catalogue
from flow_lsp.schema.json_schema.reader import read_type
from flow_lsp.schema.json_schema.writer import Purpose, write_type
from tests.parity.generated import FIELDS, Program

SAMPLES = ("ab", "cd", "AB", "1h", "1s", "PT1H", "P2DT3.5S", "P1M", "soon", 1, 2, 9, 1.5, True)


def signature(seed):
    return exported_flows(Program(seed).callee.encode(), "work.flow")[0]


def as_durations(value, kind):
    if isinstance(value, tuple):
        return tuple(as_durations(item, kind) for item in value)
    return read_duration(value) if kind is Kind.DURATION and isinstance(value, str) else value


def facts(type_):
    rules = type_.constraints
    choices = as_durations(rules.one_of, type_.kind)
    fields = {
        name: (field.required, as_durations(field.default, field.type.kind), field.description)
        for name, field in type_.fields.items()
    }
    return (
        type_.kind,
        type_.name,
        type_.closed,
        choices,
        rules.matching,
        rules.bounds,
        rules.unique,
        fields,
    )


def assert_same(a, b, seen):
    if (a, b) not in seen:
        seen.add((a, b))
        assert facts(a) == facts(b)
        assert_same(a.element, b.element, seen)
        for name, field in a.fields.items():
            assert_same(field.type, b.fields[name].type, seen)


@pytest.mark.parametrize("seed", range(100))
def test_a_type_survives_json_schema_and_a_catalogue(seed):
    original = signature(seed)
    read = decode_catalogue(encode_catalogue(Catalogue([original])), "c").actions["work"]
    for port, copy in zip(original.ports, read.ports, strict=True):
        assert str(port) == str(copy)
        assert_same(port.type, copy.type, set())
        assert_same(port.type, read_type(write_type(port.type)), set())
        Draft202012Validator.check_schema(write_type(port.type))


def some_value(chance, depth=3):
    shape = chance.random() if depth else 1
    if shape < 0.5:
        return {name: some_value(chance, depth - 1) for name in FIELDS if chance.random() < 0.3}
    if shape < 0.6:
        return [some_value(chance, depth - 1) for _ in range(chance.randrange(3))]
    return chance.choice(SAMPLES)


def is_said_only_in_words(type_):
    """JSON Schema has no keyword for these, apart from a `format` that it does not enforce."""
    is_bounded = type_.kind in (Kind.DURATION, Kind.BYTES) and type_.constraints.bounds
    return type_.kind is Kind.TIME or is_bounded


def test_what_is_advertised_is_accepted():
    chance, accepted = random.Random(1), 0
    for port in (port for seed in range(60) for port in signature(seed).ports):
        if not any(map(is_said_only_in_words, types_within([port.type]))):
            advertised = Draft202012Validator(write_type(port.type, Purpose.INPUT))
            validate = compile_validator(port.type, port.name, "wrong", {}.get)
            for value in filter(advertised.is_valid, (some_value(chance) for _ in range(40))):
                validate(value)
                accepted += 1
    assert accepted > 500


@pytest.mark.parametrize(
    ("text", "seconds"),
    [
        ("PT1H", 3600),
        ("-PT1M30.5S", -90.5),
        ("P1W2DT1S", 777601),
        ("P1M", None),
        ("P", None),
        ("PT", None),
        ("1m 30", 90),
        ("1 000", None),
        ("1.2.3s", None),
    ],
)
def test_the_spellings_of_a_duration(text, seconds):
    assert read_duration(text) == (seconds and Duration(int(seconds * 10**9)))


@pytest.mark.parametrize(
    "schema",
    [
        {"type": "string", "format": "email", "examples": ["a@b.c"]},
        {"type": "string", "format": "date-time"},
        {"type": "integer", "multipleOf": 5, "exclusiveMinimum": 0, "maximum": 50},
        {"anyOf": [{"type": "integer"}, {"type": "string", "enum": ["all"]}, {"type": "null"}]},
        {"type": "array", "prefixItems": [{"type": "string"}, {"type": "integer"}], "minItems": 2},
        {"type": "object", "properties": {"a": {}}, "dependentRequired": {"a": ["b"]}},
    ],
)
def test_a_schema_of_another_author_loses_nothing(schema):
    assert write_type(read_type(schema)) == schema


def test_a_long_chain_of_structs_and_a_recursive_union():
    links = "".join(f"struct S{n} {{ next: S{n + 1} }}\n" for n in range(500))
    source = f"{links}struct S500 {{ took: duration }}\nflow f {{ in first: S0 }}"
    link = read_type(write_type(exported_flows(source.encode(), "f")[0].inputs["first"].type))
    while "next" in link.fields:
        link = link.fields["next"].type
    assert (link.name, link.fields["took"].type.kind) == ("S500", Kind.DURATION)

    either = {"anyOf": [{"$ref": "#"}, {"$ref": "#/$defs/Leaf"}]}
    leaf = {"type": "object", "properties": {"n": {}}, "additionalProperties": False}
    tree = {**leaf, "properties": {"left": either, "right": either}, "$defs": {"Leaf": leaf}}
    left = read_type(tree).fields["left"].type
    assert [set(member.fields) for member in left.members] == [{"left", "right"}, {"n"}]
    assert not left.closed or {"left", "right", "n"} <= set(left.fields)
