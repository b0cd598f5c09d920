"""The office sends a notice to a class, a group or all, presses the button twice, and stops one."""

import re
from dataclasses import dataclass
from urllib.parse import urlencode

from tests.office.office import API
from tests.office.registry import EITHER, WHICH, action, claim, nth, promise
from tests.office.subjects.fields import SEAT
from tests.office.subjects.languages import IN_VIETNAMESE
from tests.office.subjects.people import COURSES, TAG, People
from tests.office.subjects.relay import Relay, has_caught_up
from tests.office.subjects.settings import Switches


@dataclass
class Notice:
    id: int
    subject: str
    course: str | None
    """Or the tag of a group."""
    stops: int
    owed_to: set[str]
    stopped: bool = False


class Notices(list):
    def of(self, mail):
        return self[int(found[1])] if (found := re.fullmatch(r"Notice (\d+)", mail.subject)) else None


def concerned(office, course):
    if course == TAG:
        return {email for email in office[People].accounts() if office[People].adults[email].tagged}
    return office[People].of_course(course) if course else office[People].accounts()


@action(weight=3, course=[*COURSES, TAG, None], twice=EITHER, urgent=EITHER)
async def send_notice(office, course, twice, urgent=False):
    subject, switches = f"Notice {len(office[Notices])}", office[Switches]
    to = {"course_id": course} if course else {"all": True}
    if course == TAG:
        group = await office.do("POST", f"{API}/groups", {"name": subject, "rule": {"tag": TAG}})
        to = {"group_id": group.json()["id"]}
    count = await office.get(f"{API}/notices/count?{urlencode(to)}")
    expected = concerned(office, course) - office[Relay].bounced
    assert count["addresses"] == len(expected)
    words = f"This is {subject}."
    new = {"to": to, "subject": subject, "body": f"{words}\n\n{SEAT}", "idempotency_key": subject}
    new["texts"] = {"vi": {"subject": subject, "body": f"{new['body']}\n\n{IN_VIETNAMESE}"}}
    new |= {"urgent": urgent, "text_after_minutes": 10 * twice}
    for _ in range(1 + twice):
        made = await office.do("POST", f"{API}/notices", new | {"despite_stop": switches.stopped})
    office[Notices].append(Notice(made.json()["id"], subject, course, switches.stops, expected))
    switches.allowed.add(words)
    if course == TAG and twice:
        await office.do("DELETE", f"{API}/groups/{to['group_id']}")


@action(which=WHICH)
async def stop_notice(office, which):
    if notice := nth(office[Notices][-2:], which):
        await office.do("POST", f"{API}/notices/{notice.id}/stop")
        notice.stopped = True


async def report(office, notice):
    return await office.get(f"{API}/notices/{notice.id}")


@promise
def a_notice_goes_once_and_in_order_to_those_concerned_until_it_is_stopped(office, mail):
    if notice := office[Notices].of(mail):
        assert mail.to in concerned(office, notice.course)
        assert (IN_VIETNAMESE in mail.text) == (office[People].adults[mail.to].language == "vi")
        assert mail.is_copy or (not notice.stopped and notice.stops == office[Switches].stops)
        earlier = filter(None, map(office[Notices].of, office.got(to=mail.to)))
        assert mail.is_copy or all(other.id < notice.id for other in earlier)


@claim
async def a_notice_counts_and_names_whom_it_reached(office):
    for notice in office[Notices][-3:]:
        said, got = (
            await report(office, notice),
            {mail.to for mail in office.mails if mail.subject == notice.subject},
        )
        assert said["counts"]["sent"] + said["counts"]["unknown"] == len(got)
        for missed in said["not_reached"]:
            assert (missed["email"] in got) == (missed["status"] == "unknown")
        notice.owed_to &= concerned(office, notice.course)
        assert notice.owed_to - got <= {missed["email"] for missed in said["not_reached"]}
        if has_caught_up(office):
            assert not said["counts"]["waiting"] + said["counts"]["sending"]
