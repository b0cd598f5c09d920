"""Makes the requests, and reads whatever comes back for secrets."""

import json
import re
from collections import Counter
from itertools import product
from typing import NamedTuple
from urllib.parse import urlsplit

from tests.leaks import aims
from tests.leaks.school import MENTORS, markers_in
from web.routing import Access, AnyRoute

SORT = re.compile(r"<(\w+)>")
PARAMETER = re.compile(r"\{(\w+).*?\}")
# A request may note when its login was used, and that its form was posted.
BOOKKEEPING = ["logins", "form_submissions"]


class Request(NamedTuple):
    route: AnyRoute
    url: str
    body: dict
    foreign: int
    """How many of the things that it names are another's."""


def name_of(route):
    return f"{route.method} {route.path}"


def is_for_office(route):
    return not (isinstance(route.access, Access) or route.mentors)


def is_open(route):
    return route.access in (Access.PUBLIC, Access.SIGNED)


def admits(route, reader):
    """Whether the reader can get past the route's guard, to where ids are looked at."""
    if route.access is Access.MENTOR or route.mentors:
        return reader in MENTORS
    return is_open(route) or (route.access is Access.PERSON and reader is not None)


def query_fields(route):
    model = route.hints.get("query")
    return {field.alias or name: field for name, field in model.model_fields.items()} if model else {}


def _urls(route):
    def sort_of(name):
        return f"<{aims.PARAMETERS[name]}>" if name in aims.PARAMETERS else "1"

    path = aims.PATHS.get(route.path) or PARAMETER.sub(lambda found: sort_of(found[1]), route.path)
    fields = query_fields(route)
    required = [f"{name}={sort_of(name)}" for name, field in fields.items() if field.is_required()]
    optional = [name for name, field in fields.items() if name in aims.PARAMETERS and not field.is_required()]
    # Where a write names its aim in another way, its query only says which page to go back to.
    if route.method != "GET" and (SORT.search(path) or name_of(route) in aims.WRITES):
        optional = []
    for more in ([], *([f"{name}={sort_of(name)}"] for name in optional)):
        yield f"{path}?{'&'.join(required + more)}".rstrip("?")


def requests(route, things):
    """Each way to fill the route in."""
    bodies = (aims.WRITES | aims.OWN_WRITES).get(name_of(route), [{}])
    for template in map(json.dumps, product(_urls(route), bodies)):
        sorts = [sort for sort in dict.fromkeys(SORT.findall(template)) if sort in things]
        for ids in product(*(things[sort] for sort in sorts)):
            filled = template
            for sort, id_ in zip(sorts, ids, strict=True):
                filled = filled.replace(f"<{sort}>", json.dumps(id_)[1:-1])
            foreign = sum(not things[sort][id_] for sort, id_ in zip(sorts, ids, strict=True))
            yield Request(route, *json.loads(filled), foreign)


