"""Words what a change of settings, or the release of a hold, means for the mail that is already planned."""

from datetime import date, datetime, time

from nhip.base import installation
from nhip.base.db import Connection
from nhip.base.formats import Clock
from nhip.base.i18n import N_, Joined, Number, Text
from nhip.config import Config
from nhip.daily.planning.statuses import Detail, Skip
from nhip.kinds.catalog import Catalog
from nhip.labels import Phrase
from nhip.outlook import forecast
from nhip.policy.hours import CLOSING_HOUR, LAST_START_HOUR
from nhip.sending.holds import WHOLE_DAY

UNINTENDED = frozenset(
    {
        *(Skip.CLASS_NOT_LIVE, Skip.TEMPLATE_CHANGED, Skip.PREVIEW_MISSING, Skip.PREVIEW_WINDOW),
        *(Skip.SOFT_CEILING, Detail.DOMAIN_CHANGED, Detail.TOO_LATE, Detail.PACE, Detail.UNCHECKED),
    }
)
"""The reasons for which mail stays behind although nobody asked for that."""
_ALL = (N_("Today's mail will not go: %(why)s."), N_("Tomorrow's mail will not go: %(why)s."))
_SOME = (
    N_("%(count)s of today's mails will not go: %(why)s."),
    N_("%(count)s of tomorrow's mails will not go: %(why)s."),
)


async def of_settings(conn: Connection, config: Config, catalog: Catalog, now: datetime) -> list[Text]:
    found = []
    for ahead, outlook in enumerate(await forecast.of_today_and_tomorrow(conn, config, catalog, now)):
        reasons = outlook.kept_by_reason()
        message = (_SOME if outlook.going or len(reasons) > 1 else _ALL)[ahead]
        found += [
            Text(message, count=Number(n), why=Phrase("why", why))
            for why, n in reasons.items()
            if why in UNINTENDED
        ]
    return found


async def of_release(
    conn: Connection, config: Config, catalog: Catalog, day: date, kind: str, now: datetime
) -> Text | None:
    """Why the mail that was just released still does not go. None if some of it does, or there is none."""
    outlook = await forecast.of_day(conn, config, catalog, day, now)
    if any(kind in (WHOLE_DAY, going) for going in outlook.going_by_kind):
        return None
    if not await installation.tick_to_come(conn, config.school.at(day, LAST_START_HOUR), now):
        return Text(N_("Released, but too late: that day's sending has ended, so this mail will not go."))
    reasons = dict.fromkeys(one.why for one in outlook.kept if kind in (WHOLE_DAY, one.kind))
    if Detail.MODE_OFF in reasons:
        return Text(
            N_(
                "Released, but nothing goes while the mode is off. After %(time)s on that day it is too late."
            ),
            time=Clock(time(CLOSING_HOUR - 1)),
        )
    whys = Joined("; ", [Phrase("why", why) for why in reasons])
    return Text(N_("Released, but this mail will not go: %(why)s."), why=whys) if reasons else None
