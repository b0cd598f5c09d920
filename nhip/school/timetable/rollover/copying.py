"""Rolls a term over, or shows what that would do. New sessions are no news, so nobody is mailed of them."""

from collections.abc import Sequence
from datetime import date, timedelta
from typing import Annotated, Any

from asyncpg import Record
from pydantic import BaseModel, Field

from nhip.base.errors import InvalidError
from nhip.base.i18n import N_
from nhip.base.permissions import Scope
from nhip.runtime import Runtime
from nhip.school import edits
from nhip.school.entities.courses import ENROLLMENTS
from nhip.school.timetable import holidays, terms, weekly_runs
from nhip.school.timetable.clashes import Clash
from nhip.school.timetable.edit_models import Strict
from nhip.school.timetable.editor import Editor
from nhip.school.timetable.rollover import plan, pupils, record
from nhip.school.timetable.rollover.plan import ListedRun, Why
from nhip.school.timetable.rollover.pupils import Enrolment, Key
from nhip.school.timetable.terms import Term

RowId = Annotated[int, Field(ge=1, lt=2**63)]


class Named(Strict):
    person_id: str
    course_id: str


class Choices(Strict):
    to_term_id: RowId
    leavers: list[str] = Field([], description="The ids of pupils who leave all their courses of the term.")
    leaving: list[Named] = Field([], description="Single enrolments that end with the term.")
    staying: list[Named] = Field([], description="Enrolments that were to end, and go on after all.")
    also_run_ids: list[RowId] = Field([], description="Runs to copy although they ended early.")
    dry_run: bool = Field(False, description="Says what would happen, and changes nothing.")


class Outcome(BaseModel):
    id: int | None = Field(None, description="For the undo. It is null if nothing changed.")
    runs: int = Field(description="How many are copied.")
    sessions: int = Field(description="How many are added.")
    sessions_changed: int = Field(description="How many were there, and are back on or changed.")
    sessions_skipped: int = Field(description="How many are not, because of `holidays`.")
    holidays: dict[date, str | None] = Field(description="Each day's holiday. A closure has no name.")
    pupils: int = Field(description="How many go on.")
    leaving: list[Enrolment] = Field(description="Those that this gives a last day.")
    staying: list[Enrolment] = Field(description="Those whose last day this takes away.")
    inactive_pupils: list[str] = Field(description="By name. They see nothing while they are inactive.")
    not_copied: dict[Why, list[ListedRun]]
    ended_early: list[ListedRun] = Field(description="The runs that `also_run_ids` may name.")
    without_pupils: list[ListedRun] = Field(description="The next term has these already, and nobody stays.")
    clashes: list[Clash]

    @property
    def changes_anything(self) -> bool:
        return bool(self.runs or self.leaving or self.staying)


async def roll_over(runtime: Runtime, scope: Scope, term_id: int, choices: Choices) -> Outcome:
    """Repeating it repeats nothing."""
    async with edits.editing(runtime, scope, dry_run=choices.dry_run) as edit:
        editor, conn = Editor(edit, None), edit.conn
        term, to_term = await terms.get(conn, term_id), await terms.get(conn, choices.to_term_id)
        require_later(term, to_term)
        enrolled = await pupils.of_term(conn, scope, term, to_term)
        leaving, staying = await _note_leavers(editor, enrolled, choices)
        planned = await plan.make(conn, term, to_term, choices.also_run_ids)
        saved = await weekly_runs.save(editor.batch(), await _copies(editor, planned.copied, to_term))
        gone = {each.key for each in enrolled if each.is_leaving} | {each.key for each in leaving}
        gone -= {each.key for each in staying}
        days = (to_term.last_day - to_term.first_day).days + 1
        closed = await holidays.among(conn, [to_term.first_day + timedelta(days=n) for n in range(days)])
        outcome = Outcome(
            runs=len(saved.run_ids),
            sessions=len(saved.sessions.added),
            sessions_changed=len(saved.sessions.changed),
            sessions_skipped=saved.sessions.skipped,
            holidays=dict(sorted(closed.items())),
            pupils=len({each.person_id for each in enrolled if each.is_active and each.key not in gone}),
            leaving=leaving,
            staying=staying,
            inactive_pupils=list({e.person_id: e.name for e in enrolled if not e.is_active}.values()),
            not_copied=planned.left_out,
            ended_early=planned.ended_early,
            without_pupils=planned.without_pupils,
            clashes=saved.clashes,
        )
        if outcome.changes_anything and not choices.dry_run:
            outcome.id = await record.add(conn, term, to_term, saved, [*leaving, *staying], edit.now)
            detail = {"runs": outcome.runs, "sessions": outcome.sessions, "leaving": len(leaving)}
            await editor.finish("term.rolled_over", to_term.name, detail)
        return outcome


def require_later(term: Term, to_term: Term) -> None:
    if to_term.first_day <= term.last_day:
        raise InvalidError(N_("The next term must begin after “%(name)s” ends."), name=term.name)


async def _note_leavers(
    editor: Editor, enrolled: Sequence[Enrolment], choices: Choices
) -> tuple[list[Enrolment], list[Enrolment]]:
    """Returns the enrolments that get a last day and those that lose theirs, as they were before."""
    leavers = {*choices.leavers}
    ends, goes_on = (
        {Key(each.person_id, each.course_id) for each in named}
        for named in (choices.leaving, choices.staying)
    )
    await pupils.require_known(editor.conn, leavers, ends | goes_on)
    ends |= {each.key for each in enrolled if each.person_id in leavers}
    leaving = [each for each in enrolled if each.key in ends and not each.is_leaving]
    staying = [each for each in enrolled if each.key in goes_on and each.key not in ends and each.is_leaving]
    rows = [each.key._asdict() | {"last_day": each.ends_on} for each in leaving]
    rows += [each.key._asdict() | {"last_day": None} for each in staying]
    if rows:
        await editor.insert(ENROLLMENTS, *rows)
    return leaving, staying


async def _copies(editor: Editor, runs: Sequence[Record], to_term: Term) -> list[dict[str, Any]]:
    """Runs that were made together stay together."""
    ids = await editor.conn.fetchval(
        "SELECT ARRAY(SELECT nextval('weekly_runs_id_seq') FROM generate_series(1, $1))", len(runs)
    )
    sets: dict[int, int] = {}
    return [
        {name: run[name] for name in record.PATTERN}
        | {
            "id": run_id,
            "set_id": run["set_id"] and sets.setdefault(run["set_id"], run_id),
            "term_id": to_term.id,
            "first_date": max(to_term.first_day, run["last_date"] + timedelta(days=1)),
            "last_date": to_term.last_day,
        }
        for run_id, run in zip(ids, runs, strict=True)
    ]
