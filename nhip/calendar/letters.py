"""Puts recipients and appointments in the form that the calendar's mail templates take."""

from functools import partial
from typing import Any

from asyncpg import Record

from nhip.base import languages
from nhip.calendar import ics
from nhip.calendar.households import Addressee
from nhip.calendar.items import Appointment, Item, Via
from nhip.config import Config, placeholders
from nhip.mail.letter import Recipient


def recipient_of(row: Record) -> Recipient:
    return Recipient(
        row["address_id"],
        row["public_id"],
        row["email"],
        row["name"],
        row["locale"],
        row["timezone"],
        row["given_name"],
    )


def calendar_url(config: Config, row: Record) -> str | None:
    """None for a legacy contact or a guest, who cannot sign in, and while the school has no web address."""
    can_open = row["segment"] == "account" and not placeholders.in_mailed_links(config)
    return ics.page_url(config) if can_open else None


def title_for(config: Config, item: Item, addressee: Addressee) -> str:
    """A session's title as this address reads it. Whoever is not of its families teaches it, or did."""
    via = Via.GUARDIAN if item.course_id in addressee.courses else Via.MENTOR
    return item.title_for(via).worded(config.school.locale_for(addressee.head["locale"]))


def message_for(config: Config, item: Record, locale: str | None) -> str | None:
    """The office's words about an item's latest change, in the reader's language if it wrote them so."""
    translations = item["translations"] or {}
    picked = languages.pick(translations, locale, config.school.locale)
    message: str | None = translations[picked[0]] if picked else item["message"]
    return message


def describe(config: Config, appointment: Appointment, timezone: str | None = None) -> dict[str, Any]:
    """An appointment for a template. It has no meeting link to give.

    Its days are those of a reader in `timezone`, as the times beside them are.
    """
    span, times = appointment.span, config.school.times_for(config.school.locale, timezone)
    day_of = partial(times.day_of, all_day=span.all_day)
    first_day, last_day = day_of(span.starts_at), day_of(span.last_moment)
    return {
        "starts": (first_day if span.all_day else span.starts_at).isoformat(),
        "ends": None if span.all_day else span.ends_at.isoformat(),
        "ends_another_day": first_day != day_of(span.ends_at),
        "day": first_day.isoformat(),
        "last_day": last_day.isoformat() if last_day != first_day else None,
        "online": appointment.online,
        "place": appointment.place,
        "cancelled": appointment.cancelled,
        "postponed": appointment.postponed,
    }
