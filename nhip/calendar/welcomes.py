"""Welcomes those who have not started, by a mail whose link signs in once. Writes `welcomes`.

An address has *started* once it has signed in or made a feed.
"""

from collections.abc import Collection
from dataclasses import dataclass
from datetime import datetime, timedelta
from enum import StrEnum
from typing import Any
from uuid import UUID, uuid4

from asyncpg import Record
from pydantic import BaseModel, ConfigDict, Field

from nhip.base import audit
from nhip.base.db import Connection
from nhip.base.errors import ConflictError, NotFoundError
from nhip.base.i18n import N_
from nhip.base.permissions import Permission, Scope
from nhip.calendar import letters, revisions
from nhip.calendar.viewers import IS_ACCOUNT, MAY_TEACH
from nhip.config import Config, placeholders
from nhip.mail.letter import Letter
from nhip.members import settings
from nhip.members.groups import membership, saved
from nhip.members.minors import is_minor
from nhip.runtime import Runtime
from nhip.sending import due_work, outbox, quota, stop_all

TEMPLATE = "welcome"
TOPIC = "welcomes.send"
LINK_LIFETIME = timedelta(days=3)
USEFUL_FOR = timedelta(days=1)
RETRY_AFTER = timedelta(hours=1)
REPEAT_WITHIN = timedelta(minutes=1)
KEPT = timedelta(days=90)


class Standing(StrEnum):
    SUBSCRIBED = "subscribed"
    """A calendar app has read one of its feeds."""
    SIGNED_IN = "signed_in"
    NO_MAIL = "no_mail"
    """It has unsubscribed, or is suppressed."""
    WAITING = "waiting"
    WELCOMED = "welcomed"
    """Its link still works."""
    LAPSED = "lapsed"
    NOT_WELCOMED = "not_welcomed"


class Audience(BaseModel):
    """All families, unless a group or a person is given."""

    model_config = ConfigDict(extra="forbid")

    group_id: int | None = Field(None, ge=1, lt=2**31, description="Its members, and their guardians.")
    person_id: str | None = Field(None, description="This person's household.")
    mentors: bool = Field(False, description="Whether those who only teach are among them.")


@dataclass(frozen=True, slots=True)
class Account:
    person_id: str
    name: str | None
    email: str
    standing: Standing

    @property
    def has_started(self) -> bool:
        return self.standing in (Standing.SUBSCRIBED, Standing.SIGNED_IN)

    @property
    def is_due(self) -> bool:
        return self.standing in (Standing.LAPSED, Standing.NOT_WELCOMED)


@dataclass(frozen=True, slots=True)
class Sent:
    count: int
    later: int
    """Those of them that wait for room in the quota."""


# $1 is now, $2 today, $3 whether mentors count and $4 the latest stop-all.
_ACCOUNTS = f"""
WITH chosen AS ({{chosen}}), who AS MATERIALIZED (
    SELECT f.person_id, f.via = 'guardian' AS is_guardian FROM course_followers f
    WHERE f.days && daterange($2, NULL)
      AND (f.person_id IN (SELECT id FROM chosen) OR f.learner_id IN (SELECT id FROM chosen))
    UNION
    SELECT p.id, false FROM people p WHERE $3 AND {MAY_TEACH} AND p.id IN (SELECT id FROM chosen)
      AND p.id IN (SELECT mentor_id FROM calendar_items WHERE type = 'session' AND date >= $2)
)
SELECT DISTINCT ON (a.id) a.id AS address_id, a.public_id, a.email, p.id AS person_id,
       p.name, p.given_name, p.locale, p.timezone, w.id AS welcome_id, w.job, w.asked_at,
       CASE WHEN EXISTS (SELECT FROM calendar_feeds WHERE address_id = a.id AND fetched_at IS NOT NULL)
            THEN 'subscribed'
            WHEN a.id IN (SELECT address_id FROM last_sign_ins UNION SELECT address_id FROM calendar_feeds
                          UNION SELECT address_id FROM logins) THEN 'signed_in'
            WHEN a.suppressed_at IS NOT NULL OR a.unsubscribed_at IS NOT NULL THEN 'no_mail'
            WHEN w.id IS NULL OR w.job IS NULL AND w.after_stop IS DISTINCT FROM $4 THEN 'not_welcomed'
            WHEN w.job IS NULL OR o.state = 'waiting' THEN 'waiting'
            WHEN {outbox.WHY_UNSENT} IS NOT NULL THEN 'not_welcomed'
            WHEN w.expires_at > $1 THEN 'welcomed' ELSE 'lapsed' END AS standing
FROM who JOIN people p ON p.id = who.person_id AND {IS_ACCOUNT} AND (is_guardian OR NOT {is_minor("$2")})
JOIN addresses a ON a.id = p.address_id AND a.email IS NOT NULL
LEFT JOIN welcomes w ON w.address_id = a.id
LEFT JOIN outbox o ON (o.job, o.address_id) = (w.job, a.id)
ORDER BY a.id, is_guardian DESC, p.id"""


