"""Says whether people can be texted, and records the office's answers and their own."""

from collections.abc import Collection
from datetime import datetime
from enum import StrEnum
from typing import NamedTuple

from nhip.base.db import Connection
from nhip.base.errors import ConflictError
from nhip.base.i18n import N_
from nhip.base.permissions import Permission, Scope
from nhip.calendar.viewers import IS_ACCOUNT
from nhip.members.minors import is_minor
from nhip.runtime import Runtime
from nhip.sending.texts import consent, providers
from nhip.sending.texts.consent import Consent, Source
from nhip.sending.texts.failures import Failure

NUMBER_CHANGED = N_("The phone number was changed while your page was open. Look at it again first.")


class TextStanding(StrEnum):
    TEXTED = "texted"
    NO_PHONE = "no_phone"
    INACTIVE = "inactive"
    STOPPED = "stopped"
    UNASKED = "unasked"
    DECLINED = "declined"
    DECLINED_BY_OTHER = "declined_by_other"
    """Someone else who has the number said no."""
    COUNTRY = "country"


class Textable(NamedTuple):
    id: str
    name: str | None
    phone: str | None
    standing: TextStanding
    answer: Consent | None
    """Their own, which that of someone else at the number may outweigh."""


class Recorded(NamedTuple):
    changed: list[str]
    without_phone: int
    declined: int
    """Those who stay as they are, since the number's owner said no herself."""


async def of_people(
    conn: Connection, runtime: Runtime, scope: Scope, ids: Collection[str]
) -> dict[str, Textable]:
    """Empty if the school has no texts."""
    scope.require(Permission.PEOPLE_READ)
    return await _read(conn, runtime, "p.id = ANY($1)", list(ids))


async def of_address(conn: Connection, runtime: Runtime, address_id: int, now: datetime) -> list[Textable]:
    """The adults who sign in with it."""
    adults = f"p.address_id = $1 AND {IS_ACCOUNT} AND NOT {is_minor('$2')}"
    return list((await _read(conn, runtime, adults, address_id, runtime.config.school.day_of(now))).values())


async def _read(conn: Connection, runtime: Runtime, condition: str, *args: object) -> dict[str, Textable]:
    if not runtime.config.sms.provider:
        return {}
    people = await conn.fetch(
        f"SELECT id, name, phone, status = 'active' AS is_active FROM people p WHERE {condition} ORDER BY id",
        *args,
    )
    answers = await consent.of_people(conn, [row["id"] for row in people])
    obstacles = await consent.obstacles(conn, runtime, {row["phone"] for row in people if row["phone"]})

    def standing(phone: str | None, is_active: bool, answer: Consent | None) -> TextStanding:
        if not phone:
            return TextStanding.NO_PHONE
        if not is_active:
            return TextStanding.INACTIVE
        if (obstacle := obstacles[phone]) is not Failure.NO_CONSENT:
            return TextStanding(obstacle.value) if obstacle else TextStanding.TEXTED
        if answer is None:
            return TextStanding.UNASKED
        return TextStanding.DECLINED_BY_OTHER if answer.granted else TextStanding.DECLINED

    return {
        id: Textable(id, name, phone, standing(phone, is_active, answers.get(id)), answers.get(id))
        for id, name, phone, is_active in people
    }


async def record_for_one(
    conn: Connection, runtime: Runtime, scope: Scope, person_id: str, number: str, granted: bool
) -> None:
    """Records what someone told the office, which may reverse what she said on her own page."""
    scope.require(Permission.PEOPLE_EDIT)
    await _lock_number(conn, person_id, number)
    await _record(conn, runtime, [person_id], granted, Source.OFFICE, scope.actor)


async def record_for_many(
    conn: Connection, runtime: Runtime, scope: Scope, ids: Collection[str], granted: bool
) -> Recorded:
    """A tick in a list is no word from the family, so it leaves alone a number whose owner said no."""
    scope.require(Permission.PEOPLE_EDIT)
    # Locked, so that a no which arrives now is either seen or comes later.
    people = await conn.fetch(
        """SELECT id, phone FROM people
           WHERE id = ANY($1) OR phone IN (SELECT phone FROM people WHERE id = ANY($1))
           ORDER BY id FOR NO KEY UPDATE""",
        list(ids),
    )
    answers = await consent.of_people(conn, [id for id, _ in people])
    own_noes = {one.number for one in answers.values() if one.source is Source.GUARDIAN and not one.granted}
    chosen = {id: phone for id, phone in people if id in ids}
    free = [id for id, phone in chosen.items() if phone and phone not in own_noes]
    # Their own yes keeps its source. A file's answer becomes the office's, which no later file changes.
    changed = [
        id
        for id in free
        if id not in answers or answers[id].granted != granted or answers[id].source is Source.IMPORT
    ]
    await _record(conn, runtime, changed, granted, Source.OFFICE, scope.actor)
    with_phone = sum(map(bool, chosen.values()))
    return Recorded(changed, len(chosen) - with_phone, with_phone - len(free) if granted else 0)


async def record_own(
    conn: Connection, runtime: Runtime, address_id: int, person_id: str, number: str, granted: bool
) -> None:
    adults = await of_address(conn, runtime, address_id, await runtime.clock.now(conn))
    if person_id not in {one.id for one in adults}:
        raise ConflictError(NUMBER_CHANGED)
    await _lock_number(conn, person_id, number)
    await _record(conn, runtime, [person_id], granted, Source.GUARDIAN, person_id)


async def _lock_number(conn: Connection, person_id: str, number: str) -> None:
    """An answer is for the number that the page showed."""
    if await conn.fetchval("SELECT phone FROM people WHERE id = $1 FOR NO KEY UPDATE", person_id) != number:
        raise ConflictError(NUMBER_CHANGED)


async def _record(
    conn: Connection, runtime: Runtime, ids: Collection[str], granted: bool, source: Source, actor: str
) -> None:
    providers.of(runtime.config)
    answers, now = dict.fromkeys(ids, granted), await runtime.clock.now(conn)
    await consent.record(conn, runtime.secrets, answers, source, actor=actor, now=now)
