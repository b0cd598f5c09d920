"""Loopback stand-ins for the providers of texts. They take requests and sign webhooks."""

import asyncio
import base64
import hmac
import json
import socket
import time
from abc import ABC, abstractmethod
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import dataclass, field
from datetime import UTC, datetime
from email.utils import format_datetime
from typing import Any
from urllib.parse import urlsplit
from uuid import uuid4

import uvicorn
from starlette.applications import Starlette
from starlette.requests import Request
from starlette.responses import JSONResponse, Response
from starlette.routing import Route

ACCOUNT = "AC" + "0123456789abcdef" * 2
TOKEN = "the-stand-ins-token"
SENDER = "+12025550100"


@dataclass(frozen=True)
class TakenText:
    id: str
    to: str
    body: str
    seconds: int
    callback: str = ""
    at: float = field(default_factory=time.perf_counter)


class StandIn(ABC):
    name: str

    def __init__(self, url: str, public_url: str) -> None:
        self.settings = {
            "provider": self.name,
            "url": url,
            "account": ACCOUNT,
            "token": TOKEN,
            "sender": SENDER,
            "countries": ["VN", "US"],
        }
        """For `[sms]`."""
        self.token = TOKEN
        self.delay = 0.0
        self.answers: list[int | tuple[int, int] | str] = []
        """For the next requests: a status, a status and an error code, or "silence"."""
        self.texts: list[TakenText] = []
        """Those that it took, which it also does before a 5xx and a silence."""
        self.inbox: list[dict[str, str]] = []
        """Each reply, as the provider lists it."""
        self.lists_replies = True
        self.released = asyncio.Event()
        """Ends every silence, with the usual answer."""
        self._webhook = f"{public_url}/v1/feedback/sms/{self.name}"

    def _is_logged_in(self, request: Request) -> bool:
        login = base64.b64encode(f"{ACCOUNT}:{self.token}".encode()).decode()
        return request.headers.get("authorization") == f"Basic {login}"

    async def _list(self, request: Request) -> Response:
        if not self._is_logged_in(request):
            return self._error(401, 20003)
        return JSONResponse(self._page(self.inbox[::-1])) if self.lists_replies else self._error(501, 0)

    def _page(self, messages: list[dict[str, str]]) -> object:
        return messages

    async def _take(self, request: Request) -> Response:
        if not self._is_logged_in(request):
            return self._error(401, 20003)
        text, taken = await self._read(request)
        answer = self.answers.pop(0) if self.answers else None
        error = (answer, 20000 + answer) if isinstance(answer, int) else answer
        if not isinstance(error, tuple) or error[0] >= 500:
            self.texts.append(text)
        await (self.released.wait() if error == "silence" else asyncio.sleep(self.delay))
        return self._error(*error) if isinstance(error, tuple) else taken

    @abstractmethod
    def routes(self) -> list[Route]: ...

    @abstractmethod
    async def _read(self, request: Request) -> tuple[TakenText, Response]: ...

    @abstractmethod
    def _error(self, status: int, code: int) -> Response: ...

    @abstractmethod
    def reply(self, number: str, body: str, at: datetime | None = None) -> dict[str, Any]:
        """The arguments of a client's `post`, for the webhook of a reply that was sent at that time."""

    @abstractmethod
    def report(self, text: TakenText, status: str, error: int | str = "") -> dict[str, Any]:
        """The same for a report: sent, delivered or failed."""


class Twilio(StandIn):
    name = "twilio"

    def __init__(self, url: str, public_url: str) -> None:
        super().__init__(url, public_url)
        self._replies: dict[str, Response] = {}

    def routes(self) -> list[Route]:
        messages = f"/2010-04-01/Accounts/{ACCOUNT}/Messages"
        return [
            Route(f"{messages}.json", self._take, methods=["POST"]),
            Route(f"{messages}.json", self._list),
            Route(messages + "/{sid}.json", self._fetch),
        ]

    def _page(self, messages: list[dict[str, str]]) -> object:
        return {"messages": messages, "next_page_uri": None}

    async def _fetch(self, request: Request) -> Response:
        return self._replies.get(request.path_params["sid"]) or self._error(404, 20404)

    async def _read(self, request: Request) -> tuple[TakenText, Response]:
        form = {name: str(value) for name, value in (await request.form()).items()}
        seconds, callback = int(form["ValidityPeriod"]), form.get("StatusCallback", "")
        text = TakenText(f"SM{uuid4().hex}", form["To"], form["Body"], seconds, callback)
        return text, JSONResponse(self._message(text.id, "queued", datetime.now(UTC)), 201)

    def _message(self, sid: str, status: str, at: datetime) -> dict[str, str]:
        return {"sid": sid, "account_sid": ACCOUNT, "status": status, "date_created": format_datetime(at)}

    def _error(self, status: int, code: int) -> Response:
        return JSONResponse({"code": code, "message": "Refused", "status": status}, status)

    def reply(self, number: str, body: str, at: datetime | None = None) -> dict[str, Any]:
        sid = f"SM{uuid4().hex}"
        message = self._message(sid, "received", at or datetime.now(UTC))
        self._replies[sid] = JSONResponse(message)
        self.inbox.append(message | {"direction": "inbound", "from": number, "to": SENDER, "body": body})
        form = {"MessageSid": sid, "SmsStatus": "received", "From": number, "To": SENDER, "Body": body}
        return self._signed(self._webhook, form)

    def report(self, text: TakenText, status: str, error: int | str = "") -> dict[str, Any]:
        form = {"MessageSid": text.id, "MessageStatus": status, "To": text.to, "From": SENDER}
        return self._signed(text.callback, form | ({"ErrorCode": str(error)} if error else {}))

    def _signed(self, url: str, form: dict[str, str]) -> dict[str, Any]:
        signed = url + "".join(name + form[name] for name in sorted(form))
        signature = base64.b64encode(hmac.digest(self.token.encode(), signed.encode(), "sha1")).decode()
        path = urlsplit(url)._replace(scheme="", netloc="").geturl()
        return {"url": path, "data": form, "headers": {"x-twilio-signature": signature}}


