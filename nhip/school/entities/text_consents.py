"""The column `sms_consent` of people, whose answers are stored with their number and not with the person.

A yes or a no is recorded. A blank says nothing. With no such column, the office may answer for the list.
"""

from nhip.base.i18n import N_
from nhip.school import journal
from nhip.school.batch import Batch
from nhip.school.entities.base import Column
from nhip.school.entities.values import BOOLEAN
from nhip.sending.texts import consent

SMS_CONSENT = Column(
    "sms_consent",
    BOOLEAN,
    sticky=True,
    yes_is_for="phone",
    aliases=(
        *("text consent", "consent to texts", "sms opt in", "text opt in", "ok to text"),
        *("đồng ý nhận sms", "đồng ý nhận tin nhắn", "acepta sms", "consentimiento sms"),
    ),
)
_IS_STOPPED = "p.phone IN (SELECT number FROM phone_numbers WHERE is_stopped AND number IS NOT NULL)"
EXPORTED = f"CASE WHEN {_IS_STOPPED} THEN false ELSE {consent.GRANTED('p')} END"
"""SQL for a row `p` of people. A STOP reads as a no, so that it holds wherever the file goes."""


async def answer_for_list(batch: Batch, has_column: str) -> None:
    """Says yes for each number in the rows, unless a no is on record for it."""
    await batch.execute(
        f"""UPDATE {batch.table} s SET sms_consent = true
            WHERE NOT ({has_column}) AND s.phone IS NOT NULL AND s.phone NOT IN (
                SELECT p.phone FROM people p WHERE NOT {consent.GRANTED("p")})"""
    )


async def record(batch: Batch, unchanged: set[str]) -> None:
    """Call it once the people are written. Those among `unchanged` whose answer is new count as changed."""
    # The no that an export has for a STOP must not outlast her START.
    rows = await batch.conn.fetch(
        f"""SELECT id, s.sms_consent FROM {batch.table} s JOIN people p USING (id)
            WHERE s.sms_consent IS NOT NULL AND p.phone IS NOT NULL AND (s.sms_consent OR NOT {_IS_STOPPED})
              AND (NOT s.sms_consent OR coalesce(s.phone = p.phone, true))"""
    )
    answers = {row["id"]: row["sms_consent"] for row in rows}
    await journal.second_answers(batch.conn, batch.import_id, answers)
    batch.report.changed += await _write(batch, {id: answers[id] for id in answers.keys() & unchanged})
    await _write(batch, {id: answers[id] for id in answers.keys() - unchanged})
    yes = f"SELECT line, p.name FROM {batch.table} s JOIN people p USING (id) WHERE s.sms_consent"
    await batch.warn(
        N_("People with a yes to texts and no phone number: %(count)s. See rows %(rows)s."),
        f"{yes} AND p.phone IS NULL",
    )
    await batch.warn(
        N_(
            "People whose earlier no to texts stands, though the file says yes: %(count)s. See rows %(rows)s."
        ),
        f"{yes} AND NOT {EXPORTED}",
    )


async def rescue_noes(batch: Batch) -> None:
    """Records the noes of the rows that were skipped. A bad date elsewhere in a row must not cancel one."""
    rows = await batch.conn.fetch(
        f"""WITH no AS (SELECT * FROM unnest($1::bigint[], $2::text[], $3::text[]) AS no (line, id, phone)
                        WHERE NOT EXISTS (SELECT FROM {batch.table} s WHERE s.line = no.line))
            SELECT id FROM people p WHERE (id IN (SELECT id FROM no) OR phone IN (SELECT phone FROM no))
                                      AND NOT {_IS_STOPPED}""",
        *zip(*batch.noes_to_texts, strict=True),
    )
    answers = {row["id"]: False for row in rows}
    await journal.second_answers(batch.conn, batch.import_id, answers)
    await _write(batch, answers)


async def _write(batch: Batch, answers: dict[str, bool]) -> int:
    return await consent.record(
        batch.conn, batch.secrets, answers, consent.Source.IMPORT, actor=batch.actor, now=batch.now
    )
