"""What the demo school's office does on its last morning: it closes the day, and opens an event to book."""

from datetime import date, timedelta

from nhip.base import addresses
from nhip.base.permissions import COMMAND_LINE, Scope
from nhip.calendar import seats
from nhip.calendar.bookings import Party
from nhip.calendar.event_pages import EventReader
from nhip.demo.content import VENUE
from nhip.demo.families import LEARNER, MENTOR_PARENT, PARENT
from nhip.runtime import Runtime
from nhip.school.timetable import closing, events
from nhip.school.timetable.closure_plans import NewClosure
from nhip.school.timetable.edit_models import NewEvent
from nhip.school.timetable.editor import editing

_REASON = "Bão số 5 đổ bộ chiều nay nên trường nghỉ. Lịch học bù sẽ được báo trong tuần."
# The last of them finds no room, and waits.
_PARTIES = (
    (PARENT, Party(3)),
    (MENTOR_PARENT, Party(2)),
    ("khach.moi@example.net", Party(2, name="Võ Thanh Trúc")),
    (LEARNER, Party(4, wait=True)),
)


async def close_day(runtime: Runtime, actor: str, day: date) -> None:
    async with editing(runtime, Scope.unlimited(actor)) as editor:
        await closing.close(
            editor, NewClosure(date=day, message=_REASON, idempotency_key="storm"), COMMAND_LINE
        )


async def open_event(runtime: Runtime, actor: str, today: date) -> None:
    config, day = runtime.config, today + timedelta(days=5)
    event = NewEvent(
        title="Ngày hội mở cửa",
        summary="Mời cả nhà tới thăm trường, học thử một buổi và xem gian hàng của các con.",
        starts_at=config.school.at(day, 9),
        ends_at=config.school.at(day, 11),
        public=True,
        capacity=10,
        mode="offline",
        venue=VENUE["venue"],
        address=VENUE["address"],
    )
    async with editing(runtime, Scope.unlimited(actor)) as editor:
        event_id = await events.create(editor, event)
        for email, party in _PARTIES:
            address = await addresses.ensure(editor.conn, runtime.secrets.address_key, email)
            await seats.book(
                editor.conn, config, EventReader(address.id, by_link=True), event_id, party, editor.now
            )
