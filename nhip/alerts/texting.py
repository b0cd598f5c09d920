"""Previews an alert's texts, queues them, and keeps those that wait in line with whom it concerns.

Texts for later wait in the outbox from the start. So they need no Temporal, and stop-all and a restore end
them as they end mail.
"""

from collections import Counter, defaultdict
from collections.abc import Collection, Mapping, Sequence
from datetime import datetime, timedelta
from typing import Annotated

from pydantic import BaseModel, Field

from nhip.alerts import public_words, store, wording
from nhip.alerts.public_words import Words
from nhip.alerts.readers import ChangedSession, Reader
from nhip.alerts.store import Alert, MarkKind
from nhip.base import languages
from nhip.base.db import Connection
from nhip.config import Config, placeholders
from nhip.runtime import Runtime
from nhip.sending import stop_all
from nhip.sending.outbox.rows import TEXT_JOBS, MailStatus
from nhip.sending.texts import consent, faults, jobs, numbers, segments
from nhip.sending.texts.failures import Failure

FOLLOWED_FOR = timedelta(hours=12)
NIGHT_BEGINS, NIGHT_ENDS = 21, 8

Batches = defaultdict[tuple[datetime, datetime], dict[str, str]]
"""Bodies by number, by when they expire and when they are due."""

TextAfterMinutes = Annotated[
    Annotated[int, Field(ge=0, le=240)] | None,
    Field(
        description="Where the school has texts: 0 texts everyone at once, and null nobody. "
        'More minutes text only those who have not pressed "Got it" by then.'
    ),
]


class Sample(BaseModel):
    language: str
    body: str = Field(description="The commonest of its sort. The days and the link are each reader's own.")
    segments: int
    numbers: int


class TextPreview(BaseModel):
    samples: list[Sample]
    numbers: int = Field(description="How many get a text.")
    segments: int = Field(description="Of all the texts together.")
    not_texted: dict[Failure, int] = Field(description="Further numbers, by why they get none.")
    without_number: int = Field(description="Learners and others for whom no adult's number is on record.")
    left_today: int = Field(description="How many more texts the daily limit lets go.")
    leaves_words_out: bool = Field(description="What was typed may name a child, or has a link.")
    morning_at: datetime | None = Field(
        description="It is night, and texts about a later day wait till then."
    )
    fault: Failure | None = Field(description="What keeps the school's texts from going now.")


def _by_number(readers: Sequence[Reader], now: datetime) -> dict[str, list[Reader]]:
    found = defaultdict(list)
    for reader in readers:
        if reader.number and reader.useful_until > now:
            found[reader.number].append(reader)
    return dict(found)


def _to_come(own: Sequence[Reader], now: datetime) -> list[ChangedSession]:
    return [each for reader in own for each in reader.sessions if each.span.ends_at > now]


def _sparing_sleep(config: Config, own: Sequence[Reader], at: datetime) -> datetime:
    """At night, a text about no class of the coming day waits for the morning."""
    local = at.astimezone(config.school.zone)
    day = local.date() + timedelta(days=local.hour >= NIGHT_BEGINS)
    first = min((each.day for each in _to_come(own, at)), default=day)
    return max(at, config.school.at(day, NIGHT_ENDS)) if first > day else at


def _body(
    runtime: Runtime, words: Mapping[str, Words], own: Sequence[Reader], now: datetime, *ids: int
) -> str:
    """`ids` are the alert's and the number's."""
    link = None if placeholders.in_links(runtime.config) else runtime.links.alert(ids[0], "text", ids[1])
    return wording.body(runtime.config, words, _to_come(own, now), own[0].locale, link)


async def preview(
    conn: Connection, runtime: Runtime, words: Mapping[str, Words], readers: Sequence[Reader], now: datetime
) -> TextPreview:
    config, wanted = runtime.config, _by_number(readers, now)
    obstacles = await consent.obstacles(conn, runtime, wanted)
    sorts = defaultdict[tuple[str, int], Counter[str]](Counter)
    leaves_words_out, last_at = False, now
    for own in (own for number, own in wanted.items() if not obstacles[number]):
        language = languages.base(own[0].locale or config.school.locale)
        change = min((each.change for each in _to_come(own, now)), default=0)
        sorts[language, change][_body(runtime, words, own, now, 0, 0)] += 1
        last_at = max(last_at, _sparing_sleep(config, own, now))
        typed = public_words.for_reader(config, words, own[0].locale)
        leaves_words_out |= bool(typed and not typed.fits_a_text)
    # Languages that the school does not write in read the same text.
    samples = dict[str, Sample]()
    for (language, _), bodies in sorted(sorts.items(), key=lambda sort: -sort[1].total()):
        [(body, _)] = bodies.most_common(1)
        blank = Sample(language=language, body=body, segments=segments.count(body).total, numbers=0)
        samples.setdefault(body, blank).numbers += bodies.total()
    fault = await faults.current(conn)
    return TextPreview(
        samples=list(samples.values()),
        numbers=sum(bodies.total() for bodies in sorts.values()),
        segments=sum(segments.count(body).total * n for each in sorts.values() for body, n in each.items()),
        not_texted=Counter(filter(None, obstacles.values())),
        without_number=len({r.stands_for for r in readers} - {r.stands_for for r in readers if r.number}),
        left_today=await jobs.left_today(conn, config, now),
        leaves_words_out=leaves_words_out,
        morning_at=last_at if last_at > now else None,
        fault=fault.failure if fault and fault.failure is not Failure.DAILY_LIMIT else None,
    )


