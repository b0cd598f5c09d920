"""Merges two records of one course, and deletes a course that has nothing in it."""

from asyncpg import Record
from pydantic import BaseModel, ConfigDict, Field

from nhip.base.db import Connection
from nhip.base.errors import ConflictError, InvalidError, NotFoundError
from nhip.base.i18n import N_
from nhip.base.permissions import Permission
from nhip.calendar import listings, revisions
from nhip.calendar.news import NotifyOptions
from nhip.school.doubles import references
from nhip.school.edits import Edit
from nhip.sending import ledger, outbox

_PLACE = ("mode", "venue", "address", "meeting_url", "joining_details")
_INHERITED = (*_PLACE, "mentor_id")


class Pair(BaseModel):
    model_config = ConfigDict(extra="forbid")

    other_id: str = Field(description="The course that becomes this one.")


class Merged(BaseModel):
    course: listings.Course
    sessions_moved: int
    sessions_joined: int = Field(description="Those that both courses had, on one day at one time.")
    groups: list[str] = Field(description="The groups whose rule names the merged course.")


async def merge(edit: Edit, course_id: str, pair: Pair) -> Merged:
    edit.scope.require(Permission.COURSES_EDIT)
    conn, ids = edit.conn, [course_id, pair.other_id]
    if course_id == pair.other_id:
        raise InvalidError(N_("Choose two different records."))
    kept, other = [await _read(conn, each) for each in ids]
    if kept["booker_id"] or other["booker_id"]:
        raise ConflictError(N_("A booked slot cannot be merged."))
    if kept["private_learner_id"] != other["private_learner_id"]:
        raise ConflictError(N_("A private lesson can be merged only with another of the same learner."))
    said = await references.said_of(conn, "courses", other["id"])
    await revisions.wait_for_writers(conn)
    twins = await conn.fetch(
        """SELECT DISTINCT ON (theirs.id) ours.id AS kept, theirs.id AS other, ours.date
           FROM sessions ours JOIN sessions theirs
             ON theirs.date = ours.date AND theirs.start_time IS NOT DISTINCT FROM ours.start_time
           WHERE ours.course_id = $1 AND theirs.course_id = $2
           ORDER BY theirs.id, ours.status <> theirs.status, ours.id""",
        *ids,
    )

    await _fill_in(conn, kept, other)
    await _pin_sessions(conn, *ids)
    await conn.execute("DELETE FROM distinct_courses WHERE course_id = ANY($1) AND other_id = ANY($1)", ids)
    await references.repoint(conn, "courses", *ids)
    for twin in twins:
        await _join_sessions(edit, twin)
    await conn.execute(
        """DELETE FROM weekly_runs run WHERE course_id = $1
           AND NOT EXISTS (SELECT FROM weekly_run_sessions WHERE run_id = run.id)""",
        course_id,
    )
    await _share_refs(conn, kept, other)
    # In a file, "Piano" never means one child's private lesson.
    known_as = other["id"] if other["private_learner_id"] else said["title"]
    await references.retire(conn, "courses", course_id, other["id"], said, title=known_as)
    await edit.finish("course.merged", course_id, {"title": other["title"]}, NotifyOptions())
    return Merged(
        course=await listings.course(conn, edit.scope, edit.config.school.day_of(edit.now), course_id),
        sessions_moved=other["sessions"] - len(twins),
        sessions_joined=len(twins),
        groups=await references.groups_naming(conn, course_id),
    )


async def partners(conn: Connection, course: listings.Course) -> dict[str, str]:
    """By id, the titles of the courses that this one could be merged with."""
    rows = await conn.fetch(
        """SELECT id, office_title(c) FROM courses c
           WHERE id <> $1 AND private_learner_id IS NOT DISTINCT FROM $2 AND booker_id IS NULL
           ORDER BY status, 2""",
        course.id,
        course.private_learner_id,
    )
    return {row[0]: row[1] for row in rows}


async def is_empty(conn: Connection, course_id: str) -> bool:
    used = " OR ".join(
        f"EXISTS (SELECT FROM {table} WHERE course_id = $1)"
        for table in ("enrollments", "sessions", "units", "progress")
    )
    return not await conn.fetchval(f"SELECT {used}", course_id)


async def delete(edit: Edit, course_id: str) -> None:
    edit.scope.require(Permission.COURSES_EDIT)
    course = await _read(edit.conn, course_id)
    if not await is_empty(edit.conn, course_id):
        raise ConflictError(
            N_("This course has or had learners, sessions or units. Merge it into another, or hide it.")
        )
    if names := await references.groups_naming(edit.conn, course_id):
        raise ConflictError(
            N_("Take this course out of these groups first: %(names)s."), names=", ".join(names)
        )
    await edit.conn.execute("DELETE FROM courses WHERE id = $1", course_id)
    await edit.finish("course.deleted", course_id, {"title": course["title"]})


async def _read(conn: Connection, course_id: str) -> Record:
    row = await conn.fetchrow(
        """SELECT *, (SELECT count(*) FROM sessions WHERE course_id = c.id) AS sessions
           FROM courses c WHERE id = $1""",
        course_id,
    )
    if row is None:
        raise NotFoundError(listings.MISSING["courses"])
    return row


