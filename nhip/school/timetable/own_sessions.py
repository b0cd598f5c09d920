"""Lets a mentor cancel, put back or move a session that she teaches. Its families are always told."""

from datetime import datetime, timedelta
from typing import NamedTuple

from nhip.base.db import Connection
from nhip.base.errors import ConflictError, ForbiddenError, InvalidError, TooManyError
from nhip.base.i18n import N_
from nhip.base.permissions import Permission, Scope
from nhip.calendar import notices, notification_log, teaching
from nhip.calendar.times import session_span
from nhip.members import settings
from nhip.notices import audience, mentor_rules
from nhip.notices.audience import Audience
from nhip.school.entities.courses import SESSIONS
from nhip.school.timetable import closures, holidays, questions, weekly_runs
from nhip.school.timetable.edit_models import SessionEdit
from nhip.school.timetable.editor import Editor
from nhip.school.timetable.run_plan import WHEN
from nhip.sending import stop_all

CANCELLED, MOVED = "course_session.cancelled_by_mentor", "course_session.moved_by_mentor"
MOST_A_DAY = 30
SHOWN_FOR = timedelta(days=3)
"""On the office's home page."""
STOPPED = N_("All mail is stopped, so families could not be told. Ask the office to change this session.")
# As the index `audit_of_mentors` has it.
_BY_MENTOR = f"action IN ('{CANCELLED}', '{MOVED}')"


class MentorChange(NamedTuple):
    session_id: str
    title: str
    mentor: str | None
    is_cancellation: bool
    starts_at: datetime
    """As it stood before the change."""
    moved_to: datetime
    message: str | None


async def change(editor: Editor, session_id: str, edit: SessionEdit) -> bool:
    """Returns False if the session was so already."""
    conn, zone = editor.conn, editor.zone
    was = (await teaching.session(conn, editor.scope, zone, session_id)).appointment
    if edit.onward or not edit.tell or edit.columns.keys() - {"status", *WHEN}:
        raise ForbiddenError(N_("A mentor can only cancel or move one session, and its families are told."))
    before = await conn.fetchrow("SELECT * FROM sessions WHERE id = $1", session_id)
    assert before
    given = weekly_runs.with_length_kept(before, edit.columns)
    if all(before[name] == value for name, value in given.items()):
        return False
    is_undoing = given == {"status": "scheduled"} and await may_put_back(conn, editor.scope, session_id)
    if was.cancelled and not is_undoing:
        raise ConflictError(N_("This session is cancelled. Only the office can put it back."))
    if was.span.ends_at <= editor.now:
        raise ConflictError(N_("This session is over. Only the office can change it."))
    after = dict(before) | given
    span = session_span(after["date"], after["start_time"], after["end_time"], zone)
    if span.ends_at <= editor.now:
        raise InvalidError(N_("That time has passed. Choose a later one."))
    await _check_may_tell(editor, session_id, edit)
    mails = len(
        await audience.recipients(conn, await audience.subject(conn, Audience(session_id=session_id)))
    )
    if not is_undoing:
        await _check_limit(editor, mails)
    fields = await editor.update(SESSIONS, [(before, given)])
    editor.ask(
        [
            *questions.about_session_time(before, after, editor.now, zone),
            *await questions.about_clashes(conn, [session_id], zone, with_titles=False),
        ]
    )
    detail = {
        "fields": fields,
        "was_at": was.span.starts_at.isoformat(),
        "now_at": span.starts_at.isoformat(),
        "message": next(iter(edit.notify.texts), None),
        "recipients": mails,
    }
    action = (
        "course_session.updated" if is_undoing else CANCELLED if after["status"] == "cancelled" else MOVED
    )
    await editor.finish(action, session_id, detail, edit.notify)
    if not (await settings.read_or_fail(conn, editor.config)).calendar_mail:
        # She cannot see that switch, so her news goes without it, as a closure's does.
        await notices.tell(
            conn, editor.config, [session_id], editor.now, notification_log.new_job("sessions")
        )
    return True


