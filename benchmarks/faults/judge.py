"""Holds a run against the promises. Each function yields the breaches of one."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from datetime import date, timedelta

from benchmarks.faults import order, post_judge, text_judge, timeliness
from benchmarks.faults.record import FAMILY, PARENT, Mail, Record

DAY = timedelta(hours=24)
WENT = ("sent", "unknown")
UNEXPLAINED = "no fault"


def violations(record: Record) -> list[str]:
    promises = (
        *(_one_a_day, _reviewed, _under_the_cap, _bans_hold, _rows_agree, _doubt_is_bounded, _all_goes),
        *(
            _notices_go_once,
            _notice_rows_agree,
            _campaigns_are_approved,
            order.violations,
            post_judge.violations,
            text_judge.violations,
            timeliness.violations,
        ),
    )
    return [*record.surprises, *(breach for promise in promises for breach in promise(record))]


def members_mail(record: Record) -> list[Mail]:
    """Their engagement mail, which is all but the notices, closures and posts."""
    return [
        mail
        for mail in record.mails
        if mail.to not in record.reviewers
        and mail.subject not in record.jobs
        and not mail.to.startswith((FAMILY, PARENT))
    ]


def _one_a_day(record: Record) -> Iterator[str]:
    for (to, day), count in Counter((mail.to, mail.at.date()) for mail in members_mail(record)).items():
        if count > 1:
            yield f"duplicate: {to} got {count} mails on {day}"


def _reviewed(record: Record) -> Iterator[str]:
    first_seen = {}
    for mail in reversed(record.mails):
        about = mail.at.date() + DAY
        if mail.to in record.reviewers and mail.moment > record.replans.get(about, -1):
            first_seen[about, mail.to, mail.kind] = mail.at
    for mail in members_mail(record):
        if mail.subject in record.revisions:
            continue
        needed = [(mail.at.date(), to, kind) for to in record.reviewers for kind in (mail.kind, None)]
        if any(mail.at - first_seen.get(key, mail.at) < DAY for key in needed):
            yield f"unreviewed: {mail.kind} to {mail.to} at {mail.at}"


def _under_the_cap(record: Record) -> Iterator[str]:
    for day, count in Counter(mail.at.date() for mail in members_mail(record)).items():
        if count > record.caps.get(day, 0):
            yield f"over the cap: {count} mails on {day}"


def _bans_hold(record: Record) -> Iterator[str]:
    mails: defaultdict[str | None, list[Mail]] = defaultdict(list)
    for mail in members_mail(record):
        mails[None].append(mail)
        mails[mail.to].append(mail)
    for ban in record.bans:
        for mail in mails[ban.address]:
            covered = ban.kind in (None, mail.kind)
            during = ban.since < mail.moment and (ban.until is None or mail.moment < ban.until)
            if covered and during and mail.delivery not in ban.claimed_before:
                yield f"after {'an opt-out' if ban.address else 'a hold'}: {mail.kind} to {mail.to}"


def _rows_agree(record: Record) -> Iterator[str]:
    received = {(mail.at.date(), mail.to, mail.delivery) for mail in members_mail(record)}
    rows = {(row.day, row.email, row.delivery): row.status for row in record.rows}
    for key in received:
        if rows.get(key) not in WENT:
            yield f"unrecorded: the server has a mail to {key[1]} on {key[0]}, whose row is {rows.get(key)}"
    for key, status in rows.items():
        if status == "sent" and key not in received:
            yield f"never arrived: the row of {key[1]} on {key[0]} says sent"


def unknown_by_crash(record: Record) -> Iterator[tuple[str, int, int]]:
    """(cause, unknown rows, the most allowed). A row counts against the first fault that can explain it."""
    left = {
        row.delivery
        for row in (*record.rows, *record.notice_rows, *record.closure_rows)
        if row.status == "unknown"
    } | {doubt.delivery for doubt in record.doubts}
    yield "the relay gave no reply", len(left & record.unanswered), len(record.unanswered)
    left -= record.unanswered
    for crash in record.crashes:
        yield crash.cause, len(left & crash.in_doubt), crash.connections
        left -= crash.in_doubt
    yield UNEXPLAINED, len(left), 0


def _doubt_is_bounded(record: Record) -> Iterator[str]:
    for cause, count, allowed in unknown_by_crash(record):
        if count > allowed:
            yield f"too much doubt: {cause} left {count} rows unknown, of {allowed} allowed"


def _all_goes(record: Record) -> Iterator[str]:
    opted_out = {ban.address for ban in record.bans}
    places_used: defaultdict[date, int] = defaultdict(int)
    # A day that was planned while a campaign held the day before can repeat the mail that got its place back.
    repeats = {
        (row.day + DAY, row.email, row.kind)
        for row in record.rows
        if row.status in WENT and (row.day, row.email) in record.given_back
    }
    for row in record.rows:
        is_repeat = row.reason == "gap" and (row.day, row.email, row.kind) in repeats
        if row.status in WENT or is_repeat or (row.reason == "opted_out" and row.email in opted_out):
            places_used[row.day] += 1
        elif row.status != "over_cap":
            yield f"left out: the row of {row.email} on {row.day} ended {row.status} ({row.reason})"
    # Every day has more members with mail than places for them.
    for day, cap in record.caps.items():
        if places_used[day] < cap:
            yield f"left out: only {places_used[day]} of the {cap} places of {day} were used"


def _notices_go_once(record: Record) -> Iterator[str]:
    mails = [mail for mail in record.mails if mail.subject in record.jobs]
    for (name, to), count in Counter((mail.subject, mail.to) for mail in mails).items():
        if count > 1:
            yield f"duplicate: {to} got {name} {count} times"
    for mail in mails:
        job = record.jobs[mail.subject]
        if (
            job.cancelled is not None
            and job.cancelled < mail.moment
            and mail.delivery not in job.claimed_before
        ):
            yield f"after a cancellation: {mail.subject} to {mail.to}"


def _notice_rows_agree(record: Record) -> Iterator[str]:
    received = {
        (mail.subject, mail.to, mail.delivery) for mail in record.mails if mail.subject in record.jobs
    }
    rows = {(row.job, row.email, row.delivery): row.status for row in record.notice_rows}
    for key in received:
        if rows.get(key) not in WENT:
            yield f"unrecorded: the server has {key[0]} to {key[1]}, whose row is {rows.get(key)}"
    for key, status in rows.items():
        if status == "sent" and key not in received:
            yield f"never arrived: the row of {key[0]} to {key[1]} says sent"
        is_excused = status == "cancelled" and record.jobs[key[0]].cancelled is not None
        if status not in WENT and not is_excused:
            yield f"left out: {key[0]} to {key[1]} ended {status}"
    queued = Counter(row.job for row in record.notice_rows)
    for name, job in record.jobs.items():
        if queued[name] != job.recipients:
            yield f"left out: {name} has {queued[name]} rows for {job.recipients} recipients"


def _campaigns_are_approved(record: Record) -> Iterator[str]:
    mails = [mail for mail in members_mail(record) if mail.subject in record.revisions]
    for (kind, to), count in Counter((mail.kind, mail.to) for mail in mails).items():
        if count > 1:
            yield f"duplicate: {to} got {kind} {count} times"
    for mail in mails:
        revision = record.revisions[mail.subject]
        if revision.approved is None or mail.moment < revision.approved:
            yield f"unapproved: {mail.subject} to {mail.to}"
        has_ended = revision.ended is not None and revision.ended < mail.moment
        if has_ended and mail.delivery not in revision.claimed_before:
            yield f"after an edit or a cancellation: {mail.subject} to {mail.to}"
