"""People, and the signs of life that the school's own app reports about them."""

import re
from collections.abc import Collection, Mapping
from dataclasses import replace

from nhip.base.db import Connection
from nhip.base.errors import BadValueError
from nhip.base.i18n import N_
from nhip.base.text import fold
from nhip.members import minors, tags
from nhip.school import address_rows
from nhip.school.batch import Batch
from nhip.school.entities import identity, text_consents
from nhip.school.entities.base import Check, Column, Entity, one_of, reference
from nhip.school.entities.context import Context
from nhip.school.entities.locale_columns import LANGUAGE, TIME_ZONE
from nhip.school.entities.mail import EMAIL_ALIASES, OPT_OUT, REASON_WORDS, REASONS
from nhip.school.entities.tag_columns import FIELDS, TAGS, respell_fields
from nhip.school.entities.values import BIRTHDAY, BOOLEAN, EMAIL, ID, LINE, MOMENT, PHONE, choice, whole
from nhip.school.matching import remembered

PHONE_WORDS = (
    *("phone", "phone number", "telephone", "tel", "mobile", "mobile phone", "cell", "cell phone"),
    *("điện thoại", "số điện thoại", "sđt", "đt", "di động", "teléfono", "celular", "móvil"),
)
_STATUS = choice(
    "active", "inactive", also=dict.fromkeys(("deleted", "suspended", "tobedeleted", "archived"), "inactive")
)
# What other tools write in a column that they call status. Their "disabled" is about the account.
_NO_MAIL = {fold(word): reason for word, reason in REASON_WORDS.items() if word != "disabled"} | {
    reason: reason for reason in REASONS
}
_LAST_ADDRESS = """coalesce(t.address_id,
    (SELECT address_id FROM former_addresses WHERE person_id = t.id ORDER BY left_at DESC LIMIT 1))"""


def _status(text: str, context: Context) -> object:
    if fold(text) in _NO_MAIL:
        raise BadValueError(N_("is an opt-out, not a status; match this column to the opt-outs"))
    return _STATUS.parse(text, context)


