"""Writes items as iCalendar. The same items always give the same bytes."""

import re
from collections.abc import Sequence
from datetime import UTC, datetime, timedelta
from urllib.parse import quote, urlsplit

from icalendar import Alarm, Calendar, Event, Timezone, TimezoneStandard, vDuration

from nhip.base.i18n import translations
from nhip.calendar.items import Item, Via
from nhip.config import Config

ALARM_LEAD = timedelta(minutes=10)
REFRESH_HOURS = 1

# icalendar escapes what the format can escape, and passes these through.
_CONTROLS = re.compile(r"[\x00-\x1f\x7f-\x9f\u2028\u2029]+")


def feed(config: Config, items: Sequence[Item], locale: str) -> bytes:
    calendar = _calendar()
    name = _line(config.school.name)
    calendar.add("name", name)
    calendar.add("x-wr-calname", name)
    calendar.add(
        "refresh-interval", vDuration(timedelta(hours=REFRESH_HOURS)), parameters={"VALUE": "DURATION"}
    )
    calendar.add("x-published-ttl", f"PT{REFRESH_HOURS}H")
    for item in items:
        calendar.add_component(_event(config, item, locale, with_link=config.calendar.meeting_links_in_feeds))
    if not items:
        calendar.add_component(_utc())
    return bytes(calendar.to_ical())


def attachment(config: Config, item: Item, locale: str) -> bytes:
    """The item under the feed's UID. Mail gets forwarded, so it never holds the meeting link."""
    calendar = _calendar()
    calendar.add_component(_event(config, item, locale, with_link=False))
    return bytes(calendar.to_ical())


def page_url(config: Config) -> str:
    return f"{config.school.public_url}/calendar"


def _calendar() -> Calendar:
    calendar = Calendar()
    calendar.add("version", "2.0")
    calendar.add("prodid", "-//Nhip//Calendar//EN")
    calendar.add("method", "PUBLISH")
    return calendar


def _event(config: Config, item: Item, locale: str, *, with_link: bool) -> Event:
    locale = config.school.locale_for(locale)
    _ = translations(locale).gettext
    appointment, span = item.appointment, item.appointment.span
    link, details = (item.meeting_url, item.joining_details) if with_link else (None, None)
    title = item.title_for(item.via).worded(locale)
    if item.learner_names and (item.via is Via.GUARDIAN or item.address_is_shared or len(item.learners) > 1):
        title += f" ({', '.join(item.learner_names)})"
    if appointment.cancelled:
        # Apple Calendar keeps cancelled events on screen.
        title = f"[{_('Cancelled')}] {title}"

    event = Event()
    domain = config.calendar.uid_domain or urlsplit(config.school.public_url).hostname
    event.add("uid", f"{item.type}-{quote(item.id, safe='')}@{domain}")
    event.add("sequence", item.sequence)
    event.add("dtstamp", item.modified_at)
    event.add("last-modified", item.modified_at)
    for name, moment in (("dtstart", span.starts_at), ("dtend", span.ends_at)):
        # In UTC, because an offset becomes a TZID that libical and ical.js misread.
        event.add(name, config.school.day_of(moment) if span.all_day else moment.astimezone(UTC))
    event.add("summary", _line(title))
    event.add("status", "CANCELLED" if appointment.cancelled else "CONFIRMED")
    if appointment.cancelled:
        event.add("transp", "TRANSPARENT")
    if location := (_("Online") if appointment.online else appointment.place):
        event.add("location", _line(location))
    if link:
        event.add("url", quote(link, safe="%/:?#[]@!$&'()*+,;="))
    notes = [
        f"{_('Join')}: {link}" if link else "",
        _("Link to follow") if item.link_to_follow and item.via is not Via.OPEN else "",
        _("You teach this session") if item.teaches else "",
        *(item.summary or "").splitlines(),
        *(details or "").splitlines(),
        config.school.public_url + item.path if item.type == "event" else page_url(config),
    ]
    event.add("description", "\n".join(_line(note) for note in notes if note))
    # An all-day item would ring at ten to midnight, and a public event is nobody's appointment.
    if not (appointment.cancelled or span.all_day or item.via is Via.OPEN):
        alarm = Alarm()
        alarm.add("action", "DISPLAY")
        alarm.add("description", _line(title))
        alarm.add("trigger", -ALARM_LEAD)
        event.add_component(alarm)
    return event


def _utc() -> Timezone:
    """A calendar needs one component, and this one shows nothing."""
    standard = TimezoneStandard()
    standard.add("dtstart", datetime.fromisoformat("1970-01-01T00:00"))
    standard.add("tzoffsetfrom", timedelta())
    standard.add("tzoffsetto", timedelta())
    zone = Timezone()
    zone.add("tzid", "Etc/UTC")
    zone.add_component(standard)
    return zone


def _line(text: str) -> str:
    return _CONTROLS.sub(" ", text).strip()
