"""Writes `holidays`: the days on which a weekly run makes no session."""

from collections.abc import Collection
from datetime import date

from asyncpg import Record
from pydantic import BaseModel, Field

from nhip.base.db import Connection
from nhip.base.errors import InvalidError, NotFoundError
from nhip.base.i18n import N_
from nhip.base.permissions import Permission, Scope
from nhip.school.timetable.edit_models import NewHoliday

LONGEST_DAYS = 366


class Holiday(BaseModel):
    id: int
    name: str
    first_day: date
    last_day: date
    session_days: list[date] = Field(description="Its days to come that still have sessions.")


def check_span(first: date, last: date, longest: int = LONGEST_DAYS) -> None:
    if not 0 <= (last - first).days < longest:
        raise InvalidError(N_("The last day must be on or after the first, and within a year of it."))


async def add(conn: Connection, scope: Scope, holiday: NewHoliday) -> int:
    """Adding the same days again renames them. `holiday_edits` has the weekly runs follow."""
    scope.require(Permission.CLOSURES_EDIT)
    last_day = holiday.last_day or holiday.first_day
    check_span(holiday.first_day, last_day)
    return int(
        await conn.fetchval(
            """INSERT INTO holidays (name, first_day, last_day) VALUES ($1, $2, $3)
               ON CONFLICT (first_day, last_day) DO UPDATE SET name = $1 RETURNING id""",
            holiday.name,
            holiday.first_day,
            last_day,
        )
    )


async def remove(conn: Connection, scope: Scope, holiday_id: int) -> Record:
    scope.require(Permission.CLOSURES_EDIT)
    if removed := await conn.fetchrow("DELETE FROM holidays WHERE id = $1 RETURNING *", holiday_id):
        return removed
    raise NotFoundError(N_("There is no such holiday. It may have been removed already."))


async def since(conn: Connection, day: date) -> list[Holiday]:
    rows = await conn.fetch(
        """SELECT *, ARRAY(SELECT DISTINCT date FROM sessions WHERE status = 'scheduled'
                           AND date BETWEEN greatest(first_day, $1) AND last_day ORDER BY date)
                           AS session_days
           FROM holidays WHERE last_day >= $1 ORDER BY first_day""",
        day,
    )
    return [Holiday(**row) for row in rows]


async def among(conn: Connection, days: Collection[date]) -> dict[date, str | None]:
    """Those of the days that are holidays, with their names, or on which the whole school closed."""
    rows = await conn.fetch(
        """SELECT day AS date, NULL AS name FROM unnest($1::date[]) day
           JOIN closures ON day BETWEEN date AND last_date AND course_ids IS NULL AND reversed_at IS NULL
           UNION ALL
           SELECT day, name FROM unnest($1::date[]) day JOIN holidays ON day BETWEEN first_day AND last_day
           ORDER BY name NULLS FIRST""",
        days,
    )
    return {row["date"]: row["name"] for row in rows}
