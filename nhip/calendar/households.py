"""Finds the addresses that sessions concern, and groups addresses into households.

A household is everyone who is linked by an active guardianship or by a shared address.
"""

from collections import defaultdict
from collections.abc import Collection, Hashable, Iterable, Sequence
from dataclasses import dataclass, field
from datetime import date

from asyncpg import Range, Record

from nhip.base.db import Connection
from nhip.calendar import agenda
from nhip.calendar.items import Via
from nhip.calendar.viewers import IS_ACTIVE, MAY_TEACH

# Whether `days` takes in one of the dates in $3. No dates stand for any.
_ON_A_DATE = "(cardinality($3::date[]) = 0 OR {days} @> ANY ($3::date[]))".format
# Materialized, or a new school's tables, which have no statistics yet, get it worked out for each person.
_PEOPLE = f"""
WITH who AS MATERIALIZED (
    SELECT person_id, course_id, via, learner_id, learner_name, days FROM course_followers
    WHERE course_id = ANY ($1) AND {_ON_A_DATE(days="days")}
    UNION ALL
    SELECT p.id, NULL, 'mentor', NULL, NULL, NULL FROM people p WHERE p.id = ANY ($2) AND {MAY_TEACH}
)
SELECT a.id AS address_id, a.public_id, a.email, a.suppressed_at IS NOT NULL AS suppressed,
       p.id AS person_id, p.name, p.given_name, p.locale, p.timezone, p.segment,
       who.course_id, who.via, who.learner_id, who.learner_name, who.days
FROM who
JOIN people p ON p.id = who.person_id AND {IS_ACTIVE}
JOIN addresses a ON a.id = p.address_id AND a.email IS NOT NULL
-- Where a child uses a parent's address, the mail greets the parent.
ORDER BY a.id, p.segment, who.via = 'self', p.id
"""


@dataclass(slots=True)
class Addressee:
    """The people of one address."""

    head: Record
    """Whom a mail greets."""
    courses: dict[str, list[Record]] = field(default_factory=dict)
    mentor_ids: set[str] = field(default_factory=set)

    @property
    def address_id(self) -> int:
        return int(self.head["address_id"])

    def follows(self, session: Record) -> bool:
        return bool(self._enrolled_for(session))

    def _enrolled_for(self, session: Record) -> list[Record]:
        return [row for row in self.courses.get(session["course_id"], []) if _covers(row["days"], session)]

    def teaches(self, session: Record) -> bool:
        return session["mentor_id"] in self.mentor_ids

    def learners(self, session: Record) -> list[str]:
        """The names to give, which a learner who reads of their own class does not need."""
        rows = self._enrolled_for(session)
        if len(rows) == 1 and rows[0]["via"] == Via.SELF and rows[0]["person_id"] == self.head["person_id"]:
            return []
        return [learner.name for learner in agenda.learners_in(rows) if learner.name]


def _covers(days: "Range[date]", session: Record) -> bool:
    """Someone who leaves must also hear that a session has moved to after their last day."""
    return any((days.lower or date.min) <= day < (days.upper or date.max) for day in session["dates"])


@dataclass(frozen=True, slots=True)
class Unreachable:
    """A learner for whom no address can be told."""

    id: str
    name: str | None
    guardians: list[str]


@dataclass(slots=True)
class Attendee:
    """A learner, a mentor or a guest who must hear, and the addresses through which they can."""

    id: str
    name: str | None
    address_ids: set[int] = field(default_factory=set)
    can_be_mailed: bool = False


class Grouping:
    """Says which household a person's id or an address's id belongs to."""

    def __init__(self, links: Iterable[tuple[Hashable, Hashable]]) -> None:
        self._parents: dict[Hashable, Hashable] = {}
        for one, other in links:
            self._parents[self.of(one)] = self.of(other)

    def of(self, member: Hashable) -> Hashable:
        while (parent := self._parents.get(member, member)) != member:
            self._parents[member] = self._parents.get(parent, parent)
            member = parent
        return member


async def concerned(
    conn: Connection, sessions: Sequence[Record], former_mentors: Collection[tuple[str, str]] = ()
) -> list[tuple[Addressee, list[Record]]]:
    """Each addressee with its own of these sessions, in their order. A mentor just replaced is among them.

    `former_mentors` adds others who were replaced, each as the ids of a session and a person.
    """
    by_course: dict[str, list[int]] = defaultdict(list)
    by_mentor: dict[str, list[int]] = defaultdict(list)
    for n, session in enumerate(sessions):
        by_course[session["course_id"]].append(n)
        former = [person_id for session_id, person_id in former_mentors if session_id == session["id"]]
        for mentor_id in filter(None, (session["mentor_id"], session["expected_mentor_id"], *former)):
            by_mentor[mentor_id].append(n)
    found: dict[int, tuple[Addressee, set[int]]] = {}
    for row in await conn.fetch(_PEOPLE, list(by_course), list(by_mentor), []):
        addressee, own = found.setdefault(row["address_id"], (Addressee(row), set()))
        if row["via"] == Via.MENTOR:
            addressee.mentor_ids.add(row["person_id"])
            own.update(by_mentor[row["person_id"]])
        else:
            addressee.courses.setdefault(row["course_id"], []).append(row)
            own.update(n for n in by_course[row["course_id"]] if _covers(row["days"], sessions[n]))
    return [(addressee, [sessions[n] for n in sorted(own)]) for addressee, own in found.values() if own]


