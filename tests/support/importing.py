"""Imports and exports text, as a file would be."""

import csv
import io

import pytest

from nhip.base.permissions import COMMAND_LINE, Scope
from nhip.importing import job_runner, jobs
from nhip.importing.importer import import_streams
from nhip.importing.reading.options import Options
from nhip.importing.sources import Source, exportable, named
from nhip.school import exporter

WAITING = "SELECT pid FROM pg_locks WHERE NOT granted AND pg_backend_pid() = ANY(pg_blocking_pids(pid))"
"""The sessions that wait for a lock of this one's."""


@pytest.fixture
def load(runtime):
    """`report = await load("people", "id,email\\np1,an@example.com", dry_run=True)`."""

    async def load(entity, content, name=None, **options):
        stream = io.BytesIO(content.encode() if isinstance(content, str) else content)
        source = Source(named(entity), name or f"{entity}.csv", stream)
        (report,) = (
            await import_streams(runtime, Scope.unlimited("test"), [source], Options(**options))
        ).reports
        return report

    return load


@pytest.fixture
def export_text(runtime):
    async def export_text(entity):
        async with runtime.pool.acquire() as conn:
            pieces = exporter.export(conn, COMMAND_LINE, exportable(entity), runtime.config.school.zone)
            return "".join([piece async for piece in pieces])

    return export_text


@pytest.fixture
def exported(export_text):
    """`await exported("people", "id", "email")` gives a list of tuples; with one column, of its values."""

    async def exported(entity, *columns):
        rows = list(csv.DictReader(io.StringIO(await export_text(entity))))
        if len(columns) == 1:
            return [row[columns[0]] for row in rows]
        return [tuple(row[name] for name in columns) for row in rows]

    return exported


async def finish_imports(runtime):
    """Does the imports and undos that the console has asked for, as a worker would."""
    async with runtime.pool.acquire() as conn:
        for job in await jobs.listed(conn, COMMAND_LINE):
            await job_runner.run(runtime, job.id)


async def tables_holding(db, text):
    """The tables in which the text stands anywhere, in any column."""
    tables = await db.fetch("SELECT tablename FROM pg_tables WHERE schemaname = 'public' ORDER BY 1")
    holds = "SELECT EXISTS (SELECT FROM {} t WHERE strpos(lower(t::text), lower($1)) > 0)"
    return [table for (table,) in tables if await db.fetchval(holds.format(table), text)]
