"""Makes and reverses a closure or a mentor's absence, and queues its mail and texts in one transaction."""

import hashlib
import json
from collections import defaultdict
from collections.abc import Collection, Mapping
from dataclasses import replace
from typing import NamedTuple

from asyncpg import Record

from nhip.base.errors import ConflictError
from nhip.base.i18n import N_
from nhip.base.permissions import Permission, Scope
from nhip.calendar import notices, notification_log, revisions
from nhip.calendar.items import Appointment
from nhip.calendar.news import NotifyOptions
from nhip.calendar.revisions import ItemChange
from nhip.school.entities.courses import SESSIONS
from nhip.school.timetable import closure_alerts, closure_plans, closure_reports, closures, run_sessions
from nhip.school.timetable.closure_plans import NewClosure, Plan
from nhip.school.timetable.closures import StoredClosure
from nhip.school.timetable.edit_models import Reason
from nhip.school.timetable.editor import Editor
from nhip.sending import stop_all

Changes = dict[str, dict[str, str | None]]
"""New values, by session and column."""


class Closed(NamedTuple):
    id: int
    was_closed_already: bool
    """Someone else had done all that was asked, and the id is of their closure."""


class Reversed(NamedTuple):
    back_on: int
    """Sessions that are on again, or have their own mentor again."""
    still_closed: int
    """Sessions that another closure keeps cancelled."""


async def close(
    editor: Editor, wish: NewClosure, scope: Scope, *, despite_stop: bool = False, seen: int | None = None
) -> Closed:
    """Closing closed days again makes no second closure, and tells those whom the first did not reach.

    `seen` is the newest closure of these days that the caller knows of, or 0. A newer one refuses the wish.
    """
    scope.require(Permission.CLOSURES_EDIT)
    conn = editor.conn
    if earlier := await _repeated(editor, wish):
        return earlier
    plan = await closure_plans.make(conn, editor.config, wish, editor.now)
    if seen is not None and not plan.made_already and any(each.id > seen for each in plan.standing):
        raise ConflictError(
            N_("Nothing was done, because someone has just closed some of these days. Look at them again.")
        )
    if wish.tell:
        await stop_all.check_may_send(conn, scope, despite_stop=despite_stop)
        for each in await _to_finish(editor, wish, plan):
            await _tell_rest(editor, each, wish.notify)
    if plan.made_already:
        await closures.note_repeat(conn, plan.made_already.id, wish.idempotency_key)
        return Closed(plan.made_already.id, True)

    job, told = notification_log.new_job("sessions"), [row["id"] for row in plan.told]
    closure_id = await _store(editor, wish, plan, job)
    changes: Changes = {session_id: {"status": "cancelled"} for session_id in told}
    for row, substitute_id in plan.substituted:
        status = "scheduled" if row["id"] in changes else row["status"]
        changes[row["id"]] = {"mentor_id": substitute_id, "status": status}
    closure = await closures.get(conn, closure_id)
    await _change(editor, changes, "mentor.away" if wish.mentor_id else "day.closed", closure, wish.notify)
    alert = await closure_alerts.add(conn, editor.config, closure_id, wish.notify, editor.now)
    await queue_mail(editor, told, job if wish.tell else None)
    if wish.text_after_minutes is not None and scope.allows(Permission.ALERTS_SEND):
        await closure_alerts.text(conn, editor.runtime, alert, editor.now, wish.text_after_minutes)
    return Closed(closure_id, False)


async def queue_mail(editor: Editor, session_ids: Collection[str], job: str | None) -> None:
    """Queues one mail for each address that has yet to hear how these sessions stand.

    With no job it only corrects the mail about them that was waiting anyway.
    """
    await notices.tell(editor.conn, editor.config, session_ids, editor.now, job)


async def _repeated(editor: Editor, wish: NewClosure) -> Closed | None:
    if earlier := await closures.made_with(editor.conn, wish.idempotency_key):
        if (
            (earlier.date, earlier.last_date, earlier.choices) != (wish.date, wish.until, _choices(wish))
            or (earlier.message, earlier.translations) != (wish.message, wish.notify.translations)
            or (not earlier.is_absence and {*(earlier.course_ids or ())} != {*(wish.course_ids or ())})
        ):
            raise ConflictError(N_("This idempotency_key was used for another closure. Give a new one."))
        return Closed(earlier.id, False)
    closure_id = await closures.repeated_with(editor.conn, wish.idempotency_key)
    return Closed(closure_id, True) if closure_id else None


