"""Finds the people and addresses that a privacy request is about."""

from dataclasses import dataclass, field, replace

from nhip.access import staff
from nhip.base import addresses
from nhip.base.db import Connection
from nhip.base.errors import InvalidError, NotFoundError
from nhip.base.i18n import N_
from nhip.config import Config


@dataclass(frozen=True)
class Subject:
    people: dict[str, str | None]
    """Names by id."""
    addresses: dict[int, str]
    """Those, present and former, that nobody else has now. A child who is barred there does not count."""
    shared: dict[int, str]
    """Those that someone else has. Their mail and preferences are that person's too."""
    moved_away: tuple[str, ...] = ()
    """The ids of people who once had the address that was asked about. The request is not about them."""
    with_role: tuple[str, ...] = ()
    """Those of the shared addresses that are shared only with a role in the console."""
    guests: dict[int, str] = field(default_factory=dict)
    """The titles of their events, by the id of a booking that has only a name."""


async def by_address(conn: Connection, text: str) -> Subject:
    """Everyone who has the address."""
    try:
        email = addresses.normalise(text)
    except ValueError as error:
        raise InvalidError(N_("%(problem)s For a person's id, use --person."), problem=error) from None
    address = await addresses.find(conn, email)
    if address is None:
        raise NotFoundError(N_("Nothing is held under %(email)s."), email=email)
    people = await conn.fetch("SELECT id, name FROM people WHERE address_id = $1 ORDER BY id", address.id)
    subject = await _with_addresses(conn, {row["id"]: row["name"] for row in people}, address.id)
    former = await conn.fetch(
        "SELECT person_id FROM former_addresses WHERE address_id = $1 ORDER BY 1", address.id
    )
    return replace(subject, moved_away=tuple(key for (key,) in former if key not in subject.people))


async def by_person(conn: Connection, person_id: str) -> Subject:
    person = await conn.fetchrow("SELECT name, address_id FROM people WHERE id = $1", person_id)
    if person is None:
        raise NotFoundError(N_('Nobody has the id "%(id)s".'), id=person_id)
    return await _with_addresses(conn, {person_id: person["name"]}, person["address_id"])


async def by_guest(conn: Connection, name: str) -> Subject:
    """The bookings that the office made under this name and no address."""
    rows = await conn.fetch(
        """SELECT g.id, e.title FROM event_guests g JOIN events e ON e.id = g.event_id
           WHERE g.address_id IS NULL AND caseless(g.name) = caseless($1) ORDER BY g.id""",
        name.strip(),
    )
    if not rows:
        raise NotFoundError(N_('No guest without an address is called "%(name)s".'), name=name)
    return Subject({}, {}, {}, guests={row["id"]: row["title"] for row in rows})


async def sparing_staff(conn: Connection, config: Config, subject: Subject) -> Subject:
    """What an erasure takes. A role is its address's, and only an admin's own act ends one."""
    colleagues = await staff.emails(conn, config)
    kept = {key: email for key, email in subject.addresses.items() if email in colleagues}
    return replace(
        subject,
        addresses={key: email for key, email in subject.addresses.items() if key not in kept},
        shared=subject.shared | kept,
        with_role=(*subject.with_role, *kept.values()),
    )


async def _with_addresses(conn: Connection, people: dict[str, str | None], address_id: int | None) -> Subject:
    rows = await conn.fetch(
        """SELECT id, email,
            EXISTS (SELECT FROM people p WHERE p.address_id = a.id AND p.id <> ALL($1) AND NOT EXISTS (
                SELECT FROM barred_addresses b
                WHERE (b.learner_id, b.address_id) = (p.id, a.id) AND b.guardian_id = ANY($1))) AS shared
           FROM addresses a
           WHERE id = ANY(ARRAY(SELECT address_id FROM former_addresses WHERE person_id = ANY($1))
               || $2::bigint)
           ORDER BY id""",
        list(people),
        address_id,
    )
    own, shared = (
        {row["id"]: row["email"] for row in rows if row["shared"] is wanted} for wanted in (False, True)
    )
    return Subject(people, own, shared)
