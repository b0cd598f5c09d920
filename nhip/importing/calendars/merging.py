"""Merges one export into the school's records, under the entities' own rules."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace
from datetime import date, timedelta
from functools import partial

from nhip.base.errors import InvalidError
from nhip.base.i18n import N_, Joined, Number, Text
from nhip.base.permissions import Scope
from nhip.base.text import fold
from nhip.calendar.news import NotifyOptions
from nhip.importing.calendars import changes, matching, pairing, records, store, suggestions
from nhip.importing.calendars.changes import Changes
from nhip.importing.calendars.entity import CALENDAR
from nhip.importing.calendars.matching import Match, Matching, describe
from nhip.importing.calendars.pairing import Listed, Stored
from nhip.importing.calendars.records import Row
from nhip.importing.calendars.store import Answer, Entry, Role
from nhip.importing.questions import BadRowsError, Question, Topic, UnansweredError
from nhip.importing.reading import spellings
from nhip.importing.reading.calendar_export import AHEAD, BACK, DAY, Export, Occurrence
from nhip.importing.reading.calendar_places import Place
from nhip.importing.reading.conventions import conventions
from nhip.importing.reading.options import Options
from nhip.members import settings
from nhip.members.settings import ImportedChanges
from nhip.school import staging
from nhip.school.batch import EXAMPLES, Batch
from nhip.school.entities import made_ids
from nhip.school.entities.base import Entity
from nhip.school.entities.communities import EVENTS
from nhip.school.entities.courses import COURSES, SESSIONS
from nhip.school.merge import Merge
from nhip.school.report import NO_ROW, Caution, Problem, Report, quoted
from nhip.school.rows import Validator
from nhip.school.timetable import closures, holidays, run_sessions
from nhip.school.timetable.edit_models import NewHoliday

READ_AS = N_("It was read as the calendar %(name)s, from %(first)s to %(last)s.")
CUT_SHORT = N_(
    "Coming dates that are no longer in the file, and would be cancelled: %(count)s, such as %(entries)s."
    " Check that this is the whole of the calendar %(name)s."
)


async def merge_all(
    merge: Merge, exports: Sequence[tuple[Batch, Export]], options: Options, actor: str
) -> set[str]:
    """Returns the names, folded, of the columns that the options leave out."""
    if not exports:
        return set()
    if options.calendar and len(exports) > 1:
        raise InvalidError(N_("A calendar's name is for one file. Import the files one by one."))
    if unused := matching.unused(options.matches, [export for _, export in exports]):
        raise InvalidError(N_("No entry of the calendar has the title %(title)s."), title=quoted(unused[0]))
    # Files that come together are not exports of one calendar, or each would cancel the other's dates.
    done: list[int] = []
    for batch, export in exports:
        done.append(await _CalendarMerge(merge, batch, export, options, actor).run(done))
    current = await settings.read_or_fail(merge.conn, merge.runtime.config)
    # The office edits in that app, so its changes are told as an editor's are.
    if current.imported_changes is not ImportedChanges.NEAR:
        merge.notify = NotifyOptions()
    for report in (batch.report for batch, _ in exports if batch.report.changed or batch.report.ended):
        if not current.calendar_mail:
            report.warn(N_("Calendar mail is off, so nobody is told of a move or a cancellation."))
        elif merge.notify:
            report.note(N_("Those concerned are mailed about moves and cancellations."))
    return _ignored(options) & {fold(name) for name in ("title", "status", *Place._fields)}


def _ignored(options: Options) -> set[str]:
    return {fold(name) for name, meaning in options.mapping.items() if not meaning}


class _CalendarMerge:
    def __init__(self, merge: Merge, batch: Batch, export: Export, options: Options, actor: str) -> None:
        self._merge, self._batch, self._export, self._options = merge, batch, export, options
        self._conn, self._report, self._actor = batch.conn, batch.report, actor
        self._today = batch.config.school.day_of(batch.now)
        self._unread = {bad.id for bad in export.bad}
        """The entries and repeats of which the file says nothing that can be used. What they made stays."""
        self._gone: list[Stored] = []
        self._stored: list[Stored] = []

    async def run(self, other_calendars: Sequence[int]) -> int:
        """Returns the calendar's id."""
        export, report, options = self._export, self._report, self._options
        await self._merge.lock()
        found = await matching.match(
            self._conn, export, report.source, report.entity, options, self._today, other_calendars
        )
        name = quoted(found.calendar.name)
        report.note(READ_AS, name=name, first=self._today - BACK, last=self._today + AHEAD)
        if export.private:
            report.note(N_("Private entries, which were left out: %(count)s."), count=len(export.private))
        for bad in export.bad:
            self._refuse(describe(bad.title, bad.day), bad.cause)
        answers = await self._with_new_courses(self._answers(found), found)
        source_id = found.calendar.id or await store.add(self._conn, found.calendar.name)
        await store.remember(self._conn, source_id, export, answers)
        await self._merge_holidays(source_id, answers)
        await self._merge_sessions(source_id, answers)
        await self._merge_events(source_id, answers)
        if report.refused and not options.skip_bad_rows:
            report.added = report.changed = report.unchanged = report.ended = 0
            raise BadRowsError(report, Text(N_("Correct these entries, or leave them out.")), [])
        if changes.looks_cut_short(self._gone, self._stored):
            doubt = Caution(CUT_SHORT, count=Number(len(self._gone)), entries=_listed(self._gone), name=name)
            if not (options.end_all or options.dry_run):
                raise UnansweredError(report.source, [Question(Topic.WHOLE_CALENDAR, doubt)])
            report.notes.append(doubt)
        return source_id

    def _answers(self, found: Matching) -> dict[str, Answer]:
        report, unanswered = self._report, [one for one in found.matches if one.answer is None]
        asked = found.asked
        # Read as sessions, a title that is no course's makes a bad row, which can be skipped.
        if asked and not (report.entity == SESSIONS.name and self._options.skip_bad_rows):
            raise UnansweredError(report.source, [one.question for one in asked])
        for one in unanswered:
            self._unread |= one.series.entry_ids
        for one in asked:
            self._refuse(_first(one), Text(N_("no course has this title")))
        for one in unanswered:
            if not one.series.title:
                days = _joined(describe("", each.day) for each in one.series.occurrences)
                report.warn(N_("Entries with no title were left out: %(entries)s."), entries=days)
        if over := [one for one in unanswered if one.series.title and not one.is_needed]:
            report.note(N_("Series that are over, and were left out: %(count)s."), count=len(over))
        if open_to_all := [m for m in found.matches if m.answer == Answer(Role.EVENT) and m.series.has_rule]:
            report.warn(
                N_(
                    "Repeating entries that become events: %(entries)s. Any member can book an event and"
                    " get its link, so a class belongs in a course."
                ),
                entries=_joined(map(_first, open_to_all)),
            )
        return {one.series.key: one.answer for one in found.matches if one.answer}

    async def _with_new_courses(self, answers: dict[str, Answer], found: Matching) -> dict[str, Answer]:
        for key in [key for key, answer in answers.items() if answer.role is Role.NEW_COURSE]:
            series, refused = self._export.series[key], self._report.refused
            # The same answer again makes no second course.
            if course := found.courses.titled(series.title):
                answers[key] = Answer(Role.COURSE, course.id)
                continue
            slug = await made_ids.unused_slug(self._conn, COURSES, series.title)
            is_online = all(one.place.mode == "online" for one in series.occurrences)
            mode = "online" if is_online else "offline"
            row: Row = {"id": slug, "slug": slug, "title": series.title, "mode": mode}
            await self._write(COURSES, [(series.title, series.occurrences[0].day, row)])
            answers[key] = Answer(Role.COURSE, slug)
            if self._report.refused > refused:
                del answers[key]
        return answers

    def _having(self, role: Role, answers: Mapping[str, Answer]) -> list[tuple[str, Occurrence]]:
        keys = (key for key, answer in answers.items() if answer.role is role)
        return [(key, one) for key in keys for one in self._export.series[key].occurrences]

    async def _merge_holidays(self, source_id: int, answers: Mapping[str, Answer]) -> None:
        """A holiday that was removed here stays so. One that has left the calendar is only named."""
        stored = await holidays.since(self._conn, self._today - 2 * BACK)
        by_days = {(one.first_day, one.last_day): one for one in stored}
        known = await store.entries(self._conn, source_id, "holidays")
        ids = {str(one.id) for one in stored}
        removed = {(entry.series, entry.day) for entry in known if entry.record_id not in ids}
        part, entries, listed, days = Report("holidays", ""), [], set(), []
        for key, one in self._having(Role.HOLIDAY, answers):
            span = one.day, one.last_day
            if one.cancelled or span in listed or (key, one.day) in removed:
                continue
            listed.add(span)
            if span in by_days:
                part.unchanged += 1
            elif not one.title or one.last_day - one.day >= BACK:
                self._refuse(
                    describe(one.title, one.day), Text(N_("a holiday needs a name, and ends within a year"))
                )
            else:
                new = NewHoliday(name=one.title[:100], first_day=one.day, last_day=one.last_day)
                holiday_id = await holidays.add(self._conn, Scope.unlimited(self._actor), new)
                entries.append(Entry(str(holiday_id), one.key, key, one.day, None))
                days += [one.day + timedelta(days=n) for n in range((one.last_day - one.day).days + 1)]
                part.added += 1
        await store.note(self._conn, source_id, "holidays", entries)
        self._count(part)
        if days and (cancelled := await run_sessions.skip(self._batch, days)):
            self._report.warn(
                N_("Sessions of weekly runs that the new holidays cancel: %(count)s."), count=len(cancelled)
            )
        own = {entry.record_id for entry in known}
        left = [h for span, h in by_days.items() if str(h.id) in own and span not in listed]
        if not self._options.partial and (left := [h for h in left if h.last_day >= self._today]):
            self._report.warn(
                N_("Holidays that have left the calendar, and stay until you remove them: %(entries)s."),
                entries=_joined(describe(one.name, one.first_day) for one in left),
            )

    async def _merge_sessions(self, source_id: int, answers: Mapping[str, Answer]) -> None:
        courses, listed = await suggestions.courses(self._conn), []
        for key, one in self._having(Role.COURSE, answers):
            if not one.all_day and one.end - one.start >= DAY:
                cause = Text(N_("it lasts a day or more, which only an event can"))
                self._refuse(describe(one.title, one.day), cause)
                self._unread.add(one.key)
            else:
                listed += [Listed(day, key, str(answers[key].course_id)) for day in records.days_of(one)]
        days_off = await holidays.among(self._conn, list({one.day for one in listed}))
        await self._merge_dates(
            SESSIONS,
            source_id,
            listed,
            lambda one: records.session(one, courses.by_id[one.subject]),
            days_off,
        )

    async def _merge_events(self, source_id: int, answers: Mapping[str, Answer]) -> None:
        listed = [Listed(one, key, key) for key, one in self._having(Role.EVENT, answers)]
        await self._merge_dates(EVENTS, source_id, listed, records.event, {})

    async def _merge_dates(
        self,
        entity: Entity,
        source_id: int,
        listed: Sequence[Listed],
        row_of: Callable[[Listed], Row],
        days_off: Mapping[date, str | None],
    ) -> None:
        options, private = self._options, self._export.private
        stored = await records.stored(self._batch, entity, source_id, {one.subject for one in listed})
        self._stored += stored
        # Such a record must not pass for the old date of a new one.
        keys = {one.occurrence.key for one in listed}
        apart = {
            record
            for record in stored
            if record.is_own and record.key not in keys and changes.is_among(record, private | self._unread)
        }
        pairs = pairing.pair(
            listed,
            [record for record in stored if record not in apart],
            today=self._today,
            same_subject=entity is SESSIONS,
            is_whole=not options.partial,
        )
        found = Changes(entity, await records.ids_in_use(self._batch, entity))
        found.follow(listed, pairs, lambda one: self._with_options(row_of(one)), days_off)
        found.hide([record for record in stored if record in apart and changes.is_among(record, private)])
        if not options.partial:
            kept = apart.union(pairs.values())
            unlisted = [record for record in stored if record.is_own and record not in kept]
            found.cancel(unlisted, overwrite=options.overwrite)
            standing = await closures.standing(self._conn, self._today)
            found.keep_off(unlisted, {key for each in standing for key in each.all_session_ids})
        rows = [(change.title, change.entry.day, change.row) for change in found.rows]
        written = await self._write(entity, rows, ended=len(found.gone))
        entries = [change.entry for line, change in enumerate(found.rows, 1) if line in written]
        await store.note(self._conn, source_id, entity.table, entries)
        self._gone += found.gone
        self._add_notes(found)

    def _with_options(self, row: Row) -> Row:
        ignored = _ignored(self._options)
        given = {fold(name): text for name, text in self._options.constants.items()}
        constants = {
            column.name: given[fold(column.name)]
            for column in CALENDAR.columns
            if fold(column.name) in given and column.name != "course_id"
        }
        return {name: value for name, value in row.items() if fold(name) not in ignored} | constants

    async def _write(self, entity: Entity, rows: Sequence[tuple[str, date, Row]], ended: int = 0) -> set[int]:
        """Takes each row with its entry's title and day. Returns the numbers of those that passed."""
        if not rows:
            return set()
        options, report, part = self._options, self._report, Report(entity.name, self._report.source)
        batch = replace(self._batch, table=f"{self._batch.table}_{entity.name}", report=part)
        batch.overwrite, batch.choices = options.overwrite, options.choices
        batch.row_name = lambda line: f"{quoted(rows[line - 1][0])} {rows[line - 1][1]}"
        columns = [
            replace(column, required=False) if column.name == "slug" else column for column in entity.columns
        ]
        how = conventions(batch.config, batch.now, options.date_order)
        validator = Validator(entity, columns, partial(spellings.read, how=how), part)
        valid = (
            validator.record(line, [str(row[c.name]) if c.name in row else None for c in columns])
            for line, (_, _, row) in enumerate(rows, 1)
        )
        await staging.load(batch, entity, columns, filter(None, valid))
        await self._merge.upsert(batch, entity, None)
        written = {line for (line,) in await self._conn.fetch(f"SELECT line FROM {batch.table}")}
        await staging.drop(batch)
        for problem in part.problems:
            title, day, _ = rows[problem.row - 1]
            report.list_problem(
                Problem(NO_ROW, problem.column, Joined(": ", [describe(title, day), problem.cause]))
            )
        report.conflicts += [replace(conflict, row=NO_ROW) for conflict in part.conflicts]
        report.notes += part.notes
        report.refused += part.refused
        report.kept += part.kept
        report.conflicted += part.conflicted
        report.ended += ended
        part.changed = max(0, part.changed - ended)
        self._count(part)
        return written

    def _count(self, part: Report) -> None:
        if part.added or part.changed or part.unchanged:
            self._report.add_part(part.entity, part)

    def _refuse(self, entry: Text, cause: Text) -> None:
        self._report.refused += 1
        self._report.list_problem(Problem(NO_ROW, None, Joined(": ", [entry, cause])))

    def _add_notes(self, found: Changes) -> None:
        report = self._report
        if found.on_holidays:
            report.note(
                N_("Repeats that fall on a holiday or a closed day, and are off: %(count)s."),
                count=found.on_holidays,
            )
        if found.made_private:
            report.note(
                N_("Dates that have become private, and are withdrawn: %(count)s."), count=found.made_private
            )
        if found.spared:
            report.warn(
                N_("No longer in the calendar, but still on, since they were moved here: %(entries)s."),
                entries=_listed(found.spared),
            )


def _first(match: Match) -> Text:
    return describe(match.series.title, match.series.occurrences[0].day)


def _listed(stored: Iterable[Stored]) -> Text:
    """The first date of each title."""
    first = {record.title: record.day for record in sorted(stored, key=lambda one: one.day, reverse=True)}
    return _joined(describe(title, day) for title, day in sorted(first.items(), key=lambda pair: pair[1]))


def _joined(entries: Iterable[Text]) -> Text:
    every = list(entries)
    return Joined("; ", [*every[:EXAMPLES], *["…"] * (len(every) > EXAMPLES)])
