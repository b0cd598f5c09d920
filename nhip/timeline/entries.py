"""Reads one address's timeline."""

import re
from contextlib import suppress
from datetime import date, datetime, timedelta
from uuid import UUID

from pydantic import BaseModel, Field

from nhip.base.db import Connection
from nhip.base.errors import NotFoundError
from nhip.base.i18n import N_
from nhip.base.permissions import Permission, Scope
from nhip.daily.planning.runs import FURTHEST_DAYS
from nhip.importing.imported_consent import RATING
from nhip.kinds.campaigns.model import KIND_PREFIX
from nhip.mail.errors import RenderError
from nhip.mail.letter import ROUNDUP
from nhip.notices.roundups import forecast as roundups
from nhip.outlook import mail_status, recipients
from nhip.outlook.mail_status import PersonsDay
from nhip.runtime import Runtime
from nhip.sending.outbox import copies
from nhip.timeline.rows import QUEUED, TO_READ, UNQUEUED, Path, Status, path_of, status_of

DAYS_SHOWN = timedelta(days=30)

# A contact's rating is kept in the ledger, but was never a mail.
_MAIL = f"""{QUEUED} WHERE o.address_id = $1
            UNION ALL {UNQUEUED} AND d.address_id = $1 AND d.kind <> '{RATING}'"""
_PASSED_OVER = f"""
    SELECT 'c' || campaign_id AS id, day, kind, reason AS why
    FROM campaign_audience a, concat('{KIND_PREFIX}', campaign_id) AS kind
    WHERE address_id = $1 AND reason IS NOT NULL
      AND NOT EXISTS (SELECT FROM sent_refs r WHERE (r.address_id, r.kind) = ($1, kind.kind))
      AND NOT EXISTS (SELECT FROM plan_items i
                      WHERE (i.address_id, i.plan_date, i.kind) = ($1, a.day, kind.kind))"""
_DAYS = f"SELECT id, day FROM ({_MAIL}) mail UNION ALL SELECT id, day FROM ({_PASSED_OVER}) passed"


class Signal(BaseModel):
    type: str
    at: datetime
    target: str | None
    verdict: str
    weight: float


class TimelineEntry(BaseModel):
    id: str
    day: date
    at: datetime | None = Field(None, description="When it went, or else when it was queued or is due.")
    path: Path
    kind: str | None = Field(description="Null for a day whose plan had no mail for the address.")
    subject: str | None = Field(None, description="Null if it is not kept, or not the caller's to read.")
    status: Status
    why: str | None = None
    held_by: str | None = None
    anew: bool = Field(False, description="Staff sent it as a second copy of an earlier entry.")
    delivery_id: UUID | None = None
    opened_at: datetime | None = None
    clicked_at: datetime | None = None
    bounced_at: datetime | None = None
    complained_at: datetime | None = None
    signals: list[Signal] = []
    plan: PersonsDay | None = Field(None, exclude=True)

    @property
    def row_id(self) -> int | None:
        """Its row in the outbox."""
        return int(self.id[1:]) if self.id.startswith("o") else None

    @property
    def may_have_arrived(self) -> bool:
        return self.status in (Status.SENT, Status.UNKNOWN)


class Timeline(BaseModel):
    items: list[TimelineEntry] = Field(description="Newest first.")
    earlier: date | None = Field(description="The `until` that lists the entries before these, if any.")


async def page(
    runtime: Runtime, conn: Connection, scope: Scope, address_id: int, until: date | None = None
) -> Timeline:
    """The 31 days up to `until`. By default, the 31 days up to today and all that is planned after it."""
    await _require(conn, scope, address_id)
    today = runtime.config.school.day_of(await runtime.clock.now(conn))
    first, last = (until or today) - DAYS_SHOWN, until or today + timedelta(days=FURTHEST_DAYS)
    earlier = await conn.fetchval(
        f"""SELECT greatest(
                (SELECT max(day) FROM ({_DAYS}) days WHERE day < $3),
                (SELECT max(plan_date) FROM decisions WHERE address_id = $1 AND plan_date < $3))""",
        *(address_id, runtime.config.school.timezone, first),
    )
    return Timeline(items=await _between(runtime, conn, scope, address_id, first, last), earlier=earlier)


async def get(
    runtime: Runtime, conn: Connection, scope: Scope, address_id: int, entry_id: str
) -> TimelineEntry:
    """A planned mail is still found by its first id after it has gone."""
    await _require(conn, scope, address_id)
    query = f"SELECT day FROM ({_DAYS}) days WHERE id = $3"
    day = await conn.fetchval(query, address_id, runtime.config.school.timezone, entry_id)
    if re.fullmatch(r"[pr]2\d{7}", entry_id):
        with suppress(ValueError):
            day = date.fromisoformat(entry_id[1:])
    for entry in await _between(runtime, conn, scope, address_id, day, day) if day else ():
        if entry.id == entry_id or (entry.plan and _plan_id(day) == entry_id):
            return entry
    raise NotFoundError(N_("This address has no such mail. It may have been replaced by a newer one."))


