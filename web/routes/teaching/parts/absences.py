"""Who will miss the mentor's sessions of this week."""

from nhip.base.db import Connection
from nhip.calendar.absences import reading
from nhip.calendar.times import DAY
from web.call import Call

ORDER = 10
AHEAD = 7 * DAY


async def read(call: Call, conn: Connection) -> dict[str, object] | None:
    today = await call.today(conn)
    sessions = await reading.of_mentor(conn, call.config, call.scope, today, today + AHEAD)
    return {"sessions": sessions, "today": today} if sessions else None
