"""These walk every route, so a new one is covered the moment it is declared."""

import re
from collections import Counter

from nhip.access.tokens import GRANTS, TokenScope
from nhip.base.permissions import TO_ADMINISTER, TO_EDIT, TO_READ, Permission
from tests.support.school import add
from web.routing import Access, table

PUBLIC = {
    "/",
    # It is signed, and also asks who is signed in.
    "/api/system/email/question/{id}",
    "/events",
    "/events.ics",
    "/events/{slug:path}",
    # Their handlers ask for a sign-in, of a member or of staff, who may have no account.
    "/files/{key}",
    "/files/{key}/download",
    "/pictures/{name}",
    "/healthz",
    "/metrics",
    "/openapi.json",
    "/seat-requests/{event_id:path}",
    "/sign-in",
    "/sign-in/code",
    "/sign-in/link",
    "/sign-in/passkey",
    "/sign-in/passkey/check",
    "/sign-in/passkey/options",
    "/sign-in/passkey/recovery",
    "/sign-out",
    "/subscribe",
    "/subscribe/sent",
    "/v1/auth/code",
    "/v1/auth/login",
    "/v1/auth/logout",
    "/welcome",
}
SIGNED_UNDER = ("/a/", "/api/system/email/", "/subscribe/confirm", "/v1/calendar/feed/", "/v1/feedback/")
OWN = {Permission.OWN_PASSKEYS_EDIT}
GUARDED = [route for route in table() if route.access not in (Access.PUBLIC, Access.SIGNED)]


async def call(client, route, **options):
    return await client.request(route.method, re.sub(r"\{.*?\}", "1", route.path), **options)


def test_only_the_listed_routes_are_open_to_strangers():
    for route in table():
        if route.access is Access.PUBLIC:
            assert route.path in PUBLIC
        if route.access is Access.SIGNED:
            assert route.path.startswith(SIGNED_UNDER)


def test_every_staff_route_names_a_permission_and_a_viewer_changes_nothing():
    for route in table():
        if route.is_for_staff:
            assert isinstance(route.access, Permission), route
            assert route.method == "GET" or route.access not in TO_READ, route


def test_every_permission_can_be_given_to_a_token_except_that_to_a_persons_passkeys():
    assert set(Permission) - frozenset().union(*GRANTS.values()) == OWN


def test_no_two_routes_answer_the_same_request():
    shapes = Counter((route.method, re.sub(r"\{.*?\}", "{}", route.path)) for route in table())
    assert [shape for shape, count in shapes.items() if count > 1] == []


async def test_every_guarded_route_refuses_a_stranger(client, new_client):
    forged = new_client(cookies={"nhip_login": "made-up"}, headers={"Authorization": "Bearer nhip_made-up"})
    for route in GUARDED:
        for stranger in (client, forged):
            response = await call(stranger, route)
            if route.is_page and route.method == "GET":
                assert response.headers["location"].startswith("/sign-in?next="), route
            else:
                assert response.status_code == 401, route


async def test_every_guarded_route_refuses_each_insufficient_caller(
    db, with_token, signed_in, admin, editor, viewer
):
    await add(db, "people", id="p1", email="an@example.com", role="admin")
    callers = [
        ({Access.PERSON}, await signed_in("an@example.com")),
        (OWN | TO_READ, viewer),
        (OWN | TO_READ | TO_EDIT, editor),
        (OWN | TO_READ | TO_EDIT | TO_ADMINISTER, admin),
    ]
    for missing in TokenScope:
        for scopes in ({missing}, set(TokenScope) - {missing}):
            callers.append((frozenset().union(*map(GRANTS.get, scopes)), await with_token(*scopes)))
    for route in GUARDED:
        for allowed, caller in callers:
            if route.access not in allowed:
                assert (await call(caller, route)).status_code == 403, (route, allowed)


async def test_every_write_by_cookie_refuses_another_site(admin):
    claims = [
        {"Origin": "https://elsewhere.example.com"},
        {"Origin": "null"},
        {"Origin": "https://mail.example.org:8443"},
        {"Sec-Fetch-Site": "same-site", "Origin": "https://www.example.org"},
    ]
    for route in table():
        if route.method != "GET" and route.access is not Access.SIGNED and route.path != "/subscribe":
            for headers in claims:
                assert (await call(admin, route, headers=headers)).status_code == 403, (route, headers)


async def test_every_route_refuses_an_oversized_body_before_reading_it(client):
    read = []

    async def body():
        read.append(True)
        yield b"x"

    for route in table():
        headers = {"Content-Length": str(route.body_limit + 1)}
        assert (await call(client, route, headers=headers, content=body())).status_code == 413, route
    assert not read


async def test_openapi_describes_every_api_route_and_its_references_resolve(client):
    response = await client.get("/openapi.json")
    document = response.json()
    operations = [operation for path in document["paths"].values() for operation in path.values()]
    assert len({operation["operationId"] for operation in operations}) == sum(not r.is_page for r in table())
    assert [operation["operationId"] for operation in operations if not operation["summary"]] == []
    assert set(re.findall(r'"#/components/schemas/(.+?)"', response.text)) <= set(
        document["components"]["schemas"]
    )
    login = document["paths"]["/v1/auth/login"]["post"]["requestBody"]["content"]["application/json"]
    assert document["components"]["schemas"][login["schema"]["$ref"].split("/")[-1]]["required"] == [
        "email",
        "code",
    ]
