"""Who is who in a school, and who may read what, over plain values. It uses none of the product's code.

A reader is a mailbox, since that is what signs in. It is named after its first owner, and a stranger is None.
"""

from dataclasses import dataclass, field
from datetime import date, timedelta

TODAY = date(2026, 3, 3)


@dataclass
class Course:
    mentor: str
    learners: dict[str, tuple[date, date]] = field(default_factory=dict)
    """Each one's first and last day."""


@dataclass
class Session:
    course: str
    day: date
    substitute: str | None = None


@dataclass
class Notice:
    author: str | None
    """None is the office."""
    course: str | None = None
    session: str | None = None
    learner: str | None = None
    courses: frozenset[str] = frozenset()
    """Those that it went to."""


@dataclass
class Act:
    """An answer, an absence or a booking."""

    by: str
    child: str
    about: object
    """The notice, the session or the mentor."""


class Rules:
    def __init__(self):
        self.mailboxes, self.guardians, self.barred = {}, set(), set()
        self.courses, self.sessions, self.notices, self.slots, self.seats = {}, {}, {}, {}, set()
        self.answers, self.absences, self.bookings = {}, {}, {}
        self.feeds, self.drafts = {}, {}
        # By course, the mentor who has yet to be told that she no longer teaches it.
        self.leaving = {}

    # Families

    def is_at(self, reader, person):
        return reader is not None and self.mailboxes.get(person) == reader

    def guards(self, reader, child):
        is_guardian = any(self.is_at(reader, each) for each, ward in self.guardians if ward == child)
        return is_guardian and (reader, child) not in self.barred

    def is_family(self, reader, child):
        return self.guards(reader, child) or (
            self.is_at(reader, child) and (reader, child) not in self.barred
        )

    def did(self, reader, act):
        """What a guardian did for a child is hers only while she is its guardian."""
        return self.is_at(reader, act.by) and self.guards(reader, act.child)

    def attending(self, session_id):
        session = self.sessions[session_id]
        learners = self.courses[session.course].learners
        return {child for child, (first, last) in learners.items() if first <= session.day <= last}

    def follows(self, reader, children):
        return any(self.is_family(reader, child) for child in children)

    # Mentors

    def teaches(self, reader, course_id):
        return self.is_at(reader, self.courses[course_id].mentor)

    def takes(self, reader, session_id):
        session = self.sessions[session_id]
        return self.is_at(reader, session.substitute or self.courses[session.course].mentor)

    def runs(self, reader, session_id):
        """A substitute has her session's class for the week before it, and no other session of the course."""
        session = self.sessions[session_id]
        is_near = session.day <= TODAY + timedelta(days=7)
        return self.teaches(reader, session.course) or (self.takes(reader, session_id) and is_near)

    def has_in_class(self, reader, child):
        return any(self.teaches(reader, id_) and child in each.learners for id_, each in self.courses.items())

    def has_pupil(self, reader, child):
        return self.has_in_class(reader, child) or any(
            self.runs(reader, id_) and child in self.attending(id_) for id_ in self.sessions
        )

    def manages(self, reader, notice_id):
        """Her own, while she teaches all whom it went to."""
        notice = self.notices[notice_id]
        if not self.is_at(reader, notice.author):
            return False
        if notice.session:
            return self.runs(reader, notice.session)
        return all(self.teaches(reader, each) for each in notice.courses)

    def acts_shown_to(self, reader):
        """The answers to her questions and the bookings of her slots, which outlast an enrolment."""
        yield from (each for each in self.answers.values() if self.manages(reader, each.about))
        yield from (each for each in self.bookings.values() if self.is_at(reader, each.about))

    # What each sort of secret may be read by

    def child(self, reader, child):
        return (
            self.is_family(reader, child)
            or self.has_pupil(reader, child)
            or any(act.child == child for act in self.acts_shown_to(reader))
        )

    def guardian(self, reader, person):
        return self.contact(reader, person) or any(act.by == person for act in self.acts_shown_to(reader))

    def contact(self, reader, person):
        """An address or a phone. Nobody else gets a child's, or that of the other parent."""
        return self.is_at(reader, person) or any(
            self.has_pupil(reader, child) for each, child in self.guardians if each == person
        )

    def mailbox(self, reader, mailbox):
        here = [person for person in self.mailboxes if self.is_at(mailbox, person)]
        return reader == mailbox or any(self.contact(reader, person) for person in here)

    def course(self, reader, course_id):
        return self.meeting_link(reader, course_id) or self.is_at(reader, self.leaving.get(course_id))

    def meeting_link(self, reader, course_id):
        return (
            self.follows(reader, self.courses[course_id].learners)
            or self.teaches(reader, course_id)
            or any(self.takes(reader, id_) for id_, each in self.sessions.items() if each.course == course_id)
        )

    def session(self, reader, session_id):
        return (
            self.follows(reader, self.attending(session_id))
            or self.takes(reader, session_id)
            or self.runs(reader, session_id)
            or self.is_at(reader, self.leaving.get(self.sessions[session_id].course))
        )

    def concerned(self, notice_id):
        notice = self.notices[notice_id]
        if notice.session:
            return self.attending(notice.session)
        learners = {child for each in notice.courses for child in self.courses[each].learners}
        return learners & {notice.learner} if notice.learner else learners

    def notice(self, reader, notice_id):
        """Its text, its file and its question. The office's also goes to the class's mentor."""
        notice = self.notices[notice_id]
        return (
            self.follows(reader, self.concerned(notice_id))
            or self.manages(reader, notice_id)
            or (notice.author is None and self.teaches(reader, notice.course))
        )

    def answer(self, reader, answer_id):
        answer = self.answers[answer_id]
        is_offices = self.notices[answer.about].author is None
        return (
            self.did(reader, answer)
            or self.manages(reader, answer.about)
            or (is_offices and self.has_in_class(reader, answer.child))
        )

    def absence(self, reader, absence_id):
        absence = self.absences[absence_id]
        stands = (absence.by, absence.child) in self.guardians and absence.child in self.attending(
            absence.about
        )
        return self.did(reader, absence) or (stands and self.takes(reader, absence.about))

    def booking(self, reader, booking_id):
        booking = self.bookings[booking_id]
        return self.did(reader, booking) or self.is_at(reader, booking.about)

    def slot_link(self, reader, mentor):
        return self.is_at(reader, mentor) or any(
            self.did(reader, each) for each in self.bookings.values() if each.about == mentor
        )

    def event_link(self, reader, event_id):
        return any(self.is_at(reader, person) for event, person in self.seats if event == event_id)

    def own(self, reader, person):
        """A feed's label, or a draft."""
        return self.is_at(reader, person)