async def may_put_back(conn: Connection, scope: Scope, session_id: str) -> bool:
    """Whether her own cancellation is all that keeps it off. A booked slot is booked anew instead."""
    session = await conn.fetchrow(
        f"""SELECT s.date, s.course_id FROM sessions s JOIN courses c ON c.id = s.course_id
            WHERE s.id = $1 AND s.status = 'cancelled' AND c.booker_id IS NULL
              AND NOT EXISTS (SELECT FROM weekly_run_sessions WHERE session_id = $1 AND state <> 'due')
              AND NOT EXISTS (SELECT FROM calendar_entries
                              WHERE table_name = 'sessions' AND record_id = $1 AND is_off)
              AND EXISTS (SELECT FROM audit_log hers
                          WHERE action = '{CANCELLED}' AND actor = $2 AND subject = $1
                            AND NOT EXISTS (SELECT FROM audit_log WHERE id > hers.id AND subject = $1))""",
        session_id,
        scope.actor,
    )
    if not (session and scope.mentor) or await holidays.among(conn, [session["date"]]):
        return False
    return not any(
        each.mentor_id in scope.mentor.ids
        if each.is_absence
        else session["course_id"] in (each.course_ids or ())
        for each in await closures.standing(conn, session["date"], session["date"])
    )


async def _check_limit(editor: Editor, mails: int) -> None:
    conn, school = editor.conn, editor.config.school
    today = school.day_of(editor.now)
    earlier = await conn.fetchval(
        f"""SELECT ARRAY(SELECT coalesce((detail ->> 'recipients')::int, 0) FROM audit_log
                         WHERE {_BY_MENTOR} AND actor = $1 AND at >= $2)""",
        editor.scope.actor,
        school.at(today, 0),
    )
    if len(earlier) >= MOST_A_DAY or await mentor_rules.passes_share(conn, editor.config, [*earlier, mails]):
        raise TooManyError(
            N_("You have changed as many sessions as a mentor may in one day. Ask the office."),
            school.at(today + timedelta(days=1), 0) - editor.now,
        )


async def _check_may_tell(editor: Editor, session_id: str, edit: SessionEdit) -> None:
    conn = editor.conn
    await stop_all.hold_off(conn)
    if await stop_all.is_active(conn):
        raise ConflictError(STOPPED)
    if edit.notify.texts and (names := await _children_alone(conn, session_id)):
        raise InvalidError(
            N_("%(names)s would get your message with no guardian. Leave it empty, or ask the office."),
            names=", ".join(names),
        )


async def _children_alone(conn: Connection, session_id: str) -> list[str]:
    rows = await conn.fetch(
        f"""SELECT coalesce(f.learner_name, f.learner_id) FROM sessions s
            JOIN course_followers f ON f.course_id = s.course_id AND f.days @> s.date AND f.via = 'self'
            JOIN people child ON child.id = f.person_id JOIN addresses own ON own.id = child.address_id
            WHERE s.id = $1 AND own.suppressed_at IS NULL AND {audience.is_alone("f.learner_id")}
            ORDER BY 1""",
        session_id,
    )
    return [name for (name,) in rows]


async def recent(conn: Connection, scope: Scope, now: datetime) -> list[MentorChange]:
    """What mentors have cancelled or moved lately, newest first."""
    scope.require(Permission.TIMETABLE_READ)
    rows = await conn.fetch(
        f"""SELECT i.id, office_title(i.course_title, i.private_learner_id, NULL), coalesce((
                       SELECT min(p.name) FROM people p JOIN addresses a ON a.id = p.address_id
                       WHERE a.email = actor AND p.role <> 'member'), actor),
                   action = '{CANCELLED}',
                   (detail ->> 'was_at')::timestamptz, (detail ->> 'now_at')::timestamptz,
                   detail ->> 'message'
            FROM audit_log log JOIN calendar_items i ON i.type = 'session' AND i.id = log.subject
            WHERE {_BY_MENTOR} AND at > $1 AND (action = '{MOVED}' OR i.status = 'cancelled')
            ORDER BY log.id DESC""",
        now - SHOWN_FOR,
    )
    return [MentorChange(*row) for row in rows]
