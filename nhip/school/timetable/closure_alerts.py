"""Raises the alert of a closure and of its reversal, and says whom each concerns."""

import datetime as dt
from collections.abc import Collection, Mapping, Sequence

from asyncpg import Record

from nhip.alerts import public_words, readers, store, texting
from nhip.alerts.public_words import Typed, Words
from nhip.alerts.readers import Change, ChangedSession, Reader
from nhip.alerts.store import Alert, MarkKind, Member
from nhip.alerts.texting import TextPreview
from nhip.base import languages
from nhip.base.db import Connection
from nhip.calendar import revisions
from nhip.calendar.items import Appointment
from nhip.calendar.news import NotifyOptions
from nhip.calendar.revisions import ItemChange
from nhip.config import Config
from nhip.runtime import Runtime
from nhip.school.timetable import closures
from nhip.school.timetable.closures import StoredClosure
from nhip.sending import stop_all

Days = tuple[dt.date, dt.date]


def changed(
    config: Config, row: Record, change: Change, *mentor_ids: str | None, closed_days: Days | None = None
) -> ChangedSession:
    """Takes a row of calendar_items. With `closed_days`, the whole school is closed."""
    span = Appointment.of(row, config.school.zone).span
    change = Change.CLOSED if closed_days else change
    return ChangedSession(row["course_id"], mentor_ids, row["date"], span, change, closed_days)


def _as_now(config: Config, closure: StoredClosure, rows: Sequence[Record]) -> list[ChangedSession]:
    substitutes = {each.session_id: each.substitute_id for each in closure.substitutions}
    is_whole = closure.course_ids is None and not closure.reversed_at
    found = []
    for row in rows:
        substitute_id, days = substitutes.get(row["id"]), None
        if row["status"] == "cancelled":
            change, days = Change.CANCELLED, (closure.date, closure.last_date) if is_whole else None
        elif not substitute_id:
            change = Change.BACK_ON
        else:
            change = Change.SUBSTITUTE if row["mentor_id"] != closure.mentor_id else Change.MENTOR_BACK
        # A substitute who was told to come must hear that she need not.
        former = substitute_id if closure.reversed_at else None
        found.append(changed(config, row, change, row["mentor_id"], former, closed_days=days))
    return found


async def concerned(
    conn: Connection, config: Config, closure: StoredClosure, now: dt.datetime
) -> list[Reader]:
    """Those of its latest alert."""
    sessions = _as_now(config, closure, await closures.sessions_concerned(conn, closure))
    return await readers.of_sessions(conn, sessions, config.school.day_of(now))


async def to_text(conn: Connection, config: Config, alert: Alert, now: dt.datetime) -> list[Reader]:
    """A reversal is only for the numbers that may have had the closure's text."""
    assert alert.closure_id
    closure = await closures.get(conn, alert.closure_id)
    if closure.is_silent or closure.job != alert.job:
        return []
    found = await concerned(conn, config, closure, now)
    if not alert.is_reversal:
        return found
    first = await store.of_closure(conn, closure.id, is_reversal=False)
    texted = await texting.may_have_had(conn, first, now) if first else set()
    return [each for each in found if each.number in texted]


async def who_knew(
    conn: Connection, closure: StoredClosure, among: Sequence[Reader], now: dt.datetime
) -> set[str]:
    """The learners and mentors whose household heard of a reversed closure by a text or a call."""
    if not (first := await store.of_closure(conn, closure.id, is_reversal=False)):
        return set()
    texted = await texting.may_have_had(conn, first, now)
    called: set[Member] = {m.member for m in await store.marks(conn, first.id) if m.kind is MarkKind.CALLED}
    return {each.stands_for for each in among if each.number in texted or each.stands_for in called}


async def own_sessions(
    conn: Connection,
    config: Config,
    closure_id: int,
    person_ids: Collection[str],
    today: dt.date,
    *,
    by_text: bool,
) -> list[ChangedSession]:
    """These people's sessions of the closure, as they stand now. A phone sees only what it may be texted."""
    closure = await closures.get(conn, closure_id)
    sessions = _as_now(config, closure, await closures.sessions(conn, closure))
    found = await readers.of_sessions(conn, sessions, today, person_ids)
    found = [each for each in found if each.number or not by_text]
    return sorted({s for each in found for s in each.sessions}, key=lambda each: each.span.starts_at)


