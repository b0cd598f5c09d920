"""Her classes, each with its list."""

from nhip.base.db import Connection
from nhip.calendar import teaching
from web.call import Call

ORDER = 60


async def read(call: Call, conn: Connection) -> dict[str, object] | None:
    classes = await teaching.classes(conn, call.scope)
    return {"classes": classes, "mentor": call.scope.mentor} if classes else None
