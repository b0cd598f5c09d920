"""Contacts from an old list are asked whether they want mail, and get nothing else until they say yes."""

from tests.office.registry import EITHER, WHICH, action, nth, promise
from tests.office.subjects import imports, settings
from tests.office.subjects.consent import Consent, opt_out
from tests.office.subjects.people import Adult, People
from tests.support.forms import form_in


class SaidYes(set):
    pass


@action(count=range(1, 3))
async def import_contacts(office, count):
    people = office[People]
    emails = [people.new_email("contact") for _ in range(count)]
    added = [Adult(email.partition("@")[0], email, has_account=False) for email in emails]
    rows = [f"{one.id},{one.email},legacy" for one in added]
    await imports.upload(office, "people", "\n".join(["id,email,segment", *rows]))
    people.adults |= {one.email: one for one in added}
    await settings.change(office, legacy_cold="once", live_classes=office[settings.Switches].live_classes)


@action(weight=2, which=WHICH, yes=EITHER)
async def answer(office, which, yes):
    if not (mail := nth(office.got(kind="reconnect"), which)):
        return
    url = [link for link in mail.links if "/reconnect" in link][not yes]
    _, shown = form_in(await office.stranger.get(url), "")
    await office.do("POST", url, data=shown, client=office.stranger)
    if yes:
        office[SaidYes].add(mail.to)
        office[Consent].opted_out.pop(mail.to, None)
    else:
        opt_out(office, mail.to)


@promise
def a_contact_is_asked_once_and_gets_nothing_else_without_a_yes(office, mail):
    if mail.is_engagement:
        has_agreed = office[People].adults[mail.to].has_account or mail.to in office[SaidYes]
        assert has_agreed == (mail.kind != "reconnect")
        assert has_agreed or mail.is_copy or not office.got(to=mail.to, kind="reconnect")
