"""Checks a batch of due rows against the present. A day has passed since they were planned."""

from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from datetime import date, datetime
from typing import NamedTuple
from zoneinfo import ZoneInfo

from asyncpg import Record

from nhip.base.db import Connection
from nhip.base.locks import lock_claims_briefly
from nhip.config import Config
from nhip.daily.dispatch import decision, kind_gates
from nhip.daily.dispatch.decision import KindGates
from nhip.daily.dispatch.state import State
from nhip.daily.dispatch.stops import Stop
from nhip.daily.planning import letters, rules
from nhip.daily.planning.isolation import isolated
from nhip.daily.planning.letters import Pick
from nhip.daily.planning.statuses import Detail, Skip, Status, Verdict
from nhip.daily.tables import plan_items, plan_kinds, plan_runs
from nhip.daily.tables.plan_runs import Plan
from nhip.kinds import revision
from nhip.kinds.base import Context, Planned
from nhip.kinds.campaigns.model import campaign_id_of
from nhip.kinds.catalog import Catalog
from nhip.members.audience import load
from nhip.policy.choice import Chooser
from nhip.policy.learned.hours import DAYTIME
from nhip.policy.model import Reason
from nhip.sending.holds import not_held
from nhip.sending.ledger import mailed_on

OPT_OUTS = frozenset(
    {
        *(Reason.UNSUBSCRIBED, Reason.SUPPRESSED, Reason.CADENCE_NONE, Reason.IMPORTANT_ONLY, Reason.MUTED),
        *(Reason.NO_PROMO_CONSENT, Reason.UNCONFIRMED, Reason.LEGACY_OFF, Reason.PAUSED),
    }
)
SKIPS = {Reason.GAP: Skip.GAP, Reason.COOLDOWN: Skip.GAP, Reason.REF_SENT: Skip.ALREADY_SENT_REF}
_JUDGED_BY = f"""address_id, rank, kind, send_at, attempt_at,
    {mailed_on("$1", "i.address_id", "'engagement', 'imported'")} AS had_engagement,
    {mailed_on("$1", "i.address_id", "'transactional'")} AS had_transactional,
    EXISTS (SELECT FROM sent_refs r
            WHERE (r.address_id, r.kind, r.ref) = (i.address_id, i.kind, i.ref)) AS ref_taken"""


class Lane(NamedTuple):
    """The rows whose rank leaves `number` when divided by `of`."""

    number: int = 0
    of: int = 1


@dataclass(slots=True)
class Cleared:
    rank: int
    pick: Pick
    urgent: bool


class Judged(NamedTuple):
    cleared: list[Cleared]
    verdicts: dict[int, Verdict]
    errors: dict[str, str]
    """By kind, what kept its rows from being checked."""


async def untried_rows(
    conn: Connection, day: date, now: datetime, lane: Lane, limit: int, after_rank: int
) -> list[Record]:
    return await _due(conn, "attempt_at IS NULL AND rank > $6", "rank", day, now, *lane, limit, after_rank)


async def put_back_rows(
    conn: Connection, day: date, now: datetime, lane: Lane, limit: int, but: Collection[int]
) -> list[Record]:
    """In turn, so that recipients whom the relay always puts off keep nobody else waiting."""
    which = "attempt_at IS NOT NULL AND address_id <> ALL($6)"
    return await _due(conn, which, "attempt_at, rank", day, now, *lane, limit, but)


async def _due(conn: Connection, which: str, order: str, *arguments: object) -> list[Record]:
    return await conn.fetch(
        f"""SELECT {_JUDGED_BY}
            FROM (SELECT * FROM plan_items i
                  WHERE plan_date = $1 AND status = 'planned' AND send_at <= $2 AND rank % $4 = $3
                    AND {which} AND {not_held("i")}
                  ORDER BY {order} LIMIT $5) i
            ORDER BY {order}""",
        *arguments,
    )


async def rows_of(conn: Connection, day: date, address_ids: Sequence[int]) -> list[Record]:
    """These addresses' rows as `judge` takes them, due or not."""
    return await conn.fetch(
        f"SELECT {_JUDGED_BY} FROM plan_items i WHERE plan_date = $1 AND address_id = ANY($2)",
        day,
        address_ids,
    )


async def clear(
    conn: Connection, config: Config, catalog: Catalog, plan: Plan, state: State, rows: Sequence[Record]
) -> tuple[list[Cleared], int]:
    """Returns the rows that may go, and how many it skipped. A row that cannot be judged stays planned."""
    kinds = {row["kind"] for row in rows}
    gates = await kind_gates.read(conn, config, catalog, state.settings, plan.day, kinds, state.now)
    await mark_stale(conn, plan.day, decision.closed(gates), state.now)
    judged = await judge(conn, config, catalog, plan, state, gates, rows)
    for kind, error in judged.errors.items():
        await plan_runs.note_stop(
            conn, plan.day, Stop.STUCK, f"{kind} could not be checked, so it waits: {error}"
        )
    await close(conn, catalog, plan, Status.SKIPPED, judged.verdicts, rows)
    return judged.cleared, len(judged.verdicts)


