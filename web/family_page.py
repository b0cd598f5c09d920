"""The parts of the family's page. Each is declared beside its own routes, with a template of its own."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from datetime import date, datetime
from enum import StrEnum
from functools import cache

from nhip.base.db import Connection
from web import routing
from web.call import Call


class Place(StrEnum):
    NEEDS_ANSWER = "needs_answer"
    """Above the classes."""
    NEWS = "news"
    """Just under them."""
    SETTINGS = "settings"


@dataclass(frozen=True)
class Visit:
    address_id: int
    now: datetime
    today: date


Reader = Callable[[Call, Connection, Visit], Awaitable[object]]


@dataclass(frozen=True)
class Part:
    place: Place
    template: str
    order: int
    handler: Reader


def part(place: Place, template: str, order: int = 50) -> Callable[[Reader], Part]:
    """Declares a part. Its template gets the result as `part`, and an empty result leaves it out."""
    return lambda handler: Part(place, template, order, handler)


async def read(call: Call, conn: Connection, visit: Visit) -> dict[Place, list[tuple[str, object]]]:
    """Each place's templates in order, with what they show."""
    places: dict[Place, list[tuple[str, object]]] = {place: [] for place in Place}
    for one in _parts():
        if shown := await one.handler(call, conn, visit):
            places[one.place].append((one.template, shown))
    return places


@cache
def _parts() -> list[Part]:
    return sorted(routing.declared(Part), key=lambda one: (one.order, one.template))
