"""Reads the texts that were sent to a person. She may have a phone and no address."""

from datetime import datetime

from nhip.base.db import Connection
from nhip.base.permissions import Permission, Scope
from nhip.sending.texts import jobs, numbers
from nhip.sending.texts.jobs import TextRecord


async def of_person(conn: Connection, scope: Scope, person_id: str, now: datetime) -> list[TextRecord]:
    """Newest first."""
    scope.require(Permission.PEOPLE_READ)
    records = await jobs.of_numbers(conn, await numbers.of_people(conn, [person_id]), now)
    may_read = scope.allows(Permission.NOTICES_READ) and scope.allows(Permission.TIMETABLE_READ)
    return records if may_read else [record._replace(body=None) for record in records]