async def mark_stale(conn: Connection, day: date, closed: Mapping[str, Verdict], now: datetime) -> None:
    """Closes each changed kind for the rest of the day, even if the change is undone."""
    for kind, verdict in closed.items():
        if verdict.reason is Skip.TEMPLATE_CHANGED:
            await plan_kinds.mark_stale(conn, day, kind, now)


async def judge(
    conn: Connection,
    config: Config,
    catalog: Catalog,
    plan: Plan,
    state: State,
    gates: KindGates,
    rows: Sequence[Record],
    expected: load.Expected | None = None,
) -> Judged:
    """Sorts the rows into those that may go and those that may not. It writes nothing."""
    chooser = rules.chooser(config, state.settings, catalog.sendable, plan.day)
    found = await letters.picks(conn, config, plan, [row["address_id"] for row in rows], expected)
    picks = {pick.address_id: pick for pick in found}
    verdicts: dict[int, Verdict] = {}
    passed: dict[str, list[Cleared]] = defaultdict(list)
    for row in rows:
        address_id, kind = row["address_id"], row["kind"]
        if address_id in picks and picks[address_id].kind != kind:
            continue  # A campaign took or gave up its place after the row was read.
        verdict = decision.kind_verdict(gates, kind, row["send_at"])
        if verdict := verdict or _member_verdict(chooser, picks.get(address_id), row, state.now):
            verdicts[address_id] = verdict
        else:
            passed[kind].append(Cleared(row["rank"], picks[address_id], chooser.is_urgent(kind)))

    cleared = {}
    members = sorted((p.member for p in picks.values() if p.member), key=lambda member: member.address_id)
    ctx = Context(conn, config, state.settings, plan.day, state.now, members)
    errors: dict[str, str] = {}
    for kind, group in passed.items():
        async with isolated(conn, kind, errors):
            await letters.complete(conn, catalog.sendable[kind], plan.day, [one.pick for one in group])
            asked = [Planned(p.member, p.ref, p.community, p.data) for one in group if (p := one.pick).member]
            for one, valid in list(
                zip(group, await catalog.sendable[kind].still_valid(ctx, asked), strict=True)
            ):
                if valid:
                    cleared[one.rank] = one
                else:
                    verdicts[one.pick.address_id] = Verdict(Skip.NO_LONGER_VALID)
    return Judged([cleared[row["rank"]] for row in rows if row["rank"] in cleared], verdicts, errors)


def _member_verdict(chooser: Chooser, pick: Pick | None, row: Record, now: datetime) -> Verdict | None:
    if pick is None or pick.member is None:
        return Verdict(Skip.NO_LONGER_VALID, Detail.NO_ACTIVE_PERSON)
    # The plan's tier: yesterday's mail has had too little time to count as ignored.
    reason = chooser.gate(pick.member, pick.tier, pick.kind, pick.ref)
    if reason in OPT_OUTS:
        return Verdict(Skip.OPTED_OUT, reason)
    if row["had_engagement"] or (row["had_transactional"] and not chooser.is_urgent(pick.kind)):
        return Verdict(Skip.ALREADY_MAILED_TODAY)
    if reason:
        return Verdict(SKIPS.get(reason, Skip.NO_LONGER_VALID), reason)
    # Review, a hold or the pace may have kept it past its hour. A campaign's time is its author's.
    zone = pick.member.timezone if chooser.learns(pick.member) and not campaign_id_of(pick.kind) else None
    if zone and now.astimezone(ZoneInfo(zone)).hour not in DAYTIME:
        return Verdict(Skip.NIGHT)
    return Verdict(Skip.ALREADY_SENT_REF) if row["ref_taken"] else None


async def close(
    conn: Connection,
    catalog: Catalog,
    plan: Plan,
    status: Status,
    verdicts: dict[int, Verdict],
    rows: Sequence[Record],
) -> None:
    """Ends the rows that nobody has claimed since `rows` were read, unless `catalog` is out of date."""
    endings = [
        plan_items.Ending(row["address_id"], row["attempt_at"], *verdict)
        for row in rows
        if (verdict := verdicts.get(row["address_id"]))
    ]
    if endings:
        async with conn.transaction():
            await lock_claims_briefly(conn)
            if await revision.current(conn) == catalog.revision:
                await plan_items.end_unclaimed(conn, plan.day, status, endings)
