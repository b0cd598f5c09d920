"""Plays some evenings of roundups under faults, and changes posts while those go out."""

import asyncio
from collections.abc import Awaitable, Callable, Sequence
from contextlib import suppress
from datetime import date, timedelta
from functools import partial
from random import Random

from benchmarks.faults import days
from benchmarks.faults.record import PARENT, Change, Doubt, Post, Record, next_moment, post_mark
from benchmarks.faults.rig import Rig, insist
from benchmarks.faults.script import Fault
from nhip.base.errors import ConflictError
from nhip.base.permissions import COMMAND_LINE
from nhip.importing.importer import import_folder
from nhip.importing.sample_files import Files
from nhip.mail.writing import WrittenText
from nhip.notices import at_once, posts, sending, store
from nhip.notices.audience import Audience
from nhip.notices.roundups import evening, hours
from nhip.sending.outbox.copies import COPY

HOUR = 17
CLASSES = 10
POSTS_A_CLASS = 2
PATIENCE_SECONDS = 30


def _texts(number: int, version: int) -> dict[str, WrittenText]:
    return {"vi": WrittenText(subject=f"Post {number}", body=post_mark(number, version))}


class Posts:
    def __init__(self, rig: Rig, record: Record, random: Random) -> None:
        self._rig, self._record, self._random = rig, record, random
        self._readers: dict[str, set[str]] = {f"class{n}": set() for n in range(CLASSES)}
        self._ids: dict[int, int] = {}
        self._untouched: list[int] = []

    async def enrol(self, today: date, families: int) -> None:
        """Every third family has two children, and every seventh takes posts at once. None is in the plan."""
        runtime, classes = self._rig.runtime, list(self._readers)
        files, folder = Files(today), runtime.home / "classes"
        for name in classes:
            files.add("courses", id=name, slug=name, title=name, created_at=files.at(-400))
        for n in range(families):
            email = f"{PARENT}{n}@example.com"
            files.add("people", id=f"g{n}", name=f"Parent {n}", email=email, locale="en")
            files.add("suppressions", email=email, reason="unsubscribed")
            for child in range(1 if n % 3 else 2):
                child_id, course = f"g{n}-{child}", classes[(n + child) % CLASSES]
                files.add("people", id=child_id, name=f"Child {child_id}")
                files.add("guardians", guardian_id=f"g{n}", learner_id=child_id)
                files.add("enrollments", person_id=child_id, course_id=course)
                self._readers[course].add(email)
            if n % 7 == 0:
                self._record.at_once.add(email)
        files.write(folder)
        await import_folder(runtime, COMMAND_LINE, folder)
        async with runtime.pool.acquire() as conn:
            query = "SELECT id FROM addresses WHERE email = ANY ($1)"
            for (address_id,) in await conn.fetch(query, self._record.at_once):
                await at_once.switch(conn, address_id, True, self._rig.clock.now())

    async def evening(self, day: date, faults: Sequence[Fault]) -> None:
        """The faults and the changes fall among the first two thirds of the evening's roundups."""
        rig = self._rig
        await rig.move_clock(rig.runtime.config.school.at(day, HOUR - 1))
        self._untouched.clear()
        for course in [*self._readers] * POSTS_A_CLASS:
            await self._write(course, day)
        late = partial(self._write_late, day + timedelta(days=1))
        steps = [*faults, *[late, self._mend, self._withdraw, self._send_now] * 3]
        self._random.shuffle(steps)
        expected = len(set().union(*self._readers.values()) - self._record.at_once)
        async with asyncio.TaskGroup() as tasks:
            sending = tasks.create_task(self._send(day, HOUR))
            for n, step in enumerate(steps):
                while self._roundups(day) <= expected * 2 / 3 * n / len(steps) and not sending.done():
                    await asyncio.sleep(0.02)
                if work := step():
                    tasks.create_task(work)
        await self.finish(day, HOUR + 1)

    async def finish(self, day: date, first_hour: int = HOUR) -> None:
        """Ticks until nothing waits. The judge names what was left."""
        for hour in range(first_hour, hours.LAST_HOUR + 1):
            if await self._send(day, hour):
                return

    async def _send(self, day: date, hour: int) -> bool:
        await days.tick(self._rig, day, hour)
        with suppress(TimeoutError):
            async with asyncio.timeout(PATIENCE_SECONDS):
                while await self._rig.fetch(
                    """SELECT FROM due_work WHERE topic = $1
                       UNION ALL SELECT FROM outbox WHERE state = 'waiting'""",
                    evening.TOPIC,
                ):
                    await asyncio.sleep(0.25)
                return await self._rig.falls_idle()
        return False

    def _roundups(self, day: date) -> int:
        return sum(mail.is_roundup and mail.at.date() == day for mail in self._record.mails)

    async def _write(self, course: str, due: date) -> None:
        number = next_moment()
        self._record.posts[number] = Post(self._readers[course], due)
        given = Audience(course_id=course), _texts(number, 1), f"post {number}", COMMAND_LINE
        post = await insist(
            partial(sending.send, self._rig.runtime, *given, despite_stop=False, as_post=True)
        )
        self._ids[number] = post.id
        self._untouched.append(number)

    async def _write_late(self, due: date) -> None:
        await self._write(self._random.choice(list(self._readers)), due)
        self._record.faults["post written after the hour"] += 1

    async def _mend(self) -> None:
        number = self._pick()
        mend = partial(posts.mend, texts=_texts(number, 2), ask=None)
        self._record.posts[number].mended = await self._change(number, "mended", mend)

    async def _withdraw(self) -> None:
        number = self._pick()
        self._record.posts[number].withdrawn = await self._change(number, "withdrawn", posts.withdraw)

    async def _send_now(self) -> None:
        number = self._pick()
        send_now = partial(posts.send_now, despite_stop=False)
        self._record.posts[number].sent_now = await self._change(number, "sent now", send_now)

    def _pick(self) -> int:
        """A post that no roundup has brought yet, if there is one, so that its change races with a claim."""
        gone = {number for mail in self._record.mails if mail.is_roundup for number, _ in mail.posts}
        number = self._random.choice([n for n in self._untouched if n not in gone] or self._untouched)
        self._untouched.remove(number)
        return number

    async def _change(
        self, number: int, name: str, change: Callable[..., Awaitable[object]]
    ) -> Change | None:
        try:
            await insist(partial(change, self._rig.runtime, COMMAND_LINE, self._ids[number]))
        except ConflictError:
            self._record.faults[f"post {name} too late"] += 1
            return None
        self._record.faults[f"post {name}"] += 1
        claimed = await self._rig.claims_in_flight()
        return Change(next_moment(), claimed)

    async def read_doubts(self) -> None:
        """Only the outbox can say what a mail held that may never have reached the relay."""
        rows = await self._rig.fetch(
            f"""SELECT a.email, d.id, d.sent_at, o.is_assembled, o.job,
                      jsonb_path_query_array({COPY}, '$.data.sections[*].posts[*].id') AS held
               FROM outbox o JOIN deliveries d ON d.id = o.delivery_id JOIN addresses a ON a.id = o.address_id
               WHERE starts_with(a.email, $1) AND o.state = 'claimed' AND d.status = 'unknown'""",
            PARENT,
        )
        numbers = {post_id: number for number, post_id in self._ids.items()}
        for email, delivery, at, is_roundup, job, held in rows:
            ids = held if is_roundup else [int(job.removeprefix(store.JOBS))]
            day = self._rig.runtime.config.school.day_of(at) if is_roundup else None
            self._record.doubts.append(Doubt(email, delivery, tuple(numbers[each] for each in ids), day))
