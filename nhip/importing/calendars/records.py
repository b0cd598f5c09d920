"""A calendar's dates as rows of sessions and events, and the stored records that they may stand for."""

from collections.abc import Collection, Iterator
from datetime import datetime, timedelta

from nhip.importing.calendars.pairing import Listed, Stored
from nhip.importing.calendars.suggestions import Course, words_of
from nhip.importing.reading.calendar_export import BACK, DAY, Occurrence, series_key
from nhip.school.batch import Batch
from nhip.school.entities.base import Entity

Row = dict[str, object]

_SESSIONS = """
SELECT t.id, coalesce(t.title, c.title) AS title, t.course_id, t.date AS day, t.start_time, t.status,
       t.date + coalesce(t.start_time, '24:00') > $2::timestamptz AT TIME ZONE $3 AS is_coming,
       t.status = 'cancelled' AND t.id IN (SELECT unnest(session_ids) FROM closures WHERE reversed_at IS NULL)
           AS is_closed,
       t.file_values ->> 'date' IS NOT NULL AS is_moved_by_hand,
       jsonb_build_object('course_id', t.course_id, 'date', coalesce(t.file_values ->> 'date', t.date::text))
           AS required
FROM sessions t JOIN courses c ON c.id = t.course_id"""
_EVENTS = """
SELECT t.id, t.title, NULL AS course_id, (t.starts_at AT TIME ZONE $3)::date AS day,
       CASE WHEN NOT t.all_day THEN (t.starts_at AT TIME ZONE $3)::time END AS start_time, t.status,
       t.starts_at + t.all_day::int * interval '1 day' > $2 AS is_coming, false AS is_closed,
       t.file_values ->> 'starts_at' IS NOT NULL AS is_moved_by_hand,
       jsonb_build_object('title', coalesce(t.file_values ->> 'title', t.title), 'starts_at',
                          coalesce(t.file_values ->> 'starts_at', to_jsonb(t.starts_at) #>> '{}')) AS required
FROM events t"""


async def stored(batch: Batch, entity: Entity, source_id: int, subjects: Collection[str]) -> list[Stored]:
    """The calendar's own records, and any others of these courses or titles."""
    rows = await batch.conn.fetch(
        f"""SELECT r.*, e.source_id, e.key, e.series, e.is_off, e.day AS said_day, e.start_time AS said_time
            FROM ({_SESSIONS if entity.table == "sessions" else _EVENTS}) AS r
            LEFT JOIN calendar_entries e ON (e.table_name, e.record_id) = ('{entity.table}', r.id)
            WHERE e.source_id = $1 OR r.course_id IS NULL OR r.course_id = ANY($4) ORDER BY r.id""",
        source_id,
        batch.now,
        batch.config.school.timezone,
        list(subjects),
    )
    return [
        Stored(
            id=row["id"],
            title=row["title"],
            subject=row["course_id"] or row["series"] or series_key(row["title"]),
            key=row["key"] or row["id"],
            series=row["series"],
            day=row["said_day"] if row["key"] else row["day"],
            start_time=row["said_time"] if row["key"] else row["start_time"],
            status=row["status"],
            is_own=row["source_id"] == source_id,
            is_others=row["source_id"] not in (None, source_id),
            is_off=bool(row["is_off"]),
            is_closed=row["is_closed"],
            is_coming=row["is_coming"],
            is_moved_by_hand=row["is_moved_by_hand"],
            required=row["required"],
        )
        for row in rows
    ]


async def ids_in_use(batch: Batch, entity: Entity) -> set[str]:
    merged = " UNION SELECT old_id FROM merged_sessions" * (entity.table == "sessions")
    rows = await batch.conn.fetch(f"SELECT id FROM {entity.table} WHERE id LIKE 'ics-%' {merged}")
    return {row["id"] for row in rows}


def days_of(one: Occurrence) -> Iterator[Occurrence]:
    """An entry of whole days is a session on each."""
    for n in range(min((one.last_day - one.day).days + 1, BACK.days) if one.all_day else 0):
        day = one.day + timedelta(days=n)
        yield one._replace(key=f"{one.key}-{n}" if n else one.key, start=day, end=day + DAY)
    if not one.all_day:
        yield one


def session(listed: Listed, course: Course) -> Row:
    """A title that says no more than the course's is left to the course."""
    one = listed.occurrence
    has_end = isinstance(one.end, datetime) and one.end > one.start
    return one.place._asdict() | {
        "course_id": course.id,
        "title": "" if words_of(one.title) <= course.words or one.title == course.id else one.title,
        "date": one.day.isoformat(),
        "start_time": "" if one.all_day else f"{one.start:%H:%M}",
        "end_time": f"{one.end:%H:%M}" if has_end else "",
    }


def event(listed: Listed) -> Row:
    one = listed.occurrence
    last = one.last_day if one.all_day else one.end
    return one.place._asdict() | {
        "title": one.title,
        "starts_at": one.start.isoformat(),
        "ends_at": last.isoformat() if last > one.start else "",
        "all_day": "yes" if one.all_day else "no",
        "mode": one.place.mode or "offline",
    }


def made_private(entity: Entity, record: Stored) -> Row:
    """Takes back all that the entry had said. An event needs its title, so it is hidden as a draft."""
    blank: Row = dict.fromkeys(("venue", "meeting_url", "joining_details", "summary"), "")
    if entity.table == "events":
        return blank | {"status": "draft"}
    return blank | {"title": "", "status": "cancelled" if record.is_coming else ""}
