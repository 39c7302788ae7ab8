"""A script in place of a model, so that the desk needs no key and no network."""

import json
import re

from islands import CROSSINGS

from flow_lsp import testing

_DAYS = ("Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday", "Sunday")
_NUMBERS = ("one", "two", "three", "four", "five", "six", "seven", "eight", "nine")
_TOPICS = {"times": r"\b(when|times?|leaves?|first|last|open)\b", "fare": r"fare|cost|price|much"}


def clerk(delay: float) -> testing.ScriptedModel:
    return testing.ScriptedModel(_answer, delay=delay, forever=True)


def _answer(request) -> str:
    said, schema = request.messages[0].text, request.config.get("json_schema")
    if schema is None:
        return request.messages[-1].text  # It was to word a draft, and finds nothing to improve.
    return json.dumps(_trip(said) if schema.get("title") == "Trip" else _topic(said))


def _topic(said: str) -> dict[str, str]:
    found = (topic for topic, words in _TOPICS.items() if re.search(words, said, re.IGNORECASE))
    return {"result": next(found, "other")}


def _trip(said: str) -> dict[str, object]:
    words = re.findall(r"\w+", said.lower())
    islands = [each.island for each in CROSSINGS if each.island.split()[0].lower() in words]
    days = [day for day in _DAYS if day.lower() in words]
    seats = [n for n, name in enumerate(_NUMBERS, 1) if name in words or str(n) in words]
    found = {"island": islands, "day": days, "seats": seats}
    return {field: values[0] for field, values in found.items() if values}
