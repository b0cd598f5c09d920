"""A mentor's newest posts, each with how far it has got."""

from nhip.base.db import Connection
from nhip.notices import posts, store
from web.call import Call

ORDER = 30
SHOWN = 3
_LOOKED_AT = 20


async def read(call: Call, conn: Connection) -> dict[str, object] | None:
    now = await call.now(conn)
    newest = [each for each in await store.page(conn, call.scope, None, _LOOKED_AT) if each.is_post][:SHOWN]
    states = [await posts.state(conn, call.config, post, now) for post in newest]
    return {"posts": list(zip(newest, states, strict=True))} if newest else None
