"""A class list: a learner, their guardians and their classes on each row.

It has no table of its own. Its rows become people, courses, enrollments and guardians, under those entities'
rules. A blank cell clears nothing.
"""

from collections.abc import Mapping
from dataclasses import replace

from nhip.base.i18n import N_
from nhip.importing import family_matching
from nhip.school import address_rows, staging
from nhip.school.batch import Batch
from nhip.school.entities.base import Column, Entity
from nhip.school.entities.courses import COURSES, ENROLLMENTS, GUARDIANS
from nhip.school.entities.people import PEOPLE, PHONE_WORDS
from nhip.school.entities.values import BOOLEAN, EMAIL, LINE, PHONE

_LEARNER = ("name", "given_name", "email", "birth_date", "birth_year", "locale", "tags", "fields")
_GUARDIAN = {"name": LINE, "given_name": LINE, "email": EMAIL, "phone": PHONE, "sms_consent": BOOLEAN}
_NAME = """CASE WHEN NOT EXISTS (
    SELECT FROM people p WHERE p.id = s.id AND p.name <> s.name AND search_key(p.name) = lower(s.name)
                           AND lower(p.name) <> lower(s.name)) THEN s.name END"""
"""A list that was typed without accents takes none away."""
_GUARDIANS_NAME = """CASE WHEN NOT EXISTS (
    SELECT FROM people p WHERE p.id = s.id AND p.name <> s.name AND NOT (
        names_alike(p.name, s.name) AND name_key(p.name) <> name_key(s.name)
        AND cardinality(name_words(p.name)) = cardinality(name_words(s.name)))) THEN s.name END"""
"""A list corrects a guardian's spelling. It does not turn Joan Hill into "Mrs Hill" or "Mum"."""
_SORTS = ("learners", "parents", "courses", "enrollments", "guardians")
_ADDRESSES_IN_ROW = "{staged} s, unnest(ARRAY[s.email, guardian_email, guardian2_email]) AS e (email)"
_ADDRESSES_ON_RECORD = """{staged} s, LATERAL (
    SELECT a.email FROM people p JOIN addresses a ON a.id = p.address_id
    WHERE p.id = ANY(s.id || ARRAY(SELECT guardian_id FROM guardians
                                   WHERE learner_id = s.id AND status = 'active'))) AS e"""
"""Those of the learner who has the row's id, and of their guardians."""


