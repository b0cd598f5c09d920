"""The tables that are about people, read from PostgreSQL's catalogue so that a new one is never left out."""

from dataclasses import dataclass

from nhip.base.db import Connection
from nhip.privacy.subjects import Subject


@dataclass(frozen=True)
class PersonalColumn:
    """A column that names a person or an address."""

    table: str
    column: str
    to_people: bool
    owns_row: bool
    """False where the row only mentions them, as a course does its mentor."""

    def ids(self, subject: Subject) -> list[str] | list[int]:
        return list(subject.people) if self.to_people else list(subject.addresses)


class GuestColumn(PersonalColumn):
    """The id of a booking, which is all that is held of a guest without an address."""

    def ids(self, subject: Subject) -> list[int]:
        return list(subject.guests)


async def links(conn: Connection) -> list[PersonalColumn]:
    """By foreign key, or by name for the tables that do without one."""
    rows = await conn.fetch(
        """SELECT t.oid::regclass::text, quote_ident(c.attname),
                  coalesce(k.confrelid = 'people'::regclass, c.attname = 'person_id'),
                  k.confdeltype IS DISTINCT FROM 'n'
           FROM pg_class t
           JOIN pg_attribute c ON c.attrelid = t.oid AND NOT c.attisdropped
           LEFT JOIN pg_constraint k ON k.conrelid = t.oid AND k.contype = 'f' AND k.conkey = ARRAY[c.attnum]
                                    AND k.confrelid IN ('people'::regclass, 'addresses'::regclass)
           WHERE t.relkind IN ('r', 'p') AND NOT t.relispartition AND t.relname <> 'people'
             AND t.relnamespace = (SELECT relnamespace FROM pg_class WHERE oid = 'people'::regclass)
             AND (k.oid IS NOT NULL OR c.attname IN ('person_id', 'address_id'))
           ORDER BY t.relname, c.attnum"""
    )
    return [PersonalColumn(*row) for row in rows] + [
        GuestColumn("event_guests", "id", False, True),
        PersonalColumn("people", "id", True, True),
        PersonalColumn("addresses", "id", False, True),
    ]
