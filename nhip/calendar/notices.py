"""Tells learners, guardians and mentors that sessions have changed: one mail an address, however many did."""

from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from datetime import datetime
from typing import Any

from asyncpg import Record

from nhip.base.db import Connection
from nhip.calendar import households, letters, news, notification_log, revisions, rewrites, substitutes
from nhip.calendar.households import Addressee
from nhip.calendar.items import Appointment, Item, Via
from nhip.calendar.revisions import ItemChange
from nhip.config import Config
from nhip.mail.letter import Letter
from nhip.members import settings
from nhip.runtime import Runtime
from nhip.sending import due_work, outbox, stop_all

TOPIC = rewrites.SESSION_TOPIC
MAX_LISTED = 20


async def follow(conn: Connection, owed: Sequence[ItemChange], now: datetime) -> None:
    """Asks for one run a course, since a run tells of all that its course owes."""
    first: dict[str | None, tuple[datetime, str]] = {}
    for change in owed:
        due = news.settled_at(change, now), change.id
        first[change.course_id] = min(due, first.get(change.course_id, due))
    deadlines = (
        await revisions.deadlines(conn, "session", [each for _, each in first.values()]) if owed else {}
    )
    for settled, session_id in first.values():
        await due_work.schedule(conn, TOPIC, session_id, min(settled, deadlines[session_id]))


async def send(runtime: Runtime, task: due_work.DueTask) -> None:
    async with runtime.pool.acquire() as conn, conn.transaction():
        await revisions.wait_for_writers(conn)
        now = await runtime.clock.now(conn)
        ids = [] if task.key == rewrites.WITHDRAWN else await _ready_with(conn, task.key, now)
        await tell(conn, runtime.config, ids, now)


async def _ready_with(conn: Connection, session_id: str, now: datetime) -> list[str]:
    """The sessions of its course to tell of now. For those that are still being edited it asks again.

    News waits for the course's last edit to settle. Once some can wait no longer, all that has settled goes.
    """
    owed = await conn.fetch(
        """SELECT id, coalesce(settles_at, $2) AS settles_at, tell_by, tell_by <= $2 AS is_overdue
           FROM sessions s JOIN calendar_revisions r USING (id)
           WHERE r.type = 'session' AND r.expected IS NOT NULL
             -- A session that is gone no longer says which course it stood for.
             AND s.course_id = coalesce((SELECT course_id FROM sessions WHERE id = $1), s.course_id)""",
        session_id,
        now,
    )
    waiting = [row for row in owed if row["settles_at"] > now and not row["is_overdue"]]
    if not waiting:
        return [session_id, *(row["id"] for row in owed)]
    if not any(row["is_overdue"] for row in owed):
        waiting = owed
    settles_at = max(row["settles_at"] for row in waiting)
    due_at = min(settles_at, *(row["tell_by"] for row in waiting if row["tell_by"]))
    await due_work.schedule(conn, TOPIC, waiting[0]["id"], due_at)
    return list({row["id"] for row in owed} - {row["id"] for row in waiting})


