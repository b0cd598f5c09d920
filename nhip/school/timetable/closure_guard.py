"""Keeps a file or a program from undoing a closure that stands."""

from collections.abc import Collection, Sequence
from datetime import date

from asyncpg import Record

from nhip.base.i18n import N_
from nhip.school.batch import Batch
from nhip.school.timetable import closures

# An absence that left her some sessions of a day says nothing about further ones.
_IS_OFF_THAT_DAY = """NOT EXISTS (
    SELECT FROM calendar_items other WHERE other.type = 'session' AND other.status = 'scheduled'
      AND other.mentor_id = c.mentor_id AND other.date = s.date {})"""


async def uphold(batch: Batch, mentor: str) -> None:
    """Mends staged sessions that would be on in closed days, or go back to a mentor who is away.

    `mentor` is SQL for the mentor_id that a staged session would get.
    """
    today = batch.config.school.day_of(batch.now)
    if await closures.standing(batch.conn, today):
        await _keep_cancelled(batch, today, mentor)
        await _keep_substitutes(batch, mentor)


async def cancel_arrivals(batch: Batch, session_ids: Collection[str]) -> None:
    """Cancels those that weekly runs have put in a class's closed days, or in their mentor's absence."""
    held = await batch.conn.fetch(
        f"""SELECT s.id, c.id AS closure_id FROM closures c
            JOIN calendar_items s ON s.date BETWEEN greatest(c.date, $1) AND c.last_date
            WHERE c.reversed_at IS NULL AND s.type = 'session' AND s.id = ANY ($2) AND s.status = 'scheduled'
              AND CASE WHEN c.is_absence THEN s.mentor_id = c.mentor_id
                            AND {_IS_OFF_THAT_DAY.format("AND other.id <> ALL ($2)")}
                       ELSE s.course_id = ANY (c.course_ids) END""",
        batch.config.school.day_of(batch.now),
        session_ids,
    )
    if held:
        await _hold(batch, held, "sessions")
        batch.report.warn(
            N_("Sessions that stay cancelled, as their mentor is away or their class is closed: %(count)s."),
            count=len({row["id"] for row in held}),
        )


async def _hold(batch: Batch, held: Sequence[Record], table: str) -> None:
    """Cancels them in this table, and leaves them for their closures' reversal to put on."""
    for closure_id in {row["closure_id"] for row in held}:
        own = [row["id"] for row in held if row["closure_id"] == closure_id]
        await closures.hold(batch.conn, await closures.get(batch.conn, closure_id), own)
    await batch.conn.execute(
        f"UPDATE {table} SET status = 'cancelled' WHERE id = ANY ($1)", [row["id"] for row in held]
    )


async def _keep_cancelled(batch: Batch, today: date, mentor: str) -> None:
    held = await batch.conn.fetch(
        f"""SELECT s.line, s.id, c.id AS closure_id
            FROM {batch.table} s LEFT JOIN sessions t USING (id)
            JOIN closures c ON c.reversed_at IS NULL AND s.date BETWEEN greatest(c.date, $1) AND c.last_date
            WHERE coalesce(s.status, t.status, 'scheduled') = 'scheduled'
              -- One that is on in those days already was put there knowingly.
              AND (t.status = 'scheduled' AND t.date BETWEEN c.date AND c.last_date) IS NOT true
              AND CASE WHEN c.is_absence
                       THEN (t.status = 'cancelled' AND s.id = ANY (c.session_ids || c.held_ids))
                            OR (c.mentor_id = coalesce({mentor}, (
                                    SELECT mentor_id FROM courses WHERE id = s.course_id))
                                AND {_IS_OFF_THAT_DAY.format("")})
                       ELSE c.course_ids IS NULL OR s.course_id = ANY (c.course_ids) END""",
        today,
    )
    if held:
        await _hold(batch, held, batch.table)
        lines = ", ".join(sorted({str(row["line"]) for row in held}))
        await batch.warn(
            N_("Sessions that stay cancelled until a closure is reversed: %(count)s. See rows %(rows)s."),
            f"SELECT line, NULL::text FROM {batch.table} WHERE line IN ({lines})",
        )


async def _keep_substitutes(batch: Batch, mentor: str) -> None:
    taken_back = f"""t.id = s.id AND EXISTS (
            SELECT FROM substitutions u WHERE session_id = t.id AND stands AND substitute_id = t.mentor_id
        ) AND EXISTS (
            SELECT FROM substitutions u JOIN closures c ON c.id = u.closure_id
            WHERE session_id = t.id AND stands AND s.date BETWEEN c.date AND c.last_date
              AND c.mentor_id = coalesce({mentor}, (SELECT mentor_id FROM courses WHERE id = s.course_id)))"""
    await batch.warn(
        N_("Sessions that keep their substitute while the mentor is away: %(count)s. See rows %(rows)s."),
        f"SELECT s.line, NULL::text FROM {batch.table} s, sessions t WHERE {taken_back}",
    )
    await batch.execute(
        f"UPDATE {batch.table} s SET mentor_id = t.mentor_id FROM sessions t WHERE {taken_back}"
    )
