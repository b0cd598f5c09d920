"""The dates of a lesson sheet's rows, and the terms that they belong to."""

from datetime import date

from babel.dates import format_interval

from nhip.base.i18n import N_
from nhip.school.batch import Batch
from nhip.school.entities.runs import MAX_WEEKS, TERM_OF
from nhip.school.report import Report
from nhip.school.timetable import terms
from nhip.school.timetable.holidays import LONGEST_DAYS
from nhip.school.timetable.questions import DayText
from nhip.school.timetable.run_models import NewTerm

NAMED_TERM = "(SELECT id FROM terms WHERE caseless(name) = caseless(s.term))"


async def fill_dates(batch: Batch) -> None:
    """A row's own dates come before its term's."""
    await batch.execute(
        f"""UPDATE {batch.table} s
            SET first_date = coalesce(first_date, first_day), last_date = coalesce(last_date, last_day)
            FROM terms WHERE caseless(name) = caseless(term)"""
    )
    undated = f"SELECT line, term FROM {batch.table} WHERE (first_date IS NULL OR last_date IS NULL)"
    await batch.reject(
        "term",
        N_('there is no term "%(term)s"; add it, or give the first and the last date'),
        f"{undated} AND term IS NOT NULL",
    )
    await batch.reject(None, N_("the row needs a term, or a first and a last date"), undated)
    await batch.reject(
        "last_date",
        N_("the last date must be on or after the first, and within a year of it"),
        f"SELECT line FROM {batch.table} WHERE last_date - first_date NOT BETWEEN 0 AND {7 * MAX_WEEKS}",
    )


async def add_terms(batch: Batch) -> None:
    """Adds the terms that the sheet names, then one for each stretch of new runs that has none."""
    named = await batch.conn.fetch(
        f"""SELECT min(term), min(first_date), max(last_date) FROM sheet_runs s
            WHERE term IS NOT NULL AND {NAMED_TERM} IS NULL GROUP BY caseless(term) ORDER BY 2"""
    )
    for name, first, last in named:
        await _add(batch, name, first, last)
    # The commonest dates come first, so that a few rows for the whole year do not make two terms into one.
    termless = f"FROM sheet_runs s WHERE is_new AND term IS NULL AND {TERM_OF('s')} IS NULL"
    while span := await batch.conn.fetchrow(
        f"SELECT first_date, last_date {termless} GROUP BY 1, 2 ORDER BY count(*) DESC, 1, 2 DESC LIMIT 1"
    ):
        first, last = span
        await _add(batch, await _name_for(batch, first, last), first, last)


async def _name_for(batch: Batch, first: date, last: date) -> str:
    language = batch.config.school.locale.partition("-")[0]
    taken = {term.name.casefold() for term in await terms.every(batch.conn)}
    by_months, by_days = (
        " ".join(format_interval(first, last, fields, locale=language).split())
        for fields in ("yMMM", "yMMMd")
    )
    return by_days if by_months.casefold() in taken else by_months


async def _add(batch: Batch, name: str, first: date, last: date) -> None:
    last = min(last, date.fromordinal(first.toordinal() + LONGEST_DAYS - 1))
    await terms.add(batch.conn, NewTerm.model_construct(name=name, first_day=first, last_day=last))
    batch.report.add_part("terms", Report("terms", "", added=1))
    batch.report.note(
        N_("A new term, “%(name)s”, runs from %(first)s to %(last)s. Its name and holidays are under Terms."),
        name=name,
        first=DayText(first),
        last=DayText(last),
    )
