"""The course of a run: evenings of roundups, days at full speed under every fault, and one at a real pace."""

import asyncio
import time
from collections import Counter
from contextlib import suppress
from datetime import date, timedelta
from functools import partial
from itertools import cycle, islice
from operator import itemgetter
from random import Random

from benchmarks.faults import days, school, timeliness
from benchmarks.faults.campaigns import Campaigns
from benchmarks.faults.notices import Notices
from benchmarks.faults.posts import Posts
from benchmarks.faults.record import Paced, Record, Row, Stall
from benchmarks.faults.relay import MISBEHAVIOURS, Limit, Misdeed, Relay
from benchmarks.faults.reversals import Reversals
from benchmarks.faults.rig import Rig
from benchmarks.faults.saboteur import Saboteur
from benchmarks.faults.script import Fault, Script
from benchmarks.faults.sizes import PER_MINUTE, Size
from benchmarks.faults.texts import Texts
from benchmarks.text_providers import StandIn
from cli.output import err
from nhip.members import settings
from nhip.policy.hours import CLOSING_HOUR, LAST_START_HOUR

FIRST_DAY = date(2026, 3, 10)
SECONDS_A_MAIL = 0.02
SLOWED_SECONDS_A_MAIL = 0.25
MISBEHAVIOURS_AN_EVENING = 7


