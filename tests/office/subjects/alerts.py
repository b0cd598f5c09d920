"""Parents agree to texts, reply STOP and press "Got it", and the office works through its call lists."""

import re
from dataclasses import dataclass, field

from tests.office.office import API
from tests.office.registry import EITHER, WHICH, action, claim, nth
from tests.office.subjects.people import Adult, People
from tests.office.subjects.settings import Switches

NEEDS = ("timetable", "notices")
LINK = re.compile(r"/a/[a-z2-7]{24}")


@dataclass
class Phones:
    owners: dict[str, Adult] = field(default_factory=dict)
    stopped: set[str] = field(default_factory=set)
    judged: int = 0
    corrections: set[int] = field(default_factory=set)
    """The texts about a session that was put back by hand, which lead to the closure's alert too."""


def alert_of(office, text):
    return office.school.runtime.links.read_alert(LINK.search(text)[0].removeprefix("/a/")).alert_id


def texted(office, alert_id):
    """The addresses of those whom the provider has texted of this alert."""
    texts = (text for text in office.school.carrier.texts if alert_of(office, text.body) == alert_id)
    return {adult.email for text in texts if (adult := office[Phones].owners.get(text.to))}


async def latest_roll(office, which):
    closures = (await office.get(f"{API}/closures"))["items"]
    notices = [each for each in (await office.get(f"{API}/notices"))["items"] if each["urgent"]]
    paths = [f"closures/{each['id']}" for each in closures[-2:]] + [
        f"notices/{each['id']}" for each in notices[:2]
    ]
    return (path := nth(paths, which)) and (await office.get(f"{API}/{path}"))["roll_call"]


@action(weight=3)
async def agree_to_texts(office):
    owners = office[Phones].owners
    for adult in (each for family in office[People].families for each in family.guardians):
        if not any(adult is owner for owner in owners.values()):
            owners[number := f"+1312555{len(owners) + 100:04}"] = adult
            await office.do("PATCH", f"{API}/persons/{adult.id}", {"phone": number})
            await office.do("POST", "/admin/people/texts", data={"person_id": adult.id, "granted": True})


@action(which=WHICH)
async def a_parent_replies(office, which):
    phones = office[Phones]
    if number := nth(phones.owners, which):
        phones.stopped ^= {number}
        reply = office.school.carrier.reply(number, "STOP" if number in phones.stopped else "START")
        assert (await office.stranger.post(**reply)).is_success


@action(which=WHICH)
async def press_got_it(office, which):
    texts = [text.body for text in office.school.carrier.texts]
    if link := nth(
        [found[0] for each in [*(m.text for m in office.mails), *texts] if (found := LINK.search(each))],
        which,
    ):
        page = await office.stranger.get(link)
        assert page.status_code in (200, 404) and not re.search(r"Child \d", page.text)
        await office.do("POST", link, data={}, client=office.stranger, may_refuse=[404])


@action(which=WHICH, whom=WHICH, called=EITHER)
async def tick_off(office, which, whom, called):
    if (roll := await latest_roll(office, which)) and (household := nth(roll["households"], whom)):
        path = f"{API}/alerts/{roll['alert_id']}"
        await office.do("POST", f"{path}/calls", {"household": household["key"], "called": called})
        [now] = [
            h for h in (await office.admin.get(path)).json()["households"] if h["key"] == household["key"]
        ]
        assert bool(now["called_at"]) == called and not (called and now["to_call"])


@action(which=WHICH)
async def text_the_rest(office, which):
    if roll := await latest_roll(office, which):
        despite = {"despite_stop": office[Switches].stopped}
        await office.do("POST", f"{API}/alerts/{roll['alert_id']}/text", despite)


@claim
async def a_text_goes_once_to_a_willing_adult_and_names_no_child(office):
    phones, texts = office[Phones], office.school.carrier.texts
    async with office.school.runtime.pool.acquire() as conn:
        query = "SELECT ARRAY(SELECT id FROM outbox WHERE job LIKE 'text:%/%' AND state = 'claimed')"
        phones.corrections.update(await conn.fetchval(query))
    told = {(text.to, alert_of(office, text.body)) for text in texts}
    assert len(told) + len(phones.corrections) == len(texts)
    for text in texts[phones.judged :]:
        assert text.to not in phones.stopped and (
            text.to not in phones.owners or phones.owners[text.to].active
        )
        assert not re.search(r"Child \d", text.body)
        office.checked["texts"] += 1
    phones.judged = len(texts)


@claim
async def a_call_list_agrees_with_the_provider(office):
    if roll := await latest_roll(office, 0):
        taken = {
            text.to for text in office.school.carrier.texts if alert_of(office, text.body) == roll["alert_id"]
        }
        for household in roll["households"]:
            assert all((text["status"] == "sent") == (text["number"] in taken) for text in household["texts"])
            assert not (household["to_call"] and household["seen_at"])
        assert roll["to_call"] <= roll["reach"]["delayed"] + roll["reach"]["not_reached"]
