"""Queues the calendar's mail, and writes `calendar_mails`: what each mail told an address of each item.

An address believes the last mail that it may have got. However a mail is lost, `take_back_unsent` learns of
it from the outbox, and the address is owed its news again.
"""

from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Literal, NamedTuple
from uuid import uuid4

from asyncpg import Record

from nhip.base.db import Connection
from nhip.calendar.items import Appointment, ItemType
from nhip.mail.letter import Letter
from nhip.sending import outbox

JOBS = "calendar:"
# A class reminder expires on the eve of its sessions, and other mail once its items are over.
_MATTERS_AFTER_EXPIRY = timedelta(days=2)

Part = Literal["begins", "ends", "promoted"]
"""News of the reader's own part in an item: teaching that begins or ends, or a seat that opened."""
Loss = Literal["withdrawn", "stopped", "undeliverable"]


@dataclass(frozen=True, slots=True)
class Told:
    appointment: Appointment
    moves: int
    reminded: bool
    lost: Loss | None
    """Why a newer mail never went. What was withdrawn is sent afresh unasked."""
    part: Part | None
    """What the lost mail said of the reader's part."""
    closure_job: str | None
    """The job of the lost mail, if that told of a closure or its reversal."""


class Line(NamedTuple):
    """What a mail says of one item."""

    item: Record
    appointment: Appointment
    before: Appointment | None = None
    reminds: bool = False
    part: Part | None = None


class CalendarMail(NamedTuple):
    letter: Letter
    lines: Sequence[Line]

    @property
    def address_id(self) -> int:
        return self.letter.recipient.address_id

    @property
    def subjects(self) -> list[str]:
        return [f"{line.item['type']}:{line.item['id']}" for line in self.lines]


def new_job(cause: str) -> str:
    return f"{JOBS}{cause}:{uuid4().hex}"


async def read(conn: Connection, item_type: ItemType, ids: Collection[str]) -> dict[tuple[str, int], Told]:
    """By item and address."""
    rows = await conn.fetch(
        "SELECT * FROM calendar_mails WHERE type = $1 AND id = ANY ($2) ORDER BY number", item_type, ids
    )
    found: dict[tuple[str, int], Told] = {}
    for row in rows:
        key = row["id"], row["address_id"]
        found[key] = _after(found.get(key), row)
    return found


def _after(past: Told | None, row: Record) -> Told:
    appointment = Appointment.from_json(row["appointment"])
    if not row["lost"]:
        return Told(appointment, row["moves"], row["reminded"], None, None, None)
    closure_job = (row["job"] or new_job("sessions")) if row["is_closure"] else None
    if past and past.lost:
        # Each lost mail built on the one before, so the first says what the address believes.
        part, closure_job = past.part or row["part"], closure_job or past.closure_job
        return Told(past.appointment, past.moves, past.reminded, row["lost"], part, closure_job)
    reminded = past.reminded if past else row["reminded"]
    return Told(appointment, row["moves"], reminded, row["lost"], row["part"], closure_job)


async def send(
    conn: Connection,
    job: str,
    mails: Sequence[CalendarMail],
    now: datetime,
    *,
    switch: str | None = "calendar_mail",
    takes_day: bool = True,
    useful_until: datetime | None = None,
) -> None:
    """Puts the mails in the outbox, where by default they wait until the last of their items is over."""
    if not mails:
        return
    lines = [(mail, line) for mail in mails for line in mail.lines]
    useful_until = useful_until or max(
        each.span.ends_at for _, line in lines for each in (line.appointment, line.before) if each
    )
    await outbox.enqueue(
        conn,
        job,
        [mail.letter for mail in mails],
        now=now,
        useful_until=useful_until,
        switch=switch,
        takes_day=takes_day,
        subjects={mail.address_id: mail.subjects for mail in mails},
    )
    await record(conn, job, mails, is_closure=switch is None)


