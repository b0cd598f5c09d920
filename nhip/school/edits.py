"""Writes a few rows for a form or the admin API, under the rules that files and batches pass."""

from collections.abc import AsyncIterator, Mapping
from contextlib import asynccontextmanager

from nhip.base import audit, by_hand
from nhip.base.i18n import N_
from nhip.base.permissions import Scope
from nhip.calendar.after_write import after_write
from nhip.calendar.news import NotifyOptions
from nhip.calendar.revisions import ItemChange
from nhip.runtime import Runtime
from nhip.school import ingest
from nhip.school.batch import Batch
from nhip.school.entities.base import Entity
from nhip.school.entities.courses import SESSIONS
from nhip.school.merge import Merge, merging
from nhip.school.report import Report

FOLLOWED = ("people", "guardians", "enrollments", "memberships", "courses", "sessions", "events")
"""The tables whose changes the audit log shows with before and after."""


class Edit:
    """One transaction. No import, batch or other edit writes until it ends, so what it reads stays true."""

    def __init__(self, merge: Merge, scope: Scope) -> None:
        self._merge, self.scope = merge, scope
        self.conn, self.now, self.config = merge.conn, merge.now, merge.runtime.config
        self.runtime = merge.runtime
        self.change = audit.AuditChange()
        """What the writes so far did to stored rows, for the audit log."""
        self.changed_columns = set[str]()
        """Also those whose values the log must not keep."""
        self.wrote = False
        self.owed: list[ItemChange] = []
        """The changes that people will be told of."""

    def batch(self, entity: Entity) -> Batch:
        batch = self._merge.batch(entity, entity.name)
        batch.is_edit = True
        return batch

    async def upsert(self, entity: Entity, *rows: ingest.Row) -> Report:
        """A key that a row leaves out changes nothing. A bad value raises RefusedError."""
        if entity is not SESSIONS:
            self.scope.require_whole_school()
        batch = self.batch(entity)
        # Of several sessions the first speaks for all. Of several people, none does.
        followed = rows[0] if len(rows) == 1 or (rows and entity.table != "people") else None
        before = followed and await self._stored(entity, followed)
        await ingest.upsert(self._merge, batch, entity, rows, N_("Correct it and try again."))
        if followed and before:
            after = await self._stored(entity, followed)
            self.change = self.change.followed_by(_loggable(before), _loggable(after))
            self.changed_columns.update(name for name in after if after[name] != before[name])
        self.wrote |= batch.report.wrote
        return batch.report

    async def _stored(self, entity: Entity, row: ingest.Row) -> dict[str, object]:
        """The stored values of the columns that `row` gives."""
        key = entity.either[:1] or entity.key
        if entity.table not in FOLLOWED or not all(row.get(name) for name in key):
            return {}
        same = " AND ".join(f"t.{name} = ${n}" for n, name in enumerate(key, 1))
        email = (
            "(SELECT email FROM addresses WHERE id = t.address_id)" if entity.table == "people" else "NULL"
        )
        stored = await self.conn.fetchval(
            f"SELECT to_jsonb(t) || jsonb_build_object('email', {email}) FROM {entity.table} t WHERE {same}",
            *(str(row[name]) for name in key),
        )
        return {name: value for name, value in (stored or {}).items() if name in row}

    async def finish(
        self, action: str, subject: str, detail: Mapping[str, object], notify: NotifyOptions | None = None
    ) -> None:
        """Audits the rows so far under a name of the caller's, and has the calendar follow them now."""
        self._merge.reports.clear()
        await audit.record(self.conn, self.now, self.scope.actor, action, subject, detail, *self.change)
        self.change = audit.AuditChange()
        self.owed += await after_write(self.conn, self.config, self.now, notify)


def _loggable(values: Mapping[str, object]) -> dict[str, object]:
    return {
        # In the log, `mode` is the setting.
        "place" if name == "mode" else name: value
        for name, value in values.items()
        if name not in ("meeting_url", "joining_details") and "://" not in str(value)
    }


@asynccontextmanager
async def editing(runtime: Runtime, scope: Scope, *, dry_run: bool = False) -> AsyncIterator[Edit]:
    async with merging(runtime, scope.actor, "school.edited", dry_run) as merge:
        await merge.lock()
        await by_hand.start(merge.conn)
        yield Edit(merge, scope)
