"""The demo of the preset `general`: a music school's term, posts, newsletter, recital and closure."""

from datetime import date, datetime, timedelta
from io import BytesIO
from pathlib import Path

from PIL import Image, ImageDraw

from cli.demo import campaigns, week
from cli.demo.story import ACTOR, SENDING_DAYS, Story, Teaching
from cli.setup import presets
from nhip.base import addresses
from nhip.base.db import Connection
from nhip.base.permissions import COMMAND_LINE, Scope
from nhip.calendar import seats
from nhip.calendar.bookings import Party
from nhip.calendar.event_pages import EventReader
from nhip.campaigns import actions
from nhip.config import merge
from nhip.demo import lakeside
from nhip.kinds import rebranding
from nhip.kinds.campaigns.model import CampaignText, Content
from nhip.mail import pictures
from nhip.members.groups import saved
from nhip.members.groups.rules import RULE
from nhip.runtime import Runtime
from nhip.school.timetable import closing, events
from nhip.school.timetable.closure_plans import NewClosure
from nhip.school.timetable.edit_models import NewEvent
from nhip.school.timetable.editor import editing
from nhip.sending.texts import consent

COLOUR = "#27408b"
ANSWERS = presets.Answers(
    "Lakeside School of Music", "en-US", "America/Chicago", "lakeside.example", "dana@lakeside.example"
)
NEWSLETTER = {
    "en": CampaignText(
        subject="This month at Lakeside",
        preheader="The student recital, and instruments to borrow",
        body="""# This month at Lakeside

![Piano keys]({picture})

{{greeting}}

Our students have been practicing hard, and **they would love an audience**.

{{event:{recital}}}

## Also this month

- We have violins and cellos to lend. [Ask for one](https://www.lakeside.example/instruments)
- Your family's classes can be [in your phone's calendar]({site}/calendar)""",
    ),
    "es": CampaignText(
        subject="Este mes en Lakeside",
        preheader="El recital de estudiantes, e instrumentos en préstamo",
        body="""# Este mes en Lakeside

![Teclas de piano]({picture})

{{greeting}}

Nuestros estudiantes han ensayado mucho, y **les encantaría tener público**.

{{event:{recital}}}

## También este mes

- Prestamos violines y violonchelos. [Pide uno](https://www.lakeside.example/instruments)
- Lleva las clases de tu familia [en el calendario de tu teléfono]({site}/calendar)""",
    ),
}
THANKS = CampaignText(
    subject="Thank you for nine scholarships",
    body="""{greeting}

Your gifts pay for **nine children's lessons** this year. Thank you.

With warm wishes,
{school}""",
)
CLOSED = "A water main has burst on our street, so the school is closed today. Make-ups will follow."


async def prepare(conn: Connection, folder: Path, first: date) -> None:
    last = first + timedelta(days=SENDING_DAYS)
    await lakeside.add_term(conn, last)
    lakeside.write(folder, last)


async def begin(runtime: Runtime, send_at: datetime) -> None:
    config = runtime.config
    banner, logo = pictures.prepare(_keyboard(21)), pictures.prepare(_keyboard(3), pictures.LOGO_BOUNDS)
    async with editing(runtime, Scope.unlimited(ACTOR)) as editor:
        for picture in (banner, logo):
            await pictures.store(editor.conn, COMMAND_LINE, picture, editor.now)
        recital = await events.create(
            editor, _recital(runtime, config.school.day_of(send_at) + timedelta(days=12))
        )
        # Not all have agreed, so that the closure's call list has someone on it.
        ids = await editor.conn.fetch("SELECT id FROM people WHERE phone IS NOT NULL ORDER BY phone, id")
        answers = {row["id"]: n % 8 != 7 for n, row in enumerate(ids)}
        await consent.record(
            editor.conn, runtime.secrets, answers, consent.Source.OFFICE, actor=ACTOR, now=editor.now
        )
        family = await addresses.ensure(editor.conn, runtime.secrets.address_key, lakeside.PARENT)
        await seats.book(
            editor.conn, config, EventReader(family.id, by_link=True), recital, Party(4), editor.now
        )
    async with runtime.pool.acquire() as conn:
        look = rebranding.Look(colour=COLOUR, postal_address=lakeside.ADDRESS)
        await rebranding.set_look(
            conn, Scope.unlimited(ACTOR), config, look, logo.name, now=await runtime.clock.now(conn)
        )
    places = {"picture": f"picture:{banner.name}", "recital": recital, "site": config.links.site}
    texts = {
        tag: text.model_copy(update={"body": text.body.format(**places)}) for tag, text in NEWSLETTER.items()
    }
    campaign_id = await campaigns.submit(runtime, Content(texts=texts, everyone=True, send_at=send_at))
    await actions.approve(runtime, campaign_id, 1, reviewer=config.review.reviewers[0])


def _recital(runtime: Runtime, day: date) -> NewEvent:
    at = runtime.config.school.at
    return NewEvent(
        title="Student recital",
        summary="Forty young musicians, from first pieces to the string orchestra. Entry is free.",
        starts_at=at(day, 18),
        ends_at=at(day, 20),
        public=True,
        capacity=150,
        mode="offline",
        venue="Recital Hall",
        address=lakeside.ADDRESS,
    )


async def end(runtime: Runtime, day: date) -> None:
    async with editing(runtime, Scope.unlimited(ACTOR)) as editor:
        await closing.close(
            editor, NewClosure(date=day, message=CLOSED, idempotency_key="water"), COMMAND_LINE
        )
        await closing.close(editor, await _absence(editor.conn, day), COMMAND_LINE)
        donors = await saved.create(
            editor.conn, COMMAND_LINE, "Donors", RULE.validate_python({"tag": lakeside.DONOR}), editor.now
        )
    await campaigns.submit(runtime, Content(texts={"en": THANKS}, group_id=donors.id))


async def _absence(conn: Connection, today: date) -> NewClosure:
    """A teacher is away on her next day, and a colleague who is free then takes her lessons."""
    away, substitute = [
        await conn.fetchval("SELECT id FROM people WHERE name = $1", name) for name in lakeside.COVER
    ]
    day = await conn.fetchval(
        "SELECT min(date) FROM calendar_items WHERE mentor_id = $1 AND date > $2", away, today
    )
    return NewClosure(date=day, mentor_id=away, substitute_id=substitute, idempotency_key="away")


def _keyboard(keys: int) -> bytes:
    image = Image.new("RGB", (keys * 80 + 40, 280), COLOUR)
    draw = ImageDraw.Draw(image)
    for key in range(keys):
        draw.rounded_rectangle((23 + key * 80, 20, 97 + key * 80, 260), 8, "#fffdf5")
    for key in range(keys - 1):
        if key % 7 not in (2, 6):
            draw.rounded_rectangle((78 + key * 80, 10, 122 + key * 80, 165), 6, COLOUR)
    file = BytesIO()
    image.save(file, "PNG")
    return file.getvalue()


STORY = Story(
    folder="demo-general",
    command="nhip demo --preset general",
    config=merge(presets.general(ANSWERS), {"rehearsal": True, "school": {"languages": ["en-US", "es"]}}),
    # Below the number of families, so that the newsletter shows the cap at work.
    settings={
        "mode": "live",
        "daily_quota": 2000,
        "cap_start": 240,
        "ramp_pct": 25,
        "signup": True,
        "signup_tags": ["Concerts", "Summer camp"],
    },
    has_texts=True,
    teaching=Teaching(days=week.DAYS, teacher=lakeside.TEACHER, play_day=week.play_day),
    parent=lakeside.PARENT,
    prepare=prepare,
    begin=begin,
    end=end,
)
