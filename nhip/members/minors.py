"""Says who is a minor, also once the guardian's record has gone. Writes `presumed_minors`."""

from collections.abc import Collection

from nhip.base.db import Connection

ADULT_AGE = 16


def is_minor(day: str) -> str:
    """SQL that is true of a person `p` who is under age on the SQL date `day`, or has a guardian."""
    # With only a year of birth, someone may be under age until that year's last day.
    return f"""(coalesce(p.birth_date > {day}::date - interval '{ADULT_AGE} years',
                         p.birth_year >= extract(year FROM {day}::date + 1)::integer - {ADULT_AGE},
                         EXISTS (SELECT FROM presumed_minors WHERE person_id = p.id))
                OR EXISTS (SELECT FROM guardians g WHERE g.learner_id = p.id AND g.status = 'active'))"""


def may_be_minor(day: str) -> str:
    """Like `is_minor`, and also true of someone of unknown age whose guardians were all revoked."""
    return f"""({is_minor(day)} OR p.birth_date IS NULL AND p.birth_year IS NULL
                                   AND EXISTS (SELECT FROM guardians g WHERE g.learner_id = p.id))"""


async def presume_children_of(conn: Connection, guardian_ids: Collection[str]) -> None:
    """Call it before these people are deleted: a guardianship may be the only sign of a child's age."""
    await conn.execute(
        """INSERT INTO presumed_minors
           SELECT learner_id FROM guardians WHERE guardian_id = ANY($1) AND status = 'active'
           ON CONFLICT DO NOTHING""",
        list(guardian_ids),
    )