async def record(
    conn: Connection, job: str, mails: Sequence[CalendarMail], *, is_closure: bool = False
) -> None:
    """Notes what the job's mails say."""
    await conn.execute(
        """
        INSERT INTO calendar_mails
            (type, id, address_id, appointment, moves, reminded, replaceable, replaces, part, job, is_closure)
        SELECT *, $2, $3 FROM jsonb_to_recordset($1) AS line (
            type text, id text, address_id bigint, appointment jsonb, moves int, reminded boolean,
            replaceable boolean, replaces jsonb, part text)
        """,
        [
            {
                "type": line.item["type"],
                "id": line.item["id"],
                "address_id": mail.address_id,
                "appointment": line.appointment.to_json(),
                "moves": line.item["moves"],
                "reminded": line.reminds,
                "replaceable": replaceable,
                "replaces": line.before and line.before.to_json(),
                "part": line.part,
            }
            for mail in mails
            # A substitute's coming or going counts as a move, which no other change of part does.
            for replaceable in [all(not line.part or line.item.get("substitution") for line in mail.lines)]
            for line in mail.lines
        ],
        job,
        is_closure,
    )


async def forget(conn: Connection, job: str, address_id: int) -> None:
    """Forgets what a mail said that reached nobody, and that will be written afresh."""
    await conn.execute("DELETE FROM calendar_mails WHERE job = $1 AND address_id = $2", job, address_id)


async def withdraw(conn: Connection, mails: Iterable[tuple[str, int]]) -> None:
    """Withdraws each mail, given by its job and its address, unless it has gone."""
    jobs = defaultdict(set)
    for job, address_id in mails:
        jobs[job].add(address_id)
    for job, address_ids in jobs.items():
        await outbox.withdraw(conn, job, address_ids)


async def withdraw_outdated(conn: Connection, item_type: ItemType, ids: Collection[str]) -> None:
    """Withdraws mail about items that have moved since."""
    rows = await conn.fetch(
        """SELECT DISTINCT job, address_id FROM calendar_mails m JOIN calendar_revisions r USING (type, id)
           WHERE type = $1 AND id = ANY ($2) AND m.moves < r.moves AND job IS NOT NULL AND replaceable
             AND lost IS NULL""",
        item_type,
        ids,
    )
    await withdraw(conn, ((row[0], row[1]) for row in rows))


async def take_back_unsent(conn: Connection, now: datetime) -> list[Record]:
    """Undoes what lost mail said. Returns the type, id and job of each line that is to be sent afresh."""
    owed: list[Record] = []
    while lines := await _take_back(conn, now):
        owed += [line for line in lines if line["why"] == "withdrawn"]
        # What waits behind a lost mail was written for someone who had read it.
        behind = await conn.fetch(
            """SELECT later.job, later.address_id FROM calendar_mails m
               JOIN calendar_mails later USING (type, id, address_id)
               WHERE m.number = ANY ($1) AND later.number > m.number AND later.lost IS NULL""",
            [line["number"] for line in lines],
        )
        await withdraw(conn, ((row[0], row[1]) for row in behind))
    return owed + await _follow_moves(conn)


async def _take_back(conn: Connection, now: datetime) -> list[Record]:
    unsent = await conn.fetch(
        f"""SELECT job, address_id, {outbox.WHY_UNSENT} FROM outbox o
            WHERE useful_until > $1 AND starts_with(job, $2) AND {outbox.WHY_UNSENT} IS NOT NULL""",
        now - _MATTERS_AFTER_EXPIRY,
        JOBS,
    )
    if not unsent:
        return []
    # A reminder is no news, and leaves nothing behind. One that cannot be delivered is not tried again.
    return await conn.fetch(
        """
        WITH unsent AS (
            SELECT number, why, replaces IS NOT NULL OR part IS NOT NULL AS is_news
            FROM unnest($1::text[], $2::bigint[], $3::text[]) AS row (job, address_id, why)
            JOIN calendar_mails USING (job, address_id) WHERE lost IS NULL
        ), news AS (
            UPDATE calendar_mails m
            SET lost = why, appointment = coalesce(replaces, appointment), reminded = false
            FROM unsent WHERE m.number = unsent.number AND is_news RETURNING m.number, type, id, job, why
        ), reminders AS (
            DELETE FROM calendar_mails m USING unsent
            WHERE m.number = unsent.number AND NOT is_news AND why <> 'undeliverable'
            RETURNING m.number, type, id, job, why
        )
        TABLE news UNION ALL TABLE reminders
        """,
        *zip(*unsent, strict=True),
    )


