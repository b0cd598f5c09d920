"""A session or an event, as one viewer may see it."""

from dataclasses import dataclass
from datetime import UTC, datetime, tzinfo
from enum import StrEnum
from functools import cache
from typing import Any, Literal, Self

from asyncpg import Record

from nhip.base.i18n import N_, Joined, Text, installed
from nhip.calendar import substitutes
from nhip.calendar.times import Span, all_day_span, event_span, session_span
from nhip.calendar.viewers import MAY_TEACH
from nhip.config.links import event_path

ItemType = Literal["session", "event"]

# The date of an item that has no revision yet. It is not the clock, so that a feed keeps its bytes.
NEVER_REVISED = datetime(2000, 1, 1, tzinfo=UTC)

# NULL unless the item is a private lesson.
PRIVATE_NAMES = f"""CASE WHEN i.private_learner_id IS NOT NULL THEN ARRAY[
    (SELECT name FROM people WHERE id = i.private_learner_id),
    (SELECT name FROM people p WHERE p.id = i.mentor_id AND {MAY_TEACH})] END"""
_COLUMNS = f"""
    i.type, i.id, i.slug, i.course_id, i.status, i.date, i.start_time, i.end_time, i.starts_at, i.ends_at,
    i.all_day, i.mode, i.mentor_id, i.meeting_url IS NOT NULL AS has_link,
    without_meeting_link(i.summary) AS summary, {PRIVATE_NAMES} AS private_names,
    {substitutes.STANDING} AS substitution
"""
# The columns of `calendar_items i` for those who take part.
WITH_LINKS = f"{_COLUMNS}, i.meeting_url, i.joining_details, i.title, i.course_title, i.venue, i.address"
# The same for mail and for strangers, less any meeting link pasted into their text.
WITHOUT_LINKS = f"""
    {_COLUMNS}, NULL AS meeting_url, NULL AS joining_details,
    mailed_title(i.title) AS title, mailed_title(i.course_title) AS course_title,
    without_meeting_link(i.venue) AS venue, without_meeting_link(i.address) AS address
"""


USUAL_SLOT_TITLE = N_("Conference")


@cache
def _usual_slot_titles() -> set[str]:
    return {Text(USUAL_SLOT_TITLE).worded(locale) for locale in installed()}


def for_any_reader(title: str) -> Text | str:
    """The title that Nhịp suggests for slots is translated. One that somebody typed stays as it is."""
    return Text(USUAL_SLOT_TITLE) if title in _usual_slot_titles() else title


class Via(StrEnum):
    """Why an item is shown. When several reasons hold, the first of these is given."""

    SELF = "self"
    GUARDIAN = "guardian"
    MENTOR = "mentor"
    REGISTERED = "registered"
    OPEN = "open"


@dataclass(frozen=True, slots=True)
class Learner:
    id: str
    name: str | None


@dataclass(frozen=True, slots=True)
class PrivateLesson:
    """The names of the two who meet. A substitute is the mentor of the session that she takes."""

    learner: str | None
    mentor: str | None

    def for_family(self, subject: str) -> Text | str:
        if not self.mentor:
            return for_any_reader(subject)
        return Text(N_("%(subject)s with %(mentor)s"), subject=for_any_reader(subject), mentor=self.mentor)

    def for_mentor(self, subject: str) -> str:
        return f"{subject}: {self.learner}" if self.learner else subject

    def for_office(self, subject: str) -> str:
        """As the SQL function `office_title` has it."""
        return self.for_mentor(subject) + (f" ({self.mentor})" if self.mentor else "")