async def tell(
    conn: Connection, config: Config, ids: Collection[str], now: datetime, closure_job: str | None = None
) -> None:
    """Queues what is owed for these sessions. The caller has waited for writers.

    While calendar mail is off the news is dropped, so that switching it on releases nothing stale. With a
    `closure_job` it goes in any case, to all who have not heard: its sender has seen the count, and asked.
    """
    sends_news = (await settings.read_or_fail(conn, config)).calendar_mail
    is_stopped = await stop_all.is_active(conn)
    await notification_log.withdraw_outdated(conn, "session", ids)
    await rewrites.ask(conn, now)
    # A withdrawn mail's other sessions go with these, so that it is still one mail.
    asked, ids = {*ids}, {*ids, *await notification_log.withdrawn(conn, "session")}
    past = await notification_log.read(conn, "session", ids)
    sessions = await revisions.current(conn, "session", ids)
    changed = {session["id"] for session in sessions if session["expected"]}

    def is_due(session_id: str, known: notification_log.Told | None) -> bool:
        if (closure_job and session_id in asked) or (sends_news and session_id in changed):
            return True
        if not known or known.lost != "withdrawn":
            return False
        return bool(sends_news or closure_job or (known.closure_job and not is_stopped))

    writer = _Writer(config, sessions, await substitutes.teachers(conn, ids), past, now)
    mails: dict[str | None, list[notification_log.CalendarMail]] = defaultdict(list)
    for addressee, own in await households.concerned(conn, sessions, await _former_mentors(conn, past)):
        known = {session["id"]: past.get((session["id"], addressee.address_id)) for session in own}
        due = [session for session in own if is_due(session["id"], known[session["id"]])]
        if mail := writer.mail(addressee, due):
            lost_jobs = (each.closure_job for line in mail.lines if (each := known[line.item["id"]]))
            mails[closure_job or next(filter(None, lost_jobs), None)].append(mail)
    settled = [key for key, known in past.items() if known.lost and is_due(key[0], known)]
    await notification_log.settle(conn, "session", ids, settled)
    await revisions.settle(conn, "session", ids)
    await notification_log.send(conn, notification_log.new_job("sessions"), mails.pop(None, []), now)
    for job, owed in mails.items():
        await _send_closure(conn, str(job), owed, now)


async def _send_closure(
    conn: Connection, job: str, mails: Sequence[notification_log.CalendarMail], now: datetime
) -> None:
    """In the closure's own job, so that its report is true. An address that had that job gets another."""
    alert_id = await conn.fetchval("SELECT id FROM alerts WHERE job = $1", job)
    mails = [mail._replace(letter=replace(mail.letter, alert_id=alert_id)) for mail in mails]
    free = await outbox.make_room(conn, job, [mail.address_id for mail in mails])
    for each_job, is_free in ((job, True), (notification_log.new_job("sessions"), False)):
        own = [mail for mail in mails if (mail.address_id in free) == is_free]
        await notification_log.send(conn, each_job, own, now, switch=None, takes_day=False)


async def _former_mentors(
    conn: Connection, past: dict[tuple[str, int], notification_log.Told]
) -> list[tuple[str, str]]:
    """The sessions and people whose mail that they no longer teach was lost."""
    lost = [key for key, known in past.items() if known.part == "ends"]
    rows = await conn.fetch(
        """SELECT session_id, p.id FROM unnest($1::text[], $2::bigint[]) AS lost (session_id, address_id)
           JOIN people p USING (address_id)""",
        [session_id for session_id, _ in lost],
        [address_id for _, address_id in lost],
    )
    return [(row[0], row[1]) for row in rows]


