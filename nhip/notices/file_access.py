"""Who may open a file or a picture. That follows from the mail that has it, since one can be in several."""

from contextlib import suppress
from datetime import date

from nhip.base.db import Connection
from nhip.base.errors import ForbiddenError
from nhip.base.i18n import N_
from nhip.base.permissions import Permission, Scope
from nhip.notices import readers, store
from nhip.notices.store import Notice

_IN_CAMPAIGN = "EXISTS (SELECT FROM campaign_revisions WHERE media_names(content) @> ARRAY[$1])"


async def is_open(conn: Connection, name: str) -> bool:
    """Whether a file's open link works: a campaign has it, or a notice to an event's guests."""
    return await conn.fetchval(f"SELECT {_IN_CAMPAIGN}", name) or any(
        one.writing.for_guests for one in await _notices(conn, name)
    )


async def is_open_picture(conn: Connection, name: str) -> bool:
    """Any is, but for one that only classes were shown."""
    query = f"""SELECT NOT EXISTS (SELECT FROM pictures WHERE name = $1 AND for_class)
                    OR {_IN_CAMPAIGN} OR EXISTS (SELECT FROM branding WHERE logo = $1)"""
    return await conn.fetchval(query, name) or any(
        not one.writing.for_class for one in await _notices(conn, name)
    )


async def require_relation(
    conn: Connection, scope: Scope, address_id: int | None, name: str, today: date
) -> None:
    """Lets in the office, the mentor who wrote a notice that has it, and those whom one concerns now."""
    if scope.course_ids is None and scope.allows(Permission.NOTICES_READ):
        return
    notices = await _notices(conn, name)
    if address_id and await readers.of(conn, notices, today, [address_id]):
        return
    for notice in notices if scope.mentor else ():
        with suppress(ForbiddenError):
            await store.read(conn, scope, notice.id)
            return
    raise ForbiddenError(N_("This file is for those to whom its notice was sent. Sign in with that address."))


async def _notices(conn: Connection, name: str) -> list[Notice]:
    query = "SELECT * FROM notices WHERE media_names(writing) @> ARRAY[$1] AND withdrawn_at IS NULL"
    return [Notice(**row) for row in await conn.fetch(query, name)]
