"""Says whom an urgent notice's alert concerns, and what its text and its page may show."""

from datetime import datetime
from typing import Any

from nhip.alerts import public_words, readers
from nhip.alerts.public_words import Typed, Words
from nhip.alerts.readers import Reader
from nhip.base.db import Connection
from nhip.base.errors import NotFoundError
from nhip.calendar import revisions
from nhip.calendar.items import Appointment, ItemType
from nhip.config import Config
from nhip.mail import commonmark, fields
from nhip.mail.markup import Block, Line
from nhip.mail.sandbox import SLOT
from nhip.mail.writing import Writing
from nhip.notices import store
from nhip.notices.audience import Audience, Subject
from nhip.notices.store import Notice


async def concerned(
    conn: Connection, config: Config, to: Audience, about: Subject, now: datetime, until: datetime
) -> list[Reader]:
    """A guardian in a group stands for her children too. `until` is the last useful time of its mail."""
    arguments: list[Any] = [about.course_ids, about.mentor_ids, about.event_id, about.day, about.learner_id]
    who = f"""SELECT * FROM ({readers.relations("$1", "$2")}) AS related
              WHERE coalesce(days @> $4::date, true) AND coalesce(learner_id = $5, true)
              UNION ALL SELECT p.id, unnest(p.id || ARRAY(SELECT learner_id FROM guardians
                                                          WHERE guardian_id = p.id AND status = 'active')),
                               NULL, NULL
              FROM people p WHERE {about.accounts(arguments)}
                 OR p.id IN (SELECT person_id FROM bookings WHERE event_id = $3 AND status = 'registered')"""
    item_type: ItemType = "session" if to.session_id else "event"
    for row in await revisions.current(conn, item_type, [*filter(None, (to.session_id, to.event_id))]):
        ends_at = Appointment.of(row, config.school.zone).span.ends_at
        # A notice that was sent afterwards, about a coat left behind, has no such end.
        until = min(until, ends_at) if ends_at > now else until
    return await readers.of_relations(conn, who, arguments, config.school.day_of(now), until)


async def words(
    conn: Connection, config: Config, writing: Writing, about: list[Reader], now: datetime
) -> dict[str, Words]:
    typed = {
        language: Typed(fields.as_title(text.subject, config.school.name), _lines(config, writing, language))
        for language, text in writing.texts.items()
        if not text.is_blank
    }
    people = {each.stands_for for each in about}
    made = await public_words.make(conn, config, typed, people, config.school.day_of(now))
    # Those who read none of its languages get the same one as in their mail.
    fallback = writing.language_for(config.school.locale)
    return {config.school.locale: made[fallback]} | made if fallback else made


def _lines(config: Config, writing: Writing, language: str) -> list[str]:
    """The body as plain lines, with no reader's value, and with the address of each link to another site."""
    school = config.school
    parsed = commonmark.parse(writing.texts[language], writing.events, school.times_for(language))

    def plain(line: Line) -> str:
        text = ""
        for span in line:
            url = None if span.link is None else parsed.for_anyone(parsed.document.links[span.link])
            is_shown = url and url not in span.text and not url.startswith(commonmark.ANY_SITE)
            text += f"{span.text} ({url})" if is_shown else span.text
        return SLOT.sub(
            lambda found: parsed.fields[int(found[1])].filled({"school": school.name}), text
        ).strip()

    def of(block: Block) -> list[str]:
        rows = [" · ".join(map(plain, row)) for row in block.rows]
        return [*map(plain, block.lines), *rows, *(line for child in block.children for line in of(child))]

    return [line for block in parsed.document.blocks for line in of(block) if line]


async def readers_of(conn: Connection, config: Config, notice: Notice) -> list[Reader]:
    """Those who are in its audience now, with or without an address."""
    try:
        about, at = await store.subject(conn, notice), notice.sent_at
    except NotFoundError:
        return []
    return await concerned(conn, config, notice.to, about, at, at + store.USEFUL_FOR)
