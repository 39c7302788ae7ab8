"""A script in place of a model, so that the desk needs no key and no network."""

import json
import re

from islands import CROSSINGS

from flow_lsp import testing

_DAYS = ("Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday", "Sunday")
_SMALL = "zero one two three four five six seven eight nine ten eleven twelve thirteen fourteen"
_SMALL += " fifteen sixteen seventeen eighteen nineteen"
_TENS = "twenty thirty forty fifty sixty seventy eighty ninety"
_NUMBERS = {word: n for n, word in enumerate(_SMALL.split())}
_NUMBERS |= {word: 10 * n for n, word in enumerate(_TENS.split(), 2)}
_TIMES = {"dozen": 12, "hundred": 100, "thousand": 1000}
_WORD = "|".join([*_NUMBERS, *_TIMES])
_NUMBER = (
    rf"(?<![:.\d])\b(\d+(?:,\d{{3}})*|(?:{_WORD})\b(?:(?:[ -]| and )(?:{_WORD})\b)*)\b(?![:.]\d)"
)
_SEATS = r"\s+(?:\w+\s+)?(?:seats?|tickets?|places?|people|passengers?|adults?)\b"
_TOPICS = {"times": r"\b(when|times?|leaves?|first|last|open)\b", "fare": r"fare|cost|price|much"}


def clerk(delay: float) -> testing.ScriptedModel:
    return testing.ScriptedModel(_answer, delay=delay, forever=True)


def _answer(request) -> str:
    said, schema = request.messages[0].text, request.config.get("json_schema")
    if schema is None:
        return request.messages[-1].text  # It was to word a draft, and finds nothing to improve.
    return json.dumps(trip_in(said) if schema.get("title") == "Trip" else _topic(said))


def _topic(said: str) -> dict[str, str]:
    found = (topic for topic, words in _TOPICS.items() if re.search(words, said, re.IGNORECASE))
    return {"result": next(found, "other")}


def trip_in(said: str) -> dict[str, object]:
    words = re.findall(r"\w+", said.lower())
    islands = [each.island for each in CROSSINGS if each.island.split()[0].lower() in words]
    days = [day for day in _DAYS if day.lower() in words]
    numbers = re.findall(_NUMBER + _SEATS, said.lower()) or re.findall(_NUMBER, said.lower())
    seats = list(map(_amount, numbers))
    found = {"island": islands, "day": days, "seats": seats}
    return {field: values[0] for field, values in found.items() if values}


def _amount(number: str) -> int:
    """Such as `1,200`, `twenty-two` or `two hundred and five`."""
    if number[0].isdigit():
        return int(number.replace(",", ""))
    thousands = rest = 0
    for word in re.findall(r"\w+", number):
        if word == "thousand":
            thousands, rest = 1000 * (rest or 1), 0
        elif word in _TIMES:
            rest = _TIMES[word] * (rest or 1)
        else:
            rest += _NUMBERS.get(word, 0)
    return thousands + rest
