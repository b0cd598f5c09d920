"""A term that is under way, whose classes and lessons share their days and families with the timetable.

So closures, absences, holidays, runs, substitutes and the rollover meet. `agendas` judges the mail.
"""

from dataclasses import dataclass, field
from datetime import date, timedelta

from tests.office.office import API, EDITS_SETTLE
from tests.office.registry import EITHER, WHICH, action, claim, nth
from tests.office.subjects.people import COURSES, People
from tests.office.subjects.settings import Switches

NEEDS = ("timetable",)
TERM_DAYS = 14
SOON = range(5)


@dataclass
class Term:
    ids: list[int] = field(default_factory=list)
    """This one's and the next's."""
    last_day: date = date.min
    courses: list[str] = field(default_factory=lambda: [*COURSES])
    by_hand: set[str] = field(default_factory=set)
    """The sessions that someone has moved, cancelled or put back on."""
    holidays: dict[date, int] = field(default_factory=dict)
    absences: list[int] = field(default_factory=list)
    rollovers: list[int] = field(default_factory=list)


async def the_term(office):
    if not (term := office[Term]).ids:
        term.last_day = office.day(TERM_DAYS - 1)
        for first in (0, TERM_DAYS):
            days = {"first_day": str(office.day(first)), "last_day": str(office.day(first + TERM_DAYS - 1))}
            made = await office.do("POST", f"{API}/terms", days | {"name": f"Term {first}"})
            term.ids.append(made.json()["id"])
        await office.do(
            "POST",
            "/v1/ingest/people",
            [{"id": "cover", "name": "Cy Cover", "role": "mentor"}],
            client=office.school.program,
        )
        for n, course in enumerate(COURSES):
            weekdays = [office.day(1 + n).isoweekday(), office.day(3).isoweekday()]
            run = {"course_id": course, "term_id": term.ids[0], "weekdays": weekdays, "venue": "Annex"}
            await edit(office, "POST", "sessions", run | {"start_time": f"{12 + n}:00"})
        await give_lesson(office, term, office[People].families[0], 1)
    return term


async def edit(office, method, path, json=None):
    """The school may refuse, as when a day has passed. Returns the answer if it does not."""
    done = await office.do(method, f"{API}/{path}", json, may_refuse=[400, 409])
    office.has_changed(EDITS_SETTLE)
    office.checked["term's edits" if done else "term's refusals"] += 1
    return done and (done.json() if done.content else True)


async def give_lesson(office, term, family, day):
    subject = f"Flute {len(term.courses):02}"
    new = {"learner_id": family.child_id, "subject": subject, "mentor_id": "mentor", "venue": "Attic"}
    new |= {"term_id": term.ids[0], "weekday": office.day(day).isoweekday(), "start_time": "16:00"}
    if made := await edit(office, "POST", "private-lessons", new):
        term.courses.append(made["course_id"])
        family.has_other_classes = True


async def runs_of(office, course):
    return (await office.get(f"{API}/weekly-runs?course_id={course}"))["items"]


async def coming(office):
    """The runs' sessions, the soonest last."""
    term, run_ids = await the_term(office), await office.school.run_ids()
    found = [
        session | {"run_id": run_ids[session["id"]]}
        for course in term.courses
        for session in (await office.get(f"{API}/courses/{course}"))["sessions"]
        if session["id"] in run_ids and session["date"] > str(office.today)
    ]
    return sorted(found, key=lambda one: (one["date"], one["start_time"]), reverse=True)


@action(family=WHICH, day=SOON)
async def start_lesson_this_term(office, family, day):
    await give_lesson(office, await the_term(office), nth(office[People].families, family), day)


@action(which=WHICH, day=SOON)
async def end_lesson_this_term(office, which, day):
    if course := nth((await the_term(office)).courses[len(COURSES) :], which):
        await edit(office, "POST", f"private-lessons/{course}/end", {"last_date": str(office.day(day))})


