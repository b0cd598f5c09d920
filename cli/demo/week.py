"""What the music school's teachers and families do on each day of its week, each with their own rights."""

from datetime import date, datetime, timedelta
from random import Random

from cli.demo.story import ACTOR
from nhip.access import mentors
from nhip.base.db import Connection
from nhip.base.permissions import Scope
from nhip.calendar import slot_letters
from nhip.calendar.absences import marking
from nhip.demo import lakeside
from nhip.demo.lakeside import posts
from nhip.mail.writing import WrittenText
from nhip.notices import sending
from nhip.notices.audience import Audience
from nhip.notices.questions import answering, standings
from nhip.notices.questions import store as questions
from nhip.notices.questions.answers import Reply
from nhip.notices.questions.ask import Ask
from nhip.runtime import Runtime
from nhip.school.slots import booking, families, offers

DAYS = 7
SHARE_ANSWERING_A_DAY = 0.3
CONFERENCE_DAY = timedelta(days=5)
BOOKED_SLOTS = 4


async def play_day(runtime: Runtime, day: date, last: date) -> None:
    async with runtime.pool.acquire() as conn, conn.transaction():
        now = await runtime.clock.now(conn)
        await _answer(runtime, conn, now)
        if day == last:
            await _mark_absences(runtime, conn, now)
    for post in posts.read():
        if last + timedelta(post.day) == day:
            await _write(runtime, post, last)


async def _write(runtime: Runtime, post: posts.Post, last: date) -> None:
    async with runtime.pool.acquire() as conn:
        mentor_id, address_id, email = await _person(conn, post.teacher)
        scope = await mentors.scope_at(conn, runtime.config, address_id, email, await runtime.clock.now(conn))
        assert scope
        to = await _audience(conn, post, mentor_id)
    if post.offers_slots:
        await _offer_slots(runtime, scope, mentor_id, last + CONFERENCE_DAY)
    body = post.body.replace("{slots}", runtime.config.school.public_url + slot_letters.PAGE)
    texts, ask = {"en": WrittenText(subject=post.subject, body=body)}, None
    if post.question:
        ask = Ask(question=post.question, choices=post.choices, by=last + timedelta(post.by))
    await sending.send(runtime, to, texts, post.subject, scope, despite_stop=False, ask=ask, as_post=True)


async def _person(conn: Connection, name: str) -> tuple[str, int, str]:
    [row] = await conn.fetch(
        "SELECT p.id, a.id, email FROM people p LEFT JOIN addresses a ON a.id = address_id WHERE name = $1",
        name,
    )
    return row[0], row[1], row[2]


async def _audience(conn: Connection, post: posts.Post, mentor_id: str) -> Audience:
    if post.course:
        return Audience(course_id=await conn.fetchval("SELECT id FROM courses WHERE title = $1", post.course))
    if post.student:
        return Audience(learner_id=(await _person(conn, post.student))[0])
    return Audience(mentor_id=mentor_id)


async def _offer_slots(runtime: Runtime, scope: Scope, mentor_id: str, day: date) -> None:
    """Some families book every second one. The demo's parent has yet to."""
    stretch = {"date": day, "start_time": "17:00", "end_time": "21:00", "minutes": 15, "venue": "Studio 1"}
    offered = await offers.offer(runtime, scope, offers.Offer.model_validate(stretch))
    async with runtime.pool.acquire() as conn:
        ties = await families.of_mentors(conn, [mentor_id])
        hers = await families.at_address(conn, await _parent(conn))
    others = {tie.learner_id: tie for tie in ties if tie.booker_id not in hers}
    for slot, tie in zip(offered.slots[::2][:BOOKED_SLOTS], others.values(), strict=False):
        pick = booking.Pick(slot_id=slot.id, learner_id=tie.learner_id)
        await booking.book(runtime, ACTOR, [tie.booker_id], [pick])


async def _parent(conn: Connection) -> int:
    address_id: int = await conn.fetchval("SELECT id FROM addresses WHERE email = $1", lakeside.PARENT)
    return address_id


async def _answer(runtime: Runtime, conn: Connection, now: datetime) -> None:
    school, parent = runtime.config.school, await _parent(conn)
    today, her_answers = school.day_of(now), {post.question: post.answer for post in posts.read()}
    for question, learners in await standings.of(conn, await questions.since(conn, today, None), today):
        for learner in (each for each in learners if not each.counted):
            mood = Random(f"{learner.name} {question.notice_id} {(question.last_day - today).days}")
            signer = next((each for each in learner.signers if each.address_id in learner.address_ids), None)
            if parent in learner.address_ids:
                choice = her_answers[question.words(school, "en").question]
            else:
                # Most take the first choice.
                choices = [question.choices[0]] * 3 + [*question.choices]
                choice = mood.choice(choices) if mood.random() < SHARE_ANSWERING_A_DAY else None
            if choice and signer and signer.address_id and signer.name:
                replies = [Reply(learner_id=learner.learner_id, choice=choice)]
                given = question.notice_id, signer.address_id, replies, now
                await answering.answer(conn, school, *given, locale="en", typed_name=signer.name)


async def _mark_absences(runtime: Runtime, conn: Connection, now: datetime) -> None:
    """For the teacher's next lesson after today, and for the next one that she gives the parent's child."""
    lessons = await conn.fetch(
        """SELECT s.id, c.private_learner_id, p.address_id
           FROM sessions s JOIN courses c ON c.id = s.course_id
           JOIN people m ON m.id = c.mentor_id JOIN addresses a ON a.id = m.address_id
           JOIN course_followers f ON f.course_id = c.id AND f.via = 'guardian' AND f.days @> s.date
           JOIN people p ON p.id = f.person_id
           WHERE a.email = $1 AND s.date > $2 AND c.booker_id IS NULL AND p.address_id IS NOT NULL
           ORDER BY s.date, s.start_time""",
        lakeside.TEACHER,
        runtime.config.school.day_of(now),
    )
    parent = await _parent(conn)
    hers = next(lesson for lesson in lessons if lesson["address_id"] == parent)
    for (session_id, learner_id, address_id), note in ((lessons[0], "A bad cold."), (hers, "A school trip.")):
        absence = marking.NewAbsence(learner_id=learner_id, session_id=session_id, note=note)
        await marking.mark_own(conn, runtime.config, address_id, absence, now)
