"""Hùng teaches An and Bình IELTS, and Lan teaches Chi to draw."""

import pytest

from tests.support.questions import NOTICES, answer, ask, results


async def test_she_reads_her_pupils_answers_to_the_office_and_changes_nothing(admin, hung, lan, signed_in):
    notice = await ask(admin, to={"all": True})
    await answer(await signed_in("mai@example.com"), notice, "an", note="Has asthma.")
    assert await results(hung, notice) == {"an": "yes", "binh": "waiting"}
    assert await results(lan, notice) == {"chi": "waiting"}
    path = f"/admin/notices/{notice}/answers"
    assert path in (await hung.get("/teaching")).text
    for page in (path, f"{path}.csv"):
        assert ["Has asthma." in (await who.get(page)).text for who in (hung, lan)] == [True, False]
    assert f"{path}/" not in (await hung.get(path)).text
    for refused in (
        await hung.get(f"{path}/paper?learner=binh"),
        await hung.post(f"{NOTICES}/{notice}/answers", json={"learner_id": "binh", "choice": "yes"}),
        await hung.post(f"{NOTICES}/{notice}/question/close"),
    ):
        assert refused.status_code == 403


@pytest.mark.parametrize(
    ("to", "readers"),
    [({"course_id": "ielts"}, ["hung"]), ({"session_id": "s2"}, ["thu"]), ({"learner_id": "an"}, [])],
)
async def test_only_a_mentor_to_whom_it_went_reads_them(admin, hung, lan, substitute, timetable, to, readers):
    await timetable.add("enrollments", person_id="an", course_id="drawing")
    notice, hers = await ask(admin, to=to), await ask(lan, to={"course_id": "drawing"})
    mentors = {"hung": hung, "lan": lan, "thu": substitute}
    for notice_id, expected in ((notice, readers), (hers, ["lan"])):
        path = f"/admin/notices/{notice_id}/answers"
        assert [name for name, who in mentors.items() if (await who.get(path)).is_success] == expected
        assert [
            name for name, who in mentors.items() if path in (await who.get("/teaching")).text
        ] == expected