async def words(
    conn: Connection, config: Config, reason: NotifyOptions, about: Sequence[Reader], now: dt.datetime
) -> dict[str, Words]:
    texts: Mapping[str, str | None] = {languages.base(config.school.locale): reason.message}
    typed = {language: Typed(text) for language, text in {**texts, **reason.translations}.items() if text}
    people = {each.stands_for for each in about}
    return await public_words.make(conn, config, typed, people, config.school.day_of(now))


async def add(
    conn: Connection, config: Config, closure_id: int, reason: NotifyOptions, now: dt.datetime
) -> Alert:
    """Call it once the sessions are changed, and before the mail is queued."""
    closure = await closures.get(conn, closure_id)
    about = await concerned(conn, config, closure, now) if reason.texts else []
    said = await words(conn, config, reason, about, now)
    is_reversal = closure.reversed_at is not None
    return await store.add(conn, closure.job, said, now, closure_id=closure_id, is_reversal=is_reversal)


async def text(
    conn: Connection, runtime: Runtime, alert: Alert, now: dt.datetime, after_minutes: int = 0
) -> None:
    if runtime.config.sms.provider and (found := await to_text(conn, runtime.config, alert, now)):
        await texting.start(
            conn, runtime, alert, found, now, after_minutes=after_minutes, only_unseen=alert.only_unseen
        )


async def text_rest(conn: Connection, runtime: Runtime, job: str, now: dt.datetime) -> None:
    """Queues again the texts that were stopped. Those that are not due yet keep their time."""
    if (alert := await store.of_job(conn, job)) and alert.text_at:
        await text(conn, runtime, alert, now, max(0, -((now - alert.text_at) // dt.timedelta(minutes=1))))


async def reverse(
    conn: Connection, runtime: Runtime, closure_id: int, reason: NotifyOptions, now: dt.datetime
) -> None:
    """Stops the closure's texts that wait, and tells whoever may have had one."""
    if first := await store.of_closure(conn, closure_id, is_reversal=False):
        await texting.stop(conn, first)
    await text(conn, runtime, await add(conn, runtime.config, closure_id, reason, now), now)


async def preview_reversal(
    conn: Connection, runtime: Runtime, closure: StoredClosure, now: dt.datetime
) -> TextPreview | None:
    """Its texts with no message, as if no other closure stood. None if nobody would get one."""
    config, alert = runtime.config, await store.of_job(conn, closure.job)
    if closure.reversed_at or not (config.sms.provider and alert):
        return None
    if not (texted := await texting.may_have_had(conn, alert, now)):
        return None
    sessions = [
        changed(config, row, change, row["mentor_id"], closure.mentor_id)
        for row in await closures.sessions_concerned(conn, closure)
        for change in [Change.BACK_ON if row["status"] == "cancelled" else Change.MENTOR_BACK]
    ]
    found = await readers.of_sessions(conn, sessions, config.school.day_of(now))
    return await texting.preview(conn, runtime, {}, [each for each in found if each.number in texted], now)


async def correct(
    conn: Connection, runtime: Runtime, changes: Sequence[ItemChange], now: dt.datetime
) -> None:
    """Tells those whom a closure texted that one of its sessions is back on by hand, or is off again."""
    config, today = runtime.config, runtime.config.school.day_of(now)
    turned = {
        each.id
        for each in changes
        if each.type == "session" and each.before and each.before.cancelled != each.after.cancelled
    }
    if not (turned and config.sms.provider) or await stop_all.is_active(conn):
        return
    for closure in await closures.standing(conn, today):
        own = turned.intersection(closure.session_ids)
        if own and (alert := await store.of_job(conn, closure.job)) and alert.text_at:
            turned -= own
            sessions = [
                changed(config, row, change, row["mentor_id"])
                for row in await revisions.current(conn, "session", sorted(own))
                for change in [Change.CANCELLED if row["status"] == "cancelled" else Change.BACK_ON]
            ]
            await texting.correct(conn, runtime, alert, await readers.of_sessions(conn, sessions, today), now)
