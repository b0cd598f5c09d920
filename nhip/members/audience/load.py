"""Builds members from the database, in a number of queries that does not depend on how many there are."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from datetime import date
from itertools import groupby
from operator import itemgetter

from asyncpg import Record

from nhip.base.db import Connection
from nhip.config import Config
from nhip.members import holdout
from nhip.members.audience import past_mail, school_life, visits
from nhip.members.audience.selection import Selection, day_number
from nhip.members.barred import NOT_BARRED
from nhip.members.minors import is_minor
from nhip.members.preferences import opt_ins
from nhip.policy.history import ENGAGED, forgive_streak, summarise
from nhip.policy.learned.record import CLICKED, record_of
from nhip.policy.model import Cadence, Category, Member, Membership, PastMail, Segment

Expected = Mapping[int, Sequence[PastMail]]
"""By address, the mail that a forecast has going out on earlier days, newest first."""

_SEGMENTS = {segment.value: segment for segment in Segment}
_CADENCES = {cadence.value: cadence for cadence in Cadence}


async def members(
    conn: Connection,
    config: Config,
    day: date,
    *,
    id_range: tuple[int, int] | None = None,
    ids: Sequence[int] | None = None,
    virtual: Sequence[str] = (),
    expected: Expected | None = None,
    records: bool = False,
) -> list[Member]:
    """The addresses that have an active person, as they stand on `day`, in order of id.

    `virtual` names the statuses of earlier days' plan rows that count as if they had been sent.
    `expected` counts in the same way.
    `records` adds what the learned strategy reads.
    """
    selection = Selection(id_range, ids)
    people = await _people(conn, config, day, selection)
    communities = await _communities(conn, selection)
    mails = await past_mail.by_address(conn, config, day, selection, virtual)
    old_refs = await past_mail.old_refs(conn, day, selection)
    roundups = await past_mail.roundups(conn, day, selection)
    at_school = await school_life.last_seen(conn, config, day, selection)
    opted_in = await opt_ins.last_days(conn, selection)
    visited = await visits.days_visited(conn, config, day, selection) if records else {}
    experiment = await holdout.current(conn)

    found = []
    ordinal = day.toordinal()
    for address_id, rows in groupby(people, itemgetter(0)):
        member = _member(list(rows), config.school.locale)
        member.communities = communities.get(address_id, [])
        if seen := at_school.get(address_id):
            member.last_seen_day = max(seen, member.last_seen_day or 0)
        if experiment and experiment.holds(member.email):
            member.other_strategy = bool(experiment.held_strategy)
            member.holdout = not member.other_strategy
        past, legacy = mails.get(address_id, ()), member.segment is Segment.LEGACY
        if expected and address_id in expected:
            past = [*expected[address_id], *past]
        if asked := opted_in.get(address_id):
            member.last_seen_day = max(asked, member.last_seen_day or 0)
            past = forgive_streak(past, asked)
        if records:
            past = list(past)
            member.record = record_of(
                past, ordinal, visited.get(address_id, 0), legacy=legacy, goal=goal(config)
            )
        member.history = summarise(past, ordinal, legacy=legacy, old_refs=old_refs.get(address_id, ()))
        member.history.roundups = roundups.get(address_id, 0)
        member.history.past_week += member.history.roundups
        found.append(member)
    return found


def goal(config: Config) -> float:
    """The weight from which the learned strategy takes a mail for clicked."""
    return CLICKED if config.mail.track_clicks else ENGAGED


async def _people(conn: Connection, config: Config, day: date, selection: Selection) -> list[Record]:
    return await conn.fetch(
        f"""SELECT a.id, a.email, a.unsubscribed_at IS NOT NULL,
                   a.suppressed_at IS NOT NULL OR coalesce(a.paused_until > $4, false),
                   a.cadence, nullif(a.muted, '{{}}'), a.promo_consent_at IS NOT NULL,
                   a.reconnect_answer, {day_number("a.reconnect_at", "$2")},
                   p.id AS person_id, p.name, p.locale, p.segment, p.profile_complete,
                   {is_minor("$3")} AS minor,
                   CASE WHEN p.segment = 'account' THEN {day_number("p.created_at", "$2")} END AS created_day,
                   {day_number("p.last_seen_at", "$2")} AS last_seen_day,
                   {day_number("p.last_learning_at", "$2")} AS last_learning_day,
                   p.given_name, p.timezone, a.suppressed_at IS NULL AS only_paused
            FROM addresses a JOIN people p ON p.address_id = a.id
            WHERE {selection.covers("a.id")} AND {selection.covers("p.address_id")}
              AND p.status = 'active' AND {NOT_BARRED} AND a.email IS NOT NULL
            ORDER BY a.id, p.segment, minor, p.created_at DESC NULLS LAST, p.id""",
        selection.argument,
        config.school.timezone,
        day,
        config.school.at(day),
    )


def _member(rows: list[Record], school_locale: str) -> Member:
    """The first row is the canonical person: an account before a contact, an adult before a child."""
    address_id, email, unsubscribed, suppressed, cadence, muted, promo, answer, answer_day = rows[0][:9]
    person_id, name, locale, segment, profile_complete, minor, created, seen, learning = rows[0][9:18]
    given_name, timezone, only_paused = rows[0][18:]
    person_ids = [person_id]
    for other in rows[1:]:
        person_ids.append(other["person_id"])
        # A parent is never greeted by the name of the child who shares the address.
        if minor and not other["minor"]:
            name, given_name = other["name"], other["given_name"]
        elif other["minor"] == minor:
            name = name or other["name"]
        locale, timezone = locale or other["locale"], timezone or other["timezone"]
        minor = minor and other["minor"]
        created = min(filter(None, (created, other["created_day"])), default=None)
        seen = max(filter(None, (seen, other["last_seen_day"])), default=None)
        learning = max(filter(None, (learning, other["last_learning_day"])), default=None)
    return Member(
        address_id=address_id,
        email=email,
        person_ids=person_ids,
        name=name,
        given_name=given_name,
        locale=locale or school_locale,
        timezone=timezone,
        segment=_SEGMENTS[segment],
        minor=minor,
        profile_complete=profile_complete,
        created_day=created,
        last_seen_day=seen,
        last_learning_day=learning,
        unsubscribed=unsubscribed,
        suppressed=suppressed,
        paused=suppressed and only_paused,
        cadence=_CADENCES[cadence],
        muted=[Category(name) for name in muted] if muted else [],
        promo_consent=promo,
        reconnect_answer=answer,
        reconnect_day=answer_day,
    )


async def _communities(conn: Connection, selection: Selection) -> dict[int, list[Membership]]:
    rows = await conn.fetch(
        f"""SELECT p.address_id, m.community, bool_or(m.home) AS home
            FROM people p JOIN memberships m ON m.person_id = p.id JOIN communities c ON c.slug = m.community
            WHERE {selection.covers("p.address_id")}
              AND p.status = 'active' AND {NOT_BARRED}
              AND m.status = 'active' AND c.status = 'active'
            GROUP BY 1, 2 ORDER BY 1, home DESC, m.community COLLATE "C" """,
        selection.argument,
    )
    found = defaultdict(list)
    for address_id, community, home in rows:
        found[address_id].append(Membership(community, home))
    return found
