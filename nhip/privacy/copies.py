"""Strikes an erased person's name and addresses from rows that are not theirs."""

import re
from dataclasses import replace
from datetime import datetime

from nhip.access import submissions
from nhip.base.db import Connection
from nhip.campaigns import changes, plan_rows
from nhip.daily.tables import decisions, plan_items, plan_kinds, plan_shards
from nhip.importing import uploads
from nhip.kinds.campaigns import store as campaigns
from nhip.kinds.campaigns.model import kind_name
from nhip.mail import wording
from nhip.mail.writing import NOTICE
from nhip.privacy.subjects import Subject
from nhip.school import hand_edits, journal
from nhip.sending import outbox
from nhip.sending.outbox import copies, texts

# What an operator typed, and what an error quoted: the table, the column and its type.
FREE_TEXT = (
    ("absences", "note", "text"),
    ("alert_marks", "actor", "text"),
    ("alerts", "words", "jsonb"),
    ("answers", "entered_by", "text"),
    ("answers", "note", "text"),
    ("answers", "shown", "jsonb"),
    ("answers", "typed_name", "text"),
    ("answers", "withdrawn_by", "text"),
    ("audit_log", "subject", "text"),
    ("audit_log", "detail", "jsonb"),
    ("audit_log", "before", "jsonb"),
    ("audit_log", "after", "jsonb"),
    ("calendar_revisions", "message", "text"),
    ("calendar_revisions", "translations", "jsonb"),
    ("calendar_sources", "name", "text"),
    ("campaign_reviews", "sample_error", "text"),
    ("closures", "message", "text"),
    ("closures", "translations", "jsonb"),
    ("files", "title", "text"),
    ("imports", "files", "jsonb"),
    ("notice_drafts", "ask", "jsonb"),
    ("notice_drafts", "audience", "jsonb"),
    ("notice_drafts", "author", "text"),
    ("notice_drafts", "texts", "jsonb"),
    ("notices", "about", "text"),
    ("notices", "ask", "jsonb"),
    ("notices", "audience", "jsonb"),
    ("notices", "group_rule", "jsonb"),
    ("merged_courses", "dropped", "jsonb"),
    ("merged_sessions", "dropped", "jsonb"),
    ("notices", "sent_by", "text"),
    ("notices", "writing", "jsonb"),
    ("people", "file_values", "jsonb"),
    ("plan_holds", "reason", "text"),
    ("plan_kinds", "preview_error", "text"),
    ("plan_runs", "error", "text"),
    ("plan_runs", "dispatch_error", "text"),
    ("plan_runs", "stats", "jsonb"),
    ("text_consents", "actor", "text"),
    ("wording_revisions", "saved_by", "text"),
)
# A private lesson's title names its learner to the mentor, and its mentor to the family.
_LESSON_MAILS = ("session_notice", "timetable_notice", "class_reminder")
# A name of one word is as likely to be any other word, and other punctuation could be the JSON's own.
_FULL_NAME = re.compile(r"[\w.'-]+(?: [\w.'-]+)+")


async def scrub(conn: Connection, subject: Subject, *, now: datetime) -> None:
    """Call it while their own rows are still there."""
    guardians = await conn.fetch(
        """SELECT p.address_id FROM guardians g JOIN people p ON p.id = g.guardian_id
           WHERE g.learner_id = ANY($1) AND p.address_id IS NOT NULL""",
        list(subject.people),
    )
    told = [*subject.addresses, *subject.shared, *(row[0] for row in guardians)]
    merged = await conn.fetch(
        "SELECT old_id, name FROM merged_people WHERE person_id = ANY($1)", list(subject.people)
    )
    subject = replace(subject, people={row["old_id"]: row["name"] for row in merged} | subject.people)
    await _scrub_plans(conn, subject, told)
    await submissions.forget_naming(conn, subject.people)
    await outbox.cancel_naming(conn, told, [name for name in subject.people.values() if name], now)
    await conn.execute(
        """UPDATE audit_log SET detail = detail - 'note'
           WHERE subject IN (SELECT public_id::text FROM addresses WHERE id = ANY($1))""",
        list(subject.addresses),
    )
    await conn.execute(
        """UPDATE audit_log SET before = '{}', after = '{}'
           WHERE action LIKE 'person.%' AND subject = ANY($1)""",
        list(subject.people),
    )
    await journal.forget(conn, [*subject.people, *subject.addresses.values()])
    await hand_edits.forget_mentors(conn, subject.people)
    await uploads.discard_all(conn)
    names = [name for name in subject.people.values() if name and _FULL_NAME.fullmatch(name)]
    whole = None
    phones = await conn.fetch(
        "SELECT phone FROM people WHERE id = ANY($1) AND phone IS NOT NULL", list(subject.people)
    )
    if traces := [*subject.addresses.values(), *names, *(phone for (phone,) in phones)]:
        # In JSON's text, a line starts after a backslash and an n.
        whole = rf"(?:(?<=\\n)|(?<![\w.+\\-]))(?:{'|'.join(map(re.escape, traces))})(?![\w-]|\.\w)"
        await _forget_campaign_subjects(conn, whole)
        await campaigns.redact(conn, whole, now=now)
        for template in (NOTICE, texts.TEMPLATE, changes.TEMPLATE, *_LESSON_MAILS):
            await copies.redact(conn, template, whole)
        await wording.redact(conn, whole)
        for table, column, sql_type in FREE_TEXT:
            await conn.execute(
                f"""UPDATE {table}
                    SET {column} = regexp_replace({column}::text, $1, 'erased', 'gi')::{sql_type}
                    WHERE {column}::text ~* $1""",
                whole,
            )
    await _forget_sent(conn, told, whole)


async def _forget_campaign_subjects(conn: Connection, pattern: str) -> None:
    query = "SELECT DISTINCT campaign_id FROM campaign_revisions WHERE content::text ~* $1"
    await plan_items.forget_subjects(
        conn, [], [kind_name(row[0]) for row in await conn.fetch(query, pattern)]
    )


async def _forget_sent(conn: Connection, told: list[int], pattern: str | None) -> None:
    """A title can name a child in any way, so nothing that their household was sent stays readable."""
    former = await conn.fetch(
        """SELECT f.address_id FROM former_addresses f JOIN people p ON p.id = f.person_id
           WHERE p.address_id = ANY($1)""",
        told,
    )
    address_ids = [*told, *(row[0] for row in former)]
    await plan_items.forget_subjects(conn, address_ids, [])
    await copies.forget(conn, address_ids, pattern)


async def _scrub_plans(conn: Connection, subject: Subject, told: list[int]) -> None:
    """`told` are the addresses whose mail may be about them."""
    await plan_kinds.forget_subjects(conn, told)
    # A plan that is being made has its own copy of the audience. It fails, and the next tick makes it again.
    await plan_shards.delete_holding(conn, told)
    await plan_rows.forget_displaced(conn, of=told)
    # Left planned, a mail with no data would fail its check, and hold up all others of its kind.
    await plan_items.invalidate(conn, await decisions.empty_naming(conn, told, subject.people))
