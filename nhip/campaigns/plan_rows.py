"""Puts campaigns' rows into a published day, and takes them out again.

It writes `displaced`, and the temporary tables `offers` and `chosen`. The caller holds one transaction
throughout, and the lock on claims from `offer_again` on.
"""

from collections import defaultdict
from collections.abc import Sequence
from datetime import date
from typing import NamedTuple

from nhip.base.db import Connection
from nhip.campaigns.offers import WINDOW_TURN, Offer
from nhip.daily.dispatch import decision
from nhip.daily.dispatch.decision import Holder
from nhip.daily.tables import decisions, plan_items
from nhip.daily.tables.plan_runs import Plan

STOPPED = "campaign_stopped"
"""The reason of the hold under which a campaign keeps its rows while it is paused, mended or reviewed."""
PAGE = 5000

_UNCLAIMED = """(i.delivery_id IS NULL AND i.status <> 'deferred'
                 AND i.skip_reason IS DISTINCT FROM 'restored')"""


_HOLDER = f"d.kind, d.ref, i.status, i.status IS NOT NULL AND NOT {_UNCLAIMED}, d.basis, d.ev, d.silence"


class _Bid(NamedTuple):
    kind: str
    turn: int
    ev: float
    basis: str | None


async def holders(conn: Connection, day: date, address_ids: Sequence[int]) -> dict[int, Holder]:
    """What has each address's place. One for which the day has no decision is left out."""
    rows = await conn.fetch(
        f"""SELECT address_id, {_HOLDER}
            FROM decisions d JOIN plan_runs r USING (plan_date, generation)
            LEFT JOIN plan_items i USING (plan_date, address_id)
            WHERE plan_date = $1 AND address_id = ANY($2) AND r.planned_at IS NOT NULL""",
        day,
        address_ids,
    )
    return {address_id: Holder(*rest) for address_id, *rest in rows}


async def begin_offers(conn: Connection) -> None:
    await conn.execute(
        f"""SET LOCAL work_mem = '128MB';
            CREATE TEMPORARY TABLE offers ON COMMIT DROP AS
            SELECT 0::bigint AS campaign_id, kind, address_id, 0 AS turn, now() AS send_at, {decisions.SCORES}
            FROM decisions WITH NO DATA;
            CREATE TEMPORARY TABLE chosen (LIKE offers) ON COMMIT DROP"""
    )


async def add_offers(conn: Connection, offers: Sequence[Offer]) -> None:
    await conn.copy_records_to_table("offers", records=offers, columns=Offer._fields)


async def offer_again(conn: Connection, plan: Plan, kinds: Sequence[str]) -> None:
    """Lets stopped campaigns keep their places, behind every campaign that is running."""
    scores = decisions.SCORES.replace("score", "CASE WHEN basis = 'timed' THEN -$4::integer ELSE score END")
    await conn.execute(
        f"""INSERT INTO offers SELECT NULL, i.kind, address_id, $4::integer + 1, send_at, {scores}
            FROM plan_items i JOIN decisions USING (plan_date, address_id)
            WHERE plan_date = $1 AND generation = $2 AND i.kind = ANY($3) AND {_UNCLAIMED}""",
        plan.day,
        plan.generation,
        kinds,
        WINDOW_TURN,
    )


async def any_unclaimed(conn: Connection, day: date, kinds: Sequence[str]) -> bool:
    query = f"SELECT true FROM plan_items i WHERE plan_date = $1 AND kind = ANY($2) AND {_UNCLAIMED} LIMIT 1"
    return bool(kinds and await conn.fetchval(query, day, kinds))


async def withdraw(conn: Connection, plan: Plan, kinds: Sequence[str]) -> None:
    """Takes out these kinds' unclaimed rows, and puts back what they had replaced or pushed over the cap."""
    freed = await conn.fetchval(
        f"""SELECT ARRAY(SELECT address_id FROM plan_items i
                         WHERE plan_date = $1 AND kind = ANY($2) AND {_UNCLAIMED})""",
        plan.day,
        kinds,
    )
    await plan_items.delete_of(conn, plan.day, freed)
    await decisions.delete_of(conn, plan, freed)
    await decisions.restore_displaced(conn, plan.day, freed)
    await plan_items.restore_displaced(conn, plan.day, freed)
    await conn.execute(
        "DELETE FROM displaced WHERE plan_date = $1 AND address_id IN (SELECT unnest($2::bigint[]))",
        plan.day,
        freed,
    )
    await plan_items.undo_demotions(conn, plan.day)


async def take_places(conn: Connection, plan: Plan, ref: str, cap: int) -> int:
    """Gives each address to the offer that wins its place, if one does."""
    await conn.execute("ANALYZE offers (address_id, kind)")
    contests = await conn.cursor(
        f"""SELECT o.address_id, bids, {_HOLDER}
            FROM (SELECT address_id, array_agg((kind, turn, ev, basis)) AS bids FROM offers GROUP BY 1) AS o
            LEFT JOIN decisions d ON (d.address_id, d.plan_date, d.generation) = (o.address_id, $1, $2)
            LEFT JOIN plan_items i ON (i.address_id, i.plan_date) = (o.address_id, $1)""",
        plan.day,
        plan.generation,
    )
    won: dict[str, list[int]] = defaultdict(list)
    while page := await contests.fetch(PAGE):
        for address_id, bids, *holder in page:
            if best := decision.winner(map(_Bid._make, bids), Holder(*holder)):
                won[best.kind].append(address_id)
    for kind, address_ids in won.items():
        await conn.execute(
            """INSERT INTO chosen SELECT * FROM offers
               WHERE kind = $1 AND address_id IN (SELECT unnest($2::bigint[]))""",
            kind,
            address_ids,
        )
    await conn.execute("ANALYZE chosen (address_id)")
    # An earlier entry is the automatic mail, and what is replaced now is a row of a campaign that has ended.
    await conn.execute(
        """INSERT INTO displaced SELECT $1, c.address_id, d, i FROM chosen c
           JOIN decisions d ON (d.address_id, d.plan_date, d.generation) = (c.address_id, $1, $2)
           LEFT JOIN plan_items i ON (i.address_id, i.plan_date) = (c.address_id, $1)
           ON CONFLICT DO NOTHING""",
        plan.day,
        plan.generation,
    )
    taken = [address_id for address_ids in won.values() for address_id in address_ids]
    await plan_items.delete_of(conn, plan.day, taken)
    await decisions.delete_of(conn, plan, taken)
    await decisions.add_chosen(conn, plan, ref)
    await plan_items.add_chosen(conn, plan, ref, cap)
    return len(taken)


async def forget_displaced(conn: Connection, *, before: date = date.min, of: Sequence[int] = ()) -> None:
    """Drops what can no longer be put back: earlier days' rows, or those of the given addresses."""
    await conn.execute("DELETE FROM displaced WHERE plan_date < $1 OR address_id = ANY($2)", before, of)
