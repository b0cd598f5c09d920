"""Private lessons. It is Monday 2 March. An is Mai's child, and Lan teaches."""

from nhip.base.permissions import COMMAND_LINE
from nhip.school.timetable import private_lessons
from nhip.school.timetable.editor import editing
from nhip.school.timetable.private_lessons import Lesson


async def test_many_lessons_are_made_once_whatever_the_case_of_their_subject(timetable, runtime, db):
    piano, lower, violin = (
        Lesson("an", "Piano", "lan"),
        Lesson("an", "piano", "lan"),
        Lesson("binh", "Violin", None),
    )
    async with editing(runtime, COMMAND_LINE) as editor:
        ids = await private_lessons.find_or_make(editor, [piano, lower, violin])
    assert ids[piano] == ids[lower] != ids[violin]
    await db.execute("UPDATE courses SET status = 'hidden'; UPDATE enrollments SET status = 'withdrawn'")
    async with editing(runtime, COMMAND_LINE) as editor:
        assert await private_lessons.find_or_make(editor, [violin]) == {violin: ids[violin]}
    assert await private_lessons.find(db, [lower, Lesson("binh", "Piano", "lan")]) == {lower: ids[piano]}
    active = (
        "SELECT person_id FROM enrollments e JOIN courses c ON c.id = course_id WHERE e.status = c.status"
    )
    assert [row[0] for row in await db.fetch(active)] == ["binh"]