@action(weight=5, which=WHICH, what=["start_time", "venue", "weekday", "last_date"], to=SOON, since=[0, 0, 4])
async def change_a_run(office, which, what, to, since):
    term = await the_term(office)
    values = {
        "start_time": f"{13 + to}:15",
        "venue": f"Annex {to}",
        "weekday": office.day(to).isoweekday(),
        "last_date": str(term.last_day - timedelta(days=3 * to)),
    }
    if run := nth([run for course in term.courses for run in await runs_of(office, course)], which):
        await edit(
            office, "PATCH", f"weekly-runs/{run['id']}", {what: values[what], "since": str(office.day(since))}
        )


@action(weight=3, which=range(5), what=["status", "date", "venue"], to=SOON)
async def change_one_by_hand(office, which, what, to):
    if session := nth(await coming(office), which):
        status = "cancelled" if session["status"] == "scheduled" else "scheduled"
        values = {"status": status, "date": str(office.day(1 + to)), "venue": f"Porch {to}"}
        await edit(office, "PATCH", f"sessions/{session['id']}", {what: values[what]})
        if what != "venue":
            office[Term].by_hand.add(session["id"])


@action(weight=3, day=range(1, 4))
async def add_or_remove_a_holiday_soon(office, day):
    holidays, day = (await the_term(office)).holidays, office.day(day)
    if day in holidays:
        assert await edit(office, "DELETE", f"holidays/{holidays.pop(day)}?update_runs=true")
    else:
        holiday = {"name": "Feast", "first_day": str(day)}
        holidays[day] = (await edit(office, "POST", "holidays?update_runs=true", holiday))["id"]


@action(weight=3, which=range(5), back=EITHER)
async def cover_a_session_or_take_it_back(office, which, back):
    term, sending = await the_term(office), {"despite_stop": office[Switches].stopped}
    if back and term.absences:
        await edit(office, "POST", f"closures/{term.absences.pop()}/reverse", sending)
    elif session := nth(await coming(office), which):
        away = {"mentor_id": "mentor", "substitute_id": "cover", "session_ids": [session["id"]]}
        away |= {"date": session["date"], "idempotency_key": f"cover {office.steps}"}
        if (made := await edit(office, "POST", "closures", away | sending)) and not made[
            "was_closed_already"
        ]:
            term.absences.append(made["id"])


@action(days=[-3, 0])
async def move_the_terms_end(office, days):
    term = await the_term(office)
    await edit(
        office, "PATCH", f"terms/{term.ids[0]}", {"last_day": str(term.last_day + timedelta(days=days))}
    )


@action(weight=2, undo=EITHER)
async def roll_this_term_over_or_undo_it(office, undo):
    term = await the_term(office)
    if undo and term.rollovers:
        await edit(office, "POST", f"rollovers/{term.rollovers.pop()}/undo")
    elif rollover := (
        await edit(office, "POST", f"terms/{term.ids[0]}/rollover", {"to_term_id": term.ids[1]})
    )["id"]:
        term.rollovers.append(rollover)


@claim
async def a_runs_session_is_off_just_when_something_stands_in_its_way(office):
    if not (term := office[Term]).ids:
        return
    closures = [one for one in (await office.get(f"{API}/closures"))["items"] if not one["reversed_at"]]
    runs = {run["id"]: run for course in term.courses for run in await runs_of(office, course)}
    for session in (one for one in await coming(office) if one["id"] not in term.by_hand):
        day, run = session["date"], runs[session["run_id"]]
        that_day = [one for one in closures if one["date"] <= day <= one["last_date"]]
        must_be_off = (
            date.fromisoformat(day) in term.holidays
            or not run["first_date"] <= day <= run["last_date"]
            or any(one["course_ids"] is None and not one["is_absence"] for one in that_day)
        )
        may_be_off = any(run["course_id"] in (one["course_ids"] or [run["course_id"]]) for one in that_day)
        is_off = session["status"] == "cancelled"
        assert must_be_off <= is_off <= (must_be_off or may_be_off), (session, run, that_day)
