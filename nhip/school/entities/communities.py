"""Communities, who is in them, and their events."""

from dataclasses import replace

from nhip.base.i18n import N_
from nhip.school.batch import Batch
from nhip.school.entities import made_ids
from nhip.school.entities.base import Check, Column, Ending, Entity, one_of, reference
from nhip.school.entities.joining_details import Described
from nhip.school.entities.values import BOOLEAN, DEADLINE, ID, LINE, MOMENT, PROSE, URL, whole

PLACE = (Column("venue", LINE), Column("address", LINE), Column("meeting_url", URL))
JOINING_DETAILS = Column("joining_details", PROSE)
MODE = replace(
    one_of("mode", "online", "offline", in_person="offline"),
    default="""CASE WHEN coalesce(s.venue, s.address) IS NOT NULL AND s.meeting_url IS NULL
                    THEN 'offline' ELSE 'online' END""",
)


class Memberships(Entity):
    async def write(self, batch: Batch) -> None:
        await super().write(batch)
        # Naming a new home moves it.
        await batch.execute(
            f"""UPDATE memberships t SET home = false
                WHERE home AND person_id IN (SELECT person_id FROM {batch.table} WHERE home)
                  AND NOT EXISTS (SELECT FROM {batch.table} s WHERE {self.match} AND s.home)"""
        )


COMMUNITIES = Entity(
    "communities",
    ("slug",),
    (
        Column("slug", ID, required=True),
        Column("name", LINE, required=True),
        one_of("status", "active", "hidden"),
        Column("audience", LINE),
        Column("topic", LINE),
        Column("example", LINE),
    ),
)

MEMBERSHIPS = Memberships(
    "memberships",
    ("person_id", "community"),
    (
        reference("person_id", "people"),
        reference("community", "communities"),
        Column("home", BOOLEAN, default="false"),
        Column("pro_until", DEADLINE),
        one_of("status", "active", "ended"),
    ),
    ending=Ending(("active",), "ended"),
)

EVENTS = Described(
    "events",
    ("id",),
    (
        Column("id", ID, required=True),
        Column("slug", ID, required=True),
        Column("title", LINE, required=True),
        Column("starts_at", MOMENT, required=True),
        Column("ends_at", MOMENT),
        reference("community", "communities", required=False),
        one_of("status", "scheduled", "cancelled", "draft", canceled="cancelled"),
        MODE,
        *PLACE,
        Column("capacity", whole(0, 10**9)),
        Column("summary", PROSE),
        Column("public", BOOLEAN, default="false"),
        Column("all_day", BOOLEAN, default="false"),
        JOINING_DETAILS,
        Column("group_id", whole(1, 10**9)),
    ),
    checks=(
        Check("ends_at", "{ends_at} < {starts_at}", N_("the event would end before it starts")),
        Check(
            "group_id",
            "{group_id} IS NOT NULL AND {group_id} NOT IN (SELECT id FROM groups)",
            N_("there is no such group"),
        ),
        Check("public", "{public} AND {group_id} IS NOT NULL", N_("an event for a group cannot be public")),
    ),
    make_ids=made_ids.for_events,
    in_calendar=True,
)

REGISTRATIONS = Entity(
    "registrations",
    ("event_id", "person_id"),
    (
        reference("event_id", "events"),
        reference("person_id", "people"),
        one_of("status", "registered", "waiting", "cancelled", canceled="cancelled"),
        Column("registered_at", MOMENT, default="run.now"),
        Column("seats", whole(1, 1000), default="1"),
    ),
    in_calendar=True,
)