def _choices(wish: NewClosure) -> str:
    """Empty for a closure that chooses only days, courses and words."""
    if wish.tell and not wish.mentor_id:
        return ""
    chosen = wish.model_dump(include={"tell", "mentor_id", "substitute_id", "substitutes"})
    lists = [sorted(set(each or ())) for each in (wish.course_ids, wish.session_ids)]
    return hashlib.sha256(json.dumps([chosen, lists], sort_keys=True).encode()).hexdigest()


async def _to_finish(editor: Editor, wish: NewClosure, plan: Plan) -> list[StoredClosure]:
    """The closures of the same days and classes that have left someone untold."""
    if plan.made_already and plan.made_already.is_silent:
        return [plan.made_already]
    alike = [
        each
        for each in plan.standing
        if each.mentor_id == wish.mentor_id
        and not (wish.course_ids and each.course_ids and {*wish.course_ids}.isdisjoint(each.course_ids))
    ]
    return await closure_reports.unfinished(editor.conn, alike, editor.now)


async def _store(editor: Editor, wish: NewClosure, plan: Plan, job: str) -> int:
    sessions = [*plan.told, *plan.held]
    course_ids = [row["course_id"] for row in sessions] if wish.mentor_id else wish.course_ids
    closure_id = await closures.add(
        editor.conn,
        {
            "idempotency_key": wish.idempotency_key,
            "choices": _choices(wish),
            "date": wish.date,
            "last_date": wish.until,
            "course_ids": course_ids and sorted(set(course_ids)),
            "is_absence": wish.mentor_id is not None,
            "mentor_id": wish.mentor_id,
            "message": wish.message,
            "translations": wish.notify.translations,
            "is_silent": not wish.tell,
            "session_ids": [row["id"] for row in plan.cancelled],
            "held_ids": [row["id"] for row in plan.held],
            "closed_at": editor.now,
            "job": job,
        },
    )
    await closures.add_substitutes(
        editor.conn, closure_id, {row["id"]: each for row, each in plan.substituted}
    )
    return closure_id


async def _change(
    editor: Editor, changes: Changes, action: str, closure: StoredClosure, words: NotifyOptions
) -> None:
    rows = await editor.conn.fetch("SELECT * FROM sessions WHERE id = ANY ($1) ORDER BY id", list(changes))
    await editor.update(SESSIONS, [(row, changes[row["id"]]) for row in rows])
    await editor.finish(action, closure.date.isoformat(), {"sessions": len(rows)}, words, has_alert=True)


async def tell_rest(editor: Editor, closure_id: int, scope: Scope, *, despite_stop: bool = False) -> None:
    """Tells of the closure, or of its reversal, each household whose mail never went or was never written."""
    scope.require(Permission.CLOSURES_EDIT)
    closure = await closures.get(editor.conn, closure_id)
    await stop_all.check_may_send(editor.conn, scope, despite_stop=despite_stop)
    await _tell_rest(editor, closure, NotifyOptions())


async def _tell_rest(editor: Editor, closure: StoredClosure, words: NotifyOptions) -> None:
    conn, ids = editor.conn, closure.all_session_ids
    await editor.finish("day.told_again", closure.date.isoformat(), {}, words)
    if closure.is_silent and not closure.reversed_at:
        await _owe_news(editor, closure)
        await closures.set_silent(conn, closure.id, False)
    if words.texts:
        await revisions.reword(conn, "session", ids, words.message, words.translations)
    await queue_mail(editor, ids, closure.job)
    await closure_alerts.text_rest(conn, editor.runtime, closure.job, editor.now)


async def _owe_news(editor: Editor, closure: StoredClosure) -> None:
    """Notes that people still expect a silent closure's sessions as they were before it."""
    ids = [row["id"] for row in await closures.sessions_concerned(editor.conn, closure)]
    changes = []
    for row in await revisions.current(editor.conn, "session", ids):
        now = Appointment.of(row, editor.zone)
        before = replace(now, cancelled=False, substitution=None)
        mentors = closure.mentor_id or row["mentor_id"], row["mentor_id"]
        changes.append(ItemChange("session", row["id"], row["course_id"], before, now, *mentors))
    await revisions.expect(editor.conn, changes, closure.message, closure.translations)


