"""Texts the admins who asked for it when something has failed. It needs no relay."""

from collections.abc import Sequence
from datetime import timedelta
from textwrap import shorten
from uuid import uuid4

from nhip.access import staff_mail
from nhip.base import audit
from nhip.base.db import Connection
from nhip.base.i18n import N_, Joined, Text
from nhip.base.permissions import Permission, Scope
from nhip.insight.readiness import texts
from nhip.insight.readiness.alarm_mail import CLEARED_AFTER, RAISED_AFTER, TEMPLATE
from nhip.insight.readiness.results import CheckResult, CheckStatus
from nhip.insight.setup import text_account
from nhip.runtime import Runtime
from nhip.sending.texts import jobs, providers

AT_MOST_EVERY = timedelta(hours=1)
"""Less than CLEARED_AFTER, so that the last text is still on record."""
LONGEST_CAUSE = 200


async def number_of(conn: Connection, address_id: int) -> str | None:
    number: str | None = await conn.fetchval(
        "SELECT number FROM alarm_numbers WHERE address_id = $1", address_id
    )
    return number


async def set_number(runtime: Runtime, scope: Scope, address_id: int, number: str | None) -> None:
    """Stores or removes the number of the admin who signs in with that address."""
    scope.require(Permission.SETTINGS_EDIT)
    async with runtime.pool.acquire() as conn, conn.transaction():
        now, old = await runtime.clock.now(conn), await number_of(conn, address_id)
        if number == old:
            return
        if old:
            for (job,) in await conn.fetch("SELECT DISTINCT job FROM alarm_texts WHERE job IS NOT NULL"):
                await jobs.cancel(conn, job, [old])
            await conn.execute("DELETE FROM alarm_numbers WHERE address_id = $1", address_id)
        if number:
            providers.of(runtime.config)
            await text_account.refuse_if_not_textable(conn, runtime, number)
            await conn.execute(
                "INSERT INTO alarm_numbers VALUES ($1, $2, $3) ON CONFLICT DO NOTHING",
                address_id,
                number,
                now,
            )
        action = "alarm_texts.started" if number else "alarm_texts.stopped"
        await audit.record(conn, now, scope.actor, action, "")


async def update(runtime: Runtime, conn: Connection, faults: Sequence[CheckResult]) -> None:
    """Queues one text about the failures that have lasted and have not been texted."""
    failures = {
        fault.check: fault
        for fault in faults
        if fault.status is CheckStatus.FAILED and fault.check != texts.CHECK
    }
    async with conn.transaction():
        await _note(conn, list(failures))
        numbers = {row[0]: row[1] for row in await conn.fetch("SELECT address_id, number FROM alarm_numbers")}
        if not (failures and numbers):
            return
        job = f"{TEMPLATE}:{uuid4()}"
        due = await conn.fetch(
            """UPDATE alarm_texts SET texted_at = now(), job = $1
               WHERE texted_at IS NULL AND since <= now() - $2::interval
                 AND NOT EXISTS (SELECT FROM alarm_texts WHERE texted_at > now() - $3::interval)
               RETURNING name""",
            *(job, RAISED_AFTER, AT_MOST_EVERY),
        )
        if not due:
            return
        school, causes = runtime.config.school, Joined(" ", [failures[name].found for (name,) in due])
        bodies = {}
        for admin in await staff_mail.to_admins(runtime, conn, TEMPLATE):
            if number := numbers.get(admin.address_id):
                locale = school.locale_for(admin.locale)
                bodies[number] = Text(
                    N_("%(school)s: the server needs a hand. %(cause)s %(url)s"),
                    school=school.name,
                    cause=shorten(causes.worded(locale), LONGEST_CAUSE, placeholder="..."),
                    url=f"{school.public_url}/admin",
                ).worded(locale)
        now = await runtime.clock.now(conn)
        await jobs.queue(
            conn,
            runtime,
            job,
            bodies,
            now=now,
            useful_until=now + AT_MOST_EVERY,
            stoppable=False,
            to_staff=True,
        )


async def _note(conn: Connection, names: list[str]) -> None:
    """A failure that was texted is kept for a while, so that its return is no new alarm."""
    await conn.execute(
        """INSERT INTO alarm_texts (name, since, seen_at) SELECT unnest($1::text[]), now(), now()
           ON CONFLICT (name) DO UPDATE SET seen_at = now()""",
        names,
    )
    await conn.execute(
        """DELETE FROM alarm_texts
           WHERE name <> ALL($1) AND (texted_at IS NULL OR seen_at <= now() - $2::interval)""",
        names,
        CLEARED_AFTER,
    )