class People(Entity):
    def opt_out_in(self, row: Mapping[str, object], unread: Mapping[str, str]) -> object:
        # A date in the wrong order is still a date; 0000-00-00 is a database's way of having none.
        dated = row.get("opt_out_at") or re.search("[1-9]", unread.get("opt_out_at", ""))
        said = row.get("opt_out") or _NO_MAIL.get(fold(unread.get("status", "")))
        return said or ("unsubscribed" if dated else None)

    def value(self, name: str) -> str:
        if name == "given_name":
            # One that was taken from the old name goes with it. A nickname stays.
            outdated = """strpos(t.name, t.given_name) > 0
                          AND strpos(caseless(s.name), caseless(t.given_name)) = 0"""
            return f"CASE WHEN {self.given(name)} THEN s.{name} WHEN {outdated} THEN NULL ELSE t.{name} END"
        if name == "fields":
            # A row sets only the fields that it names. A null removes one.
            return "jsonb_strip_nulls(coalesce(t.fields, '{}') || coalesce(s.fields, '{}'))"
        return f"coalesce({super().value(name)}, '{{}}')" if name == "tags" else super().value(name)

    def values(self) -> dict[str, str]:
        values = super().values()
        del values["email"], values["opt_out"], values["opt_out_at"], values["member_rating"]
        del values["sms_consent"]
        return values | {
            "id": "s.id",
            "address_id": f"CASE WHEN {self.given('email')} THEN s.address_id ELSE t.address_id END",
        }

    async def resolve(self, batch: Batch) -> None:
        await remembered.follow_ids(batch, "id")
        # Before any check: a row that is refused as a repeat may be the one that says "unsubscribed".
        wishes = "(s.opt_out IS NOT NULL OR s.opt_out_at IS NOT NULL)"
        if await batch.count(f"{batch.table} s WHERE {wishes}"):
            await address_rows.ensure(batch, wishes)
            await address_rows.opt_out(
                batch,
                f"""SELECT coalesce(s.address_id, {_LAST_ADDRESS}), coalesce(s.opt_out, 'unsubscribed'),
                           s.opt_out_at
                    FROM {batch.table} s LEFT JOIN people t USING (id) WHERE {wishes}""",
            )
            await batch.warn(
                N_(
                    "Opt-outs of people who have no address, so that no mail was stopped: %(count)s. If their"
                    " guardians want none, unsubscribe them on their own pages. See rows %(rows)s."
                ),
                f"""SELECT line, coalesce(s.name, t.name) FROM {batch.table} s LEFT JOIN people t USING (id)
                    WHERE {wishes} AND coalesce(s.address_id, {_LAST_ADDRESS}) IS NULL""",
            )
        await identity.find_people(batch)
        if not batch.only_new:
            batch.renamed = await self._give_ids(batch)
        await respell_fields(batch)
        if batch.texts_agreed:
            await text_consents.answer_for_list(batch, self.given("sms_consent"))

    async def recheck(self, batch: Batch) -> None:
        """An opt-out is the person's, also where the address that came with it is not taken."""
        withheld = f"s.address_id IS NOT NULL AND NOT {self.given('email')}"
        # One at a former address has followed them already.
        await address_rows.opt_out(
            batch,
            f"""SELECT t.address_id, 'unsubscribed'::text, s.opt_out_at
                FROM {batch.table} s JOIN people t USING (id)
                WHERE {withheld} AND coalesce(s.opt_out <> 'bounce', s.opt_out_at IS NOT NULL)
                  AND NOT EXISTS (SELECT FROM former_addresses
                                  WHERE (person_id, address_id) = (t.id, s.address_id))""",
        )
        await batch.execute(f"UPDATE {batch.table} s SET address_id = NULL WHERE {withheld}")

    async def write(self, batch: Batch) -> None:
        await address_rows.ensure(batch)
        if not batch.only_new:
            await self._follow_moves(batch)
            await self._keep_later_signals(batch)
            batch.report.changed += await batch.count(
                f"{batch.table} s JOIN people t USING (id) WHERE id = ANY($1) AND NOT {self.differs}",
                batch.renamed,
            )
            if batch.import_id:
                await identity.warn_of_mix_ups(batch)
        else:
            await self._add_tags_and_fields(batch)
        if batch.agreed is False:
            await batch.execute(
                f"""UPDATE {batch.table} s SET segment = 'legacy'
                    WHERE segment IS NULL AND NOT EXISTS (SELECT FROM people WHERE id = s.id)"""
            )
        answering = await batch.conn.fetch(
            f"""SELECT id, t.id IS NOT NULL AND ($1 OR NOT ({self.differs})) AS is_same
                FROM {batch.table} s LEFT JOIN people t USING (id) WHERE s.sms_consent IS NOT NULL""",
            batch.only_new,
        )
        await super().write(batch)
        if answering:
            same = {person_id for person_id, is_same in answering if is_same}
            await text_consents.record(batch, same.difference(batch.renamed))

    async def _add_tags_and_fields(self, batch: Batch) -> None:
        """Another tool knows less about someone than the school does, so it only adds to what they have."""
        more_tags = f"""t.tags || ARRAY(SELECT tag FROM unnest(s.tags) AS tag
                                        WHERE caseless(tag) <> ALL(tag_keys(t.tags))
                                        LIMIT greatest(0, {tags.MAX_TAGS} - cardinality(t.tags)))"""
        more_fields = "jsonb_strip_nulls(coalesce(s.fields, '{}')) || t.fields"
        more = f"{more_tags}, {more_fields}, coalesce(t.phone, s.phone)"
        # A tag is noted as neither listed nor unlisted, so that only a hand takes it off, and it stays off.
        noted = """nullif((SELECT coalesce(jsonb_object_agg('tag:' || tag, false), '{}')
                           FROM unnest(tag_keys(s.tags)) AS tag WHERE tag <> ALL(tag_keys(t.tags)))
                          || coalesce(t.file_values, '{}'), '{}')"""
        batch.report.changed += await batch.execute(
            f"""UPDATE people t SET (tags, fields, phone, file_values) = ({more}, {noted})
                FROM {batch.table} s
                WHERE t.id = s.id AND (t.tags, t.fields, t.phone) IS DISTINCT FROM ({more})"""
        )

    async def _give_ids(self, batch: Batch) -> list[str]:
        """Someone known only by address takes the id of a new row that has their address and name.

        A second record would stay active, and at the old address, whatever became of the first. The name
        must match, because a child often comes with a parent's address.
        """
        renamed = await batch.conn.fetch(
            f"""UPDATE people SET id = found.new, segment = 'account'
                FROM (SELECT DISTINCT ON (known.id) known.id AS old, s.id AS new
                      FROM {batch.table} s JOIN people known ON known.id = s.email
                      JOIN addresses a ON a.id = known.address_id AND a.email = s.email
                      WHERE NOT EXISTS (SELECT FROM people WHERE id = s.id)
                        AND NOT EXISTS (SELECT FROM {batch.table} WHERE id = known.id)
                        AND name_key(known.name) = name_key(s.name)
                        AND (known.birth_date = s.birth_date) IS NOT false
                      ORDER BY known.id, s.line) AS found
                WHERE id = found.old RETURNING id"""
        )
        if renamed:
            batch.report.note(
                N_("People known by their address who now have an id: %(count)s."), count=len(renamed)
            )
        return [row["id"] for row in renamed]

    async def _follow_moves(self, batch: Batch) -> None:
        moving = f"""{batch.table} s JOIN people t USING (id)
                     WHERE {self.given("email")} AND s.address_id IS DISTINCT FROM t.address_id"""
        if not await batch.count(moving):
            return
        # Locked first, so that an unsubscribe that arrives now is either carried or comes after the move.
        await batch.execute(
            f"SELECT FROM addresses WHERE id IN (SELECT t.address_id FROM {moving}) ORDER BY id FOR SHARE"
        )
        await batch.warn(
            N_(
                "Contacts whose yes to newsletters stays with their old address: %(count)s. Record a consent"
                " on their pages for those to go on. See rows %(rows)s."
            ),
            f"""SELECT line, t.name FROM {moving} AND t.segment = 'legacy'
                  AND (SELECT reconnect_answer AND unsubscribed_at IS NULL FROM addresses
                       WHERE id = t.address_id)
                  AND (SELECT reconnect_answer IS NULL FROM addresses WHERE id = s.address_id)""",
        )
        await address_rows.carry(
            batch,
            f"""SELECT {_LAST_ADDRESS}, s.address_id FROM {moving} AND s.address_id IS NOT NULL""",
        )
        await address_rows.remember_former(
            batch, f"SELECT t.id, t.address_id FROM {moving} AND t.address_id IS NOT NULL"
        )

    async def _keep_later_signals(self, batch: Batch) -> None:
        """Last night's export must not undo this morning's visit."""
        for column, signals in (
            ("last_seen_at", "SELECT person_id, at FROM activity"),
            (
                "last_learning_at",
                """SELECT person_id, at FROM activity WHERE type = 'lesson'
                   UNION ALL SELECT person_id, at FROM progress""",
            ),
        ):
            await batch.execute(
                f"""UPDATE {batch.table} s
                    SET {column} = greatest(s.{column},
                        (SELECT max(at) FROM ({signals}) x WHERE person_id = t.id))
                    FROM people t WHERE t.id = s.id AND t.{column} > s.{column}"""
            )

    async def delete(self, batch: Batch) -> int:
        ids = await batch.conn.fetchval(f"SELECT ARRAY(SELECT id FROM {batch.table})")
        await minors.presume_children_of(batch.conn, ids)
        return await super().delete(batch)

    def export_query(self) -> str:
        """Bounces are left out, or correcting an address in the export would suppress the new one."""
        theirs = {
            "email": "a.email",
            "opt_out": """CASE WHEN a.unsubscribe_source = 'complaint' THEN 'complaint'
                               WHEN a.unsubscribed_at IS NOT NULL THEN 'unsubscribed' END""",
            "opt_out_at": "a.unsubscribed_at",
            "sms_consent": f"{text_consents.EXPORTED} AS sms_consent",
        }
        names = ", ".join(theirs.get(name, f"p.{name}") for name in self.exported)
        return f"SELECT {names} FROM people p LEFT JOIN addresses a ON a.id = p.address_id ORDER BY p.id"


