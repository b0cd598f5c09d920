"""The office asks a class for permission. Guardians answer, change their minds or hand in a paper."""

from dataclasses import dataclass, field
from datetime import date

from tests.office.office import API
from tests.office.registry import EITHER, WHICH, action, claim, nth, promise
from tests.office.subjects.people import COURSES, People
from tests.office.subjects.settings import Switches
from tests.support.web import login_cookie
from web.guards import LOGIN_COOKIE


@dataclass
class Question:
    id: int
    words: str
    course: str
    last_day: date
    closed: bool = False
    answers: dict[tuple[str, str], str] = field(default_factory=dict)
    """By child and guardian."""

    def choices_for(self, family):
        keys = [(family.child_id, one.id) for one in family.guardians if one.active]
        return {self.answers[key] for key in keys if key in self.answers}


class Questions(list):
    pass


@action(weight=2, course=COURSES, days=[0, 2, 5])
async def ask_question(office, course, days):
    words, body = f"Question {len(office[Questions])}?", f"Trip {len(office[Questions])} is planned."
    new = {"to": {"course_id": course}, "subject": "A trip", "body": body, "idempotency_key": words}
    new["ask"] = {"question": words, "choices": ["yes", "no"], "by": str(office.day(days))}
    new["despite_stop"] = office[Switches].stopped
    if made := await office.do("POST", f"{API}/notices", new, may_refuse=[400]):
        office[Questions].append(Question(made.json()["id"], words, course, office.day(days)))
        office[Switches].allowed.add(body)
    else:
        families = [family for family in office[People].families if course in family.courses]
        assert not any(one.active and one.has_account for family in families for one in family.guardians)


@action(weight=5, which=WHICH, family=WHICH, who=WHICH, choice=["yes", "no"], on_paper=EITHER)
async def answer_question(office, which, family, who, choice, on_paper):
    question, family = nth(office[Questions][-2:], which), nth(office[People].families, family)
    guardian = family and nth(family.guardians, who)
    if not (question and guardian):
        return
    reply, refusals = {"learner_id": family.child_id, "choice": choice}, [400, 401, 403, 404, 409]
    may = guardian.active and question.course in family.courses and not question.closed
    if on_paper:
        path, body = f"{API}/notices/{question.id}/answers", reply | {"guardian_id": guardian.id}
        taken = await office.do("POST", path, body, may_refuse=refusals)
    elif guardian.active and guardian.has_account:
        may &= office.today <= question.last_day
        cookie = {"Cookie": f"{LOGIN_COOKIE}={await login_cookie(office.school.runtime, guardian.email)}"}
        path, body = f"/v1/questions/{question.id}/answers", {"answers": [reply], "name": "A parent"}
        taken = await office.do(
            "POST", path, body, client=office.stranger, headers=cookie, may_refuse=refusals
        )
    else:
        return
    assert bool(taken) == may
    if taken:
        question.answers[family.child_id, guardian.id] = choice


@action(which=WHICH, close=EITHER)
async def close_or_extend_question(office, which, close):
    if question := nth(office[Questions][-2:], which):
        path, question.closed = f"{API}/notices/{question.id}/question", close
        if close:
            await office.do("POST", f"{path}/close")
        else:
            question.last_day = office.day(4)
            await office.do("PATCH", path, {"by": str(question.last_day)})


@promise
def a_question_goes_only_to_its_class(office, mail):
    for question in office[Questions]:
        if question.words in mail.text:
            assert mail.to in office[People].of_course(question.course)


@claim
async def a_question_counts_what_each_childs_guardians_last_said(office):
    for question in office[Questions][-2:]:
        said = await office.get(f"{API}/notices/{question.id}/answers")
        results = {each["learner_id"]: (each["status"], each["choice"]) for each in said["learners"]}
        for family in office[People].families:
            choices = question.choices_for(family)
            if question.course not in family.courses:
                assert results.get(family.child_id, ["left"])[0] == "left"
            elif len(choices) == 1:
                assert results[family.child_id] == ("answered", *choices)
            else:
                assert results[family.child_id] == ("disputed" if choices else "waiting", None)