class Run:
    def __init__(
        self, rig: Rig, relay: Relay, carrier: StandIn, record: Record, size: Size, seed: int
    ) -> None:
        self._rig, self._relay, self._record, self._size = rig, relay, record, size
        self._random = Random(seed)
        self._saboteur = Saboteur(rig, relay, record, Random(seed))
        self._notices = Notices(rig, relay, record, Random(seed), size.largest_notice)
        self._campaigns = Campaigns(rig, relay, record)
        self._reversals = Reversals(rig, relay, record)
        self._texts = Texts(rig, carrier, record, Random(seed))
        self._posts = Posts(rig, record, Random(seed))
        self._began = time.monotonic()

    async def play(self) -> None:
        rig, record, size = self._rig, self._record, self._size
        caps = (*size.caps, size.paced_mails)
        record.caps = {FIRST_DAY + timedelta(days=n): cap for n, cap in enumerate(caps, 1)}
        *fast_days, paced_day = record.caps
        await school.enrol(rig.runtime, FIRST_DAY, size.people)
        await self._reversals.enrol(FIRST_DAY, size.reversals)
        await self._texts.enrol(FIRST_DAY)
        await self._posts.enrol(FIRST_DAY, size.families)
        async with asyncio.TaskGroup() as tasks:
            watching = [tasks.create_task(work) for work in (self._watch_for_stalls(), rig.supervise(record))]
            await self._evenings()
            await self._at_full_speed([FIRST_DAY, *fast_days])
            await self._at_a_real_pace(paced_day)
            await self._texts.read_rows()
            for task in watching:
                task.cancel()
        rows = await rig.fetch(
            """SELECT plan_date, email, status, skip_reason, delivery_id, send_at, kind
               FROM plan_items JOIN addresses ON id = address_id WHERE plan_date = ANY($1)""",
            list(record.caps),
        )
        record.rows = [Row(*row) for row in rows]
        await self._notices.read_rows()
        await self._reversals.read_rows()
        await self._posts.read_doubts()

    async def _evenings(self) -> None:
        """They come before the first plan. A last, quiet one takes the posts that were written too late."""
        size, relay, saboteur = self._size, self._relay, self._saboteur
        await self._change_settings(school.SETTINGS | {"mode": "off"})
        relay.seconds_a_mail = SLOWED_SECONDS_A_MAIL
        misbehaviours = cycle(self._random.sample(MISBEHAVIOURS, len(MISBEHAVIOURS)))
        last = FIRST_DAY - timedelta(days=1)
        for number, (crashes, limit) in enumerate(zip(size.evenings, cycle(reversed(Limit)))):
            faults: list[Fault] = [partial(saboteur.crash, name, mid_mail=False) for name in crashes]
            faults += [partial(relay.arm, *each) for each in islice(misbehaviours, MISBEHAVIOURS_AN_EVENING)]
            faults += [partial(relay.limit, limit, size.limit_mails), saboteur.cut_after_commit]
            await self._posts.evening(day := last - timedelta(days=len(size.evenings) - number), faults)
            self._report(day)
        relay.behave()
        relay.seconds_a_mail = SECONDS_A_MAIL
        await self._posts.finish(last)

    async def _at_full_speed(self, played: list[date]) -> None:
        async with asyncio.TaskGroup() as tasks:
            sabotage = tasks.create_task(self._sabotage(self._script()))
            for number, day in enumerate(played):
                await self._set_cap(self._record.caps.get(day, self._size.people))
                for name in self._size.planning_crashes[number : number + 1]:
                    tasks.create_task(self._crash_while_planning(name, day))
                await days.play(self._rig, day)
                self._report(day)
            async with self._saboteur.crashing:
                sabotage.cancel()

    async def _at_a_real_pace(self, day: date) -> None:
        """One tick must send the whole day. Only what was greylisted is left to a second."""
        rig, record, size = self._rig, self._record, self._size
        self._relay.behave()
        await self._campaigns.cancel_the_rest()
        await self._set_cap(size.paced_mails)
        await days.tick(rig, day - timedelta(days=1), CLOSING_HOUR + 1)
        with suppress(TimeoutError):  # The judge names the notices that were left.
            async with asyncio.timeout(timeliness.NOTICE_SECONDS):
                while not await self._notices.are_over():
                    await asyncio.sleep(0.5)
        await rig.keep_real_waits()

        faults: list[Fault] = [partial(self._relay.limit, limit, size.paced_mails // 3) for limit in Limit]
        faults += [self._saboteur.cut_after_commit] * 2
        faults += [partial(self._saboteur.crash, name) for name in size.paced_crashes]
        first = len(record.mails)
        script = self._spread(faults, range(first + 5, first + size.paced_mails * 2 // 3))
        record.paced = Paced(day, PER_MINUTE, time.monotonic(), len(size.paced_crashes))
        async with asyncio.TaskGroup() as tasks:
            sabotage = tasks.create_task(self._sabotage(script))
            await days.tick(rig, day, LAST_START_HOUR)
            with suppress(TimeoutError):
                async with asyncio.timeout(2 * timeliness.allowed_seconds(record.paced, size.paced_mails)):
                    while await self._is_due(day):
                        await asyncio.sleep(0.5)
            async with self._saboteur.crashing:
                sabotage.cancel()
        self._relay.behave()
        await days.finish(rig, day)
        self._report(day)

    def _script(self) -> Script:
        size, relay, saboteur = self._size, self._relay, self._saboteur
        misbehaviours = self._random.sample(MISBEHAVIOURS, len(MISBEHAVIOURS))
        hangs = islice(cycle(one for one in misbehaviours if one[0] is Misdeed.HANG), size.hangs)
        refusals = islice(cycle(one for one in misbehaviours if one[0] is not Misdeed.HANG), size.refusals)
        faults: list[Fault] = [partial(relay.arm, *misbehaviour) for misbehaviour in (*hangs, *refusals)]
        faults += [partial(relay.limit, limit, size.limit_mails) for limit in Limit] * size.limits
        faults += [partial(saboteur.crash, name) for name in Counter(size.crashes).elements()]
        faults += [getattr(saboteur, name) for name in Counter(size.others).elements()]
        faults += [getattr(self._notices, name) for name in Counter(size.notices).elements()]
        faults += [self._reversals.reversal] * size.reversals
        faults += [self._texts.alert] * size.alerts
        first, mails = len(self._record.mails), sum(size.caps) - size.caps[-1] // 3
        # A campaign takes a while, so none begins near the end.
        campaigns = self._spread(
            [self._campaigns.campaign] * size.campaigns, range(first + 20, first + mails // 2)
        )
        return sorted(campaigns + self._spread(faults, range(first + 20, first + mails)), key=itemgetter(0))

    def _spread(self, faults: list[Fault], mails: range) -> Script:
        self._random.shuffle(faults)
        return list(zip(sorted(self._random.sample(mails, len(faults))), faults, strict=True))

    async def _sabotage(self, script: Script) -> None:
        async with asyncio.TaskGroup() as tasks:
            while True:
                await self._relay.next_mail()
                while script and script[0][0] <= len(self._record.mails):
                    if work := script.pop(0)[1]():
                        tasks.create_task(work)
                # Otherwise the day could end while crashes still wait for their turn.
                is_behind = self._saboteur.crashes_waiting or self._campaigns.under_way
                self._relay.seconds_a_mail = SLOWED_SECONDS_A_MAIL if is_behind else SECONDS_A_MAIL

    async def _crash_while_planning(self, name: str, day: date) -> None:
        while not await self._rig.fetch("SELECT FROM plan_runs WHERE plan_date > $1", day):
            await asyncio.sleep(0.2)
        await self._saboteur.crash(name, mid_mail=False)

    async def _is_due(self, day: date) -> bool:
        """Whether the plan has mail that should be going at this moment."""
        [(is_due,)] = await self._rig.fetch(
            """SELECT EXISTS (SELECT FROM plan_items JOIN addresses a ON a.id = address_id
                              WHERE plan_date = $1 AND status = 'planned' AND send_at <= $2
                                AND email <> ALL($3))""",
            day,
            self._rig.clock.now(),
            [address for on, address in self._record.greylisted if on == day],
        )
        return bool(is_due)

    async def _watch_for_stalls(self) -> None:
        """Notes each stretch in which mail is due and none arrives. A crash just before it is its cause."""
        record, count, since = self._record, 0, time.monotonic()
        while True:
            await asyncio.sleep(1)
            if len(record.mails) > count or not await self._is_due(self._rig.clock.now().date()):
                if (seconds := time.monotonic() - since) > 2:
                    record.stalls.append(Stall(seconds, self._saboteur.latest_crash))
                count, since = len(record.mails), time.monotonic()

    async def _set_cap(self, cap: int) -> None:
        await self._change_settings(
            school.SETTINGS | {"cap_start": cap, "cap_max": cap, "per_minute": PER_MINUTE}
        )

    async def _change_settings(self, changes: dict[str, object]) -> None:
        runtime = self._rig.runtime
        kinds, now = runtime.kinds(), self._rig.clock.now()
        await self._rig.query(
            lambda conn: settings.update(conn, runtime.config, changes, kinds=kinds, actor="harness", now=now)
        )

    def _report(self, day: date) -> None:
        record, seconds = self._record, time.monotonic() - self._began
        err.print(f"{day}: {len(record.mails)} mails and {record.faults.total()} faults in {seconds:.0f} s")
