import pytest

from nhip.daily import retention
from nhip.notices.roundups import evening
from tests.support.forms import submit
from tests.support.installation import ADMIN
from tests.support.questions import NOTICES, SLIP, answer, ask, results


@pytest.fixture
def roundups_on(timetable, config, db, set_clock, smtp):
    """Plays an evening of March, and returns its mail by the start of each address."""

    async def play(day):
        await timetable.wait()
        smtp.clear()
        await set_clock(f"2026-03-{day:02}T17:10")
        await evening.ask_if_due(db, config, await timetable.runtime.clock.now(db))
        await timetable.wait()
        return {mail.to.partition("@")[0]: mail.text for mail in smtp.mails}

    return play


@pytest.mark.parametrize("when", ["now", "roundup"])
async def test_two_reminders_go_and_only_for_a_child_without_an_answer(
    timetable, admin, signed_in, roundups_on, when
):
    await timetable.add("guardians", guardian_id="dung", learner_id="an")
    notice = await ask(admin, when=when)
    first = await roundups_on(2)
    assert {who for who, text in first.items() if f"/question/{notice}?" in text} == (
        {"mai", "dung"} if when == "roundup" else set()
    )
    await answer(await signed_in("mai@example.com"), notice, "an")
    week = {day: mails for day in range(3, 12) if (mails := await roundups_on(day))}
    assert {day: list(mails) for day, mails in week.items()} == {6: ["mai"], 9: ["mai"]}
    assert "Lê Bình" in week[9]["mai"] and "Lê An" not in week[9]["mai"]


async def test_a_posts_question_is_mended_until_it_is_answered_and_keeps_the_post_from_being_purged(
    timetable, runtime, admin, signed_in, db, set_clock
):
    post, mai = await ask(admin, when="roundup"), await signed_in("mai@example.com")
    stale, editor = await mai.get(f"/calendar/questions/{post}"), f"/admin/notices/{post}/text"
    await submit(admin, await admin.get(editor), "writing", ask_question="Or to the sea?")
    refused = await submit(mai, stale, "answer", name="Mai", **{"choice.an": "yes"})
    assert refused.status_code == 409 and "Or to the sea?" in refused.text
    await submit(mai, refused, "answer")
    for mend in ({"body": "At ten."}, {"ask": SLIP}, {"ask": None}):
        text = {"subject": "The zoo", "body": "We leave at **nine**."}
        assert (await admin.put(f"{NOTICES}/{post}/text", json=text | mend)).status_code == 409

    withdrawn = await ask(admin, when="roundup")
    await admin.post(f"{NOTICES}/{withdrawn}/withdraw")
    assert (await answer(mai, withdrawn, "an")).status_code == 404
    await set_clock("2026-03-02T23:00")
    await ask(admin, SLIP | {"by": "2026-03-02"}, when="roundup", expect=400)

    await set_clock("2028-01-01T09:00")
    await retention.purge(db, runtime.config, await runtime.clock.now(db))
    assert (await results(await signed_in(ADMIN), post))["an"] == "yes"
