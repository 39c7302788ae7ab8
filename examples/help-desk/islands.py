"""The actions of a ferry company's help desk, over a small made-up timetable."""

import asyncio
from dataclasses import dataclass
from secrets import token_hex
from typing import Literal

from pydantic import BaseModel

from flow_lsp import ActionRegistry, Status, StatusCode

registry = ActionRegistry()


@dataclass
class Crossing:
    island: str
    first: str
    last: str
    minutes: int
    euros: float
    sheltered: bool


class Campsite(BaseModel):
    name: str
    km: float
    showers: bool


class Forecast(BaseModel):
    sea: Literal["calm", "rough"]
    knots: int


class Booking(BaseModel):
    reference: str
    island: str
    day: str
    seats: int


CROSSINGS = [
    Crossing("Gannet Rock", "09:30", "16:00", minutes=70, euros=21, sheltered=False),
    Crossing("Heron Island", "07:15", "21:40", minutes=25, euros=9.5, sheltered=True),
    Crossing("Otter Holm", "08:00", "19:10", minutes=40, euros=12, sheltered=True),
    Crossing("Seal Skerry", "10:00", "17:30", minutes=55, euros=17, sheltered=False),
]
CAMPSITES = [
    Campsite(name="Quay Meadow", km=0.8, showers=False),
    Campsite(name="Kelp Cove", km=1.7, showers=False),
    Campsite(name="Lighthouse Field", km=3.4, showers=True),
]


async def _slow_service() -> None:
    """So that the graph can be seen to light up."""
    await asyncio.sleep(0.15)


@registry.action(name="list-islands")
def list_islands() -> list[str]:
    """The islands that a ferry goes to."""
    return [each.island for each in CROSSINGS]


@registry.action(name="find-crossing")
async def find_crossing(island: str) -> Crossing:
    """The times and the fare of the ferry to an island."""
    await _slow_service()
    for each in CROSSINGS:
        if each.island.lower() == island.lower():
            return each
    raise Status(StatusCode.NOT_FOUND, f"no ferry goes to {island}").to_exception()


@registry.action(name="book-seats", confirm=True)
async def book_seats(island: str, day: str, seats: int) -> Booking:
    """Books seats on the first ferry of a day."""
    await _slow_service()
    reference = f"F-{token_hex(6).upper()}"  # A counter would start again with each process.
    return Booking(reference=reference, island=island, day=day, seats=seats)


@registry.action(name="find-campsites")
async def find_campsites(within_km: float) -> list[Campsite]:
    """The campsites this near to the harbour."""
    await _slow_service()
    return [site for site in CAMPSITES if site.km <= within_km]


@registry.action(name="sea-forecast")
async def sea_forecast(day: str) -> Forecast:
    """The state of the sea on a day of the coming week."""
    await _slow_service()
    return Forecast(sea="rough", knots=27) if day == "Sunday" else Forecast(sea="calm", knots=6)