async def may_have_had(conn: Connection, alert: Alert, now: datetime) -> set[str]:
    """The numbers whose text has gone, is going or is in doubt."""
    went = (MailStatus.SENT, MailStatus.SENDING, MailStatus.UNKNOWN)
    return {each.number for each in await jobs.read(conn, alert.job, now) if each.status in went}


async def ended(conn: Connection, alert: Alert, now: datetime) -> set[str]:
    """The numbers that get no further text of it. One that waits or was stopped can be replaced."""
    open_ = (MailStatus.WAITING, MailStatus.CANCELLED)
    return {each.number for each in await jobs.read(conn, alert.job, now) if each.status not in open_}


async def unseen(conn: Connection, alert: Alert, readers: Sequence[Reader]) -> list[Reader]:
    """Less the numbers of those who have pressed "Got it". A child's or a partner's press spares nobody."""
    seen = {mark.member for mark in await store.marks(conn, alert.id) if mark.kind is MarkKind.SEEN}
    spared = {each.number for each in readers if each.person_id in seen or each.address_id in seen}
    return [each for each in readers if not (each.number and each.number in spared)]


async def start(
    conn: Connection,
    runtime: Runtime,
    alert: Alert,
    readers: Sequence[Reader],
    now: datetime,
    *,
    after_minutes: int = 0,
    only_unseen: bool = False,
) -> int:
    """Queues a text for each number that has not had one, and returns how many. One that waits is replaced.

    The caller has checked the permission, and `stop_all.check_may_send`.
    """
    if not runtime.config.sms.provider:
        return 0
    at = now + timedelta(minutes=after_minutes)
    until = min(at + FOLLOWED_FOR, max((each.useful_until for each in readers), default=now))
    only_unseen |= after_minutes > 0
    alert = await store.plan_texts(conn, alert.id, at, until, await stop_all.latest(conn), only_unseen)
    await jobs.make_room(conn, alert.job)
    return await queue_missing(conn, runtime, alert, readers, now)


async def queue_missing(
    conn: Connection, runtime: Runtime, alert: Alert, readers: Sequence[Reader], now: datetime
) -> int:
    """Queues the texts of the numbers that have none in its job. The caller holds the alert's lock."""
    assert alert.text_at
    wanted = _by_number(await unseen(conn, alert, readers) if alert.only_unseen else readers, now)
    missing = wanted.keys() - {each.number for each in await jobs.read(conn, alert.job, now)}
    obstacles = await consent.obstacles(conn, runtime, missing)
    ids = await numbers.ensure(conn, runtime.secrets, [each for each in missing if not obstacles[each]])
    batches = Batches(dict)
    for number, number_id in ids.items():
        own = wanted[number]
        until = max(each.useful_until for each in own)
        # Nobody waits who has no mail to press in, or whose class would have begun by then.
        begins = min((each.span.starts_at for each in _to_come(own, now)), default=until)
        can_wait = any(each.can_be_mailed for each in own) and alert.text_at < begins
        at = _sparing_sleep(runtime.config, own, max(alert.text_at, now) if can_wait else now)
        batches[until, at][number] = _body(runtime, alert.words, own, now, alert.id, number_id)
    return await _queue(conn, runtime, alert.job, batches, now)


async def correct(
    conn: Connection, runtime: Runtime, alert: Alert, readers: Sequence[Reader], now: datetime
) -> None:
    """Texts how their sessions now stand to those of these readers who may have had the alert's text."""
    texted, batches = await may_have_had(conn, alert, now), Batches(dict)
    wanted = _by_number([each for each in readers if each.number in texted], now)
    for number, number_id in (await numbers.ensure(conn, runtime.secrets, wanted)).items():
        own = wanted[number]
        times = max(each.useful_until for each in own), _sparing_sleep(runtime.config, own, now)
        batches[times][number] = _body(runtime, {}, own, now, alert.id, number_id)
    await _queue(conn, runtime, jobs.correction_of(alert.job), batches, now)


async def _queue(conn: Connection, runtime: Runtime, job: str, batches: Batches, now: datetime) -> int:
    queued = 0
    for (until, at), bodies in sorted(batches.items()):
        queued += await jobs.queue(conn, runtime, job, bodies, now=now, useful_until=until, not_before=at)
    return queued


async def waiting(conn: Connection, alert: Alert, now: datetime) -> set[str]:
    return {each.number for each in await jobs.read(conn, alert.job, now) if each.is_under_way}


async def next_due(conn: Connection, alert: Alert, now: datetime) -> datetime:
    records = await jobs.read(conn, alert.job, now)
    return min((each.due_at or now for each in records if each.is_under_way), default=now)


async def cancel_unrelated(
    conn: Connection, alert: Alert, among: Collection[str], readers: Sequence[Reader], now: datetime
) -> None:
    """Stops the texts to those of these numbers that it no longer concerns."""
    if gone := {*among} - _by_number(readers, now).keys():
        await jobs.cancel(conn, alert.job, gone)


async def stop(conn: Connection, alert: Alert) -> int:
    """Ends its texts for good. Returns how many were waiting."""
    await store.get(conn, alert.id, lock=True)
    await store.end_following(conn, alert.id)
    await jobs.cancel_corrections(conn, alert.job)
    return await jobs.cancel(conn, alert.job)


async def with_waiting_texts(conn: Connection, now: datetime) -> list[Alert]:
    rows = await conn.fetch(
        """SELECT id FROM alerts a WHERE text_at IS NOT NULL AND $1 || job IN (
               SELECT job FROM outbox
               WHERE state = 'waiting' AND number_id IS NOT NULL AND useful_until > $2)""",
        TEXT_JOBS,
        now,
    )
    return [await store.get(conn, alert_id) for (alert_id,) in rows]
