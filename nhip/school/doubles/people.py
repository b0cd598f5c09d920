"""Merges two records of one person. Every opt-out and bar of either holds, and a minor stays one."""

from collections.abc import Iterable
from itertools import count
from typing import Any

from asyncpg import Record
from pydantic import BaseModel, ConfigDict, Field

from nhip.base.db import Connection
from nhip.base.errors import ConflictError, InvalidError
from nhip.base.i18n import N_
from nhip.base.permissions import Permission
from nhip.calendar import notification_log
from nhip.members import minors, tags
from nhip.school import journal
from nhip.school.doubles import references
from nhip.school.edits import Edit
from nhip.school.entities.mail import CONSENTS
from nhip.school.entities.people import PEOPLE
from nhip.school.people import profile, records
from nhip.school.slots import store as slots
from nhip.sending import ledger

ROLES = ("member", "mentor", "staff", "admin")
_FILLED_IN = ("name", "given_name", "phone", "locale", "timezone", "profile_complete")
Sights = dict[tuple[str, str], str]
"""By address and course, its title. Many private lessons have one title."""


class Pair(BaseModel):
    model_config = ConfigDict(extra="forbid")

    other_id: str = Field(description="The person who becomes this one.")
    share_address: records.Share = False


class Sight(BaseModel):
    """An address, and the classes of the person or their children that it is shown and told of."""

    email: str
    classes: list[str]


class Merged(BaseModel):
    person: profile.Profile
    is_minor: bool
    opted_out: bool = Field(description="Their address gets no newsletters or automatic mail.")
    gained: list[Sight]
    lost: list[Sight]
    shared_with: list[profile.Someone] = Field(
        description="People of another household who are at an address that gains classes."
    )


async def merge(edit: Edit, person_id: str, pair: Pair) -> Merged:
    edit.scope.require(Permission.PEOPLE_EDIT)
    conn, ids = edit.conn, [person_id, pair.other_id]
    kept, other = [await _read(edit, each) for each in ids]
    await _refuse_unless_one_person(conn, kept, other)
    saw, said = await _sights(conn, ids), await references.said_of(conn, "people", other["id"])

    await conn.execute("DELETE FROM guardians WHERE guardian_id = ANY($1) AND learner_id = ANY($1)", ids)
    await conn.execute("DELETE FROM distinct_people WHERE person_id = ANY($1) AND other_id = ANY($1)", ids)
    barred_from = await conn.fetchval(
        "SELECT ARRAY(SELECT learner_id FROM address_bars WHERE guardian_id = ANY($1) AND in_force)", ids
    )
    await _move_together(edit, kept, other)
    await slots.drop_doubles(conn, *ids)
    await references.repoint(conn, "people", *ids)
    await _uphold_bars(conn, person_id, barred_from, [kept["address_id"], other["address_id"]])
    await _set(conn, person_id, _details(kept, other))
    await _keep_minor(edit, kept, other)
    await references.retire(
        conn, "people", person_id, other["id"], said, name=said.get("name"), email=said.get("email")
    )
    await journal.forget(conn, [other["id"]])

    merged = await _outcome(edit, person_id, saw)
    if merged.shared_with and not pair.share_address:
        raise records.AddressInUseError(
            N_(
                "%(email)s already belongs to %(names)s. People who share an address see each other's "
                "classes."
            ),
            email=merged.person.email,
            names=", ".join(one.label for one in merged.shared_with),
        )
    await edit.finish("person.merged", person_id, {})
    return merged


async def _read(edit: Edit, person_id: str) -> Record:
    await profile.person(edit.conn, person_id)
    row = await edit.conn.fetchrow(
        f"""SELECT p.*, a.email, a.suppressed_at IS NOT NULL AS bounced, a.reconnect_answer IS true AS agreed,
                   (a.unsubscribed_at IS NOT NULL OR a.cadence = 'none') IS true AS opted_out,
                   a.promo_consent_at IS NULL AND EXISTS (
                       SELECT FROM consents WHERE address_id = a.id AND purpose = 'promo' AND NOT granted
                   ) AS refused_offers,
                   {minors.is_minor("$2")} AS is_minor
            FROM people p LEFT JOIN addresses a ON a.id = p.address_id WHERE p.id = $1""",
        person_id,
        edit.config.school.day_of(edit.now),
    )
    assert row
    return row


