"""Reads an alert's call list, and ticks its households off."""

from datetime import datetime

from nhip.alerts import store
from nhip.alerts.roll_call import RollCall
from nhip.alerts.store import MarkKind
from nhip.base.db import Connection
from nhip.base.errors import ConflictError
from nhip.base.i18n import N_
from nhip.base.permissions import Permission, Scope
from nhip.config import Config
from nhip.notices import outcomes as notice_outcomes
from nhip.notices import store as notices
from nhip.school.timetable import closure_reports


async def read(conn: Connection, scope: Scope, config: Config, alert_id: int, now: datetime) -> RollCall:
    scope.require_whole_school()
    alert = await store.get(conn, alert_id)
    if alert.closure_id:
        roll = (await closure_reports.report(conn, scope, config, alert.closure_id, now)).roll_call
    else:
        assert alert.notice_id
        roll = (
            await notice_outcomes.outcome(conn, config, await notices.get(conn, alert.notice_id), now)
        ).roll_call
    if roll.alert_id != alert_id:
        raise ConflictError(N_("The closure has been reversed, and this list with it. Look at the new one."))
    return roll


async def tick(
    conn: Connection, scope: Scope, config: Config, alert_id: int, key: str, now: datetime, *, called: bool
) -> str | None:
    """Returns the colleague who had ticked the household off already, if one had. Her tick stands."""
    scope.require(Permission.ALERTS_SEND)
    await store.get(conn, alert_id, lock=True)
    roll = await read(conn, scope, config, alert_id, now)
    household = next((each for each in roll.households if each.key == key), None)
    if household is None:
        raise ConflictError(N_("That household has changed meanwhile. Look at the list again."))
    if not called:
        await store.unmark(conn, alert_id, MarkKind.CALLED, household.members)
    elif not household.called_at:
        await store.mark(conn, alert_id, MarkKind.CALLED, household.members, now, scope.actor)
    elif household.called_by != scope.actor:
        return household.called_by
    return None
