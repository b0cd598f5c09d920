"""The mentors of the small school in timetable.py, signed in."""

import pytest


@pytest.fixture
async def mentor_tools(timetable, change_settings):
    await change_settings(mentor_tools=True)


@pytest.fixture
async def hung(mentor_tools, signed_in):
    """Teaches IELTS, and is the father of Chi, who takes Drawing."""
    return await signed_in("hung@example.com")


@pytest.fixture
async def lan(mentor_tools, signed_in):
    """Teaches Drawing."""
    return await signed_in("lan@example.com")


@pytest.fixture
async def substitute(mentor_tools, timetable, signed_in):
    """Thu takes the session s2 of IELTS, on Thursday, and nothing else."""
    await timetable.add("people", id="thu", name="Ngô Thu", email="thu@example.com", role="mentor")
    await timetable.change(
        """INSERT INTO sessions (id, course_id, date, start_time, end_time, mentor_id)
           VALUES ('s2', 'ielts', '2026-03-05', '19:00', '20:30', 'thu')"""
    )
    return await signed_in("thu@example.com")
