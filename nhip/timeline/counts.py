"""Counts the mail on all timelines, by day."""

from collections import Counter
from datetime import date, timedelta

from pydantic import BaseModel

from nhip.base.db import Connection
from nhip.base.errors import NotFoundError
from nhip.base.permissions import Permission, Scope
from nhip.calendar import repeats
from nhip.config import Config
from nhip.kinds.campaigns.model import campaign_id_of
from nhip.notices import store as notices
from nhip.notices.store import JOBS as NOTICE_JOBS
from nhip.sending.outbox import resends
from nhip.timeline.rows import QUEUED, TO_READ, UNQUEUED, Path, Status, path_of, status_of

# Triggers keep plan_counts in step with the plan's rows, so neither those nor their deliveries are scanned.
_GROUPS = f"""
    SELECT day, kind, origin, job, status, count(*) AS n, max(at) AS at
    FROM ({QUEUED} WHERE o.useful_until >= $1::date - 1
          UNION ALL {UNQUEUED} AND d.purpose <> 'imported'
                               AND (d.purpose <> 'engagement' OR d.plan_date IS NULL)) mail
    WHERE day BETWEEN $1 AND $3 GROUP BY 1, 2, 3, 4, 5
    UNION ALL
    SELECT plan_date, kind, 'engagement', NULL, status, sum(n), NULL FROM plan_counts
    WHERE plan_date BETWEEN $1 AND $3 GROUP BY plan_date, kind, status HAVING sum(n) <> 0
    ORDER BY day DESC, at DESC NULLS LAST, kind, n DESC"""


class Count(BaseModel):
    day: date
    path: Path
    kind: str
    status: Status
    n: int


class Mailing(BaseModel):
    """A notice, a closure, or one day's mail of one kind."""

    day: date
    path: Path
    kind: str
    subject: str | None
    link: str | None
    counts: dict[Status, int]


async def of_days(conn: Connection, scope: Scope, config: Config, first: date, last: date) -> list[Count]:
    """Leaves out imported history. A planned mail counts as waiting, whatever is foretold of it."""
    scope.require(Permission.REPORTS_READ)
    sums: Counter[tuple[date, Path, str, Status]] = Counter()
    for row in await conn.fetch(_GROUPS, first, config.school.timezone, last):
        path = path_of(row["kind"], row["origin"])
        sums[row["day"], path, row["kind"], status_of(row["status"])] += row["n"]
    return [
        Count(day=day, path=path, kind=kind, status=status, n=n)
        for (day, path, kind, status), n in sorted(sums.items())
    ]


async def lately(
    conn: Connection, scope: Scope, config: Config, today: date, days: int = 7, limit: int = 8
) -> list[Mailing]:
    """What has gone to members, wholly or in part, and that the caller may read. Newest first."""
    scope.require_whole_school()
    closures = {row["job"]: row["id"] for row in await conn.fetch("SELECT job, id FROM closures")}
    found: dict[tuple[date, str], Mailing] = {}
    for row in await conn.fetch(_GROUPS, today - timedelta(days=days - 1), config.school.timezone, today):
        day, kind, job, status = row["day"], row["kind"], row["job"] or "", status_of(row["status"])
        path = path_of(kind, row["origin"])
        if path not in TO_READ or not scope.allows(TO_READ[path]):
            continue
        # A closure's second copy would read as another closure. A lost mail counts as its replacement.
        if job.startswith(repeats.JOBS) or (job.startswith(resends.REPLACED) and status is not Status.SENT):
            continue
        job = resends.first_job(job)
        is_own_line = job in closures or job.startswith(NOTICE_JOBS)
        mailing = found.setdefault(
            (day, job if is_own_line else kind),
            Mailing(
                day=day,
                path=path,
                kind=kind,
                subject=None,
                link=_link(path, kind, day, job, closures),
                counts={},
            ),
        )
        mailing.counts[status] = mailing.counts.get(status, 0) + row["n"]
        # Other subjects name each reader's own class.
        if job.startswith(NOTICE_JOBS) and not mailing.subject:
            try:
                notice = await notices.read(conn, scope, int(job.removeprefix(NOTICE_JOBS)))
                mailing.subject = notice.title(config.school.locale, config.school.name)
            except NotFoundError:  # Erasure deletes a post, and leaves the record of its mail.
                mailing.link = None
    return [mailing for mailing in found.values() if mailing.counts.get(Status.SENT)][:limit]


def _link(path: Path, kind: str, day: date, job: str, closures: dict[str, int]) -> str | None:
    if job in closures:
        return f"/admin/closures/{closures[job]}"
    if job.startswith(NOTICE_JOBS):
        return f"/admin/notices/{job.removeprefix(NOTICE_JOBS)}"
    if path is Path.CAMPAIGN:
        return f"/admin/campaigns/{campaign_id_of(kind)}"
    return f"/admin/recipients?date={day}&kind={kind}" if path is Path.AUTOMATIC else None