class _Writer:
    def __init__(
        self,
        config: Config,
        sessions: Sequence[Record],
        teachers: Mapping[str, substitutes.Teacher],
        past: dict[tuple[str, int], notification_log.Told],
        now: datetime,
    ) -> None:
        self._config, self._teachers, self._past, self._now = config, teachers, past, now
        self._items = {row["id"]: Item.of(row, config.school.zone, Via.SELF) for row in sessions}

    def mail(self, addressee: Addressee, sessions: Sequence[Record]) -> notification_log.CalendarMail | None:
        lines, entries = [], []
        for session in sessions:
            appointment = self._items[session["id"]].appointment
            past = self._past.get((session["id"], addressee.address_id))
            before = news.outdated(session, appointment, past, self._now)
            if self._is_handed_over(session) and addressee.follows(session):
                before = before or appointment
            duty = self._duty(addressee, session, appointment, past)
            if not (addressee.follows(session) or addressee.teaches(session)):
                # Whoever no longer teaches it is told so, and nothing of its new time or place.
                appointment, before = before or appointment, None
            if before or duty:
                lines.append(notification_log.Line(session, appointment, before, part=duty))
                entries.append(self._entry(addressee, lines[-1], duty))
        if not lines:
            return None
        messages = (letters.message_for(self._config, line.item, addressee.head["locale"]) for line in lines)
        data = {
            "message": "\n\n".join(dict.fromkeys(filter(None, messages))),
            "calendar_url": letters.calendar_url(self._config, addressee.head),
        }
        names_teacher = any(entry["duty"] or "teacher" in entry or not entry["before"] for entry in entries)
        if len(lines) == 1 and not (names_teacher or data["message"]):
            template, details = "session_notice", entries[0]
        else:
            template, details = "timetable_notice", _summary(entries)
        recipient = letters.recipient_of(addressee.head)
        letter = Letter(template, recipient, data | details, sender="learning", ref=lines[0].item["id"])
        return notification_log.CalendarMail(letter, lines)

    def _is_handed_over(self, session: Record) -> bool:
        """Whether a private lesson has a new mentor. Unlike a class's, that is news to the family."""
        item = self._items[session["id"]]
        return bool(
            item.private
            and item.id in self._teachers
            and session["expected"]
            and session["expected_mentor_id"] != session["mentor_id"]
            and not item.appointment.cancelled
        )

    def _duty(
        self,
        addressee: Addressee,
        session: Record,
        appointment: Appointment,
        past: notification_log.Told | None,
    ) -> notification_log.Part | None:
        """Whether the addressee has begun or ceased to teach the session, as far as it knows."""
        if past and past.part:
            taught, was_on = past.part == "ends", True
        elif expected := session["expected"]:
            taught, was_on = session["expected_mentor_id"] in addressee.mentor_ids, not expected["cancelled"]
        else:
            return None
        teaches = addressee.teaches(session)
        if taught == teaches or appointment.span.ends_at <= self._now:
            return None
        if teaches:
            return None if appointment.cancelled else "begins"
        return "ends" if was_on else None

    def _entry(self, addressee: Addressee, line: notification_log.Line, duty: str | None) -> dict[str, Any]:
        item, now, before = self._items[line.item["id"]], line.appointment, line.before
        teacher = self._teachers.get(item.id)
        is_news = now.substitution or (before and before.substitution) or self._is_handed_over(line.item)
        is_named = (
            is_news and not (now.cancelled or addressee.teaches(line.item)) and addressee.follows(line.item)
        )
        if before and replace(before, substitution=now.substitution) == now:
            # Only the teacher has changed.
            before = None
        return {
            "title": letters.title_for(self._config, item, addressee),
            "learners": addressee.learners(line.item),
            "teaches": addressee.teaches(line.item),
            "duty": duty,
            "link_to_follow": item.link_to_follow,
            "now": letters.describe(self._config, line.appointment, addressee.head["timezone"]),
            "before": before and letters.describe(self._config, before, addressee.head["timezone"]),
        } | ({"teacher": teacher._asdict()} if teacher and is_named else {})


def _summary(entries: Sequence[dict[str, Any]]) -> dict[str, Any]:
    """What the entries have in common, for the subject."""

    def shared(values: Sequence[object]) -> object:
        return values[0] if len(set(values)) == 1 else None

    def change(entry: dict[str, Any]) -> str:
        if not entry["before"]:
            return "mentor" if entry["duty"] else "substitute"
        return (
            "cancelled"
            if entry["now"]["cancelled"]
            else "restored"
            if entry["before"]["cancelled"]
            else "moved"
        )

    changes = [change(entry) for entry in entries]
    # A cancelled session is known by the time at which it was expected.
    days = [
        entry["before" if entry["now"]["cancelled"] and entry["before"] else "now"]["day"]
        for entry in entries
    ]
    return {
        "sessions": [
            entry | {"change": each} for entry, each in zip(entries[:MAX_LISTED], changes, strict=False)
        ],
        "more": max(len(entries) - MAX_LISTED, 0),
        "change": shared(changes),
        "day": shared(days),
        "title": shared([entry["title"] for entry in entries]),
    }