class Activity(Entity):
    async def resolve(self, batch: Batch) -> None:
        await batch.execute(
            f"UPDATE {batch.table} SET type = coalesce(type, 'visit'), at = coalesce(at, $1)", batch.now
        )
        # Such a time would keep the person in the most active tier until it came.
        await batch.reject(
            "at",
            N_("the time is in the future"),
            f"""SELECT line FROM {batch.table}
                WHERE at > '{batch.now.isoformat()}'::timestamptz + interval '1 day'""",
        )

    async def write(self, batch: Batch) -> None:
        await super().write(batch)
        await raise_signal(batch, "last_seen_at")
        await raise_signal(batch, "last_learning_at", "type = 'lesson'")


async def clear_address(conn: Connection, address_ids: Collection[int], but: Collection[str]) -> None:
    """Leaves the people at these addresses without one."""
    await conn.execute(
        "UPDATE people SET address_id = NULL WHERE address_id = ANY($1) AND id <> ALL($2)",
        list(address_ids),
        list(but),
    )


async def raise_signal(batch: Batch, column: str, which: str = "true") -> None:
    """Moves people's `column` up to the latest `at` among their staged rows."""
    await batch.execute(
        f"""UPDATE people p SET {column} = latest.at
            FROM (SELECT person_id, max(at) AS at FROM {batch.table} WHERE {which} GROUP BY 1) AS latest
            WHERE p.id = latest.person_id AND latest.at > coalesce(p.{column}, '-infinity')"""
    )


