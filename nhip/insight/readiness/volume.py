"""Checks that the cap and the pace suit the relay."""

from collections.abc import Iterator
from datetime import time

from nhip import labels
from nhip.base.formats import Clock
from nhip.base.i18n import N_, Joined, Number, Text
from nhip.daily.planning import caps
from nhip.insight.readiness.checks import Snapshot
from nhip.insight.readiness.results import CheckResult, blocker, ok, warning
from nhip.policy.hours import CLOSING_HOUR
from nhip.sending import providers


async def quota(school: Snapshot) -> CheckResult:
    current = school.settings
    if not current.daily_quota:
        detail = Text(N_("Nhịp does not know how much your relay takes in a day."))
        return blocker(
            "volume", detail, Text(N_("Set daily_quota to that, as the step Daily volume of Setup does."))
        )
    start, most = Number(current.cap_start), Number(current.cap_max)
    found = N_("%(start)s mails on the first day, and %(pct)s%% more after each healthy one, up to %(most)s")
    rule = Text(found, start=start, pct=current.ramp_pct, most=most)
    cap = await caps.cap_for(school.conn, current, school.config.school.day_of(school.now))
    if cap.value != current.cap_start:
        in_force = Text(N_("The cap in force is %(cap)s."), cap=Number(cap.value))
        said = [in_force, labels.text("cap", cap.reason), *([rule] if current.ramp_pct else [])]
        return ok("volume", Joined(" ", said))
    return ok("volume", rule if current.ramp_pct else Text(N_("At most %(start)s mails a day"), start=start))


def pace(school: Snapshot) -> Iterator[CheckResult]:
    config, settings = school.config, school.settings
    provider = providers.of(config.smtp.url, config.smtp.provider)
    per_minute = min(settings.per_minute, provider.per_minute or settings.per_minute)
    if per_minute < settings.per_minute:
        detail = Text(
            N_("%(provider)s takes only %(most)s mails a minute."), provider=provider.title, most=per_minute
        )
        yield warning("provider's pace", detail, Text(N_("Lower the setting per_minute to that.")))
    cap = settings.cap_max if settings.ramp_pct else settings.cap_start
    if (most := most_a_day(per_minute, config.policy.build().send_hours)) < cap:
        detail = Text(
            N_("At %(pace)s a minute, only %(most)s of a day's %(cap)s mails can go by %(time)s."),
            pace=Number(per_minute),
            most=Number(most),
            cap=Number(cap),
            time=Clock(time(CLOSING_HOUR)),
        )
        yield warning(
            "pace", detail, Text(N_("Raise per_minute, lower the cap, or make send_hours earlier."))
        )


def most_a_day(per_minute: int, send_hours: tuple[int, ...]) -> int:
    """The largest plan that ends in time. Each send hour releases an equal share of it."""
    shares = len(send_hours)
    return min(
        per_minute * 60 * (CLOSING_HOUR - hour) * shares // (shares - index)
        for index, hour in enumerate(send_hours)
    )