class Families(Entity):
    def opt_out_in(self, row: Mapping[str, object], unread: Mapping[str, str]) -> object:
        return row.get("opt_out")

    async def resolve(self, batch: Batch) -> None:
        await _place_phones(batch)
        first, second = (_answer(whose) for whose in ("guardian", "guardian2"))
        await batch.conn.execute(
            f"""CREATE TEMP TABLE family_guardians AS
                    SELECT line * 2 + n AS place, line, g.name, g.given_name, g.email, g.phone,
                           g.sms_consent, g.is_asked, name_key(g.name), NULL::text AS id
                    FROM {batch.table} s,
                    LATERAL (VALUES (0, guardian_name, guardian_given_name, guardian_email, guardian_phone,
                                     {first}),
                                    (1, guardian2_name, guardian2_given_name, guardian2_email,
                                     guardian2_phone, {second}))
                        AS g (n, name, given_name, email, phone, sms_consent, is_asked)
                    WHERE coalesce(g.name, g.email, g.phone) IS NOT NULL;
                CREATE TEMP TABLE family_classes AS
                    SELECT row_number() OVER (ORDER BY line) AS place, line, trim(title) AS title,
                           NULL::text AS id
                    FROM {batch.table} s,
                    regexp_split_to_table(class, CASE WHEN caseless(class) IN (SELECT caseless(title)
                    FROM courses)
                                                      THEN ';' ELSE '[,;]' END) AS title
                    WHERE trim(title) <> '';
                ANALYZE family_guardians, family_classes"""
        )
        await _stop_mail(batch, _ADDRESSES_IN_ROW.format(staged=batch.table))
        await _refuse_others_ids(batch)
        await family_matching.find_all(batch)
        await family_matching.join_rows(batch, (*_LEARNER, "learner_phone"))
        await _join_answers(batch)
        await _stop_mail(batch, _ADDRESSES_ON_RECORD.format(staged=batch.table))

    async def write(self, batch: Batch) -> None:
        rows = f"JOIN {batch.table} USING (line)"
        await batch.warn(
            N_("Learners with no address of their own or of a guardian: %(count)s. See rows %(rows)s."),
            f"""SELECT min(line), min(name) FROM {batch.table} s
                WHERE NOT EXISTS (SELECT FROM guardians WHERE learner_id = s.id AND status = 'active')
                  AND NOT EXISTS (SELECT FROM people WHERE id = s.id AND address_id IS NOT NULL)
                GROUP BY id HAVING count(coalesce(email, guardian_email, guardian2_email)) = 0""",
        )
        parts = (
            (
                PEOPLE,
                {"id": "s.id", "phone": "s.learner_phone", "sms_consent": "s.sms_consent"}
                | {name: f"s.{name}" for name in _LEARNER}
                | {"name": _NAME},
                f"{batch.table} s",
            ),
            (
                PEOPLE,
                {"id": "s.id", "email": "s.email", "phone": "s.phone", "segment": "'account'"}
                | {"sms_consent": "s.sms_consent"}
                | {"name": _GUARDIANS_NAME, "given_name": _if_blank("name", "s.given_name")}
                # A child's mail goes to the guardians, so that is where a family's language counts.
                | {"locale": _if_blank("locale", f"{batch.table}.locale")},
                f"family_guardians s {rows}",
            ),
            (
                COURSES,
                {"id": "s.id", "slug": "s.id", "title": "s.title", "mode": "'offline'"},
                f"family_classes s {rows} WHERE s.id NOT IN (SELECT id FROM courses)",
            ),
            (
                ENROLLMENTS,
                {"person_id": f"{batch.table}.id", "course_id": "s.id", "status": "status"},
                f"family_classes s {rows}",
            ),
            (
                GUARDIANS,
                {"guardian_id": "s.id", "learner_id": f"{batch.table}.id"},
                f"family_guardians s {rows}",
            ),
        )
        # The office's yes for the whole list fills no blank cell, and is not for a child's own phone.
        blanks = {
            "learners": {"sms_consent": f"{self.given('sms_consent')} OR {_has_guardian(batch)}"},
            "parents": {"sms_consent": "s.is_asked"},
        }
        for sort, (entity, values, source) in zip(_SORTS, parts, strict=True):
            batch.report.add_part(
                sort, await staging.derive(batch, entity, values, source, blanks.get(sort, {}))
            )
        await batch.conn.execute("DROP TABLE family_guardians, family_classes")


def _if_blank(column: str, value: str) -> str:
    """SQL: the value, for a person who has none in the column."""
    return f"CASE WHEN (SELECT {column} FROM people WHERE id = s.id) IS NULL THEN {value} END"


async def _place_phones(batch: Batch) -> None:
    """A list's only phone is the guardian's, in the rows that name one."""
    theirs = f"NOT {FAMILIES.given('guardian_phone')} AND coalesce(guardian_name, guardian_email) IS NOT NULL"
    await batch.execute(
        f"""UPDATE {batch.table} s
            SET guardian_phone = CASE WHEN {theirs} THEN phone ELSE guardian_phone END,
                learner_phone = coalesce(learner_phone, CASE WHEN NOT ({theirs}) THEN phone END)
            WHERE phone IS NOT NULL"""
    )


def _answer(whose: str) -> str:
    """SQL for a guardian's answer about texts, or else the row's, and for whether either is given."""
    own = f"{whose}_sms_consent"
    return f"coalesce({own}, s.sms_consent), {FAMILIES.given(own)} OR {FAMILIES.given('sms_consent')}"


def _has_guardian(batch: Batch) -> str:
    """SQL: whether any row of the learner `s` names one."""
    return f"s.id IN (SELECT r.id FROM {batch.table} r JOIN family_guardians USING (line))"


