"""The office posts to a class, mends, withdraws or hastens a post, and families get their roundups."""

import re
from dataclasses import dataclass

from tests.office.office import API
from tests.office.registry import WHICH, action, claim, nth, promise
from tests.office.subjects.people import COURSES, People
from tests.office.subjects.settings import Switches

HOUR = 17


@dataclass
class Post:
    id: int
    course: str
    version: int = 0
    withdrawn: bool = False
    is_notice: bool = False


class Posts(list):
    def held_by(self, mail):
        """Each with the version that the mail has."""
        return [
            (self[int(n)], int(v)) for n, v in re.findall(r"This is post (\d+), version (\d+)", mail.text)
        ]

    def readers(self, office, post):
        return [mail.to for mail in office.mails if any(one is post for one, _ in self.held_by(mail))]


def _text(number, version):
    return {"subject": f"Post {number}", "body": f"This is post {number}, version {version}."}


def _is_roundup(mail):
    return "/posts-at-once?" in mail.text


@action(weight=4, course=COURSES)
async def write_post(office, course):
    number = len(office[Posts])
    new = {"to": {"course_id": course}, "when": "roundup", "idempotency_key": f"post {number}"}
    made = await office.do("POST", f"{API}/notices", new | _text(number, 0))
    office[Posts].append(Post(made.json()["id"], course))


@action(weight=2, which=WHICH, how=["mend", "mend", "withdraw", "send now"])
async def change_post(office, which, how):
    if not (post := nth(office[Posts][-3:], which)):
        return
    path, has_gone = f"{API}/notices/{post.id}", bool(office[Posts].readers(office, post))
    if how == "mend":
        text = _text(office[Posts].index(post), post.version + 1)
        if await office.do("PUT", f"{path}/text", text, may_refuse=[409]):
            assert not (has_gone or post.withdrawn)
            post.version += 1
    elif how == "withdraw":
        post.withdrawn = bool(await office.do("POST", f"{path}/withdraw", may_refuse=[409]))
    elif await office.do("POST", f"{path}/send-now", {}, may_refuse=[409]):
        assert post.is_notice or not (has_gone or post.withdrawn or office[Switches].stopped)
        post.is_notice = True


@action(weight=2)
async def wait_for_the_evening(office):
    evening = office.at(office.today, HOUR, 10)
    await office.wait_until(evening if evening > office.now else office.at(office.day(1), HOUR, 10))


@promise
def a_post_goes_once_as_it_stands_to_those_concerned(office, mail):
    earlier = [post for other in office.got(to=mail.to) for post, _ in office[Posts].held_by(other)]
    for post, version in office[Posts].held_by(mail):
        assert mail.to in office[People].of_course(post.course)
        assert (version, post.withdrawn, post.is_notice) == (post.version, False, not _is_roundup(mail))
        assert mail.is_copy or post not in earlier


@promise
def never_two_roundups_in_a_day(office, mail):
    assert not (_is_roundup(mail) and any(map(_is_roundup, office.got(to=mail.to, day=mail.day))))


@claim
async def a_post_says_who_was_told_and_is_owed_to_the_rest(office):
    for post in office[Posts][-3:]:
        said, got = await office.get(f"{API}/notices/{post.id}"), set(office[Posts].readers(office, post))
        assert said["counts"]["sent"] + said["counts"]["unknown"] == len(got)
        if not post.is_notice:
            assert (said["post"]["stage"] == "withdrawn") == post.withdrawn
            assert not (got and said["post"]["stage"] == "waiting")
            assert post.withdrawn or not said["counts"]["cancelled"] + said["counts"]["failed"]
