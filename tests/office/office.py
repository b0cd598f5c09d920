"""A school's office at its console, with the relay's record of what really went."""

import html
import re
from collections import Counter, defaultdict
from dataclasses import dataclass
from datetime import UTC, date, datetime, time, timedelta

from tests.office import registry
from tests.support.smtp import Mail

API = "/api/admin"
ENGINE = f"{API}/emails/orchestrator"
OPENS_AT = datetime.fromisoformat("2026-03-05T06:07")
"""A Thursday. The clocks go forward on the Sunday."""
NIGHT = (22, 7)
MOMENTS = (*((hour, 7) for hour in (0, 7, 8, 9, 10, 11, 14, 17, 21)), (21, 57), NIGHT)
"""The clock stops at some ticks, which make up for the others, and just before the day's sending ends."""
EDITS_SETTLE = timedelta(minutes=6)
"""News of an edit waits five minutes, in case more edits follow."""


@dataclass
class Received(Mail):
    at: datetime
    day: date
    is_copy: bool
    """Whether the office asked for it to be sent anew."""

    @property
    def is_engagement(self):
        return bool(self.header("List-Unsubscribe"))

    def link(self, part):
        return next((url for url in self.links if part in url), None)

    def __repr__(self):
        return f"<{self.subject!r} to {self.to} on {self.day}>"


class Office:
    def __init__(self, school):
        self.school, self.smtp, self.admin, self.stranger = school, school.smtp, school.admin, school.stranger
        self.zone = school.runtime.config.school.zone
        self.now = OPENS_AT.replace(tzinfo=self.zone).astimezone(UTC)
        self._changing_until = self.now
        self.mails, self.staff_mails, self.asked_anew = [], [], None
        self.steps, self.checked, self.done = 0, Counter(), Counter()
        self._judged = 0
        self._states, self._foretold, self._pages, self._is_stale = {}, defaultdict(dict), {}, False

    def __getitem__(self, state):
        """A subject's own record of what the office has done: `office[Campaigns]`."""
        if state not in self._states:
            self._states[state] = state()
        return self._states[state]

    @property
    def today(self):
        return self.now.astimezone(self.zone).date()

    def day(self, ahead):
        return self.today + timedelta(days=ahead)

    def at(self, day, hour, minute=0):
        return datetime.combine(day, time(hour, minute), self.zone).astimezone(UTC)

    def got(self, **having):
        """Members' mail by any of its attributes: `office.got(to=email, is_engagement=True)`.

        Copies that were sent anew are left out unless asked for.
        """
        having = {"is_copy": False} | having
        return [mail for mail in self.mails if all(getattr(mail, k) == v for k, v in having.items())]

    async def get(self, path):
        """A route's JSON or a page's HTML. It is asked for once, until something happens."""
        if path not in self._pages:
            response = await self.admin.get(path)
            assert response.status_code == 200, f"{path}: {response.text}"
            self._pages[path] = response.json() if path.startswith("/api/") else response.text
        return self._pages[path]

    async def figures(self, path):
        """The large numbers of a page, by their labels."""
        found = re.findall(r'class="stat"><span[^>]*>(.*?)</span><strong>(\d+)', await self.get(path))
        return {html.unescape(label): int(number) for label, number in found}

    async def do(self, method, path, json=None, *, may_refuse=(), client=None, **request):
        """Changes something. Returns the response, or None after a status among `may_refuse`."""
        response = await (client or self.admin).request(
            method, path, json=json, follow_redirects=True, **request
        )
        self._is_stale = True
        self._pages.clear()
        if response.status_code in may_refuse:
            return None
        assert response.is_success, f"{method} {path}: {response.status_code} {response.text[-2000:]}"
        self.has_changed()
        return response

    def has_changed(self, lasting=timedelta()):
        """Every forecast says what will happen if nothing changes, so those made until now are void.

        A change of the calendar lasts until its news has gone, since that mail takes its reader's day.
        """
        self._foretold.clear()
        self._changing_until = max(self._changing_until, self.now + lasting)
        self._is_stale = True

    @property
    def is_settled(self):
        """Whether the news of every change has had its time."""
        return self.now >= self._changing_until

    def foretell(self, day, said, check, knows_calendar=False):
        """Has `check()` compare a forecast with the relay when the day is over, if nothing has changed."""
        if not self.smtp.faults and (knows_calendar or self.is_settled):
            self._foretold[day].setdefault(said, (self.now, check))

    async def take(self, step):
        self.steps += 1
        await step.function(self, **step.arguments)
        if self._is_stale:
            self.done[step.function.__name__] += 1
            await self.settle()
            for claim in registry.CLAIMS:
                await claim(self)
            self._is_stale = False

    async def settle(self):
        """Lets the school do all that is due."""
        await self.school.settle()
        await self.judge_new_mail()

    async def judge_new_mail(self):
        self.now = await self.school.now()
        self._pages.clear()
        for mail in self.smtp.mails[self._judged :]:
            self._judged += 1
            received = Received(
                mail.sender, mail.to, mail.raw, self.now, self.today, mail.to == self.asked_anew
            )
            if mail.to in self.school.staff:
                self.staff_mails.append(received)
                continue
            for promise in registry.PROMISES:
                promise(self, received)
            if received.is_copy:
                self.asked_anew = None
            self.mails.append(received)

    def next_moment(self):
        moments = (self.at(self.day(ahead), *moment) for ahead in (0, 1) for moment in MOMENTS)
        return next(at for at in moments if at > self.now)

    async def wait_until(self, moment):
        """Plays the ticks on the way."""
        self._is_stale = True
        while self.now < moment:
            await self.school.move_clock(min(moment, self.next_moment()))
            await self.settle()
            if self.now >= self.at(self.today, *NIGHT):
                self._check_forecasts()

    def _check_forecasts(self):
        for said, (at, check) in self._foretold.pop(self.today, {}).items():
            try:
                check()
            except AssertionError as error:
                error.add_note(f"Foretold at {at.astimezone(self.zone):%a %H:%M} for {self.today:%a}: {said}")
                raise
            self.checked["forecasts"] += 1
