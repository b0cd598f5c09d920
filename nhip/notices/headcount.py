"""Counts an audience by household and address, and finds those in it who cannot be mailed."""

from collections import Counter
from collections.abc import Iterable
from typing import Any

from pydantic import BaseModel, Field

from nhip.base.db import Connection
from nhip.base.permissions import Scope
from nhip.calendar import households
from nhip.calendar.households import Attendee
from nhip.calendar.viewers import IS_ACTIVE
from nhip.members.groups import membership
from nhip.notices import audience
from nhip.notices.audience import EVERYONE, Audience, Subject, is_alone


class Count(BaseModel):
    households: int = Field(description="How many get at least one mail.")
    addresses: int = Field(description="How many mails it makes.")
    suppressed: int = Field(description="Further addresses, which bounced or complained and get nothing.")
    unreachable: list[str] = Field(description="Those concerned for whom no address can be told.")
    contacts: int = Field(description="Further addresses in a group, which have no account and get nothing.")
    languages: dict[str, int] = Field(description="The addresses whose reader has a locale, by that locale.")


async def count(conn: Connection, scope: Scope, to: Audience) -> Count:
    about = await audience.subject_for(conn, scope, to)
    rows, concerned = await audience.addresses(conn, about), await attendees(conn, about)
    mailed = {row["id"]: row["locale"] for row in rows if not row["suppressed"]}
    grouping = await households.group(conn, concerned, mailed)
    in_group = (await membership.size(conn, about.rule)).count if to.group_id and about.rule else len(rows)
    return Count(
        households=len({grouping.of(address_id) for address_id in mailed}),
        addresses=len(mailed),
        suppressed=len(rows) - len(mailed),
        unreachable=unreachable(concerned),
        contacts=max(in_group - len(rows), 0),
        languages=Counter(filter(None, mailed.values())),
    )


async def attendees(conn: Connection, about: Subject, *, is_urgent: bool = False) -> list[Attendee]:
    """A class's learners and mentor, or an event's or a group's people who have no address, as of now.

    A child is not among a group's if a guardian of theirs gets the notice.
    """
    if about.course_ids:
        return await _class_attendees(conn, about)
    if about.rule is EVERYONE and not is_urgent:
        return []
    arguments: list[Any] = [about.event_id]
    rows = await conn.fetch(
        f"""WITH member AS (
                SELECT p.id, p.name, p.address_id IS NOT NULL AND {IS_ACTIVE} AS has_address
                FROM people p WHERE {about.accounts(arguments)})
            SELECT coalesce(person_id, id) AS person_id, name FROM bookings
            WHERE event_id = $1 AND status = 'registered' AND address_id IS NULL
            UNION ALL SELECT id, name FROM member m WHERE NOT has_address AND NOT EXISTS (
                SELECT FROM guardians g JOIN member guardian ON guardian.id = g.guardian_id
                WHERE g.learner_id = m.id AND g.status = 'active' AND guardian.has_address)
            ORDER BY name, person_id""",
        *arguments,
    )
    return [Attendee(*row) for row in rows]


async def _class_attendees(conn: Connection, about: Subject) -> list[Attendee]:
    every = await households.attendees(
        conn, about.course_ids, about.mentor_ids, [about.day] if about.day else []
    )
    found = {each.id: each for each in every if about.learner_id in (None, each.id)}
    if about.by_mentor:
        query = f"SELECT learner FROM unnest($1::text[]) AS learner WHERE {is_alone('learner')}"
        for (learner_id,) in await conn.fetch(query, list(found)):
            found[learner_id].can_be_mailed = False
    return list(found.values())


def unreachable(concerned: Iterable[Attendee]) -> list[str]:
    """The names of those whom the office must tell some other way."""
    return [attendee.name or attendee.id for attendee in concerned if not attendee.can_be_mailed]
