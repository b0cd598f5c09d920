from datetime import UTC, date

import pytest

from nhip.importing.calendars.suggestions import Course, Courses, suggest
from nhip.importing.reading.calendar_export import parse
from tests.support.calendar_files import export

KNOWN = Courses(
    [
        Course("guitar", "Guitar class", True, None),
        Course("piano", "Piano", True, None),
        Course("diego", "Piano: Diego Hernández (Helen Marsh)", True, "Diego Hernández"),
    ]
)
ONCE, WHOLE_DAY = "DTSTART:20260310T170000", "DTSTART;VALUE=DATE:20260310"
WEEKLY = f"{ONCE}\nRRULE:FREQ=WEEKLY;COUNT=2"


@pytest.mark.parametrize(
    ("title", "when", "suggested"),
    [
        ("Guitar", WEEKLY, "course:guitar"),
        ("Diego Hernandez - piano lesson", WEEKLY, "course:diego"),
        ("Piano - Ava Smith", WEEKLY, "new"),
        ("Guitar make-up", ONCE, "course:guitar"),
        ("Talk with Diego's parents", ONCE, "None"),
        ("Interview", f"{ONCE}\nLOCATION:https://meet.example.com/a", "None"),
        ("Open day", ONCE, "event"),
        ("Nghỉ Tết", WHOLE_DAY, "holiday"),
        ("Birthday", f"{WHOLE_DAY}\nRRULE:FREQ=YEARLY", "skip"),
    ],
)
def test_what_may_be_a_class_is_never_suggested_as_an_event(title, when, suggested):
    content = export(f"UID:1\nSUMMARY:{title}\n{when}")
    (series,) = parse("a.ics", content, "utf-8", UTC, date(2026, 3, 2)).series.values()
    assert str(suggest(series, KNOWN)) == suggested