async def accounts(
    conn: Connection, config: Config, scope: Scope, audience: Audience, now: datetime
) -> list[Account]:
    """One for each address, by name. A child's own address is left out."""
    scope.require(Permission.PEOPLE_READ)
    found = (_account(row) for row in await _rows(conn, config, audience, now))
    return sorted(found, key=lambda one: (one.name or one.email).casefold())


async def send(
    conn: Connection, config: Config, scope: Scope, audience: Audience, now: datetime, *, despite_stop: bool
) -> Sent:
    """Leaves out whoever has started, or has a welcome that still waits or works."""
    scope.require(Permission.NOTICES_SEND)
    if not config.can_deliver or placeholders.in_mailed_links(config):
        raise ConflictError(N_("A welcome needs a relay and the school's web address. Finish Setup first."))
    async with conn.transaction():
        await stop_all.check_may_send(conn, scope, despite_stop=despite_stop)
        await revisions.wait_for_writers(conn)
        due = [row["address_id"] for row in await _rows(conn, config, audience, now) if _account(row).is_due]
        if not due:
            return Sent(0, 0)
        await conn.execute("DELETE FROM welcomes WHERE address_id = ANY($1)", due)
        await conn.execute(
            "INSERT INTO welcomes (address_id, asked_at, after_stop) SELECT unnest($1::bigint[]), $2, $3",
            *(due, now, await stop_all.latest(conn)),
        )
        await audit.record(conn, now, scope.actor, "welcome.sent", detail={"count": len(due)})
        return Sent(len(due), len(await _queue(conn, config, now) & set(due)))


async def send_rest(runtime: Runtime, task: due_work.DueTask) -> None:
    async with runtime.pool.acquire() as conn, conn.transaction():
        await stop_all.hold_off(conn)
        await revisions.wait_for_writers(conn)
        await _queue(conn, runtime.config, await runtime.clock.now(conn))


async def room(conn: Connection, config: Config, now: datetime) -> int:
    """How many welcomes can go now. Like a newsletter, they leave a share for closures and codes."""
    daily_quota = (await settings.read_or_fail(conn, config)).daily_quota
    waiting = await conn.fetchval(
        """SELECT count(*) FROM outbox
           WHERE state = 'waiting' AND address_id IS NOT NULL AND next_try_at <= $1""",
        now,
    )
    return max(await quota.under_ceiling(conn, config, daily_quota, now) - int(waiting), 0)


@dataclass(frozen=True, slots=True)
class Link:
    address_id: int
    email: str
    works: bool


_WORKS = "expires_at > $2 AND (used_at IS NULL OR browser_hash = $3 AND used_at > $4)"


