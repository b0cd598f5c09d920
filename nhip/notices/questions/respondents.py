"""Finds the learners whom a question is about, and who may answer for each. Both are as of now."""

from collections import defaultdict
from collections.abc import Collection, Iterator
from datetime import date
from typing import Any, NamedTuple

from nhip.base.db import Connection
from nhip.members.groups import membership
from nhip.members.groups.rules import AnyOf, GuardiansOf, Not, Part, Sql
from nhip.members.minors import ADULT_AGE
from nhip.notices.audience import Audience, Subject
from nhip.notices.questions.ask import Kind

# A supporter follows a learner's classes, and decides nothing for her.
_DECIDES = "g.status = 'active' AND g.role <> 'supporter'"
# With no age on record, any guardian, even a revoked one or a supporter, is the sign of a child.
_ANSWERS_FOR_HERSELF = f"""
    NOT EXISTS (SELECT FROM guardians g WHERE g.learner_id = p.id AND {_DECIDES})
    AND coalesce(p.birth_date <= $1::date - interval '{ADULT_AGE} years',
                 p.birth_year < extract(year FROM $1::date + 1)::integer - {ADULT_AGE},
                 NOT EXISTS (SELECT FROM presumed_minors WHERE person_id = p.id)
                 AND NOT EXISTS (SELECT FROM guardians WHERE learner_id = p.id))"""
_SIGNERS = f"""
    SELECT learner_id, p.id AS person_id, p.name, p.segment = 'account' AS has_account,
           CASE WHEN NOT EXISTS (SELECT FROM barred_addresses b
                                 WHERE (b.learner_id, b.address_id) = (signer.learner_id, p.address_id))
                THEN p.address_id END AS address_id
    FROM (SELECT g.learner_id, g.guardian_id AS id FROM guardians g WHERE {_DECIDES}
          UNION ALL SELECT p.id, p.id FROM people p WHERE {_ANSWERS_FOR_HERSELF}) signer
    JOIN people p USING (id) WHERE p.status = 'active'"""


class Signer(NamedTuple):
    """Someone whose answer for a learner counts: a guardian, or the learner if she is an adult."""

    person_id: str
    name: str | None
    has_account: bool
    address_id: int | None
    """None if they have none, or only one that is barred from the learner."""

    def can_answer_online(self, kind: Kind) -> bool:
        """A contact cannot sign in, but can press a link's button."""
        return self.address_id is not None and (self.has_account or kind is Kind.SEEN)


async def signers(conn: Connection, learner_ids: Collection[str], today: date) -> dict[str, list[Signer]]:
    query = f"{_SIGNERS} AND learner_id = ANY ($2) ORDER BY p.id"
    found = defaultdict(list)
    for learner_id, *signer in await conn.fetch(query, today, learner_ids):
        found[learner_id].append(Signer(*signer))
    return found


async def answered_for_at(conn: Connection, address_ids: Collection[int], today: date) -> set[str]:
    """The learners for whom someone at these addresses may answer."""
    rows = await conn.fetch(f"{_SIGNERS} AND p.address_id = ANY ($2)", today, address_ids)
    return {row["learner_id"] for row in rows if row["address_id"]}


async def learners(
    conn: Connection,
    to: Audience,
    about: Subject,
    today: date,
    last_day: date,
    among: Collection[str] | None = None,
) -> dict[str, str | None]:
    """Their names by id. A class's are those who have not left it, and who start by the last day."""
    arguments: list[Any] = [among]
    at = Sql(arguments)
    if to.group_id and about.rule:
        asked = _of_group(about.rule, at)
    else:
        first, last = about.day or today, about.day or max(today, last_day)
        asked = f"""EXISTS (
            SELECT FROM enrollments WHERE person_id = p.id AND status = 'active'
              AND coalesce(person_id = {at.bind(about.learner_id)}, true)
              AND ({at.bind(to.all)} OR course_id = ANY ({at.bind(about.course_ids)}))
              AND daterange(first_day, last_day, '[]')
                  && daterange({at.bind(first)}, {at.bind(last)}, '[]'))"""
    rows = await conn.fetch(
        f"""SELECT p.id, p.name FROM people p
            WHERE p.status = 'active' AND ($1::text[] IS NULL OR p.id = ANY ($1)) AND {asked}""",
        *arguments,
    )
    return {row["id"]: row["name"] for row in rows}


def _of_group(rule: Part, at: Sql) -> str:
    """Its children, those whose guardians it is made of, and its other accounts for themselves.

    So "the guardians of the choir" are asked about the singers, and not about their brothers and sisters.
    """
    members = f"SELECT p.id FROM people p WHERE {membership.condition(rule, at.arguments)}"
    is_ward = AnyOf(any=list(_wards(rule))).sql(Sql(at.arguments, gets_the_mail=False))
    return f"""p.id IN (
        WITH member AS ({members}),
        family AS (SELECT g.learner_id, g.guardian_id FROM guardians g JOIN people p ON p.id = g.learner_id
                   WHERE g.status = 'active' AND p.status = 'active'
                     AND (p.id IN (TABLE member) OR (g.guardian_id IN (TABLE member) AND {is_ward})))
        SELECT learner_id FROM family
        UNION (SELECT id FROM member JOIN people USING (id) WHERE segment = 'account'
               EXCEPT SELECT guardian_id FROM family))"""


def _wards(rule: Part) -> Iterator[Part]:
    if isinstance(rule, GuardiansOf):
        yield rule.guardians_of
    elif not isinstance(rule, Not):
        for part in rule.inner():
            yield from _wards(part)


async def in_audience(conn: Connection, to: Audience, about: Subject, found: Collection[Signer]) -> set[int]:
    """Those of their addresses that the notice is for. A group may have one guardian and not the other."""
    address_ids = {
        each.address_id for each in found if each.address_id and (each.has_account or not about.rule)
    }
    if to.group_id and about.rule:
        return await membership.among(conn, about.rule, address_ids)
    return address_ids