async def _join_answers(batch: Batch) -> None:
    """A row's answer is the learner's only if they have no guardian. Of several rows, a no counts."""
    await batch.execute(
        f"""UPDATE {batch.table} s SET sms_consent = NULL
            WHERE sms_consent IS NOT NULL AND {_has_guardian(batch)}"""
    )
    for table in (batch.table, "family_guardians"):
        await batch.execute(
            f"""UPDATE {table} s SET sms_consent = joined.answer
                FROM (SELECT id, bool_and(sms_consent) AS answer FROM {table} GROUP BY id) AS joined
                WHERE joined.id = s.id AND joined.answer IS DISTINCT FROM s.sms_consent"""
        )


async def _stop_mail(batch: Batch, addresses: str) -> None:
    """Opts out the addresses of the rows that say no. A no is the whole family's."""
    wishes = replace(batch, table="family_wishes")
    if await batch.execute(
        f"""CREATE TEMP TABLE {wishes.table} AS
            SELECT e.email COLLATE "C" AS email, opt_out, NULL::bigint AS address_id
            FROM {addresses} WHERE opt_out IS NOT NULL AND e.email IS NOT NULL"""
    ):
        await address_rows.ensure(wishes)
        await address_rows.opt_out(
            wishes, f"SELECT address_id, opt_out, NULL::timestamptz FROM {wishes.table}"
        )
    await staging.drop(wishes)


async def _refuse_others_ids(batch: Batch) -> None:
    """Refuses a row whose id is someone's who has neither its name, its birth date nor one of its addresses.

    Two lists often both count from 1. The child would take over a stranger's record, address and all.
    """
    theirs = _ADDRESSES_ON_RECORD.format(staged="(SELECT p.id)")
    await batch.reject(
        "id",
        N_('"%(id)s" is the id of %(name)s; give this learner another, or leave the column out'),
        f"""SELECT line, id, p.name FROM {batch.table} r JOIN people p USING (id)
            WHERE NOT names_alike(p.name, r.name) AND (p.birth_date = r.birth_date) IS NOT true
              AND NOT EXISTS (SELECT FROM merged_people
                              WHERE old_id = former_id AND names_alike(name, r.name))
              AND NOT EXISTS (SELECT FROM {theirs}
                              WHERE e.email IN (r.email, guardian_email, guardian2_email))""",
    )


def _guardian(name: str) -> tuple[Column, ...]:
    """`guardian_headings` knows the ways in which lists head these."""
    return tuple(Column(f"{name}_{held}", kind) for held, kind in _GUARDIAN.items())


_LEARNERS_PHONE = tuple(
    order.format(owner, word)
    for order in ("{0} {1}", "{0}'s {1}", "{1} {0}", "{1} của {0}")
    for owner in ("student", "child", "learner", "pupil", "học sinh", "học viên", "hs")
    for word in PHONE_WORDS
)
_PUPIL = ("student", "student name", "child", "child's name", "child name", "learner", "pupil")
_HOC_SINH = (
    "học sinh",
    "học viên",
    "họ tên học sinh",
    "họ và tên học sinh",
    "tên học sinh",
    "họ tên học viên",
)

FAMILIES = Families(
    "families",
    ("line",),
    (
        replace(PEOPLE.column("id"), aliases=("student_id", "mã hs", "mã học sinh", "mã học viên")),
        Column("name", LINE, required=True, aliases=(*PEOPLE.column("name").aliases, *_PUPIL, *_HOC_SINH)),
        *(PEOPLE.column(name) for name in _LEARNER[1:]),
        Column("class", LINE, aliases=("classes", "course", "courses", "lớp", "lớp học", "khoá học")),
        ENROLLMENTS.column("status"),
        *_guardian("guardian"),
        *_guardian("guardian2"),
        PEOPLE.column("opt_out"),
        PEOPLE.column("phone"),
        Column("learner_phone", PHONE, aliases=_LEARNERS_PHONE),
        PEOPLE.column("sms_consent"),
    ),
    opt_out_columns=("opt_out", "sms_consent", "guardian_sms_consent", "guardian2_sms_consent"),
    in_calendar=True,
)
