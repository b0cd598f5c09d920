"""The Timetable draws each session once on its day, and says which are cancelled."""

import re

from tests.office.registry import claim
from tests.office.subjects.timetable import Timetable


@claim
async def the_timetable_shows_tomorrows_sessions_as_they_stand(office):
    day = office.day(1)
    page = await office.get(f"/admin/timetable?view=day&first={day}")
    drawn = re.findall(r'class="item ([^"]*)" href="/admin/sessions/([^"]+)"', page)
    for session in office[Timetable].on(day):
        assert ["off" in look.split() for look, id_ in drawn if id_ == session.id] == [session.cancelled]
