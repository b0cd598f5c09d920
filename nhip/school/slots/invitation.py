"""Drafts the post that tells families of free slots."""

from collections.abc import Collection, Sequence
from datetime import datetime
from uuid import UUID, uuid4

from nhip.base import i18n, languages
from nhip.base.db import Connection
from nhip.base.errors import ConflictError
from nhip.base.i18n import N_, Joined, Text
from nhip.base.permissions import Scope
from nhip.calendar import slot_letters
from nhip.calendar.items import for_any_reader
from nhip.config.school import School
from nhip.mail.writing import LONGEST_SUBJECT, WrittenText
from nhip.notices import drafts
from nhip.notices.audience import Audience
from nhip.school.slots import sheets
from nhip.school.slots.sheets import Line
from nhip.school.timetable import questions


async def draft(conn: Connection, scope: Scope, school: School, mentor_id: str | None, now: datetime) -> UUID:
    """Returns its key. It is for that mentor's families, or with several mentors for all accounts."""
    free = {
        sheet.mentor_id: lines
        for sheet in await sheets.read(conn, scope, mentor_id, now, school.zone)
        if (lines := [line for line in sheet.lines if line.state == "free"])
    }
    if not free:
        raise ConflictError(N_("There are no free slots to tell families of."))
    to = Audience(mentor_id=next(iter(free))) if len(free) == 1 or scope.mentor else Audience(all=True)
    offered = [line for lines in free.values() for line in lines]
    texts = {
        tag: _text(offered, school.public_url + slot_letters.PAGE, tag)
        for tag in _worded(school.offered_languages)
    }
    return await drafts.save(conn, scope, uuid4(), to, texts, now)


def _worded(tags: Collection[str]) -> list[str]:
    return [tag for tag in tags if languages.base(tag) in i18n.installed()]


def _text(lines: Sequence[Line], url: str, locale: str) -> WrittenText:
    titles = Joined(", ", [for_any_reader(title) for title in sorted({line.title for line in lines})])
    subject = Text(N_("%(title)s: book your time"), title=titles).worded(locale)
    days = Text(N_("There are times to book on %(days)s."), days=questions.days({line.day for line in lines}))
    link = Text(N_("Choose a time")).worded(locale)
    return WrittenText(subject=subject[:LONGEST_SUBJECT], body=f"{days.worded(locale)}\n\n[{link}]({url})")
