"""What a family reads on /calendar. It is Monday 2 March, and IELTS meets tomorrow at 19:00."""

import re

import pytest

from nhip.daily import tick
from nhip.members import settings


def words(html):
    return " ".join(re.sub("<.*?>", " ", html.partition("<h1")[2]).split())


async def test_before_a_term_it_shows_the_first_week_of_classes(timetable, db, signed_in):
    mai = await signed_in("mai@example.com")
    assert "Your next classes" not in (await mai.get("/calendar?lang=en")).text
    await db.execute(
        """UPDATE sessions SET status = 'cancelled';
           INSERT INTO sessions (id, course_id, date, start_time)
           SELECT 'june-' || n, 'ielts', date '2026-06-02' + n, '19:00' FROM unnest('{0, 6, 7}'::int[]) n"""
    )
    for days in (1, 7, 60):
        page = (await mai.get(f"/calendar?days={days}")).text
        later = re.findall(
            r'<time [^>]*datetime="([\d-]+)', page.partition('id="later"')[2].split("</ol>")[0]
        )
        assert later == ["2026-06-02", "2026-06-08"]
        assert "Nothing in these days" not in page
    dung = await signed_in("dung@example.com")
    assert "Nothing in these days" in (await dung.get("/calendar?lang=en")).text


async def test_a_reader_in_another_zone_reads_one_date(timetable, db, signed_in, set_clock):
    await db.execute(
        """UPDATE people SET timezone = 'Pacific/Auckland' WHERE id = 'mai';
           UPDATE events SET starts_at = '2026-03-06 17:00+07', ends_at = '2026-03-06 19:00+07'"""
    )
    await set_clock("2026-03-03T09:00")
    mai = await signed_in("mai@example.com")
    page = words((await mai.get("/calendar?lang=en")).text)
    assert "Wed 04.03 01:00 - 02:30" in page
    assert "Today" not in page
    assert re.search(r"6 Mar 2026, 23:00.* – 7 Mar 2026, 01:00", words((await mai.get("/events/talk")).text))


@pytest.mark.parametrize("change", ["cancelled", "reminded"])
async def test_a_mail_gives_a_reader_in_another_zone_one_date(
    timetable, db, smtp, set_clock, calendar_mail, change
):
    await timetable.change("UPDATE people SET timezone = 'Pacific/Auckland', locale = 'en' WHERE id = 'mai'")
    if change == "cancelled":
        await timetable.add("sessions", course_id="ielts", date="2026-03-03", start_time="21:00")
        await timetable.change("UPDATE sessions SET status = 'cancelled'")
    else:
        await settings.write(db, {"class_reminders": True}, "test", await timetable.runtime.clock.now(db))
        await set_clock("2026-03-02T17:07")
        await tick.begin(timetable.runtime)
    await timetable.wait(minutes=10)
    (mail,) = smtp.to("mai@example.com")
    assert set(re.findall(r"\w+ \d+ March", mail.subject + " " + mail.text)) == {"Wednesday 4 March"}
