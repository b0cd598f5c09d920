"""Rows that wait in a temporary table, inside the transaction that will merge them."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from datetime import datetime

from nhip.base.db import Connection, changed
from nhip.base.i18n import Text
from nhip.config import Config
from nhip.config.secrets import Secrets
from nhip.school import limits
from nhip.school.matching.questions import Questions
from nhip.school.report import Problem, Report, Side

# Below this, stale statistics cannot make a plan slow.
FEW_ROWS = 50
# From this on, a table is analysed however large it was. In between, only one that has doubled.
WORTH_ANALYSING = 1_000
EXAMPLES = 5


@dataclass
class Batch:
    """The table has the entity's columns, `address_id`, the row's `line`, and `given`: one bit for each
    column that the row sets. A NULL whose bit is set clears; one whose bit is not changes nothing."""

    conn: Connection
    config: Config
    secrets: Secrets
    actor: str
    now: datetime
    report: Report
    table: str
    size: int = 0
    only_new: bool = False
    """The rows come from a source that knows less than the school does, so they change no existing row."""
    is_edit: bool = False
    """The rows come from a form or the admin API. A check's SQL has it as `{is_edit}`."""
    is_derived: bool = False
    """The rows follow from another entity's, which has settled who is who. Several may share a `line`."""
    import_id: int | None = None
    """The import that the rows belong to. None for a program's batch or a form."""
    agreed: bool | None = None
    """Whether its people had agreed to the school's mail. If not, the new ones become contacts."""
    texts_agreed: bool = False
    """Its people have agreed to texts, unless it has a column that says who has."""
    overwrite: bool = False
    """The file's values replace those that were set by hand."""
    choices: Mapping[str, Side] = field(default_factory=dict)
    """Which value wins, by a conflict's `id` or `sort`."""
    questions: Questions = field(default_factory=Questions)
    """About who is who."""
    meets_hand_edits: bool = False
    renamed: list[str] = field(default_factory=list)
    """The ids that it has given to people who were known by their address."""
    stranded: list[tuple[object, ...]] = field(default_factory=list)
    """Opt-outs in rows that were too bad to stage."""
    noes_to_texts: list[tuple[int, str | None, str | None]] = field(default_factory=list)
    """Line, person's id and number, in good rows and bad."""
    row_name: Callable[[int], str] = str
    """What a warning calls a `line`."""

    async def execute(self, sql: str, *args: object) -> int:
        return changed(await self.conn.execute(sql, *args))

    async def count(self, rows: str, *args: object) -> int:
        number: int = await self.conn.fetchval(f"SELECT count(*) FROM {rows}", *args)
        return number

    async def reject(self, column: str | None, cause: str, bad_rows: str) -> None:
        """Drops and reports the rows that the query selects: `line`, and the values that `cause` names."""
        found = await self.conn.fetch(
            f"""WITH gone AS (DELETE FROM {self.table} s USING ({bad_rows}) AS bad
                              WHERE s.line = bad.line RETURNING bad.*)
                SELECT *, count(*) OVER () AS total FROM gone ORDER BY line LIMIT {limits.PROBLEMS_LISTED}"""
        )
        for row in found:
            self.report.list_problem(Problem(row["line"], column, Text(cause, **row)))
        if found:
            self.report.refused += found[0]["total"]
            self.size -= found[0]["total"]

    async def warn(self, message: str, rows: str) -> None:
        """Warns if the query selects any (line, name). The message names their `count` and some `rows`."""
        found = await self.conn.fetch(
            f"SELECT *, count(*) OVER () FROM ({rows}) AS odd (line, name) ORDER BY line LIMIT {EXAMPLES}"
        )
        if found:
            count = found[0]["count"]
            shown = [self.row_name(line) + (f" ({name})" if name else "") for line, name, _ in found]
            self.report.warn(message, count=count, rows=", ".join(shown + ["…"] * (count > EXAMPLES)))

    async def analyse(self, table: str, written: int) -> None:
        """A plan made for the table as it was, perhaps empty, would scan it once for each new row.

        `table` may be followed by columns. Autovacuum would come to a small one only a minute later.
        """
        if written < FEW_ROWS:
            return
        query = "SELECT reltuples FROM pg_class WHERE oid = $1::text::regclass"
        if written >= WORTH_ANALYSING or written > await self.conn.fetchval(query, table.split()[0]):
            await self.conn.execute(f"ANALYZE {table}")
