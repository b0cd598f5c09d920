"""Reads the agenda: sessions and events, scoped by the viewer's relations and nothing else."""

from collections.abc import Sequence
from dataclasses import replace
from datetime import tzinfo

from asyncpg import Record

from nhip.base.db import Connection
from nhip.calendar import event_groups
from nhip.calendar.items import WITH_LINKS, WITHOUT_LINKS, Item, Learner, Via
from nhip.calendar.times import DAY, EVENT_ENDS, Span
from nhip.calendar.viewers import IS_ACCOUNT, MAY_TEACH

_AGENDA = f"""
WITH me AS (
    SELECT p.id, {MAY_TEACH} AS may_teach FROM people p WHERE p.address_id = $1 AND {IS_ACCOUNT}
), mine AS (
    SELECT 'session' AS type, s.id, f.via, f.learner_id, f.learner_name, NULL::int AS seats
    FROM course_followers f JOIN sessions s USING (course_id)
    WHERE f.person_id = ANY (ARRAY(SELECT id FROM me)) AND s.date BETWEEN $2 AND $3 AND s.date <@ f.days
    UNION ALL
    SELECT 'session', i.id, 'mentor', NULL, NULL, NULL
    FROM me JOIN calendar_items i ON i.mentor_id = me.id
    WHERE me.may_teach AND i.type = 'session' AND i.date BETWEEN $2 AND $3
      -- Adds no rule: it lets the two mentor indexes narrow the search.
      AND i.course_id = ANY (ARRAY(
          SELECT id FROM courses WHERE mentor_id = me.id
          UNION SELECT course_id FROM sessions WHERE mentor_id = me.id AND date BETWEEN $2 AND $3))
    UNION ALL
    SELECT 'event', e.id, 'registered', NULL, NULL, sum(r.seats)::int
    FROM me JOIN registrations r ON r.person_id = me.id JOIN events e ON e.id = r.event_id
    WHERE r.status = 'registered' AND e.status <> 'draft' AND {EVENT_ENDS} >= $4
      AND (e.group_id IS NULL OR e.group_id = ANY ($5))
    GROUP BY e.id
)
SELECT {{columns}}, mine.via, mine.learner_id, mine.learner_name, mine.seats, p.name AS mentor_name,
       r.sequence, r.modified_at, (SELECT count(*) > 1 FROM me) AS address_is_shared
FROM mine
JOIN LATERAL (SELECT * FROM calendar_items WHERE type = mine.type AND id = mine.id LIMIT 1) i ON true
LEFT JOIN calendar_revisions r ON (r.type, r.id) = (i.type, i.id)
LEFT JOIN people p ON p.id = i.mentor_id AND {MAY_TEACH}
"""


async def read(
    conn: Connection, address_id: int, window: Span, zone: tzinfo, *, with_links: bool = True
) -> list[Item]:
    """Every item of the address's accounts that overlaps the window, once, in order of time."""
    # A day's margin takes in what began before the window and runs into it.
    since = window.starts_at - DAY
    first, last = since.astimezone(zone).date() - DAY, window.ends_at.astimezone(zone).date()
    ways: dict[tuple[str, str], list[Record]] = {}
    query = _AGENDA.format(columns=WITH_LINKS if with_links else WITHOUT_LINKS)
    groups = await event_groups.of_address(conn, address_id)
    for row in await conn.fetch(query, address_id, first, last, since, groups):
        ways.setdefault((row["type"], row["id"]), []).append(row)
    items = (_item(rows, zone) for rows in ways.values())
    return sorted(
        (item for item in items if item.appointment.span.overlaps(window)),
        key=lambda item: (item.appointment.span.starts_at, item.type, item.id),
    )


def learners_in(rows: Sequence[Record]) -> tuple[Learner, ...]:
    learners = {Learner(row["learner_id"], row["learner_name"]) for row in rows if row["learner_id"]}
    return tuple(sorted(learners, key=lambda learner: (learner.name or "", learner.id)))


def _item(rows: Sequence[Record], zone: tzinfo) -> Item:
    found = {row["via"] for row in rows}
    item = Item.of(rows[0], zone, next(via for via in Via if via in found), learners_in(rows))
    return replace(item, teaches=Via.MENTOR in found)
