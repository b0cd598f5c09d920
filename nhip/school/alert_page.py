"""What the link of an alert's mail or text shows, and what its "Got it" does."""

from datetime import datetime
from typing import NamedTuple

from nhip.alerts import store
from nhip.alerts.readers import ChangedSession
from nhip.alerts.store import Alert, MarkKind, Member
from nhip.base.db import Connection
from nhip.base.errors import NotFoundError
from nhip.base.i18n import N_
from nhip.calendar.viewers import IS_CHILD
from nhip.config import Config
from nhip.mail.links import AlertLink
from nhip.school.timetable import closure_alerts
from nhip.sending.texts import jobs


class Holder(NamedTuple):
    """Whom a link was sent to."""

    members: list[Member]
    person_ids: list[str]
    numbers: list[str]
    locale: str | None


class AlertPage(NamedTuple):
    alert: Alert
    """The link's own, or its reversal."""
    sessions: list[ChangedSession]
    is_seen: bool
    locale: str | None


async def _holder(conn: Connection, link: AlertLink) -> Holder:
    if link.channel == "mail":
        is_known = await conn.fetchval(
            "SELECT email IS NOT NULL FROM addresses WHERE id = $1", link.contact_id
        )
        theirs = "address_id = $1"
    else:
        is_known, theirs = False, "phone = (SELECT number FROM phone_numbers WHERE id = $1)"
    people = await conn.fetch(
        f"""SELECT id, phone, locale FROM people p WHERE {theirs} AND status = 'active'
            ORDER BY {IS_CHILD}, id""",
        link.contact_id,
    )
    if not (is_known or people):
        raise NotFoundError(N_("This link is no longer in use. Ask the school."))
    ids = [row["id"] for row in people]
    numbers = [row["phone"] for row in people if row["phone"]]
    return Holder(
        [link.contact_id] if is_known else [*ids], ids, numbers, people[0]["locale"] if people else None
    )


async def _latest(conn: Connection, alert_id: int) -> Alert:
    alert = await store.get(conn, alert_id)
    return await store.of_closure(conn, alert.closure_id, is_reversal=True) or alert


async def read(conn: Connection, config: Config, link: AlertLink, now: datetime) -> AlertPage:
    holder, alert = await _holder(conn, link), await _latest(conn, link.alert_id)
    sessions = []
    if alert.closure_id:
        today = config.school.day_of(now)
        sessions = await closure_alerts.own_sessions(
            conn, config, alert.closure_id, holder.person_ids, today, by_text=link.channel == "text"
        )
    is_seen = await store.has_mark(conn, alert.id, MarkKind.SEEN, holder.members)
    return AlertPage(alert, sessions, is_seen, holder.locale)


async def press(conn: Connection, link: AlertLink, shown_id: int | None, now: datetime) -> None:
    """It counts for a reversal only if the page had shown that."""
    holder, latest = await _holder(conn, link), await _latest(conn, link.alert_id)
    alert = await store.get(conn, latest.id if shown_id == latest.id else link.alert_id, lock=True)
    await store.mark(conn, alert.id, MarkKind.SEEN, holder.members, now)
    if alert.only_unseen and holder.numbers:
        await jobs.cancel(conn, alert.job, holder.numbers)