async def _refuse_unless_one_person(conn: Connection, kept: Record, other: Record) -> None:
    """An adult who was listed as her own parent is one person. Any other guardian and child are two."""
    if kept["id"] == other["id"]:
        raise InvalidError(N_("Choose two different records."))
    if await conn.fetchval(
        """SELECT true FROM (
               SELECT guardian_id, learner_id, status FROM guardians
               UNION ALL SELECT guardian_id, learner_id, 'revoked' FROM address_bars WHERE in_force) AS link
           JOIN people g ON g.id = guardian_id JOIN people l ON l.id = learner_id
           WHERE g.id = ANY($1) AND l.id = ANY($1)
             AND (link.status = 'revoked' OR g.birth_date <> l.birth_date
                  OR (name_key(g.name) = name_key(l.name)) IS NOT true)""",
        [kept["id"], other["id"]],
    ):
        raise ConflictError(N_("One of these is or was the other's guardian, so they cannot be merged."))


def _standing(person: Record) -> tuple[bool, int, bool]:
    return person["status"] == "active", ROLES.index(person["role"]), person["segment"] == "account"


async def _move_together(edit: Edit, kept: Record, other: Record) -> None:
    """Gives both the address that already had the more access, so that no mailbox rises by a merge.

    Anyone can sign up under a parent's name. Of two equal addresses, one that can be mailed wins.
    """
    conn, both = edit.conn, (kept, other)
    home = max(
        both,
        key=lambda one: (
            bool(one["email"]),
            _standing(one),
            not one["bounced"],
            one["segment"] == "legacy" and one["agreed"],
        ),
    )
    if not home["email"]:
        # An opt-out follows from someone's last address to their next.
        await conn.execute(
            """UPDATE former_addresses f SET left_at = $2 FROM addresses a
               WHERE a.id = f.address_id AND f.person_id = ANY($1) AND a.unsubscribed_at IS NOT NULL""",
            [one["id"] for one in both],
            edit.now,
        )
        return
    await edit.upsert(PEOPLE, *({"id": one["id"], "email": home["email"]} for one in both))
    for left in (one for one in both if one["address_id"] not in (None, home["address_id"])):
        move = left["address_id"], home["address_id"]
        await ledger.add_refs(
            conn, "SELECT $2::bigint, kind, ref, day FROM sent_refs WHERE address_id = $1", *move
        )
        if not await profile.at_address(conn, left["email"]):
            await notification_log.share_reminders(conn, *move)
        if left["refused_offers"]:
            await edit.upsert(CONSENTS, {"email": home["email"], "promo": False, "source": "merge"})


async def _uphold_bars(
    conn: Connection, person_id: str, barred_from: list[str], address_ids: list[int | None]
) -> None:
    """Whoever was barred from a child under one record is barred under both, at both addresses."""
    await conn.execute(
        """UPDATE guardians g SET status = 'revoked' WHERE status = 'active' AND (
               guardian_id = $1 AND learner_id = ANY($2)
               OR learner_id = $1 AND guardian_id IN (SELECT guardian_id FROM address_bars
                                                      WHERE learner_id = $1 AND in_force))""",
        person_id,
        barred_from,
    )
    await conn.execute(
        """INSERT INTO address_bars (learner_id, address_id, guardian_id)
           SELECT DISTINCT learner_id, address_id, $1 FROM unnest($2::text[]) AS learner_id,
                                                           unnest($3::bigint[]) AS address_id
           WHERE address_id IS NOT NULL
           ON CONFLICT ON CONSTRAINT one_bar_a_guardian DO UPDATE SET in_force = true""",
        person_id,
        barred_from,
        address_ids,
    )


