"""Mails a mentor of an absence that was marked on the day itself. Writes `absence_mails`.

What she should know is compared with what she was mailed. So a second call sends nothing, and a session's new
mentor is told as the first one was.
"""

from collections import defaultdict
from collections.abc import Sequence
from datetime import date, datetime
from uuid import uuid4

from asyncpg import Record

from nhip.base.db import Connection
from nhip.calendar import letters
from nhip.calendar.absences.reading import COVERED, MENTORS_NOTE, STANDS, TEACHER_ADDRESS
from nhip.calendar.items import WITHOUT_LINKS, Item, Via
from nhip.config import Config, placeholders
from nhip.mail.letter import Letter
from nhip.members import settings
from nhip.sending import outbox, stop_all

TEMPLATE = "absence_notice"
SWITCH = "mentor_tools"

_OUTDATED = f"""
SELECT job FROM outbox o WHERE template = '{TEMPLATE}' AND letter IS NOT NULL AND {outbox.UNDER_WAY} AND (
    SELECT bool_and(m.says_absent = (
        SELECT bool_or({STANDS}) FROM {COVERED}
        WHERE (s.id, s.date, a.learner_id) = (m.session_id, m.day, m.learner_id)
          AND {TEACHER_ADDRESS} = m.address_id) IS TRUE)
    FROM absence_mails m WHERE m.job = o.job) IS NOT TRUE"""
_TODAY = f"""
WITH marked AS (
    SELECT s.id AS session_id, a.learner_id, learner.name AS learner_name, bool_or({STANDS}) AS is_absent,
           bool_or({STANDS} AND a.marked_at >= $2) AS is_new, bool_or(a.taken_back) AS was_taken_back,
           array_remove(array_agg({MENTORS_NOTE} ORDER BY a.id) FILTER (WHERE {STANDS}), NULL) AS notes
    FROM {COVERED} WHERE a.last_day >= $1 AND s.date = $1 GROUP BY 1, 2, 3
)
SELECT marked.*, {WITHOUT_LINKS}, told.says_absent, told.is_lost, addresses.id AS address_id,
       public_id, email, teacher.name, teacher.given_name, teacher.locale, teacher.timezone
FROM marked
JOIN LATERAL (SELECT * FROM calendar_items WHERE type = 'session' AND id = session_id LIMIT 1) i ON true
JOIN people teacher ON teacher.id = i.mentor_id
JOIN addresses ON addresses.id = {TEACHER_ADDRESS} AND email IS NOT NULL
LEFT JOIN LATERAL (
    SELECT says_absent, {outbox.WHY_UNSENT} IS NOT NULL AS is_lost
    FROM absence_mails m JOIN outbox o USING (job, address_id)
    WHERE (m.session_id, m.learner_id, m.day, m.address_id)
          = (marked.session_id, marked.learner_id, $1, addresses.id)
    ORDER BY m.id DESC LIMIT 1) told ON true
ORDER BY i.start_time, i.id"""


async def follow(conn: Connection, config: Config, now: datetime) -> None:
    """Queues what is owed for today. The caller has waited for writers."""
    await withdraw_outdated(conn)
    today = config.school.day_of(now)
    query = "SELECT EXISTS (SELECT FROM absences WHERE last_day >= $1 AND first_day <= $1)"
    if (
        not await conn.fetchval(query, today)
        or not (await settings.read_or_fail(conn, config)).mentor_tools
        or await stop_all.is_active(conn)
    ):
        return
    mails: dict[tuple[int, str, bool], list[Record]] = defaultdict(list)
    for row in await conn.fetch(_TODAY, today, config.school.at(today)):
        if _is_news(row) and _item(config, row).appointment.span.ends_at > now:
            mails[row["address_id"], row["learner_id"], row["is_absent"]].append(row)
    for rows in mails.values():
        await _queue(conn, config, rows, now)


async def withdraw_outdated(conn: Connection) -> None:
    """Stops each mail that has not gone and is no longer true, or no longer for that address."""
    for (job,) in await conn.fetch(_OUTDATED):
        if await outbox.cancel(conn, job):
            await conn.execute("DELETE FROM absence_mails WHERE job = $1", job)


async def purge(conn: Connection, before: date) -> None:
    await conn.execute("DELETE FROM absence_mails WHERE day < $1", before)


def _is_news(row: Record) -> bool:
    if row["is_absent"]:
        return bool(row["is_new"] and not row["says_absent"])
    return bool(row["was_taken_back"] and row["says_absent"] and not row["is_lost"])


def _item(config: Config, row: Record) -> Item:
    return Item.of(row, config.school.zone, Via.MENTOR)


async def _queue(conn: Connection, config: Config, rows: Sequence[Record], now: datetime) -> None:
    """One mail, about one learner and the mentor's sessions of today that this learner has."""
    first, items, job = rows[0], [_item(config, row) for row in rows], f"{TEMPLATE}:{uuid4().hex}"
    data = {
        "learner": first["learner_name"] or first["learner_id"],
        "is_absent": first["is_absent"],
        "sessions": [
            {
                "title": item.title_for(Via.MENTOR).worded(config.school.locale_for(first["locale"])),
                "now": letters.describe(config, item.appointment, first["timezone"]),
            }
            for item in items
        ],
        "notes": list(dict.fromkeys(note for row in rows for note in row["notes"] or ())),
        "page_url": None if placeholders.in_mailed_links(config) else f"{config.school.public_url}/teaching",
    }
    await outbox.enqueue(
        conn,
        job,
        [Letter(TEMPLATE, letters.recipient_of(first), data, sender="learning")],
        now=now,
        useful_until=max(item.appointment.span.ends_at for item in items),
        switch=SWITCH,
    )
    await conn.execute(
        """INSERT INTO absence_mails (job, address_id, learner_id, day, says_absent, session_id)
           SELECT $1, $2, $3, $4, $5, unnest($6::text[])""",
        *(job, first["address_id"], first["learner_id"], first["date"], first["is_absent"]),
        [item.id for item in items],
    )