async def _follow_moves(conn: Connection) -> list[Record]:
    """Someone who has left an address is owed its lost news at their new one, unless that has had it."""
    rows = await conn.fetch(
        """INSERT INTO calendar_mails
               (type, id, address_id, appointment, moves, reminded, job, part, is_closure, lost)
           SELECT m.type, m.id, p.address_id, m.appointment, m.moves, false, m.job, m.part, m.is_closure,
                  CASE m.lost WHEN 'stopped' THEN 'stopped' ELSE 'withdrawn' END
           FROM calendar_mails m JOIN former_addresses former USING (address_id)
           JOIN people p ON p.id = former.person_id AND p.address_id IS NOT NULL
           WHERE m.lost IS NOT NULL AND NOT EXISTS (
               SELECT FROM calendar_mails new
               WHERE (new.type, new.id, new.address_id) = (m.type, m.id, p.address_id)
                 AND (new.moves >= m.moves OR new.lost IS NOT NULL))
             AND EXISTS (
                 SELECT FROM calendar_items i WHERE (i.type, i.id) = (m.type, m.id) AND (
                     m.part = 'ends' OR i.mentor_id = p.id
                     OR p.id IN (SELECT person_id FROM course_followers
                                 WHERE course_id = i.course_id AND i.date <@ days)
                     OR i.type = 'event'
                        AND p.id IN (SELECT person_id FROM registrations WHERE event_id = i.id)))
           ORDER BY m.number RETURNING type, id, job, lost"""
    )
    return [row for row in rows if row["lost"] == "withdrawn"]


async def share_reminders(conn: Connection, old: int, new: int) -> None:
    """Counts the reminders that have gone to one address as had by another, which the same person reads."""
    await conn.execute(
        f"""INSERT INTO calendar_mails (type, id, address_id, appointment, moves, reminded)
            SELECT type, m.id, $2, appointment, moves, reminded
            FROM calendar_mails m LEFT JOIN outbox o USING (job, address_id)
            WHERE m.address_id = $1 AND type = 'event' AND lost IS NULL AND {outbox.UNDER_WAY} IS NOT true
              AND {outbox.WHY_UNSENT} IS NULL AND NOT EXISTS (
                  SELECT FROM calendar_mails WHERE (type, id, address_id) = (m.type, m.id, $2))
            ORDER BY number""",
        old,
        new,
    )


async def withdrawn(conn: Connection, item_type: ItemType) -> list[str]:
    """The items of which some address is to be told afresh."""
    query = "SELECT DISTINCT id FROM calendar_mails WHERE type = $1 AND lost = 'withdrawn'"
    return [item_id for (item_id,) in await conn.fetch(query, item_type)]


async def settle(
    conn: Connection, item_type: ItemType, ids: Collection[str], settled: Collection[tuple[str, int]]
) -> None:
    """Forgets lost mail that has been replaced or needs no replacement, given by item and address.

    The rest of these items' lost mail stays owed, but goes only with further news or when someone asks.
    """
    await conn.execute(
        """DELETE FROM calendar_mails WHERE type = $1 AND lost IS NOT NULL
           AND (id, address_id) IN (SELECT * FROM unnest($2::text[], $3::bigint[]))""",
        item_type,
        [item_id for item_id, _ in settled],
        [address_id for _, address_id in settled],
    )
    await conn.execute(
        "UPDATE calendar_mails SET lost = 'stopped' WHERE type = $1 AND id = ANY ($2) AND lost = 'withdrawn'",
        item_type,
        ids,
    )


async def forget_lost(conn: Connection, job: str, address_id: int) -> None:
    """Forgets one lost mail, which is being sent anew."""
    query = "DELETE FROM calendar_mails WHERE job = $1 AND address_id = $2 AND lost IS NOT NULL"
    await conn.execute(query, job, address_id)


async def forget_before(conn: Connection, moment: datetime) -> None:
    await conn.execute(
        """DELETE FROM calendar_mails m USING calendar_revisions r
           WHERE (r.type, r.id) = (m.type, m.id) AND (m.appointment ->> 'ends_at')::timestamptz < $1
             AND (r.appointment ->> 'ends_at')::timestamptz < $1""",
        moment,
    )
