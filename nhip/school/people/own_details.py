"""Lets an adult correct her own phone and language. They count as set by hand, which imports respect."""

from datetime import date
from typing import NamedTuple

from pydantic import BaseModel, Field

from nhip.base.db import Connection
from nhip.base.errors import ConflictError
from nhip.base.i18n import N_
from nhip.calendar.viewers import IS_ACCOUNT
from nhip.members.minors import is_minor
from nhip.runtime import Runtime
from nhip.school.edits import Edit
from nhip.school.entities.people import PEOPLE
from nhip.school.people import texting
from nhip.sending.texts import consent


class Adult(NamedTuple):
    id: str
    name: str | None
    phone: str | None
    locale: str | None


class Correction(BaseModel):
    """The `people` entity checks the values. One that is left out is kept."""

    phone: str | None = Field(None, max_length=40)
    locale: str | None = None
    texts: bool = False
    """She wants texts at this number."""


async def adults_at(conn: Connection, address_id: int, today: date) -> list[Adult]:
    rows = await conn.fetch(
        f"""SELECT id, name, phone, locale FROM people p
            WHERE address_id = $1 AND {IS_ACCOUNT} AND NOT {is_minor("$2")} ORDER BY id""",
        address_id,
        today,
    )
    return [Adult(*row) for row in rows]


async def owner(conn: Connection, address_id: int, today: date) -> Adult:
    """A login is an address's, so where adults share one it does not say whose details are her own."""
    adults = await adults_at(conn, address_id, today)
    if len(adults) != 1:
        raise ConflictError(N_("Only the office can change the details of those who use this email address."))
    return adults[0]


async def correct(edit: Edit, runtime: Runtime, address_id: int, correction: Correction) -> None:
    today = edit.config.school.day_of(edit.now)
    before = await owner(edit.conn, address_id, today)
    values = correction.model_dump(include={"phone", "locale"}, exclude_unset=True)
    if (await edit.upsert(PEOPLE, values | {"id": before.id})).wrote:
        await edit.finish("person.changed", before.id, {})
    phone = (await owner(edit.conn, address_id, today)).phone
    if not (phone and runtime.config.sms.provider):
        return
    earlier = (await consent.of_people(edit.conn, [before.id])).get(before.id)
    # A box left empty is no refusal, which would also silence whoever shares the number. It only ends a yes
    # that she gave when she had this number before.
    if correction.texts or (phone != before.phone and earlier and earlier.granted):
        await texting.record_own(edit.conn, runtime, address_id, before.id, phone, correction.texts)