@dataclass(frozen=True, slots=True)
class Appointment:
    """When and where to turn up, if at all. A change to this is worth a mail; a new title is not."""

    span: Span
    cancelled: bool
    online: bool
    venue: str | None
    address: str | None
    postponed: bool = False
    """An event that went back to being a draft. It counts as cancelled, but may get a new date."""
    substitution: int | None = None
    """Set while a substitute teaches it. Families are told of that, but not of a class's new mentor."""

    @classmethod
    def of(cls, row: Record, zone: tzinfo) -> Self:
        """From a row of calendar_items."""
        if row["type"] == "session":
            span = session_span(row["date"], row["start_time"], row["end_time"], zone)
        elif row["all_day"]:
            span = all_day_span(row["starts_at"], row["ends_at"], zone)
        else:
            span = event_span(row["starts_at"], row["ends_at"])
        online = row["mode"] == "online"
        venue, address = (None, None) if online else (row["venue"], row["address"])
        cancelled, postponed = row["status"] != "scheduled", row["status"] == "draft"
        return cls(span, cancelled, online, venue, address, postponed, row.get("substitution"))

    @classmethod
    def from_json(cls, data: dict[str, Any]) -> Self:
        starts_at, ends_at = (datetime.fromisoformat(data[key]) for key in ("starts_at", "ends_at"))
        span = Span(starts_at, ends_at, data["all_day"])
        place = data["online"], data["venue"], data["address"]
        return cls(span, data["cancelled"], *place, "postponed" in data, data.get("substitution"))

    def to_json(self) -> dict[str, Any]:
        rare = {"postponed": self.postponed, "substitution": self.substitution}
        return {
            "starts_at": self.span.starts_at.isoformat(),
            "ends_at": self.span.ends_at.isoformat(),
            "all_day": self.span.all_day,
            "cancelled": self.cancelled,
            "online": self.online,
            "venue": self.venue,
            "address": self.address,
        } | {name: value for name, value in rare.items() if value}

    @property
    def place(self) -> str:
        return ", ".join(part for part in (self.venue, self.address) if part)

    def is_news_after(self, known: "Appointment") -> bool:
        if self.cancelled and known.cancelled:
            # Nobody needs to hear that a cancelled class has moved.
            return known.postponed and not self.postponed
        return self != known


@dataclass(frozen=True, slots=True)
class Item:
    type: ItemType
    id: str
    title: str
    appointment: Appointment
    via: Via
    slug: str = ""
    course_id: str | None = None
    course_title: str | None = None
    private: PrivateLesson | None = None
    summary: str | None = None
    meeting_url: str | None = None
    joining_details: str | None = None
    link_to_follow: bool = False
    """It is online, and the school has not given its link yet."""
    mentor: str | None = None
    teaches: bool = False
    """The viewer is its mentor, whichever `via` comes first."""
    learners: tuple[Learner, ...] = ()
    # When a child uses a parent's address, "my own class" does not say whose it is.
    address_is_shared: bool = False
    seats: int | None = None
    """The viewer's head count at an event."""
    seats_left: int | None = None
    sequence: int = 0
    modified_at: datetime = NEVER_REVISED

    @classmethod
    def of(cls, row: Record, zone: tzinfo, via: Via, learners: tuple[Learner, ...] = ()) -> Self:
        """From a row of calendar_items, with whatever the query joined to it."""
        appointment = Appointment.of(row, zone)
        has_part = via is not Via.OPEN and appointment.online and not appointment.cancelled
        return cls(
            type=row["type"],
            id=row["id"],
            title=row["title"],
            appointment=appointment,
            via=via,
            slug=row["slug"],
            course_id=row["course_id"],
            course_title=row["course_title"],
            private=PrivateLesson(*row["private_names"]) if row["private_names"] else None,
            summary=row["summary"],
            meeting_url=row["meeting_url"] if has_part else None,
            joining_details=row["joining_details"] if has_part else None,
            link_to_follow=appointment.online and not appointment.cancelled and not row["has_link"],
            mentor=row.get("mentor_name"),
            teaches=via is Via.MENTOR,
            learners=learners,
            address_is_shared=row.get("address_is_shared", False),
            seats=row.get("seats") or None,
            seats_left=row.get("seats_left"),
            sequence=row.get("sequence") or 0,
            modified_at=row.get("modified_at") or NEVER_REVISED,
        )

    @property
    def full_title(self) -> str:
        """The title for the office."""
        return str(self.title_for(Via.OPEN))

    def title_for(self, via: Via) -> Text:
        """Names a private lesson by whoever the reader is not.

        A session's own title, such as "Lesson 3", says little without its course.
        """
        course, lesson = self.course_title, self.private
        if not (course and lesson):
            return Joined(": ", [course, self.title] if course and course not in self.title else [self.title])
        naming = {Via.MENTOR: lesson.for_mentor, Via.OPEN: lesson.for_office}.get(via, lesson.for_family)
        return Joined(" · ", [naming(course)] if self.title == course else [naming(course), self.title])

    @property
    def path(self) -> str:
        """Of an event's page."""
        return event_path(self.slug, self.id)

    @property
    def learner_names(self) -> list[str]:
        return [learner.name for learner in self.learners if learner.name]