async def look_up(
    conn: Connection, welcome_id: UUID, browser_hash: bytes | None, now: datetime
) -> Link | None:
    """Uses nothing up. For a minute, a used link works again in the browser that used it."""
    row = await conn.fetchrow(
        f"""SELECT a.id, a.email, ({_WORKS}) IS TRUE FROM welcomes w JOIN addresses a ON a.id = address_id
            WHERE w.id = $1 AND a.email IS NOT NULL""",
        *(welcome_id, now, browser_hash, now - REPEAT_WITHIN),
    )
    return Link(*row) if row else None


async def use(conn: Connection, welcome_id: UUID, browser_hash: bytes | None, now: datetime) -> int | None:
    """Returns the address that may now be signed in."""
    address_id: int | None = await conn.fetchval(
        f"""UPDATE welcomes SET used_at = coalesce(used_at, $2), browser_hash = $3
            WHERE id = $1 AND {_WORKS} RETURNING address_id""",
        *(welcome_id, now, browser_hash, now - REPEAT_WITHIN),
    )
    return address_id


async def withdraw_ended(conn: Connection) -> None:
    """Stops the waiting mail of each welcome that a new address or a revocation has ended."""
    ended = await conn.fetch(
        f"""SELECT address_id FROM outbox o WHERE template = $1 AND letter IS NOT NULL AND {outbox.UNDER_WAY}
              AND NOT EXISTS (SELECT FROM welcomes WHERE address_id = o.address_id)""",
        TEMPLATE,
    )
    for (address_id,) in ended:
        await outbox.cancel_template(conn, TEMPLATE, address_id)


async def purge(conn: Connection, now: datetime) -> None:
    await conn.execute("DELETE FROM welcomes WHERE asked_at < $1", now - KEPT)


async def _queue(conn: Connection, config: Config, now: datetime) -> set[int]:
    """Queues as many as the quota has room for. Returns the addresses that go on waiting."""
    rows = await _rows(conn, config, Audience(mentors=True), now)
    owed = [row for row in rows if row["standing"] == Standing.WAITING and not row["job"]]
    owed.sort(key=lambda row: row["asked_at"])
    await conn.execute("DELETE FROM welcomes WHERE job IS NULL AND address_id <> ALL($1)", _addresses(owed))
    fits, job = await room(conn, config, now), f"{TEMPLATE}:{uuid4().hex}"
    data = {"days": LINK_LIFETIME.days}
    mails = [
        Letter(TEMPLATE, letters.recipient_of(row), data, welcome_id=row["welcome_id"]) for row in owed[:fits]
    ]
    await outbox.enqueue(conn, job, mails, now=now, useful_until=now + USEFUL_FOR)
    await conn.execute(
        "UPDATE welcomes SET job = $2, expires_at = $3 WHERE address_id = ANY($1)",
        *(_addresses(owed[:fits]), job, now + LINK_LIFETIME),
    )
    if owed[fits:]:
        await due_work.schedule(conn, TOPIC, "", now + RETRY_AFTER)
    return set(_addresses(owed[fits:]))


def _addresses(rows: Collection[Record]) -> list[int]:
    return [row["address_id"] for row in rows]


def _account(row: Record) -> Account:
    return Account(row["person_id"], row["name"], row["email"], Standing(row["standing"]))


async def _rows(conn: Connection, config: Config, audience: Audience, now: datetime) -> list[Record]:
    mentors = audience.mentors or bool(audience.person_id)
    arguments: list[Any] = [now, config.school.day_of(now), mentors, await stop_all.latest(conn)]
    chosen = "SELECT id FROM people p"
    if audience.person_id:
        if not await conn.fetchval("SELECT true FROM people WHERE id = $1", audience.person_id):
            raise NotFoundError(N_('Nobody has the id "%(id)s".'), id=audience.person_id)
        arguments.append(audience.person_id)
        chosen += """ WHERE id = $5 OR id IN (
            SELECT learner_id FROM guardians WHERE guardian_id = $5 AND status = 'active')"""
    elif audience.group_id:
        chosen += f" WHERE {membership.condition((await saved.get(conn, audience.group_id)).rule, arguments)}"
    return await conn.fetch(_ACCOUNTS.replace("{chosen}", chosen), *arguments)