class AndroidGateway(StandIn):
    name = "android_gateway"
    DEVICE = "the-schools-old-phone"

    def __init__(self, url: str, public_url: str) -> None:
        super().__init__(url, public_url)
        self.webhooks: dict[str, str] = {}
        """The URLs that were registered, by event."""
        self.takes_webhooks = True

    def routes(self) -> list[Route]:
        return [
            Route("/messages", self._take, methods=["POST"]),
            Route("/inbox", self._list),
            Route("/webhooks", self._register, methods=["POST"]),
        ]

    async def _register(self, request: Request) -> Response:
        if not self.takes_webhooks:
            return self._error(400, 0)
        hook = await request.json()
        self.webhooks[hook["event"]] = hook["url"]
        return JSONResponse(hook, 201)

    async def _read(self, request: Request) -> tuple[TakenText, Response]:
        message = await request.json()
        (number,) = message["phoneNumbers"]
        text = TakenText(message["id"], number, message["textMessage"]["text"], message["ttl"])
        recipients = [{"phoneNumber": number, "state": "Pending"}]
        taken = {"id": text.id, "deviceId": self.DEVICE, "state": "Pending", "recipients": recipients}
        return text, JSONResponse(taken, 202)

    def _error(self, status: int, code: int) -> Response:
        return JSONResponse({"message": "invalid phone number" if code == 21211 else "Refused"}, status)

    def reply(self, number: str, body: str, at: datetime | None = None) -> dict[str, Any]:
        payload = {"messageId": "abc123", "sender": number, "phoneNumber": number, "message": body}
        at = at or datetime.now(UTC)
        listed = {"id": "abc123", "type": "SMS", "sender": number, "contentPreview": body}
        self.inbox.append(listed | {"createdAt": at.isoformat()})
        return self._signed("received", payload, at)

    def report(self, text: TakenText, status: str, error: int | str = "") -> dict[str, Any]:
        payload = {"messageId": text.id, "sender": SENDER, "recipient": text.to, "phoneNumber": text.to}
        return self._signed(status, payload | ({"reason": str(error)} if status == "failed" else {}))

    def _signed(self, event: str, payload: dict[str, Any], at: datetime | None = None) -> dict[str, Any]:
        payload = payload | {f"{event}At": (at or datetime.now(UTC)).isoformat()}
        envelope = {"id": uuid4().hex[:21], "webhookId": event, "deviceId": self.DEVICE}
        body = json.dumps(envelope | {"event": f"sms:{event}", "payload": payload}).encode()
        timestamp = str(int(time.time()))
        signature = hmac.digest(self.token.encode(), body + timestamp.encode(), "sha256").hex()
        headers = {"content-type": "application/json", "x-signature": signature, "x-timestamp": timestamp}
        return {"url": urlsplit(self._webhook).path, "content": body, "headers": headers}


@asynccontextmanager
async def stand_in(name: str, public_url: str) -> AsyncIterator[StandIn]:
    """`public_url` is the school's, which Twilio's signatures cover."""
    listener = socket.create_server(("127.0.0.1", 0))
    kinds: dict[str, type[StandIn]] = {"twilio": Twilio, "android_gateway": AndroidGateway}
    provider = kinds[name](f"http://127.0.0.1:{listener.getsockname()[1]}", public_url)
    config = uvicorn.Config(Starlette(routes=provider.routes()), log_config=None, lifespan="off")
    server = uvicorn.Server(config)
    serving = asyncio.create_task(server.serve([listener]))
    try:
        yield provider
    finally:
        provider.released.set()
        server.should_exit = True
        await serving
