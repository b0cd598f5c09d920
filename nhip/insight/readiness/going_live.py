"""Changes the settings for the console, the API and the command line, which so refuse going live alike."""

from collections.abc import Collection, Mapping

from nhip.base.db import Connection
from nhip.base.errors import ConflictError
from nhip.base.i18n import N_, Joined, Text
from nhip.base.locks import lock_claims
from nhip.base.permissions import Permission, Scope
from nhip.config import placeholders
from nhip.insight.readiness import checklist, school
from nhip.insight.readiness.checks import Snapshot
from nhip.members import settings
from nhip.members.settings import Mode, RefusedSettingError, Settings
from nhip.runtime import Runtime
from nhip.sending import stop_all

MAILING_SWITCHES = ("daily_email_enabled", "calendar_mail", "class_reminders", "booking_mail", "signup")
"""Each sends members links, whatever the mode."""


async def change_settings(
    runtime: Runtime,
    scope: Scope,
    conn: Connection,
    changes: Mapping[str, object],
    *,
    confirm: str | None = None,
    shown: Settings | None = None,
) -> Settings:
    """Checks the school as the changes leave it, and takes them back if it is not ready for them."""
    scope.require(Permission.SETTINGS_EDIT)
    config, now = runtime.config, await runtime.clock.now(conn)
    kinds = (await runtime.catalog(conn)).kinds
    async with conn.transaction():
        await lock_claims(conn)
        before = await settings.read_or_fail(conn, config)
        after = await settings.update(
            conn, config, changes, kinds=kinds, actor=scope.actor, now=now, confirm=confirm, shown=shown
        )
        if after.mode is Mode.LIVE is not before.mode and (
            found := await checklist.blockers(await Snapshot.of(runtime, conn))
        ):
            raise RefusedSettingError("mode", Joined(" ", [result.with_remedy for result in found]))
        for key in MAILING_SWITCHES:
            if getattr(after, key) > getattr(before, key) and (cause := placeholders.in_mailed_links(config)):
                raise RefusedSettingError(key, cause)
    return after


async def restart(runtime: Runtime, scope: Scope, conn: Connection, stop: int, keys: Collection[str]) -> None:
    """Puts these settings back as they were before the `stop`. The others now stay off by choice."""
    async with conn.transaction():
        await lock_claims(conn)
        stopped = await stop_all.still_off(conn)
        if stop != await stop_all.latest(conn) or not stopped or not stopped.keys() >= set(keys):
            raise ConflictError(N_("Someone changed this while your page was open. Look at it again first."))
        changes = {key: was if key in keys else settings.ALL_OFF[key] for key, was in stopped.items()}
        await change_settings(runtime, scope, conn, changes)


async def obstacles(runtime: Runtime, conn: Connection) -> list[Text]:
    """What keeps members' mail from going out, each with its fix."""
    snapshot = await Snapshot.of(runtime, conn)
    found = [result.with_remedy for result in await checklist.blockers(snapshot)]
    if not snapshot.is_live:
        message = N_("The mode is %(mode)s, so members get no mail: `nhip settings set mode=live`.")
        found.append(Text(message, mode=snapshot.settings.mode))
    if switches := [f"{key}=true" for key in await stop_all.still_off(conn) if key != "mode"]:
        message = N_(
            "Stop-all turned off more than the mode. To undo that: `nhip settings set %(switches)s`."
        )
        found.append(Text(message, switches=" ".join(switches)))
    if waiting := school.classes(snapshot):
        found.append(waiting.with_remedy)
    return found
