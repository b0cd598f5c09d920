"""Books a public event for a stranger, once they have confirmed by mail. It subscribes them to nothing."""

from datetime import datetime

from nhip.base.addresses import Address
from nhip.base.db import Connection
from nhip.base.errors import ConflictError, NotFoundError
from nhip.base.i18n import N_
from nhip.calendar import letters, seats
from nhip.calendar.bookings import Party
from nhip.calendar.event_pages import NOT_OPEN, EventPage, EventReader, Standing
from nhip.config import Config
from nhip.mail.letter import Letter, Recipient
from nhip.mail.links import PATH
from nhip.runtime import Runtime
from nhip.sending import confirmations

PURPOSE = "seat"
CONFIRM_PATH = f"{PATH}/seat"


async def ask(
    runtime: Runtime, conn: Connection, event: EventPage, email: str, party: Party, client: str
) -> None:
    """Mails a link that holds no seat yet, and nothing that the stranger typed."""
    config, item = runtime.config, event.item
    if not (event.public and event.is_open):
        raise NotFoundError(NOT_OPEN)
    if item.appointment.span.ends_at <= await runtime.clock.now(conn):
        raise ConflictError(N_("This event is over."))

    def letter(address: Address, token: str) -> Letter:
        data = {
            "title": item.title,
            "now": letters.describe(config, item.appointment),
            "full": item.seats_left is not None and item.seats_left < (party.seats or 1),
            "url": f"{config.school.public_url}{CONFIRM_PATH}?token={token}",
        }
        return Letter("seat_confirmation", Recipient(*address, locale=party.locale), data, sender="events")

    request = {"event_id": item.id, "seats": party.seats, "name": party.name, "locale": party.locale}
    await confirmations.ask(runtime, conn, PURPOSE, email, client, request, letter)


async def confirm(conn: Connection, config: Config, token: str, now: datetime) -> Standing | None:
    """Books, or joins the waiting list. A second press does nothing, and gives None."""
    async with conn.transaction():
        if (request := await confirmations.confirm(conn, PURPOSE, token, now)) is None:
            return None
        asked = request.data
        party = Party(asked["seats"], wait=True, name=asked["name"], locale=asked["locale"])
        return await seats.book(
            conn, config, EventReader(request.address.id, by_link=True), asked["event_id"], party, now
        )
