"""Each family's agenda and its mail tell one story, whichever subject made or changed the session."""

import re
from collections import defaultdict
from dataclasses import dataclass, field
from datetime import date
from typing import NamedTuple

from tests.office.registry import claim, promise
from tests.office.subjects.people import COURSES, MENTOR, People
from tests.office.subjects.relay import Relay, has_caught_up
from tests.office.subjects.settings import Switches

EVENT = r"(Recital|Gala) \d"
CANCELLED = "is cancelled|Cancelled:|đã bị huỷ|Đã huỷ:"
SUBSTITUTE = "teaches this session instead|dạy thay"
AND_MORE = r"\d+ later sessions? ha|\d+ buổi"
TIMES = r"\d:\d\d.* – .*\d:\d\d"


class Plan(NamedTuple):
    """Of a session that is on. One that is cancelled has None."""

    when: str
    """In the school's language."""
    place: str
    has_substitute: bool


@dataclass
class Reader:
    items: dict = field(default_factory=dict)
    """The agenda, by session."""
    times: dict[str, set] = field(default_factory=lambda: defaultdict(set))
    """Each that a session has had."""
    believed: dict[str, Plan | None] = field(default_factory=dict)
    """From the last mail or, before any, from the agenda."""
    mailed: set[str] = field(default_factory=set)
    """The sessions whose belief is from a mail."""
    days_heard_of: set[date] = field(default_factory=set)
    unread: list = field(default_factory=list)

    def forget(self, ids):
        self.believed = {id: plan for id, plan in self.believed.items() if id not in ids}
        self.mailed -= {*ids}


class Readers(defaultdict):
    def __init__(self):
        super().__init__(Reader)


def written(office, span, language=None):
    school = office.school.runtime.config.school
    return school.times_for(school.locale_for(language)).span(span.starts_at, span.ends_at).lower()


def plan_of(office, item):
    now = item.appointment
    return None if now.cancelled else Plan(written(office, now.span), now.place, bool(now.substitution))


def entries(mail, titles):
    """Each session's title, its first line with a time, and all its text."""
    parts = re.split(rf"^(?:\* )?(?:\w+: )?({'|'.join(map(re.escape, titles))})\b", mail.text, flags=re.M)
    assert not re.search(TIMES, parts[0]), f"{mail} names a class that is not theirs:\n{mail.text}"
    for title, text in zip(parts[1::2], parts[2::2], strict=True):
        if lines := [line for line in text.splitlines() if re.search(TIMES, line)]:
            assert all(re.search("Before|Lịch cũ", line) for line in lines[1:]), mail.text
            yield title, lines[0].lower(), text


def meanings(office, reader, title, line, text):
    """The reader's sessions that an entry can be about, each with what it then says."""
    for item in (one for one in reader.items.values() if one.title == title):
        for span in reader.times[item.id]:
            if any(written(office, span, language) in line for language in (None, "vi")):
                place = re.search(r"(?:· |(?:Where|Nơi học):? +)(.+)", text)
                plan = place and Plan(written(office, span), place[1], bool(re.search(SUBSTITUTE, text)))
                yield item, span, None if re.search(CANCELLED, text) else plan


def read(office, reader, mail):
    for entry in entries(mail, sorted({item.title for item in reader.items.values()}, reverse=True) or ["-"]):
        found = list(meanings(office, reader, *entry))
        assert found, f"{mail} names a class that is not theirs:\n{mail.text}"
        news = [
            each
            for each in found
            if each[0].id not in reader.mailed or reader.believed[each[0].id] != each[2]
        ]
        assert news, f"{mail} repeats {entry[:2]}:\n{mail.text}"
        # Two sessions of a class may have had one time.
        item, span, plan = max(
            news,
            key=lambda each: (
                each[2] == plan_of(office, each[0]),
                each[2] != reader.believed.get(each[0].id),
            ),
        )
        reader.believed[item.id] = plan
        reader.mailed.add(item.id)
        reader.days_heard_of.add(span.starts_at.astimezone(office.zone).date())
        office.checked["sessions in mail"] += 1


@promise
def note_the_news(office, mail):
    is_of_sessions = re.search(TIMES, mail.text) and not (mail.is_engagement or re.search(EVENT, mail.text))
    if is_of_sessions and mail.to != MENTOR and not mail.is_copy:
        office[Readers][mail.to].unread.append(mail)


@claim
async def a_family_sees_and_hears_only_of_its_classes_once_and_its_agenda_is_as_it_last_heard(office):
    for family in office[People].families:
        for adult in (one for one in family.guardians if one.active):
            reader, items = office[Readers][adult.email], await office.school.agenda(adult.email)
            assert {item.course_id for item in items} & {*COURSES} == family.courses
            assert all(learner.id == family.child_id for item in items for learner in item.learners)
            _catch_up(office, reader, {item.id: item for item in items})
            if not office[Switches].calendar_mail or adult.email in office[Relay].bounced:
                reader.forget(reader.items)
            elif office.is_settled and has_caught_up(office):
                _compare(office, reader, adult.email)
    for email in office[Readers].keys() - office[People].active():
        office[Readers][email].forget(office[Readers][email].items)


def _catch_up(office, reader, items):
    """A step's mail may name a session that the step took off the agenda."""
    reader.items |= items
    for item in items.values():
        reader.times[item.id].add(item.appointment.span)
    while reader.unread:
        mail = reader.unread.pop(0)
        if re.search(AND_MORE, mail.text):
            reader.forget(reader.items)
        read(office, reader, mail)
    reader.forget(reader.items.keys() - items.keys())
    reader.items = items


def _compare(office, reader, email):
    for item in reader.items.values():
        if item.appointment.span.ends_at > office.now:
            plan = plan_of(office, item)
            believed = reader.believed.setdefault(item.id, plan)
            assert believed == plan, f"{email}: {item.title}, {written(office, item.appointment.span)}"
            office.checked["agendas against mail"] += item.id in reader.mailed
