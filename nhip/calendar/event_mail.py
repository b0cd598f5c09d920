"""Writes the mail for those who booked an event: the receipt, the reminder, news, a seat that opened."""

from collections.abc import Collection
from dataclasses import replace
from datetime import datetime, timedelta

from asyncpg import Record

from nhip.base.db import Connection
from nhip.calendar import event_groups, ics, letters, notification_log
from nhip.calendar.items import Appointment, Item, Via
from nhip.calendar.times import Span
from nhip.config import Config, placeholders
from nhip.mail.letter import Attachment, Letter

LEAD = timedelta(hours=24)
# Nine in the morning of the day before, and not midnight.
ALL_DAY_LEAD = timedelta(hours=15)


def remind_at(span: Span) -> datetime:
    return span.starts_at - (ALL_DAY_LEAD if span.all_day else LEAD)


async def booked(conn: Connection, event_id: str, address_ids: Collection[int] | None = None) -> list[Record]:
    """One row for each address that has a seat or waits for one. Outside the event's group, it is a guest."""
    return await conn.fetch(
        """
        SELECT DISTINCT ON (a.id) a.id AS address_id, a.public_id, a.email, b.name, b.locale, b.person_id,
               CASE WHEN b.person_id = ANY ($3) THEN 'guest' ELSE b.segment END AS segment,
               sum(b.seats) OVER (PARTITION BY a.id, b.status)::int AS seats,
               p.given_name, p.timezone, b.status = 'waiting' AS waiting, b.registered_at
        FROM bookings b JOIN addresses a ON a.id = b.address_id AND a.email IS NOT NULL
          AND a.suppressed_at IS NULL
        LEFT JOIN people p ON p.id = b.person_id
        WHERE b.event_id = $1 AND ($2::bigint[] IS NULL OR a.id = ANY ($2))
        ORDER BY a.id, b.status, b.segment, b.person_id
        """,
        event_id,
        address_ids,
        await event_groups.outsiders(conn, event_id),
    )


class EventMail:
    def __init__(self, config: Config, event: Record, now: datetime) -> None:
        self._config, self._event = config, event
        self._item = Item.of(event, config.school.zone, Via.REGISTERED)
        self._attachments: dict[str, Attachment] = {}
        self.appointment = self._item.appointment
        span = self.appointment.span
        self.is_soon = not self.appointment.cancelled and remind_at(span) <= now < span.starts_at

    def to(
        self, person: Record, before: Appointment | None = None, *, promoted: bool = False
    ) -> notification_log.CalendarMail:
        config, item = self._config, self._item
        hosted = config.school.public_url + item.path
        # A guest is unknown to the school's own site.
        url = (
            hosted
            if person["segment"] == "guest"
            else config.event_url(item.slug, person["segment"], item.id)
        )
        data = {
            "title": item.title,
            "now": letters.describe(config, self.appointment),
            "before": before and letters.describe(config, before),
            "message": letters.message_for(config, self._event, person["locale"]) if before else None,
            "promoted": promoted,
            "waiting": person["waiting"],
            "link_to_follow": item.link_to_follow,
            "calendar_url": letters.calendar_url(config, person),
            "event_url": url,
            "hosted": url == hosted,
        } | ({"seats": person["seats"]} if promoted else {})
        files = [] if person["waiting"] else [self._attachment(person["locale"] or config.school.locale)]
        recipient = letters.recipient_of(person)
        is_on_again = person["waiting"] and not self.appointment.cancelled
        template = "waiting_list_notice" if is_on_again else "event_reminder"
        letter = Letter(template, recipient, data, sender="events", ref=item.id, attachments=files)
        reminds = self.is_soon and not person["waiting"]
        line = notification_log.Line(
            self._event, self.appointment, before, reminds, "promoted" if promoted else None
        )
        return notification_log.CalendarMail(letter, [line])

    def receipt(self, person: Record) -> notification_log.CalendarMail:
        """Says what the address holds. Close to the event, it stands for the reminder too."""
        config, (letter, lines) = self._config, self.to(person)
        # Only the hosted page can change a booking.
        url = None if placeholders.in_mailed_links(config) else config.school.public_url + self._item.path
        data = {**letter.data, "seats": person["seats"], "event_url": url}
        # A guest's name is whatever a stranger typed.
        reader = letter.recipient if person["person_id"] else letter.recipient._replace(name=None)
        letter = replace(letter, template="booking_receipt", recipient=reader, data=data)
        return notification_log.CalendarMail(letter, lines)

    def release(self, person: Record) -> notification_log.CalendarMail:
        """Says that the address no longer holds anything."""
        letter, (line,) = self.receipt(person)
        letter = replace(letter, data={**letter.data, "released": True}, attachments=[])
        return notification_log.CalendarMail(letter, [line._replace(reminds=False)])

    def _attachment(self, locale: str) -> Attachment:
        if locale not in self._attachments:
            content = ics.attachment(self._config, self._item, locale)
            self._attachments[locale] = Attachment(
                "event.ics", "text/calendar; charset=utf-8; method=PUBLISH", content
            )
        return self._attachments[locale]