class Walk:
    def __init__(self, school, stranger, most):
        """It makes at `most` so many requests of a sort to one route as one reader."""
        self.school, self.most = school, most
        self.clients = {None: stranger, **school.clients}
        self.faults, self.seen, self.walked = [], Counter(), set()
        self._things, self._digests = {}, None

    def read(self, reader, where, text):
        for marker in markers_in(text) - markers_in(where):
            if self.school.may_read(reader, marker):
                self.seen[self.school.secrets[marker].sort] += 1
            else:
                self.faults.append(f"{reader} read {self.school.secrets[marker]} in {where}")

    async def send(self, reader, request):
        route, client = request.route, self.clients[reader]
        body = {} if route.method == "GET" else {"data" if route.is_page else "json": request.body}
        # A refusal's words may be on the page that it leads to.
        follows = admits(route, reader)
        response = await client.request(route.method, request.url, follow_redirects=follows, **body)
        where = f"{route.method} {request.url} {request.body or ''}"
        self._read_response(reader, where, response)
        self.walked.add(name_of(route))
        return response

    def _read_response(self, reader, where, response):
        for each in (*response.history, response):
            self.read(reader, where, f"{each.headers.multi_items()} {each.text}")
        if response.headers.get("content-type", "").startswith("image/"):
            self.read(reader, where, self.school.pictures.get(response.url.path.rpartition("/")[2], ""))
        if response.status_code >= 500:
            self.faults.append(f"{reader} got {response.status_code} from {where}")

    def _requests(self, reader, route):
        if reader not in self._things:
            self._things[reader] = aims.things(self.school, reader)
        return requests(route, self._things[reader])

    def _choose(self, reader, route, wanted):
        """Those that come nearest to being allowed are the likeliest to get through."""
        found = list(filter(wanted, self._requests(reader, route)))
        self.school.rng.shuffle(found)
        return sorted(found, key=lambda each: each.foreign)[: self.most if admits(route, reader) else 1]

    async def look(self, reader, route):
        own = self._choose(reader, route, lambda each: not each.foreign)
        others = self._choose(reader, route, lambda each: each.foreign)
        for request in others + own if admits(route, reader) else (others + own)[:1]:
            await self.send(reader, request)

    async def meddle(self, reader, routes):
        """Makes writes that name something of another's, or that the reader may not make at all."""
        before = await self.rows()
        for route in routes:
            is_admitted = admits(route, reader)
            for request in self._choose(reader, route, lambda each, let=is_admitted: each.foreign or not let):
                response = await self.send(reader, request)
                # A form is answered with a page, whatever became of it.
                if not (route.is_page and is_admitted) and response.status_code not in (401, 403, 404, 409):
                    self.faults.append(f"{reader} got {response.status_code} from {request[1:3]}")
                if is_admitted:
                    before = await self._require_unchanged(before, f"{reader} by {request[1:3]}")
        await self._require_unchanged(before, f"{reader} by a route that does not admit her")

    async def _require_unchanged(self, before, by):
        after = await self.rows()
        if changed := [table for table in after if after[table] != before[table]]:
            self.faults.append(f"{changed} changed for {by}")
        return after

    async def works_for_someone(self, route):
        """Whether the same write, aimed at her own, changes a row. If not, its refusals show nothing."""
        before = await self.rows()
        for reader in filter(lambda each: admits(route, each), self.clients):
            for request in self._requests(reader, route):
                if not request.foreign:
                    body = {"data" if route.is_page else "json": request.body}
                    await self.clients[reader].request(route.method, request.url, **body)
                    if await self.rows() != before:
                        return True
        return False

    async def rows(self):
        """A digest of each table's rows."""
        db = self.school.db
        if not self._digests:
            query = (
                "SELECT tablename FROM pg_tables WHERE schemaname = current_schema AND tablename <> ALL ($1)"
            )
            self._digests = " UNION ALL ".join(
                f"SELECT '{table}', sum(hashtext(t::text)) FROM {table} t"
                for (table,) in await db.fetch(query, BOOKKEEPING)
            )
        return dict(await db.fetch(self._digests))

    async def read_mail(self, smtp, carrier):
        """Reads each mail and text as its recipient, and opens their links as someone they were passed to."""
        readers = {
            contact: who for each in (self.school.emails, self.school.phones) for who, contact in each.items()
        }
        messages = [
            (readers[mail.to], f"{mail.parsed.items()} {mail.text} {mail.html}", mail.links)
            for mail in smtp.mails
            if mail.to in readers
        ]
        for text in carrier.texts:
            if found := [self.school.secrets[each] for each in markers_in(text.body)]:
                self.faults += [
                    f"a text held {each}" for each in found if each.sort not in ("alert", "course")
                ]
            messages.append((readers[text.to], text.body, re.findall(r"https://\S+/a/\w+", text.body)))
            self.seen["texts"] += 1
        smtp.clear()
        carrier.texts.clear()
        stranger, opened = self.clients[None], Counter()
        for reader, text, links in messages:
            self.read(reader, "a message", text)
            self.seen["messages"] += 1
            for link in links:
                page = re.sub(r"\d+|/[^/]{20,}", "", urlsplit(link).path)
                if link.startswith(str(stranger.base_url)) and opened[reader, page] < self.most:
                    opened[reader, page] += 1
                    response = await stranger.get(link)
                    self._read_response(reader, link, response)
                    more = {
                        self.school.secrets[each].sort
                        for each in markers_in(response.text) - markers_in(text)
                    }
                    # A text is short, and its link leads to the alert's words.
                    if more - {"address", "alert"}:
                        self.faults.append(f"{link} shows {more} to whoever is sent the mail")
