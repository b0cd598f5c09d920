"""Finds or makes a batch's addresses, and applies its opt-outs. Nothing here ever lifts an opt-out."""

from nhip.access import staff
from nhip.base import addresses
from nhip.base.i18n import N_
from nhip.calendar import class_reminders
from nhip.members.preferences import change_log
from nhip.members.preferences.moves import SUCCESSORS
from nhip.notices import at_once
from nhip.school import journal
from nhip.school.batch import Batch
from nhip.sending import ledger

HASHED_AT_ONCE = 20_000


async def ensure(batch: Batch, which: str = "true") -> None:
    """Sets `address_id` on the staged rows that have an email and meet the condition."""
    unknown = f"""SELECT DISTINCT s.email FROM {batch.table} s WHERE s.email IS NOT NULL AND {which}
                  AND NOT EXISTS (SELECT FROM addresses a WHERE a.email = s.email)"""
    if await batch.conn.fetchval("SELECT EXISTS (SELECT FROM addresses WHERE email_hash IS NOT NULL)"):
        await _recognise_erased(batch, unknown)
    added = await addresses.add_all(batch.conn, unknown)
    await batch.analyse("addresses", added)
    await find(batch, which)


async def find(batch: Batch, which: str = "true") -> None:
    found = await batch.execute(
        f"UPDATE {batch.table} s SET address_id = a.id FROM addresses a WHERE a.email = s.email AND {which}"
    )
    await batch.analyse(f"{batch.table} (address_id)", found)


async def _recognise_erased(batch: Batch, unknown: str) -> None:
    """Gives an erased address its old row back. The key stays out of the database, so Python hashes."""
    recognised = 0
    await batch.conn.execute(f"DECLARE unknown NO SCROLL CURSOR FOR {unknown}")
    while rows := await batch.conn.fetch(f"FETCH {HASHED_AT_ONCE} FROM unknown"):
        emails = [row["email"] for row in rows]
        recognised += await addresses.restore_erased(batch.conn, batch.secrets.address_key, emails)
    await batch.conn.execute("CLOSE unknown")
    if recognised:
        batch.report.warn(
            N_(
                "Addresses that had been erased are back: %(count)s. They stay opted out."
                " Remove them from the source, then erase them again."
            ),
            count=recognised,
        )


async def opt_out(batch: Batch, wishes: str) -> int:
    """Applies the query's (address_id, reason, at), and returns how many of them were news."""
    await batch.conn.execute(
        f"CREATE TEMP TABLE wishes AS SELECT * FROM ({wishes}) AS w (address_id, reason, at); ANALYZE wishes"
    )
    await drop_outdated(batch, "wishes", "true", "w.reason")
    await _drop_bounces_of_staff(batch)
    leaving = "SELECT * FROM wishes WHERE reason <> 'bounce'"
    # A list from another tool may know someone by the address that they had then.
    await _unsubscribe(
        batch,
        f"""SELECT m.new AS address_id, 'unsubscribed'::text AS reason, w.at
            FROM ({leaving}) w JOIN ({SUCCESSORS}) m ON m.old = w.address_id
            JOIN addresses o ON o.id = m.old WHERE o.unsubscribed_at IS NULL""",
    )
    unsubscribed = await _unsubscribe(batch, leaving)
    suppressed = await _stop(batch, "SELECT * FROM wishes WHERE reason = 'bounce'", "suppressed_at")
    await batch.conn.execute("DROP TABLE wishes")
    return unsubscribed + suppressed


async def _drop_bounces_of_staff(batch: Batch) -> None:
    """A suppressed colleague would get no sample, digest or alarm, and the day's mail waits for those."""
    dropped = await batch.conn.fetch(
        """DELETE FROM wishes w USING addresses a
           WHERE a.id = w.address_id AND w.reason = 'bounce' AND a.email = ANY($1) RETURNING a.email""",
        await staff.emails(batch.conn, batch.config),
    )
    if dropped:
        batch.report.warn(
            N_("These have a role in the console, so they are not marked as bounced: %(emails)s."),
            emails=", ".join(sorted({email for (email,) in dropped})),
        )


async def drop_outdated(batch: Batch, table: str, which: str, reason: str) -> None:
    """Drops a file's opt-outs, `w`, that have been taken back since.

    A dated one is outdated if it is older than the return. An undated one is if the same list brought it
    before. A program's opt-out is news whenever it comes.
    """
    if batch.import_id is None:
        return
    dropped = await batch.execute(
        f"""DELETE FROM {table} w USING addresses a, preference_changes c
            WHERE {which} AND a.id = w.address_id AND c.address_id = a.id
              AND CASE {reason} WHEN 'bounce' THEN a.suppressed_at ELSE a.unsubscribed_at END IS NULL
              AND (c.source = 'import' AND (c.change ->> 'opt_out' = 'bounce') = ({reason} = 'bounce')
                   AND coalesce(w.at <= c.at, NOT c.change ? 'import' OR (c.change ->> 'import')::bigint IN (
                       SELECT id FROM imports WHERE marks && (SELECT marks FROM imports WHERE id = $1)))
                   OR {reason} <> 'bounce' AND c.change -> 'unsubscribed_at' = 'null'
                   AND w.at < c.at - interval '1 day')""",
        batch.import_id,
    )
    if dropped:
        batch.report.warn(
            N_(
                "Opt-outs that were taken back after this list first had them, and are not applied again:"
                " %(count)s. If one is new, give it today's date, or stop the mail on that person's page."
            ),
            count=dropped,
        )


async def _unsubscribe(batch: Batch, wishes: str) -> int:
    return await _stop(batch, wishes, "unsubscribed_at")


async def _stop(batch: Batch, wishes: str, column: addresses.Stop) -> int:
    await journal.second(batch.conn, batch.import_id, column, f"SELECT address_id FROM ({wishes}) w")
    stopped = await addresses.stop_all(batch.conn, wishes, column, batch.now)
    for reason, ids in stopped.items():
        await change_log.record_imported(batch.conn, batch.config, ids, reason, batch.import_id, batch.now)
    count = sum(map(len, stopped.values()))
    batch.report.opted_out += count
    return count


async def remember_former(batch: Batch, pairs: str) -> None:
    """Records each (person id, address id) as an address that the person has left."""
    await batch.execute(
        f"""INSERT INTO former_addresses SELECT DISTINCT *, $1::timestamptz
            FROM ({pairs}) AS pairs (person, address)
            ON CONFLICT (person_id, address_id) DO UPDATE SET left_at = excluded.left_at""",
        batch.now,
    )


async def carry(batch: Batch, moves: str) -> None:
    """For each (old, new) pair of address ids, makes the new address at most as mailable as the old.

    A bounce is about the mailbox and stays behind. A consent was given for the old address and stays too.
    """
    pairs = f"({moves}) AS move (old, new) JOIN addresses o ON o.id = move.old"
    await _unsubscribe(
        batch,
        f"""SELECT new AS address_id, 'unsubscribed'::text AS reason, o.unsubscribed_at AS at FROM {pairs}
            WHERE o.unsubscribed_at IS NOT NULL OR o.cadence = 'none' OR NOT o.reconnect_answer""",
    )
    await addresses.inherit_limits(batch.conn, moves)
    await class_reminders.carry_opt_outs(batch.conn, moves)
    await at_once.carry(batch.conn, moves)
    # She has read these already, whichever mailbox they went to.
    await ledger.add_refs(
        batch.conn,
        f"""SELECT new, kind, ref, day FROM {pairs} JOIN sent_refs r ON r.address_id = old
            WHERE NOT EXISTS (SELECT FROM people p WHERE p.address_id = new)""",
    )
