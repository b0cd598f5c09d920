"""Applies an operator's edits under the entities' rules, audits them, and asks for their mail."""

from collections.abc import AsyncIterator, Iterable, Mapping
from contextlib import asynccontextmanager
from typing import Any

from asyncpg import Record

from nhip.base.errors import InvalidError, NotFoundError
from nhip.base.i18n import N_, Text
from nhip.base.permissions import Permission, Scope
from nhip.calendar import news
from nhip.calendar.listings import MISSING
from nhip.calendar.news import Hearers, NotifyOptions
from nhip.calendar.revisions import ItemChange
from nhip.runtime import Runtime
from nhip.school import edits
from nhip.school.batch import Batch
from nhip.school.entities.base import Entity
from nhip.school.entities.courses import SESSIONS
from nhip.school.timetable import closure_alerts
from nhip.school.timetable.questions import QuestionsError

Values = Mapping[str, Any]
_UNHEARD = {
    Hearers.NOBODY: N_(
        "Nobody is emailed about this change, so your message will not go. To send it, copy it into a notice."
    ),
    Hearers.MENTORS: N_(
        "Only the mentors are emailed about this change, so families will not get your message. To send it to"
        " them, copy it into a notice."
    ),
}


class Editor:
    """One transaction, in which no import or other edit writes."""

    def __init__(self, edit: edits.Edit, answer: str | None) -> None:
        self._edit, self._answer = edit, answer
        self.conn, self.config, self.now = edit.conn, edit.config, edit.now
        self.scope, self.runtime = edit.scope, edit.runtime
        self._answered: list[str] = []
        self.by_hand: list[ItemChange] = []
        """The changes that are to be told, and have no alert of their own."""
        self.zone = self.config.school.zone

    async def stored(self, entity: Entity, row_id: str) -> Record:
        row = await self.conn.fetchrow(
            f"SELECT * FROM {entity.table} WHERE id = $1 FOR NO KEY UPDATE", row_id
        )
        if row is None or not self.scope.covers(row.get("course_id")):
            raise NotFoundError(MISSING[entity.table])
        return row

    async def insert(self, entity: Entity, *rows: Values) -> bool:
        """False if the rows were stored so already."""
        return (await self._edit.upsert(entity, *rows)).wrote

    def batch(self) -> Batch:
        """For the functions that serve an import as well. The caller has checked the scope."""
        return self._edit.batch(SESSIONS)

    async def update(self, entity: Entity, changes: Iterable[tuple[Record, Values]]) -> list[str]:
        """Writes what differs from each stored row, and returns the names of those fields.

        The rest is left out, so that a value stored under older rules cannot stand in the way.
        """
        required = [column.name for column in entity.columns if column.required]
        rows, names = [], set[str]()
        for stored, given in changes:
            if changed := {name: value for name, value in given.items() if value != stored[name]}:
                # An import takes a venue without a mode for a move to that venue, and a form must not.
                kept = [*required, *(["mode"] if "venue" in changed else [])]
                # Likewise, a pasted invitation adds to the joining details, where a file's replaces them.
                kept += ["joining_details"] if "summary" in changed else []
                rows.append({name: stored[name] for name in kept} | changed)
                names.update(changed)
        if rows:
            await self.insert(entity, *rows)
        return sorted(names)

    def ask(self, questions: Iterable[Text]) -> None:
        """Ends the transaction with these questions, unless they are answered or nobody is there to ask."""
        if self._answer is not None and (found := list(questions)):
            error = QuestionsError(found)
            if error.digest not in self._answer.split():
                error.digest = " ".join([*self._answered, error.digest])
                raise error
            self._answered.append(error.digest)

    async def ask_if_unheard(self) -> None:
        """For a finished edit that came with a message: asks, unless everyone concerned will read it."""
        if warning := _UNHEARD.get(await news.hearers(self.conn, self._edit.owed)):
            self.ask([Text(warning)])

    async def finish(
        self,
        action: str,
        subject: str,
        detail: Values,
        notify: NotifyOptions | None = None,
        *,
        has_alert: bool = False,
    ) -> None:
        """The detail has names without values: the log is no place to hand out a meeting link."""
        words = "\n".join(notify.texts) if notify else ""
        if words and await self.conn.fetchval("SELECT holds_meeting_link($1)", words):
            raise InvalidError(N_("The message holds a meeting link, and mail gets forwarded. Take it out."))
        earlier = len(self._edit.owed)
        await self._edit.finish(action, subject, detail, notify)
        self.by_hand += [] if has_alert else self._edit.owed[earlier:]


@asynccontextmanager
async def editing(runtime: Runtime, scope: Scope, answer: str | None = None) -> AsyncIterator[Editor]:
    """`answer` has the digests of the questions that a form has answered, or "". A program is not asked."""
    async with edits.editing(runtime, scope) as edit:
        yield (editor := Editor(edit, answer))
        if scope.allows(Permission.ALERTS_SEND):
            await closure_alerts.correct(edit.conn, runtime, editor.by_hand, edit.now)
