"""Courses, their sessions, who learns in them, and who looks after the learners."""

from nhip.base.i18n import N_
from nhip.calendar.viewers import HAS_TEACHING_ROLE, MAY_TEACH
from nhip.members import barred
from nhip.school.batch import Batch
from nhip.school.entities import made_ids
from nhip.school.entities.base import Check, Column, Ending, Entity, one_of, reference
from nhip.school.entities.communities import JOINING_DETAILS, MODE, PLACE
from nhip.school.entities.joining_details import Described
from nhip.school.entities.values import DAY, ID, LINE, MOMENT, PROSE, TIME, choice
from nhip.school.timetable import closure_guard

_MENTOR = reference("mentor_id", "people", required=False)
_MENTOR_IS_NOT = "s.mentor_id IS NOT NULL AND s.mentor_id NOT IN (SELECT id FROM people p WHERE {})".format
_MENTOR_MAY_TEACH = (
    # Any other person would find the class, and its link, in their calendar.
    Check(
        "mentor_id",
        _MENTOR_IS_NOT(HAS_TEACHING_ROLE),
        N_("this person's role is member; only a mentor, staff or admin may teach"),
    ),
    # A file or a batch also holds past classes, whose mentor may have left.
    Check(
        "mentor_id",
        "{is_edit} AND " + _MENTOR_IS_NOT(MAY_TEACH),
        N_("this mentor is inactive; choose another"),
    ),
)
# An end before the start means the next day, and is more often an afternoon without its "PM".
_OVERLONG = Check(
    "end_time",
    "mod(extract(epoch FROM {end_time} - {start_time}) + 86400, 86400) > 12 * 3600",
    N_("Sessions that would last over 12 hours: %(count)s. See the times in rows %(rows)s."),
    warns=True,
)
_ON_HOLIDAY = Check(
    "date",
    """NOT {is_edit} AND s.date IS DISTINCT FROM t.date AND {status} = 'scheduled'
       AND EXISTS (SELECT FROM holidays WHERE s.date BETWEEN first_day AND last_day)""",
    N_("Sessions on a holiday: %(count)s. They go in, since their dates were given. See rows %(rows)s."),
    warns=True,
)
_VENUE_UNSEEN = Check(
    "mode",
    """s.venue IS NOT NULL AND {mode} IS NULL
       AND s.course_id IN (SELECT id FROM courses WHERE mode = 'online')""",
    N_("Sessions whose venue will not show, since their course is online: %(count)s. See rows %(rows)s."),
    warns=True,
)
_HAS_OTHER_LEARNERS = Check(
    "private_learner_id",
    """s.private_learner_id IS NOT NULL
       AND EXISTS (SELECT FROM enrollments WHERE course_id = s.id AND person_id <> s.private_learner_id)""",
    N_("someone else is or was in this course, so it cannot be this person's private lesson"),
)
_IS_ANOTHERS_LESSON = Check(
    "course_id",
    "EXISTS (SELECT FROM courses WHERE id = s.course_id AND private_learner_id <> s.person_id)",
    N_("this is someone else's private lesson; add a lesson of their own"),
)
_IS_A_BOOKING = Check(
    "course_id",
    "EXISTS (SELECT FROM courses WHERE id = s.course_id AND booker_id IS NOT NULL)",
    N_("this is a booked slot, which belongs to whoever booked it"),
)


class Courses(Described):
    """A booked slot is left out of an export, since a file would bring it back as a private lesson."""

    def export_query(self) -> str:
        return f"SELECT {', '.join(self.exported)} FROM courses WHERE booker_id IS NULL ORDER BY id"


class Sessions(Entity):
    def export_query(self) -> str:
        return f"""SELECT {", ".join(self.exported)} FROM sessions
                   WHERE course_id IN (SELECT id FROM courses WHERE booker_id IS NULL) ORDER BY id"""

    async def write(self, batch: Batch) -> None:
        if not batch.is_edit:
            await closure_guard.uphold(batch, self.value("mentor_id"))
        await super().write(batch)


# A list of the classes says nothing of the private lessons.
_LISTS_ITS_SORT = """(
    NOT EXISTS (SELECT FROM courses WHERE id = t.course_id AND private_learner_id IS NOT NULL)
    OR EXISTS (SELECT FROM {staged} s JOIN courses c ON c.id = s.course_id
               WHERE c.private_learner_id IS NOT NULL))"""


