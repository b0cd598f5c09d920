"""Her sessions today and in the next days."""

from datetime import timedelta

from nhip.base.db import Connection
from nhip.calendar import teaching
from nhip.calendar.items import Item
from web.call import Call

ORDER = 20
AHEAD = timedelta(days=7)


async def read(call: Call, conn: Connection) -> dict[str, list[Item]] | None:
    if not call.scope.permissions:
        return None
    today, zone = await call.today(conn), call.config.school.zone
    return {
        "today": await teaching.sessions(conn, call.scope, zone, today, today),
        "later": await teaching.sessions(conn, call.scope, zone, today + timedelta(days=1), today + AHEAD),
    }