async def reverse(
    editor: Editor,
    closure_id: int,
    reason: Reason,
    scope: Scope,
    *,
    despite_stop: bool = False,
    tell: bool = False,
) -> Reversed | None:
    """Puts back the sessions that are not over. None if it was reversed already.

    Mail that still waits is withdrawn, and whoever got it is told again. Unless `tell` is set, a silent
    closure's reversal mails only about sessions that some other mail had called off.
    """
    scope.require(Permission.CLOSURES_EDIT)
    conn, closure = editor.conn, await closures.get(editor.conn, closure_id)
    if closure.reversed_at:
        return None
    job = notification_log.new_job("sessions")
    await closures.mark_reversed(conn, closure_id, editor.now, job)
    changes, still_closed = await _undo(editor, closure)
    if closure.course_ids is None:
        # Weekly runs have kept out of its days meanwhile.
        refilled = (await run_sessions.refill(editor.batch(), closure.days)).changed
        await closures.hold(conn, closure, refilled)
        changes = {session_id: {} for session_id in refilled} | changes
    loud = set(changes) if tell or not closure.is_silent else await _called_off_by_mail(editor, changes)
    is_silent = closure.is_silent and not (tell or loud)
    await closures.set_silent(conn, closure_id, is_silent)
    action = "mentor.back" if closure.is_absence else "day.reopened"
    if not is_silent:
        await stop_all.check_may_send(conn, scope, despite_stop=despite_stop)
        await _change(editor, {key: changes[key] for key in loud}, action, closure, reason.notify)
    if (quiet := {key: values for key, values in changes.items() if key not in loud}) or is_silent:
        await _change(editor, quiet, action, closure, NotifyOptions(tell=False))
    await closure_alerts.reverse(conn, editor.runtime, closure_id, reason.notify, editor.now)
    await queue_mail(editor, loud or list(changes), None if is_silent else job)
    return Reversed(len(changes.keys() - still_closed), len(still_closed))


async def _undo(editor: Editor, closure: StoredClosure) -> tuple[Changes, set[str]]:
    """What reversing it changes, and the sessions that it leaves to the other closures that stand."""
    conn = editor.conn
    others = await closures.standing(conn, editor.config.school.day_of(editor.now))
    rows = await conn.fetch(
        """SELECT i.*, c.mentor_id AS course_mentor_id, r.mentor_id AS run_mentor_id,
                  -- Its weekly run has since ended, or has met a holiday, or it has left its calendar.
                  (r.state <> 'due' AND r.date = i.date)
                  OR EXISTS (SELECT FROM calendar_entries
                             WHERE table_name = 'sessions' AND record_id = i.id AND is_off) AS is_dropped
           FROM calendar_items i JOIN courses c ON c.id = course_id
           LEFT JOIN weekly_run_sessions r ON r.session_id = i.id
           WHERE type = 'session' AND i.id = ANY ($1)""",
        closure.all_session_ids,
    )
    substituted = await closures.end_substitutions(conn, closure.id)
    called_off = {*closure.session_ids, *closure.held_ids}
    rows = [
        r for r in rows if r["id"] in substituted or (r["id"] in called_off and r["status"] == "cancelled")
    ]
    to_come = closure_plans.not_over(rows, editor.config, editor.now)
    if rows and not to_come:
        raise ConflictError(N_("The time of these sessions has passed, so they cannot be put back on."))
    changes: Changes = defaultdict(dict)
    still_closed: set[str] = set()
    left_to: dict[int, list[str]] = defaultdict(list)
    dropped: list[str] = []
    for row in to_come:
        session_id, mentor_id = row["id"], row["mentor_id"]
        if session_id in substituted:
            own = row["run_mentor_id"] if substituted[session_id] else closure.mentor_id
            changes[session_id]["mentor_id"] = own
            mentor_id = own or row["course_mentor_id"]
        if row["is_dropped"] and row["status"] == "cancelled":
            dropped += [session_id] if session_id in called_off else []
            continue
        if keepers := _keepers(others, row, mentor_id):
            still_closed.add(session_id)
            left_to[keepers[0].id].append(session_id)
            if row["status"] == "scheduled":
                changes[session_id]["status"] = "cancelled"
        elif session_id in called_off or any(session_id in each.session_ids for each in others):
            changes[session_id]["status"] = "scheduled"
    await run_sessions.take_over(conn, dropped)
    for each in others:
        await closures.hold(conn, each, left_to[each.id])
    return dict(changes), still_closed


def _keepers(
    others: Collection[StoredClosure], session: Record, mentor_id: str | None
) -> list[StoredClosure]:
    """A session that is on in closed days was put there knowingly, so only an absence can cancel it again."""
    return [
        each
        for each in others
        if each.keeps_cancelled(session, mentor_id) and (each.is_absence or session["status"] == "cancelled")
    ]


async def _called_off_by_mail(editor: Editor, changes: Mapping[str, object]) -> set[str]:
    told = await notification_log.read(editor.conn, "session", list(changes))
    return {
        key for (key, _), each in told.items() if each.appointment.cancelled or each.appointment.substitution
    }