class Enrollments(Entity):
    def values(self) -> dict[str, str]:
        moved = f"t.status IS DISTINCT FROM {self.value('status')}"
        # Someone who comes back starts afresh. With the old last day, the enrolment would end again at once.
        is_back = f"t.status IN ('completed', 'withdrawn') AND {self.value('status')} IN ('active', 'paused')"
        dates = {
            name: f"CASE WHEN {is_back} THEN s.{name} ELSE {self.value(name)} END"
            for name in ("first_day", "last_day")
        }
        return (
            super().values()
            | dates
            | {"changed_at": f"coalesce(s.changed_at, CASE WHEN {moved} THEN run.now ELSE t.changed_at END)"}
        )

    async def end(self, batch: Batch, rows: str) -> int:
        return await batch.execute(
            f"UPDATE enrollments t SET status = 'withdrawn', changed_at = $1 WHERE {rows}", batch.now
        )


class Guardians(Entity):
    async def write(self, batch: Batch) -> None:
        await super().write(batch)
        await barred.bar_just_left(batch.conn, batch.now)

    async def end(self, batch: Batch, rows: str) -> int:
        ended = await super().end(batch, rows)
        await barred.bar_just_left(batch.conn, batch.now)
        return ended


COURSES = Courses(
    "courses",
    ("id",),
    (
        Column("id", ID, required=True),
        Column("slug", ID, required=True),
        Column("title", LINE, required=True),
        one_of("status", "active", "hidden"),
        reference("community", "communities", required=False),
        Column("created_at", MOMENT),
        MODE,
        *PLACE,
        _MENTOR,
        Column("summary", PROSE),
        JOINING_DETAILS,
        # Sticky, so that a blank cell cannot open a child's lesson to the whole school.
        Column("private_learner_id", ID, sticky=True, refers_to="people"),
    ),
    checks=(*_MENTOR_MAY_TEACH, _HAS_OTHER_LEARNERS),
    make_ids=made_ids.for_courses,
    in_calendar=True,
)

SESSIONS = Sessions(
    "sessions",
    ("id",),
    (
        Column("id", ID, required=True),
        reference("course_id", "courses"),
        Column("date", DAY, required=True, aliases=("ngày", "ngày học")),
        Column("start_time", TIME, aliases=("start", "giờ bắt đầu", "bắt đầu")),
        Column("end_time", TIME, aliases=("end", "giờ kết thúc", "kết thúc")),
        Column("title", LINE),
        one_of("status", "scheduled", "cancelled", canceled="cancelled"),
        Column("mode", choice("online", "offline", also={"in person": "offline"})),
        *PLACE,
        _MENTOR,
        JOINING_DETAILS,
    ),
    checks=(*_MENTOR_MAY_TEACH, _OVERLONG, _ON_HOLIDAY, _VENUE_UNSEEN),
    make_ids=made_ids.for_sessions,
    in_calendar=True,
)

ENROLLMENTS = Enrollments(
    "enrollments",
    ("person_id", "course_id"),
    (
        reference("person_id", "people"),
        reference("course_id", "courses"),
        one_of("status", "active", "paused", "completed", "withdrawn"),
        Column("changed_at", MOMENT, sticky=True),
        Column("first_day", DAY),
        Column("last_day", DAY),
    ),
    checks=(
        _IS_ANOTHERS_LESSON,
        _IS_A_BOOKING,
        Check("last_day", "{last_day} < {first_day}", N_("the last day is before the first")),
    ),
    ending=Ending(("active", "paused"), "withdrawn", _LISTS_ITS_SORT),
)

GUARDIANS = Guardians(
    "guardians",
    ("guardian_id", "learner_id"),
    (
        reference("guardian_id", "people"),
        reference("learner_id", "people"),
        one_of("role", "owner", "guardian", "supporter"),
        one_of("status", "active", "revoked"),
    ),
    checks=(Check("learner_id", "s.guardian_id = s.learner_id", N_("nobody is their own guardian")),),
    ending=Ending(("active",), "revoked"),
    in_calendar=True,
)
