"""Foresees an address's next roundup, before the evening has queued it."""

from datetime import datetime

from nhip.base.db import Connection
from nhip.calendar import rewrites
from nhip.calendar.times import DAY
from nhip.config import Config
from nhip.members import settings
from nhip.notices import post_readers, store
from nhip.notices.roundups import contents, hours
from nhip.sending import stop_all


async def next_with_posts(
    conn: Connection, config: Config, address_id: int, now: datetime
) -> datetime | None:
    """When the address is due the posts that it is owed. None for those that a waiting roundup will take."""
    school, owed = config.school, await post_readers.owed(conn, now, now, [address_id])
    posts = await store.get_many(conn, owed.get(address_id, ()))
    own = (await contents.posts_for(conn, posts, school.day_of(now), [address_id])).get(address_id)
    is_suppressed = await conn.fetchval("SELECT suppressed_at FROM addresses WHERE id = $1", address_id)
    if not own or is_suppressed or await stop_all.is_active(conn):
        return None
    hour, tomorrow = (await settings.read_or_fail(conn, config)).roundup_hour, school.day_of(now) + DAY
    query = "SELECT state FROM outbox WHERE job = $1 AND address_id = $2"
    match await conn.fetchval(query, f"{rewrites.ROUNDUP_JOBS}{tomorrow}", address_id):
        case None:
            return hours.next_for(school, hour, own[0].post.sent_at, now)
        case "waiting" if own[-1].post.sent_at <= hours.latest(school, hour, now):
            return None
    return school.at(tomorrow, hour)
