import ast
import re

from nhip import labels
from nhip.base import addresses
from tests.support.letters import add_members, email
from tests.support.reading import read
from tests.support.school import add
from tests.support.strings import PACKAGES, ROOT
from web.routes.setup.backups import SHEET
from web.routing import table

# Where each function that writes to the log takes the action's name.
WRITERS = {
    "audit.record": 3,
    "editor.finish": 0,
    "hand_over": 2,
    "trial_mail.hand_over": 2,
    "merging": 2,
    "_set_status": 3,
    "_save": 3,
    "_change": 2,
    "store.set_status": 3,
}


def test_every_action_has_words():
    actions = {route.audit_action for route in table() if route.audit_action}
    for path in (path for package in PACKAGES for path in (ROOT / package).rglob("*.py")):
        for call in (node for node in ast.walk(ast.parse(path.read_text())) if isinstance(node, ast.Call)):
            name = ast.unparse(call.func)
            for argument in call.args[WRITERS[name] :][:1] if name in WRITERS else ():
                either = (argument.body, argument.orelse) if isinstance(argument, ast.IfExp) else (argument,)
                for action in (each.value for each in either if isinstance(each, ast.Constant)):
                    actions.add("campaign." * (name == "store.set_status") + action)
    assert {"plan.held", "day.closed", "campaign.paused", "school.imported"} <= actions
    assert sorted(actions - set(labels.groups()["action"])) == []


async def test_an_entry_says_what_was_done_to_whom_with_before_and_after(db, admin, change_settings):
    await add_members(db, 1)
    await add(db, "courses", id="c1", title="Piano", meeting_url="https://meet.example.org/old")
    await change_settings(cap_start=90, mode="off")
    await admin.post(f"/admin/people/{(await addresses.find(db, email(0))).id}/unsubscribe")
    await admin.patch("/api/admin/persons/m0", json={"name": "An Le", "status": "inactive"})
    await admin.put("/api/admin/person-addresses/m0", json={"email": "an@example.com"})
    await admin.patch(
        "/api/admin/courses/c1", json={"title": "Organ", "meeting_url": "https://meet.example.org/n"}
    )
    page = await read(admin, "/admin/audit")
    for said in (
        "Starting cap: 150 → 90",
        "Mode: Preview → Off",
        f"Unsubscribed an address {email(0)}",
        "Changed a person's details An Le",
        "Name: An → An Le",
        "Status: Active → Inactive",
        f"{email(0)} → an@example.com",
        "Changed a course Organ",
        "Piano → Organ",
    ):
        assert said in page
    assert "meet.example" not in (await admin.get("/api/admin/audit")).text

    await admin.delete("/api/admin/persons/m0")
    page = await read(admin, "/admin/audit")
    assert "Erased a person" in page
    assert not re.search(r"An Le|Name:|an@example", page)


async def test_a_test_mail_is_logged_by_what_came_of_it(db, admin, smtp):
    for fault, action in (
        (lambda: smtp.refuse("550 5.7.1 Not from you", "mail"), "test_mail.refused"),
        (smtp.drop, "test_mail.unanswered"),
        (smtp.heal, "setup.test_mail"),
    ):
        await db.execute("DELETE FROM audit_log")
        smtp.heal()
        fault()
        await admin.post("/admin/setup/relay/test")
        assert await db.fetchval("SELECT array_agg(action) FROM audit_log") == [action]


async def test_what_failed_or_changed_nothing_is_not_logged_as_done(db, admin):
    await add_members(db, 1)
    unsubscribe = f"/api/admin/people/{(await addresses.find(db, email(0))).id}/unsubscribe"
    await db.execute("DELETE FROM audit_log")
    for _ in range(2):
        await admin.patch("/api/admin/persons/m0", json={"name": "An Le", "status": "active"})
        await admin.post(unsubscribe)
    await admin.put("/api/admin/person-addresses/m0", json={"email": email(0)})
    assert (await admin.post("/admin/setup/backups/withdraw")).status_code == 303
    assert (await admin.post(SHEET, data={"fingerprint": "of another place"})).status_code == 303
    logged = await db.fetch(
        "SELECT action, detail FROM audit_log WHERE action <> 'school.edited' ORDER BY id"
    )
    assert list(map(tuple, logged)) == [
        ("person.changed", {"changed": ["name"]}),
        ("address.unsubscribed", {}),
    ]
