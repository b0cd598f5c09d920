"""Absences, for programs."""

from datetime import date
from typing import Literal

from pydantic import BaseModel, Field

from nhip.base.permissions import Permission
from nhip.calendar.absences import marking, reading
from nhip.calendar.absences.marking import Marked, NewAbsence
from web.call import Call
from web.inputs import Id
from web.routes.calendar.agenda_api import address_of
from web.routing import Access, api


class Absence(BaseModel):
    id: int
    learner_id: str
    session_id: str | None
    first_day: date
    last_day: date
    session_ids: list[str] = Field(description="The sessions that it covers, from today on.")
    seen_by: Literal["mentor", "some_mentors", "office"] = Field(description="The office always sees it.")
    note: str | None = Field(description="A family reads only its own.")


class Absences(BaseModel):
    items: list[Absence]


@api("POST", "/v1/absences", Access.PERSON, status=201)
async def mark(call: Call, body: NewAbsence) -> Marked:
    """Marks my learner absent. Answers 409 if that is so already, or the session is over or cancelled."""
    async with call.db() as conn:
        return await marking.mark_own(conn, call.config, address_of(call), body, await call.now(conn))


@api("GET", "/v1/absences", Access.PERSON)
async def mine(call: Call) -> Absences:
    """My learners' absences, from today on."""
    async with call.db() as conn:
        household = await reading.of_household(conn, call.config, address_of(call), await call.now(conn))
    return _shown(household.absences)


@api("DELETE", "/v1/absences/{absence_id}", Access.PERSON)
async def take_back(call: Call, absence_id: Id) -> None:
    """Takes back an absence that I or the office marked."""
    async with call.db() as conn:
        await marking.take_back_own(conn, call.config, address_of(call), absence_id, await call.now(conn))


@api("POST", "/api/admin/absences", Permission.SESSIONS_EDIT, status=201, audit=None)
async def mark_for_family(call: Call, body: NewAbsence) -> Marked:
    """Marks a learner absent, for a family that told the office."""
    async with call.db() as conn:
        return await marking.mark_for_family(conn, call.config, call.scope, body, await call.now(conn))


@api("GET", "/api/admin/absences", Permission.ROSTERS_READ)
async def of_school(call: Call) -> Absences:
    """All absences, from today on."""
    async with call.db() as conn:
        return _shown(await reading.of_school(conn, call.config, call.scope, await call.now(conn)))


@api("DELETE", "/api/admin/absences/{absence_id}", Permission.SESSIONS_EDIT, audit=None)
async def take_back_for_family(call: Call, absence_id: Id) -> None:
    """Takes back an absence, whoever marked it."""
    async with call.db() as conn:
        await marking.take_back_for_family(conn, call.config, call.scope, absence_id, await call.now(conn))


def _shown(absences: list[reading.Absence]) -> Absences:
    return Absences(
        items=[
            Absence(
                id=one.id,
                learner_id=one.learner.id,
                session_id=one.session_id,
                first_day=one.first_day,
                last_day=one.last_day,
                session_ids=[session.id for session in one.sessions],
                seen_by=one.seen_by,
                note=one.note,
            )
            for one in absences
        ]
    )
