"""The questions that she or the office has put to her families, and how many have answered."""

from typing import Any

from nhip.base.db import Connection
from nhip.notices.questions import tally
from web.call import Call

ORDER = 40


async def read(call: Call, conn: Connection) -> dict[str, Any] | None:
    today = await call.today(conn)
    tallies = await tally.lately(conn, call.scope, today)
    return {"tallies": tallies, "today": today} if tallies else None
