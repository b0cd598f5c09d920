"""People with a phone and no address answer about texts: in a file, through the office, and by STOP."""

from dataclasses import dataclass, field

from tests.office.registry import EITHER, action, claim
from tests.office.subjects import imports

CALLERS = {"caller-a": "+84912345601", "caller-b": "+84912345602"}


@dataclass
class Answers:
    are_listed: bool = False
    in_files: dict[str, bool] = field(default_factory=dict)
    by_office: dict[str, bool] = field(default_factory=dict)
    stopped: set[str] = field(default_factory=set)

    def standing(self, caller):
        if caller in self.stopped:
            return "Replied STOP"
        granted = (self.in_files | self.by_office).get(caller)
        return {True: "Can be texted", False: "Said no to texts", None: "No consent to texts"}[granted]


async def answers_of(office):
    if not (answers := office[Answers]).are_listed:
        rows = [f"{caller},{caller.title()},{number}" for caller, number in CALLERS.items()]
        await imports.upload(office, "people", "\n".join(["id,name,phone", *rows]))
        answers.are_listed = True
    return answers


@action(weight=2, caller=[*CALLERS], cell=["yes", "no", ""], undone=[False, False, True])
async def import_answer(office, caller, cell, undone):
    answers = await answers_of(office)
    page = await imports.upload(office, "people", f"id,sms_consent\n{caller},{cell}")
    if undone:
        await office.do("POST", f"{page}/undo")
    elif cell == "yes" or (cell == "no" and caller not in answers.stopped):
        answers.in_files[caller] = cell == "yes"


@action(caller=[*CALLERS], granted=EITHER)
async def tick_caller(office, caller, granted):
    answers = await answers_of(office)
    await office.do("POST", "/admin/people/texts", data={"person_id": caller, "granted": granted})
    answers.by_office[caller] = granted


@action(caller=[*CALLERS])
async def reply_stop_or_start(office, caller):
    answers = await answers_of(office)
    reply = office.school.carrier.reply(CALLERS[caller], "START" if caller in answers.stopped else "STOP")
    await office.do("POST", reply.pop("url"), client=office.stranger, **reply)
    answers.stopped ^= {caller}


@claim
async def each_page_says_who_can_be_texted(office):
    if (answers := office[Answers]).are_listed:
        for caller in CALLERS:
            assert answers.standing(caller) in await office.get(f"/admin/people/view/{caller}"), caller