async def attendees(
    conn: Connection,
    course_ids: Collection[str],
    mentor_ids: Collection[str | None],
    on: Collection[date] = (),
) -> list[Attendee]:
    """These courses' learners and these mentors, with or without an address.

    With sessions' dates in `on`, it leaves out those who join later or leave before.
    """
    found = {each.id: Attendee(each.id, each.name) for each in await unreachable(conn, course_ids, on)}
    mentors = f"SELECT id, name FROM people p WHERE id = ANY ($1) AND address_id IS NULL AND {MAY_TEACH}"
    found |= {row["id"]: Attendee(*row) for row in await conn.fetch(mentors, mentor_ids)}
    for row in await conn.fetch(_PEOPLE, course_ids, mentor_ids, list(on)):
        who = ("person_id", "name") if row["via"] == Via.MENTOR else ("learner_id", "learner_name")
        attendee = found.setdefault(row[who[0]], Attendee(row[who[0]], row[who[1]]))
        attendee.address_ids.add(row["address_id"])
        attendee.can_be_mailed |= not row["suppressed"]
    return list(found.values())


async def group(
    conn: Connection, attendees: Collection[Attendee], address_ids: Collection[int] = ()
) -> Grouping:
    """An address that nobody has any more belongs to the household of whoever left it last."""
    left = await conn.fetch(
        """SELECT DISTINCT ON (address_id) person_id, address_id FROM former_addresses f
           WHERE address_id IN (SELECT unnest($1::bigint[]))
             AND NOT EXISTS (SELECT FROM people WHERE address_id = f.address_id)
           ORDER BY address_id, left_at DESC""",
        list(address_ids),
    )
    rows = await conn.fetch(
        """WITH family AS (
               SELECT g.learner_id, p.id, p.address_id
               FROM guardians g, unnest(ARRAY[g.guardian_id, g.learner_id]) AS member (id)
               JOIN people p USING (id) WHERE g.status = 'active')
           SELECT * FROM family WHERE learner_id IN (
               SELECT learner_id FROM family
               WHERE id IN (SELECT unnest($1::text[])) OR address_id IN (SELECT unnest($2::bigint[])))""",
        [*(attendee.id for attendee in attendees), *(row["person_id"] for row in left)],
        list(address_ids),
    )
    links = [(row["learner_id"], each) for row in rows for each in (row["id"], row["address_id"]) if each]
    links += [(row["person_id"], row["address_id"]) for row in left]
    return Grouping(
        [*links, *((attendee.id, each) for attendee in attendees for each in attendee.address_ids)]
    )


async def count(
    conn: Connection,
    course_ids: Collection[str],
    mentor_ids: Collection[str | None],
    on: Collection[date] = (),
) -> int:
    """How many households a mail about these courses' sessions would go to."""
    mailed = [
        attendee for attendee in await attendees(conn, course_ids, mentor_ids, on) if attendee.can_be_mailed
    ]
    grouping = await group(conn, mailed)
    return len({grouping.of(attendee.id) for attendee in mailed})


async def unreachable(
    conn: Connection, course_ids: Collection[str], on: Collection[date] = ()
) -> list[Unreachable]:
    rows = await conn.fetch(
        f"""
        SELECT p.id, p.name, ARRAY(
            SELECT coalesce(guardian.name, guardian.id) FROM guardians g
            JOIN people guardian ON guardian.id = g.guardian_id
            WHERE g.learner_id = p.id AND g.status = 'active' ORDER BY 1)
        FROM people p
        WHERE p.status = 'active' AND p.id IN (
            SELECT person_id FROM enrollments WHERE course_id = ANY ($1) AND status = 'active'
              AND {_ON_A_DATE(days="daterange(first_day, last_day, '[]')")}
            UNION SELECT private_learner_id FROM courses WHERE id = ANY ($1) AND booker_id IS NOT NULL
            EXCEPT SELECT learner_id FROM ({_PEOPLE}) people WHERE NOT suppressed)
        ORDER BY p.name, p.id
        """,
        course_ids,
        [],
        list(on),
    )
    return [Unreachable(*row) for row in rows]
