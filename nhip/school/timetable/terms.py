"""Writes `terms`: named spans of days, to which weekly runs belong."""

from datetime import date

from pydantic import BaseModel, Field

from nhip.base.db import Connection
from nhip.base.errors import ConflictError, InvalidError, NotFoundError
from nhip.base.i18n import N_, Text
from nhip.school.timetable import weekly_runs
from nhip.school.timetable.editor import Editor
from nhip.school.timetable.holidays import check_span
from nhip.school.timetable.run_models import NewTerm, TermEdit

_TERMS = "SELECT *, (SELECT count(*) FROM weekly_runs WHERE term_id = terms.id) AS runs FROM terms"


class Term(BaseModel):
    id: int
    name: str
    first_day: date
    last_day: date
    runs: int = Field(description="How many weekly runs belong to it.")


async def every(conn: Connection) -> list[Term]:
    return [Term(**row) for row in await conn.fetch(f"{_TERMS} ORDER BY first_day, id")]


async def get(conn: Connection, term_id: int) -> Term:
    if row := await conn.fetchrow(f"{_TERMS} WHERE id = $1", term_id):
        return Term(**row)
    raise NotFoundError(N_("There is no such term. It may have been deleted."))


async def add(conn: Connection, term: NewTerm) -> int:
    """The runs within its dates that have no term join it. Adding the same term again adds nothing."""
    check_span(term.first_day, term.last_day)
    values = term.name, term.first_day, term.last_day
    same = "SELECT id FROM terms WHERE (name, first_day, last_day) = ($1, $2, $3)"
    if term_id := await conn.fetchval(same, *values):
        return int(term_id)
    await _check_name(conn, term.name)
    query = "INSERT INTO terms (name, first_day, last_day) VALUES ($1, $2, $3) RETURNING id"
    term_id = await conn.fetchval(query, *values)
    await weekly_runs.join_terms(conn)
    return int(term_id)


async def create(editor: Editor, term: NewTerm) -> int:
    editor.scope.require_whole_school()
    term_id = await add(editor.conn, term)
    await editor.finish("term.created", term.name, {})
    return term_id


async def change(editor: Editor, term_id: int, edit: TermEdit) -> None:
    """The runs that began in its first week or ended in its last follow its new dates."""
    editor.scope.require_whole_school()
    conn, old = editor.conn, await get(editor.conn, term_id)
    new = old.model_copy(update=edit.columns)
    if new == old:
        return
    check_span(new.first_day, new.last_day)
    await _check_name(conn, new.name, term_id)
    query = "UPDATE terms SET (name, first_day, last_day) = ($2, $3, $4) WHERE id = $1"
    await conn.execute(query, term_id, new.name, new.first_day, new.last_day)
    rows = []
    for run in await conn.fetch("SELECT * FROM weekly_runs WHERE term_id = $1", term_id):
        first, last = run["first_date"], run["last_date"]
        if new.first_day != old.first_day and (
            abs((first - old.first_day).days) < 7 or first < new.first_day
        ):
            first = new.first_day
        if new.last_day != old.last_day and (abs((last - old.last_day).days) < 7 or last > new.last_day):
            last = new.last_day
        if last < first:
            raise InvalidError(
                N_("A weekly run of this term lies outside these dates. Change or remove it first.")
            )
        if (first, last) != (run["first_date"], run["last_date"]):
            rows.append(weekly_runs.row_of(run, first_date=first, last_date=last))
    saved = await weekly_runs.save(editor.batch(), rows)
    if rows:
        follow = Text(N_("Weekly runs that follow the new dates: %(count)s."), count=len(rows))
        editor.ask([follow, *await weekly_runs.about(editor, saved)])
    await weekly_runs.join_terms(conn)
    await editor.finish("term.updated", new.name, {"fields": sorted(edit.columns)}, edit.notify)
    await weekly_runs.tell_together(editor, [*saved.sessions.changed, *saved.sessions.cancelled])


async def delete(editor: Editor, term_id: int) -> None:
    """Its runs and their sessions stay."""
    editor.scope.require_whole_school()
    term = await get(editor.conn, term_id)
    await editor.conn.execute("DELETE FROM terms WHERE id = $1", term_id)
    await editor.finish("term.deleted", term.name, {})


async def _check_name(conn: Connection, name: str, own_id: int = 0) -> None:
    if await conn.fetchval(
        "SELECT true FROM terms WHERE caseless(name) = caseless($1) AND id <> $2", name, own_id
    ):
        raise ConflictError(N_("Another term has this name. Add the year, such as “Spring 2027”."))
