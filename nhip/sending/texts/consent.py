"""Records who has agreed to texts, and decides which numbers may get one.

An answer is one person's, for one number. It counts only while they have that number.
"""

from collections.abc import Collection, Mapping
from datetime import datetime
from enum import StrEnum
from typing import NamedTuple

from nhip.base import phones
from nhip.base.db import Connection, changed
from nhip.config.secrets import Secrets
from nhip.sending.context import SendingContext
from nhip.sending.texts import numbers
from nhip.sending.texts.failures import Failure

# An old spreadsheet must not start the texts to someone who asked to be forgotten.
_COUNTS = "NOT (n.was_erased AND c.source = 'import')"
_ANSWERS = f"text_consents c JOIN phone_numbers n ON n.id = c.number_id AND {_COUNTS}"
GRANTED = f"(SELECT c.granted FROM {_ANSWERS} WHERE c.person_id = {{0}}.id AND n.number = {{0}}.phone)".format
"""Given the alias of a row of `people`, SQL for their answer, or null."""


class Source(StrEnum):
    IMPORT = "import"
    OFFICE = "office"
    GUARDIAN = "guardian"


class Consent(NamedTuple):
    number: str
    granted: bool
    source: Source
    at: datetime
    actor: str


async def record(
    conn: Connection,
    secrets: Secrets,
    answers: Mapping[str, bool],
    source: Source,
    *,
    actor: str,
    now: datetime,
) -> int:
    """Records answers by person, for the numbers that they have now. Returns how many changed.

    A file never replaces what the office or the guardian said, and nothing here lifts a STOP.
    """
    async with conn.transaction():
        people = await conn.fetch(
            "SELECT id, phone FROM people WHERE id = ANY($1) AND phone IS NOT NULL", list(answers)
        )
        ids = await numbers.ensure(conn, secrets, [phone for _, phone in people])
        status = await conn.execute(
            """INSERT INTO text_consents AS c (person_id, number_id, granted, source, at, actor)
               SELECT *, $4, $5, $6 FROM unnest($1::text[], $2::bigint[], $3::boolean[])
               ON CONFLICT (person_id, number_id) DO UPDATE
               SET granted = excluded.granted, source = $4, at = $5, actor = $6
               WHERE $4 <> 'import' OR c.source = 'import' AND c.granted <> excluded.granted""",
            [person_id for person_id, _ in people],
            [ids[phone] for _, phone in people],
            [answers[person_id] for person_id, _ in people],
            *(source, now, actor),
        )
    return changed(status)


async def of_people(conn: Connection, ids: Collection[str]) -> dict[str, Consent]:
    rows = await conn.fetch(
        f"""SELECT p.id, n.number, c.granted, c.source, c.at, c.actor
            FROM {_ANSWERS} JOIN people p ON p.id = c.person_id AND p.phone = n.number
            WHERE p.id = ANY($1)""",
        ids,
    )
    return {row[0]: Consent(row[1], row[2], Source(row[3]), row[4], row[5]) for row in rows}


async def obstacles(
    conn: Connection, context: SendingContext, wanted: Collection[str], *, to_staff: bool = False
) -> dict[str, Failure | None]:
    """By number, why it may not be texted, or None. Staff ask for their own texts, and need no answer.

    Where people share a number, the newest answer counts. A file's comes last, and of two at once the no.
    """
    rows = await conn.fetch(
        f"""SELECT wanted.number, n.is_stopped,
                   (SELECT c.granted FROM text_consents c JOIN people p ON p.id = c.person_id
                    WHERE c.number_id = n.id AND p.phone = n.number AND p.status = 'active' AND {_COUNTS}
                    ORDER BY c.source = 'import', c.at DESC, c.granted LIMIT 1)
            FROM unnest($1::text[], $2::bytea[]) AS wanted (number, number_hash)
            LEFT JOIN phone_numbers n USING (number_hash)""",
        list(wanted),
        [numbers.hashed(context.secrets, number) for number in wanted],
    )
    countries = context.config.sms.countries or (context.config.school.phone_region,)

    def obstacle(number: str, is_stopped: bool | None, granted: bool | None) -> Failure | None:
        if is_stopped:
            return Failure.STOPPED
        if not (granted or to_staff):
            return Failure.NO_CONSENT
        country = phones.country(number)
        return None if country and country in countries else Failure.COUNTRY

    return {row[0]: obstacle(*row) for row in rows}
