"""An entity: the columns that a file or a batch may have, and how its rows enter their table.

In the SQL here, `s` is a staged row and `t` the stored row with the same key, all NULL if there is none.
Every name in it comes from an entity's definition, never from a file.
"""

from collections.abc import Awaitable, Callable, Mapping
from dataclasses import dataclass
from functools import cached_property

import asyncpg

from nhip.base.errors import ConflictError
from nhip.base.i18n import N_
from nhip.school.batch import Batch
from nhip.school.entities.values import ID, Type, choice

SHARED_ADDRESS = N_('several people share "%(value)s"; say which by their id')


@dataclass(frozen=True)
class Column:
    name: str
    type: Type
    required: bool = False
    default: str | None = None
    """SQL for a new row's value."""
    sticky: bool = False
    """A blank cell leaves the stored value alone. So does one in a column that has a default."""
    refers_to: str | None = None
    """The entity whose key this is."""
    secret: bool = False
    """It is never exported."""
    aliases: tuple[str, ...] = ()
    yes_is_for: str | None = None
    """The column whose value a yes in this one is about. If the file's value is not taken, nor is the yes."""

    @cached_property
    def blank_clears(self) -> bool:
        return not self.sticky and self.default is None


def one_of(name: str, *choices: str, **also: str) -> Column:
    """The first choice is the default."""
    return Column(name, choice(*choices, also=also), default=f"'{choices[0]}'")


def reference(name: str, entity: str, *, required: bool = True) -> Column:
    aliases = {
        "person_id": ("person", "user_id", "member_id", "email"),
        "community": ("community_slug",),
        "course_id": ("course", "class", "lớp", "khoá học"),
    }
    return Column(
        name, ID, required, refers_to=entity, aliases=aliases.get(name, (name.removesuffix("_id"),))
    )


@dataclass(frozen=True)
class Check:
    column: str
    bad: str
    """SQL that is true of a bad row. `{name}` stands for the value that a column would end up with."""
    cause: str
    warns: bool = False
    """The row goes in, with a warning. Its `cause` is a sentence that names `count` and `rows`."""


@dataclass(frozen=True)
class Ending:
    """What `--replace` does to the rows that a file leaves out."""

    live: tuple[str, ...]
    status: str
    covered: str = "true"
    """SQL: whether the file speaks for `t` at all. `{staged}` stands for the table of its rows."""


@dataclass(frozen=True)
class Entity:
    name: str
    key: tuple[str, ...]
    columns: tuple[Column, ...]
    checks: tuple[Check, ...] = ()
    ending: Ending | None = None
    either: tuple[str, ...] = ()
    """A row needs at least one of these."""
    needs: tuple[tuple[str, ...], ...] = ()
    """A file needs a column from each of these groups."""
    in_calendar: bool = False
    tells_changes: bool = False
    """People hear of every change that its rows make to their sessions, however far ahead."""
    repeats_agree: bool = False
    """Rows with the same key never contradict each other: the first stands for all."""
    make_ids: Callable[[Batch], Awaitable[None]] | None = None
    """Fills in `id` and `slug`, which a file may then do without. A program's batch may not."""
    opt_out_columns: tuple[str, ...] = ()
    """The columns by which a row can opt someone out."""

    @property
    def table(self) -> str:
        return self.name

    @property
    def match(self) -> str:
        return " AND ".join(f"t.{name} = s.{name}" for name in self.key)

    @property
    def can_replace(self) -> bool:
        return self.ending is not None

    @property
    def exported(self) -> list[str]:
        return [column.name for column in self.columns if not column.secret]

    def column(self, name: str) -> Column:
        return next(column for column in self.columns if column.name == name)

    def bit(self, name: str) -> int:
        return 1 << self.columns.index(self.column(name))

    def given(self, name: str) -> str:
        return f"s.given & {self.bit(name)} <> 0"

    def value(self, name: str) -> str:
        """What the column will hold."""
        column = self.column(name)
        if column.required:
            return f"s.{name}"
        if column.blank_clears:
            return f"CASE WHEN {self.given(name)} THEN s.{name} ELSE t.{name} END"
        return f"coalesce(s.{name}, t.{name}, {column.default or 'NULL'})"

    def values(self) -> dict[str, str]:
        """By column of the table. `run.now` and `run.zone` may be used."""
        return {column.name: self.value(column.name) for column in self.columns}

    @property
    def differs(self) -> str:
        """True where a staged row would change the stored one."""
        values = self.values()
        old = ", ".join(f"t.{name}" for name in values)
        return f"ROW({old}) IS DISTINCT FROM ROW({', '.join(values.values())})"

    def opt_out_in(self, row: Mapping[str, object], unread: Mapping[str, str]) -> object:
        """The reason for which a bad row opts its address out, if it does. `unread` has its bad cells."""
        return None

    async def resolve(self, batch: Batch) -> None:
        """Completes the staged rows, before they are checked."""
        if self.make_ids and batch.import_id:
            await self.make_ids(batch)

    async def recheck(self, batch: Batch) -> None:
        """Completes the staged rows again, once some of their values have yielded to hand edits."""

    async def write(self, batch: Batch) -> None:
        """Merges the rows that passed, and counts those added and changed."""
        values = self.values()
        names, new = ", ".join(values), ", ".join(values.values())
        order = ", ".join(f"s.{name}" for name in self.key)
        run = "(SELECT $1::timestamptz AS now, $2::text AS zone) AS run"
        args = batch.now, batch.config.school.timezone
        if not batch.only_new:
            batch.report.changed += await batch.execute(
                f"""UPDATE {self.table} t SET ({names}) = ROW({new}) FROM {run}, {batch.table} s
                    WHERE {self.match} AND {self.differs}""",
                *args,
            )
        # Sorting finishes the join before the first insert. A join planned for an empty table would otherwise
        # scan it again, ever longer, for each row.
        # The conflict is with a row that someone made a moment ago, such as a seat taken on the calendar.
        batch.report.added += await batch.execute(
            f"""INSERT INTO {self.table} ({names})
                SELECT {new} FROM {run}, {batch.table} s LEFT JOIN {self.table} t ON {self.match}
                WHERE t.ctid IS NULL ORDER BY {order} ON CONFLICT DO NOTHING""",
            *args,
        )
        await batch.analyse(self.table, batch.report.added)

    async def end(self, batch: Batch, rows: str) -> int:
        """Ends the rows of `t` that meet the condition."""
        assert self.ending
        return await batch.execute(f"UPDATE {self.table} t SET status = $1 WHERE {rows}", self.ending.status)

    async def count_or_end_missing(self, batch: Batch, end: bool) -> None:
        """For an entity that can be replaced, and whose rows do not end by a status."""

    async def delete(self, batch: Batch) -> int:
        try:
            return await batch.execute(f"DELETE FROM {self.table} t USING {batch.table} s WHERE {self.match}")
        except asyncpg.ForeignKeyViolationError as error:
            raise ConflictError(
                N_(
                    "Some %(table)s still belong to these %(entity)s. Nothing was changed."
                    " Move or delete those first, or set the status to hidden."
                ),
                table=error.as_dict()["table_name"],
                entity=self.name,
            ) from None

    def export_query(self) -> str:
        return f"SELECT {', '.join(self.exported)} FROM {self.table} ORDER BY {', '.join(self.key)}"
