"""Seeded damage to texts. `FLOW_FUZZ=100` makes every fuzz test a hundred times as long."""

import os
from random import Random

from tests.syntax.documents import REALISTIC, drawn, edited

SCALE = int(os.environ.get("FLOW_FUZZ", "1"))
ODD = [*"\0\t\r\n\f\\\"'`{}[]()%$#:,.|-<>=*", "\ufeff", "\u2028", "é", "😀", '"""', "${", "9" * 30]
_REALISTIC = [path.read_text(encoding="utf-8") for path in REALISTIC]


def seeds(count):
    return map(Random, range(count * SCALE))


def damaged(random, text, pieces=ODD):
    for _ in range(random.randint(1, 4)):
        start = random.randint(0, len(text))
        end = min(len(text), start + random.choice((0, 0, 1, 2, 20)))
        new = random.choice(("", random.choice(pieces), text[start:end] * random.choice((2, 300))))
        text = text[:start] + new + text[end:]
    return text


def document(random):
    text = drawn(random) if random.random() < 0.6 else random.choice(_REALISTIC)
    for _ in range(random.randint(0, 2)):
        text = edited(random, text)
    return damaged(random, text) if random.random() < 0.6 else text


def reshaped(random, value):
    """A JSON value with one part replaced by another of any kind."""
    if isinstance(value, dict | list) and value and random.random() < 0.85:
        key = random.choice(list(value) if isinstance(value, dict) else range(len(value)))
        copy = value.copy()
        copy[key] = reshaped(random, value[key])
        return copy
    odd = (None, True, -1, 10**30, 0.5, "", "[", "a.b", "#", [], [[]], {}, {"$ref": "#"}, [value])
    return random.choice(odd)
