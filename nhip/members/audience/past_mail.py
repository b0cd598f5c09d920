"""The engagement mail that addresses have had, or are about to have."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from datetime import date, timedelta
from itertools import repeat

from nhip.base.db import Connection
from nhip.config import Config
from nhip.mail.letter import ROUNDUP
from nhip.members.audience.selection import Selection, day_number, ordinal
from nhip.policy.history import FATIGUE_DAYS
from nhip.policy.learned.hours import HOURS_KEPT
from nhip.policy.model import Origin, PastMail
from nhip.policy.priors import SETTLING_DAYS, WINDOW_DAYS

LEDGER_REACH = timedelta(days=365)
VIRTUAL_REACH = timedelta(days=8)
# The order of the index.
_IN_ORDER = "ORDER BY day DESC, kind DESC"

Evidence = dict[str, tuple[int, int]]
"""By kind: mails, and the sum of their weights in hundredths, so that shards add up alike in any order."""


async def by_address(
    conn: Connection, config: Config, day: date, selection: Selection, virtual: Sequence[str]
) -> dict[int, Iterable[PastMail]]:
    """Newest first, to be read once. A mail that may have gone counts as gone, but is no evidence unread."""
    # One row of arrays for each address costs half as much as a row for each mail. Of the days of
    # engagement only the latest matters, so it stands in for them all.
    rows = await conn.fetch(
        f"""SELECT address_id, array_agg(kind {_IN_ORDER}), array_agg({ordinal("day")} {_IN_ORDER}),
                   array_agg(ref {_IN_ORDER}),
                   array_agg(CASE WHEN status = 'sent' OR weight > 0 THEN weight END {_IN_ORDER}),
                   {day_number("max(engaged_at)", "$4")},
                   array_agg(CASE WHEN purpose = 'imported' THEN {Origin.IMPORTED:d} ELSE {Origin.SENT:d} END
                             {_IN_ORDER})
            FROM deliveries
            WHERE {selection.covers("address_id")} AND day <= $2 AND status <> 'failed'
              AND (purpose = 'engagement' AND day >= $3 OR purpose = 'imported')
            GROUP BY address_id ORDER BY address_id""",
        selection.argument,
        day,
        day - LEDGER_REACH,
        config.school.timezone,
    )
    mails: dict[int, Iterable[PastMail]] = {
        address_id: zip(kinds, days, refs, weights, repeat(engaged_day), origins)
        for address_id, kinds, days, refs, weights, engaged_day, origins in rows
    }
    if not virtual:
        return mails

    # Tomorrow is planned before today's mail goes, so the ledger alone would offer the same story twice.
    planned = await conn.fetch(
        f"""SELECT address_id, kind, {ordinal("plan_date")}, ref FROM plan_items
            WHERE {selection.covers("address_id")}
              AND plan_date >= $2 AND plan_date < $3 AND status = ANY($4)""",
        selection.argument,
        day - VIRTUAL_REACH,
        day,
        virtual,
    )
    for address_id, kind, plan_day, ref in planned:
        own = mails[address_id] = list(mails.get(address_id, ()))
        place = next((n for n, mail in enumerate(own) if mail[1] <= plan_day), len(own))
        own.insert(place, (kind, plan_day, ref, None, None, Origin.VIRTUAL))
    return mails


async def roundups(conn: Connection, day: date, selection: Selection) -> dict[int, int]:
    """By address, how many it may have had in the week before the day. Class reminders alone are none."""
    rows = await conn.fetch(
        f"""SELECT address_id, count(*) FROM deliveries
            WHERE {selection.covers("address_id")} AND day >= $2 AND day < $3 AND kind = '{ROUNDUP}'
              AND purpose = 'notice' AND status <> 'failed' GROUP BY address_id""",
        *(selection.argument, day - timedelta(days=FATIGUE_DAYS), day),
    )
    return {row[0]: row[1] for row in rows}


async def old_refs(conn: Connection, day: date, selection: Selection) -> dict[int, list[tuple[str, str]]]:
    """Items sent too long ago for `by_address` to return their mail."""
    rows = await conn.fetch(
        f"""SELECT address_id, kind, ref FROM sent_refs r
            WHERE {selection.covers("address_id")} AND day < $2 AND NOT EXISTS (
                SELECT FROM deliveries d
                WHERE (d.address_id, d.kind, d.ref) = (r.address_id, r.kind, r.ref)
                  AND purpose = 'imported')""",
        selection.argument,
        day - LEDGER_REACH,
    )
    found = defaultdict(list)
    for address_id, kind, ref in rows:
        found[address_id].append((kind, ref))
    return found


async def hours_engaged(
    conn: Connection, config: Config, day: date, ids: Sequence[int]
) -> dict[int, list[int]]:
    """By address, in order of id: the hours on the school's clock of its latest engagements."""
    rows = await conn.fetch(
        f"""SELECT address_id, (array_agg(date_part('hour', engaged_at AT TIME ZONE $3)::integer
                                          {_IN_ORDER}))[:{HOURS_KEPT}]
            FROM deliveries WHERE address_id = ANY($1) AND day >= $2 AND engaged_at IS NOT NULL
            GROUP BY address_id ORDER BY address_id""",
        ids,
        day - LEDGER_REACH,
        config.school.timezone,
    )
    return {row[0]: row[1] for row in rows}


async def evidence(conn: Connection, config: Config, day: date, selection: Selection) -> Evidence:
    """What the kinds' priors rest on. Reviewers open everything, so they are left out."""
    rows = await conn.fetch(
        f"""SELECT kind, count(*), sum(round(weight * 100))::bigint FROM deliveries d
            WHERE {selection.covers("address_id")} AND day >= $2 AND day < $3
              AND status = 'sent' AND weight IS NOT NULL
              AND address_id <> ALL(ARRAY(SELECT id FROM addresses WHERE email = ANY($4)))
              AND (purpose = 'engagement' OR purpose = 'imported' AND address_id IN (
                  SELECT address_id FROM people
                  WHERE {selection.covers("address_id")} AND segment = 'account'))
            GROUP BY kind""",
        selection.argument,
        day - timedelta(days=WINDOW_DAYS),
        day - timedelta(days=SETTLING_DAYS),
        config.review.reviewers,
    )
    return {kind: (mails, hundredths) for kind, mails, hundredths in rows}