def _details(kept: Record, other: Record) -> dict[str, Any]:
    """The kept record's values, and the other's where it has none. A lapsed role or account stays lapsed."""
    both = kept, other
    present = [one for one in both if one["status"] == "active"] or both

    def known(name: str) -> list[Any]:
        return [one[name] for one in both if one[name] is not None]

    seconds = [*other["fields"].items()]
    if len(set(known("phone"))) > 1:
        seconds.append(("Phone", other["phone"]))
    born = next((one for one in both if one["birth_date"]), kept if kept["birth_year"] else other)
    return {name: next(iter(known(name)), None) for name in _FILLED_IN} | {
        "birth_date": born["birth_date"],
        "birth_year": born["birth_year"],
        "status": present[0]["status"],
        "role": max((one["role"] for one in present), key=ROLES.index),
        "segment": "account" if any(one["segment"] == "account" for one in present) else "legacy",
        "created_at": min(known("created_at"), default=None),
        "last_seen_at": max(known("last_seen_at"), default=None),
        "last_learning_at": max(known("last_learning_at"), default=None),
        "tags": tags.tidy_tags([*kept["tags"], *other["tags"]]),
        "fields": _with_seconds(kept["fields"], seconds),
    }


def _with_seconds(fields: dict[str, str], more: Iterable[tuple[str, str]]) -> dict[str, str]:
    """A second allergy matters as much as the first, so it goes in "Allergy (2)"."""
    fields = dict(fields)
    for name, value in more:
        names = (name if n == 1 else f"{name[: tags.LONGEST_NAME - 5]} ({n})" for n in count(1))
        fields[next(each for each in names if fields.get(each, value) == value)] = value
    if len(fields) > tags.MAX_FIELDS:
        raise ConflictError(N_("Together they have too many fields. Remove some first."))
    return fields


async def _set(conn: Connection, person_id: str, values: dict[str, Any]) -> None:
    assignments = ", ".join(f"{name} = ${n}" for n, name in enumerate(values, 2))
    await conn.execute(f"UPDATE people SET {assignments} WHERE id = $1", person_id, *values.values())


async def _keep_minor(edit: Edit, kept: Record, other: Record) -> None:
    minor = next((one for one in (kept, other) if one["is_minor"]), None)
    if minor and not (await _read(edit, kept["id"]))["is_minor"]:
        await _set(edit.conn, kept["id"], {name: minor[name] for name in ("birth_date", "birth_year")})
        await edit.conn.execute("INSERT INTO presumed_minors VALUES ($1) ON CONFLICT DO NOTHING", kept["id"])


async def _sights(conn: Connection, ids: list[str]) -> Sights:
    """Each address and class that is followed or taught by these people, or for them."""
    rows = await conn.fetch(
        """SELECT a.email, c.id, office_title(c) FROM (
               SELECT person_id, course_id FROM course_followers WHERE learner_id = ANY($1)
               UNION SELECT person_id, course_id FROM course_followers WHERE person_id = ANY($1)
               UNION SELECT p.id, i.course_id FROM people p
                     JOIN (SELECT mentor_id, id FROM courses
                           UNION ALL SELECT mentor_id, course_id FROM sessions)
                          AS i (mentor_id, course_id) ON i.mentor_id = p.id
                     WHERE p.id = ANY($1) AND p.role <> 'member') AS following
           JOIN people p ON p.id = person_id AND p.status = 'active'
           JOIN addresses a ON a.id = p.address_id JOIN courses c ON c.id = course_id""",
        ids,
    )
    return {(email, course_id): title for email, course_id, title in rows}


async def _outcome(edit: Edit, person_id: str, saw: Sights) -> Merged:
    def by_address(shown: Sights, but: Sights) -> list[Sight]:
        pairs = [(key[0], title) for key, title in shown.items() if key not in but]
        return [
            Sight(email=email, classes=sorted(title for at, title in pairs if at == email))
            for email in sorted({email for email, _ in pairs})
        ]

    person, row = await profile.read(edit.conn, edit.scope, person_id), await _read(edit, person_id)
    sees = await _sights(edit.conn, [person_id])
    relatives = [one for one in person.guardians + person.children if one.guardianship == "active"]
    close = {one.id for one in (*relatives, *person.siblings)}
    gains = any(email == person.email for email, _ in sees.keys() - saw.keys())
    return Merged(
        person=person,
        is_minor=row["is_minor"],
        opted_out=row["opted_out"],
        gained=by_address(sees, but=saw),
        lost=by_address(saw, but=sees),
        shared_with=[one for one in person.sharing_address if gains and one.id not in close],
    )