async def _require(conn: Connection, scope: Scope, address_id: int) -> None:
    scope.require(Permission.PEOPLE_READ)
    if not await conn.fetchval("SELECT email FROM addresses WHERE id = $1", address_id):
        raise NotFoundError(N_("There is no such address. It may have been erased."))


async def _between(
    runtime: Runtime, conn: Connection, scope: Scope, address_id: int, first: date, last: date
) -> list[TimelineEntry]:
    config, now, catalog = runtime.config, await runtime.clock.now(conn), await runtime.catalog(conn)
    mails = await conn.fetch(
        f"""SELECT mail.*, opened_at, clicked_at, bounced_at, complained_at,
                   (SELECT subject FROM plan_items i WHERE i.delivery_id = d.id AND i.address_id = $1
                       AND i.plan_date = d.plan_date AND i.plan_date BETWEEN $3 AND $4) AS planned_subject,
                   (SELECT coalesce(jsonb_agg(s ORDER BY s.at), '[]') FROM signals s
                    WHERE s.delivery_id = d.id) AS signals
            FROM ({_MAIL}) mail LEFT JOIN deliveries d ON d.id = mail.delivery_id
            WHERE mail.day BETWEEN $3 AND $4 ORDER BY length(mail.id), mail.id""",
        *(address_id, config.school.timezone, first, last),
    )
    entries = [
        TimelineEntry(
            **{**row, "subject": row["subject"] or row["planned_subject"]},
            path=path_of(row["kind"], row["origin"]),
        )
        for row in mails
    ]
    passed_over = await conn.fetch(f"{_PASSED_OVER} AND day BETWEEN $2 AND $3", address_id, first, last)
    entries += [TimelineEntry(**row, path=Path.CAMPAIGN, status=Status.NOT_SENT) for row in passed_over]
    if (due_at := await roundups.next_with_posts(conn, config, address_id, now)) and (
        first <= (day_due := config.school.day_of(due_at)) <= last
    ):
        entries.append(_coming_roundup(day_due, due_at))
    by_delivery = {entry.delivery_id: entry for entry in entries if entry.delivery_id}
    for day in await mail_status.of_address(conn, config, catalog, address_id, first, last, now):
        if day.decision and day.decision.delivery_id in by_delivery:
            by_delivery[day.decision.delivery_id].plan = day
        else:
            entries.append(_planned(day))
    for entry in entries:
        entry.subject = await _subject(runtime, conn, scope, address_id, entry)
    entries.sort(key=lambda entry: (entry.day, entry.at or config.school.at(entry.day)))
    return entries[::-1]


def _plan_id(day: date) -> str:
    return f"p{day:%Y%m%d}"


def _coming_roundup(day: date, at: datetime) -> TimelineEntry:
    return TimelineEntry(
        id=f"r{day:%Y%m%d}", day=day, at=at, path=Path.NOTICE, kind=ROUNDUP, status=Status.WAITING
    )


def _planned(day: PersonsDay) -> TimelineEntry:
    kind, status = day.decision and day.decision.kind, status_of(day.fate.status)
    return TimelineEntry(
        id=_plan_id(day.day),
        day=day.day,
        at=day.decision and day.decision.send_at,
        path=path_of(kind) if kind else Path.AUTOMATIC,
        kind=kind,
        status=status,
        why=day.fate.why or (day.fate.status if status is Status.NOT_SENT else None),
        held_by=day.fate.held_by,
        plan=day,
    )


async def _subject(
    runtime: Runtime, conn: Connection, scope: Scope, address_id: int, entry: TimelineEntry
) -> str | None:
    """The one that was sent. A mail that has not gone has the one that it would have now."""
    if entry.path not in TO_READ or not scope.allows(TO_READ[entry.path]):
        return None
    if entry.delivery_id or entry.kind == ROUNDUP:
        return entry.subject
    with suppress(RenderError, NotFoundError):
        if entry.row_id and (letter := await copies.readable(conn, entry.row_id)):
            return (await runtime.catalog(conn)).render(letter).subject
        if (
            entry.plan
            and entry.status in (Status.WAITING, Status.HELD)
            and scope.allows(Permission.PLANS_READ)
        ):
            return (await recipients.render(runtime, scope, conn, entry.day, address_id)).subject
    return None
