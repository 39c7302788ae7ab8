"""What a typed function converts is no error, and the checker agrees with the run."""

import json
from datetime import datetime

import pytest
from pydantic import BaseModel, Field, StrictBool, StrictInt

from flow_lsp import ActionPortSchema, ActionRegistry, ActionSchema, StatusException
from flow_lsp.schema.catalogue_json import decode_catalogue, encode_catalogue
from flow_lsp.schema.environment import Environment
from flow_lsp.schema.live import live_catalogue
from tests.rules.checking import findings, in_flow


def taking(annotation):
    registry = ActionRegistry()

    @registry.action
    def take(value: annotation) -> None:
        pass

    return registry


def through_a_catalogue(registry):
    catalogue = decode_catalogue(encode_catalogue(live_catalogue(registry)), "actions.json")
    return Environment([lambda: catalogue])


def runs(registry, text):
    try:
        registry.get_handler("take").validators["value"](text)
    except StatusException:
        return False
    return True


@pytest.mark.parametrize("annotation", [int, float, bool, bytes, StrictInt, StrictBool])
@pytest.mark.parametrize("text", ["many", "", "yes", "42", " 7 ", "4.0", "4.5", "1e3", "1", "1 kg"])
def test_a_constant_text_is_an_error_just_if_the_function_refuses_it(annotation, text):
    registry = taking(annotation)
    found = findings(f'flow {{ run take(value: "{text}") }}', through_a_catalogue(registry))
    assert (not found) == runs(registry, text)


def test_a_header_is_converted_and_other_text_may_be():
    in_flow(
        """
        in  word: string required
        header "x-size" as size default "10"
        header "x-mode" as mode default "fast"
        a = run take(value: size)
        b = run take(value: "42")
        c = run take(value: "4.5")  # error: type.mismatch
        d = run take(value: mode)  # warning: type.mismatch
        e = run take(value: word)  # warning: type.mismatch
        f = run take(value: [1])  # error: type.mismatch
        """,
        through_a_catalogue(taking(int)),
    )


def test_the_items_of_a_literal_are_converted():
    in_flow(
        """
        a = run take(value: ["1", 2])
        b = run take(value: ["one", "two"])  # error: type.mismatch
        """,
        through_a_catalogue(taking(list[int])),
    )


class Lax(BaseModel):
    size: int


class Exact(BaseModel, strict=True):
    size: int = 0
    sizes: list[int] = []
    loose: int = Field(0, strict=False)
    inner: Lax | None = None
    at: datetime | None = None


@pytest.mark.parametrize(
    "value",
    [
        {"size": "1"},
        {"size": 1.0},
        {"sizes": ["1"]},
        {"loose": "1"},
        {"inner": {"size": "1"}},
        {"at": "2031-05-06T00:00:00Z"},
    ],
)
def test_a_strict_model_reads_only_what_json_has_no_other_way_to_say(value):
    registry = taking(Exact)
    source = f"flow {{ run take(value: {json.dumps(value)}) }}"
    assert (not findings(source, through_a_catalogue(registry))) == runs(registry, value)


def test_digits_fill_a_slot_for_a_number():
    in_flow("""
        out o: string stream
        strformat("%d", "42") -> o
        strformat("%d", "many") -> o  # warning: type.format
    """)


def test_a_port_that_does_not_state_its_count_may_give_one_value():
    async def weather(action):
        await action["report"].finalize("Sunny")

    ports = {
        "report": ActionPortSchema("report", "text/plain"),
        "alerts": ActionPortSchema("alerts", "text/plain", unary=False),
    }
    registry = ActionRegistry()
    registry.register("weather", ActionSchema("weather", outputs=ports), weather)
    in_flow(
        """
        out one: string
        out other: string
        w = run weather()
        w.report -> one
        w.alerts -> other  # error: sequence.too-many-values
        """,
        through_a_catalogue(registry),
    )