PEOPLE = People(
    "people",
    ("id",),
    (
        Column(
            "id",
            ID,
            aliases=("person_id", "user_id", "member_id"),
        ),
        Column("email", EMAIL, aliases=EMAIL_ALIASES),
        Column("name", LINE, aliases=("full_name", "họ tên", "họ và tên")),
        one_of("segment", "account", "legacy"),
        Column("status", replace(_STATUS, parse=_status), default="'active'"),
        Column("locale", LANGUAGE, aliases=("language",)),
        Column("created_at", MOMENT),
        Column("last_seen_at", MOMENT, sticky=True, aliases=("last_seen",)),
        Column("birth_date", BIRTHDAY, aliases=("date_of_birth", "dob", "ngày sinh")),
        Column("profile_complete", BOOLEAN),
        one_of("role", "member", "mentor", "staff", "admin", student="member", teacher="mentor"),
        Column("birth_year", whole(1900, 2200), aliases=("year_of_birth", "năm sinh")),
        Column("last_learning_at", MOMENT, sticky=True),
        Column("opt_out", OPT_OUT, sticky=True, aliases=("unsubscribed", "opted_out")),
        Column("opt_out_at", MOMENT, sticky=True, aliases=("unsubscribed_at", "opted_out_at")),
        Column("given_name", LINE),
        Column("timezone", TIME_ZONE, aliases=("time_zone", "múi giờ")),
        Column("tags", TAGS, aliases=("tag", "labels", "thẻ", "nhãn")),
        Column("fields", FIELDS, sticky=True, aliases=("attributes", "attribs")),
        Column("member_rating", whole(0, 5), secret=True),
        Column("phone", PHONE, aliases=PHONE_WORDS),
        text_consents.SMS_CONSENT,
    ),
    checks=(
        Check(
            "fields",
            "s.fields IS NOT NULL"
            f" AND (SELECT count(*) FROM jsonb_object_keys({{fields}})) > {tags.MAX_FIELDS}",
            N_("this person would have too many fields"),
        ),
    ),
    either=("id", "email"),
    opt_out_columns=("opt_out", "opt_out_at", "sms_consent"),
)

ACTIVITY = Activity(
    "activity",
    ("person_id", "type", "at"),
    (
        reference("person_id", "people"),
        one_of("type", "visit", "lesson", "purchase"),
        Column("at", MOMENT, sticky=True),
    ),
)
