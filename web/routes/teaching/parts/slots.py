"""A mentor's slots in brief, and the way to offer some."""

from typing import Any

from nhip.base.db import Connection
from nhip.base.permissions import Permission
from nhip.school.slots import sheets
from web.call import Call

ORDER = 50


async def read(call: Call, conn: Connection) -> dict[str, Any] | None:
    if not call.scope.allows(Permission.SESSIONS_EDIT):
        return None
    found = await sheets.read(conn, call.scope, None, await call.now(conn), call.config.school.zone)
    return {
        "booked": sum(sheet.count("booked") for sheet in found),
        "free": sum(sheet.count("free") for sheet in found),
        "has_slots": bool(found),
    }