async def _fill_in(conn: Connection, kept: Record, other: Record) -> None:
    """Takes what the kept course lacks from the other. A place comes whole, and moves no session."""
    names = [name for name in ("summary", "mentor_id") if kept[name] is None]
    if not (kept["sessions"] or any(kept[name] for name in _PLACE[1:])):
        names += _PLACE
    for name in names:
        await conn.execute(f"UPDATE courses SET {name} = $2 WHERE id = $1", kept["id"], other[name])


async def _pin_sessions(conn: Connection, kept_id: str, other_id: str) -> None:
    """Gives the other course's sessions, as their own, what they would otherwise stop inheriting."""
    pinned = {name: f"i.{name} <> c.{name} OR c.{name} IS NULL" for name in _INHERITED}
    # A session with a venue or a link of its own inherits neither the address nor the passcode.
    pinned["address"] += f" OR {pinned['venue']}"
    pinned["joining_details"] += f" OR {pinned['meeting_url']}"
    values = {
        name: f"CASE WHEN {differs} THEN i.{name} ELSE s.{name} END" for name, differs in pinned.items()
    }
    assignments = ", ".join(f"{name} = {value}" for name, value in values.items())
    await conn.execute(
        f"""UPDATE sessions s SET {assignments} FROM calendar_items i, courses c
            WHERE s.course_id = $2 AND (i.type, i.id) = ('session', s.id) AND c.id = $1""",
        kept_id,
        other_id,
    )
    # Its runs say the same, or every session would seem to have been changed by hand.
    inherited = {name: f"coalesce(s.{name}, other.{name})" for name in _INHERITED}
    inherited["address"] = f"CASE WHEN s.venue IS NULL THEN {inherited['address']} ELSE s.address END"
    inherited["joining_details"] = f"""CASE WHEN s.meeting_url IS NULL OR s.meeting_url = other.meeting_url
                                            THEN {inherited["joining_details"]} ELSE s.joining_details END"""
    for table, run_id in (("weekly_runs", "id"), ("weekly_run_sessions", "run_id")):
        await conn.execute(
            f"""UPDATE {table} s SET ({", ".join(_INHERITED)}) = (
                    SELECT {", ".join(values.values())} FROM courses c, courses other,
                        LATERAL (SELECT {", ".join(inherited.values())}) AS i ({", ".join(_INHERITED)})
                    WHERE c.id = $1 AND other.id = $2)
                WHERE {run_id} IN (SELECT id FROM weekly_runs WHERE course_id = $2)""",
            kept_id,
            other_id,
        )


async def _join_sessions(edit: Edit, twin: Record) -> None:
    """Makes one session of two. They must agree, or some families would go by the wrong one unawares."""
    conn, ids = edit.conn, [twin["kept"], twin["other"]]
    if twin["date"] >= edit.config.school.day_of(edit.now):
        await _refuse_unless_settled(conn, ids, str(twin["date"]))
    # Each address has been told of it once, under either id.
    await conn.execute(
        """UPDATE calendar_mails m SET id = r.id, moves = r.moves FROM calendar_revisions r
           WHERE (m.type, m.id, r.type, r.id) = ('session', $2, 'session', $1) AND m.lost IS NULL""",
        *ids,
    )
    await conn.execute("DELETE FROM calendar_mails WHERE type = 'session' AND id = $1", twin["other"])
    said = await references.said_of(conn, "sessions", twin["other"])
    await references.repoint(conn, "sessions", *ids)
    await references.retire(conn, "sessions", twin["kept"], twin["other"], said)


async def _refuse_unless_settled(conn: Connection, ids: list[str], day: str) -> None:
    if await conn.fetchval(
        """SELECT count(DISTINCT (status, end_time, mode, venue, meeting_url, mentor_id)) > 1
           FROM calendar_items WHERE type = 'session' AND id = ANY($1)""",
        ids,
    ):
        raise ConflictError(
            N_(
                "Both courses meet on %(day)s at the same time, but the sessions differ in their end, place,"
                " link or mentor, or one is cancelled. Make them agree first, so that families are told."
            ),
            day=day,
        )
    if await conn.fetchval(
        f"""SELECT EXISTS (SELECT FROM calendar_revisions
                           WHERE type = 'session' AND id = ANY($1) AND expected IS NOT NULL)
                OR EXISTS (SELECT FROM calendar_mails m LEFT JOIN outbox o USING (job, address_id)
                           WHERE type = 'session' AND m.id = ANY($1)
                             AND (m.lost = 'withdrawn' OR {outbox.UNDER_WAY}))""",
        ids,
    ):
        raise ConflictError(
            N_("Mail about the session on %(day)s is still to go. Merge the courses once it has gone."),
            day=day,
        )


async def _share_refs(conn: Connection, kept: Record, other: Record) -> None:
    """Whoever was told of the other course, or nudged about a pause in it, is not told again."""
    await ledger.add_refs(
        conn,
        """SELECT address_id, kind,
                  CASE kind WHEN 'course_new' THEN $1 ELSE $3 || substr(ref, length($4) + 1) END, day
           FROM sent_refs
           WHERE kind = 'course_new' AND ref = $2 OR kind = 'learning_nudge' AND starts_with(ref, $4)""",
        *(f"course:{kept['id']}", f"course:{other['id']}", f"{kept['slug']}:", f"{other['slug']}:"),
    )
