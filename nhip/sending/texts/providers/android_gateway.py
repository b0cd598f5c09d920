"""capcom6's SMS Gateway for Android, which sends from a spare phone and leaves STOP to us."""

import hmac
import re
from datetime import UTC, datetime
from itertools import count

import httpx2
from pydantic import AliasChoices, Field, TypeAdapter

from nhip.config.sms import Sms
from nhip.sending.outcomes import Accepted, InDoubt
from nhip.sending.providers.webhook import Json, Moment, Text, check_age, parse
from nhip.sending.texts import keywords
from nhip.sending.texts.failures import Failure, TextOutcome, TextRefused
from nhip.sending.texts.providers.provider import (
    BY_STATUS,
    OutgoingText,
    Reply,
    Report,
    TextProvider,
    TextWebhookCall,
    check_signature,
    delivery_id_in,
)

# Android's names for a failure that is the sending phone's own.
_PHONES_FAULT = re.compile(r"NO_SERVICE|RADIO_OFF|LIMIT_EXCEEDED|NO_DEFAULT_SMS_APP|SIM_ABSENT|SEND_SMS")


class GatewayPayload(Json):
    message_id: Text = Field("", validation_alias="messageId")
    sender: Text = Field("", validation_alias=AliasChoices("sender", "phoneNumber"))
    message: str = ""
    received_at: Moment | None = Field(None, validation_alias="receivedAt")
    reason: str = ""


class GatewayEvent(Json):
    id: Text
    event: str
    payload: GatewayPayload = GatewayPayload()


class GatewayMessage(Json):
    sender: Text
    text: str = Field(validation_alias="contentPreview")
    created_at: Moment = Field(validation_alias="createdAt")


_EVENT = TypeAdapter(GatewayEvent)
_INBOX = TypeAdapter(list[GatewayMessage])
PAGE_SIZE = 500


async def post(client: httpx2.AsyncClient, account: Sms, text: OutgoingText, webhook: str) -> httpx2.Response:
    message = {
        "id": str(text.delivery_id),
        "phoneNumbers": [text.number],
        "textMessage": {"text": text.body},
        "ttl": text.seconds,
        "withDeliveryReport": True,
    }
    return await client.post("/messages", json=message)


async def register(client: httpx2.AsyncClient, webhook: str) -> None:
    """A webhook serves one event, and replaces any that has its id."""
    for event in ("received", "sent", "delivered", "failed"):
        hook = {"id": f"nhip-{event}", "url": webhook, "event": f"sms:{event}"}
        (await client.post("/webhooks", json=hook)).raise_for_status()


async def list_replies(client: httpx2.AsyncClient, account: Sms, since: datetime) -> list[Reply]:
    query = {"type": "SMS", "from": f"{since.astimezone(UTC):%Y-%m-%dT%H:%M:%SZ}", "limit": str(PAGE_SIZE)}
    found: list[GatewayMessage] = []
    for offset in count(step=PAGE_SIZE):
        response = await client.get("/inbox", params=query | {"offset": str(offset)})
        found += (page := _INBOX.validate_json(response.raise_for_status().content))
        if len(page) < PAGE_SIZE:
            break
    # The app makes its ids from the content, so the time is what tells one STOP from the next.
    return [
        Reply(each.created_at.isoformat(), each.sender, keyword, each.created_at)
        for each in found
        if (keyword := keywords.find(each.text))
    ]


def read_answer(response: httpx2.Response, text: OutgoingText) -> TextOutcome:
    # A 409 says that it has this id already.
    if response.is_success or response.status_code == 409:
        # A wrong `url` may lead to any page that answers 200.
        is_ours = response.status_code == 409 or str(text.delivery_id) in response.text
        return Accepted(str(text.delivery_id)) if is_ours else InDoubt()
    is_bad_number = response.status_code == 400 and "phone number" in response.text.lower()
    failure = Failure.BAD_NUMBER if is_bad_number else BY_STATUS.get(response.status_code, Failure.REFUSED)
    return TextRefused(failure, f"HTTP {response.status_code}")


def read_webhook(account: Sms, call: TextWebhookCall) -> Report | Reply | None:
    timestamp = call.headers.get("x-timestamp", "")
    check_signature(
        account.signing_key or account.token,
        call.headers.get("x-signature", "").lower(),
        lambda key: hmac.digest(key, call.body + timestamp.encode(), "sha256").hex(),
    )
    check_age(call, timestamp)
    event = parse(_EVENT, call.body)
    payload = event.payload
    ids = payload.message_id, delivery_id_in(payload.message_id)
    match event.event:
        case "sms:received" if keyword := keywords.find(payload.message):
            return Reply(event.id, payload.sender, keyword, payload.received_at)
        case "sms:sent" | "sms:delivered":
            return Report(*ids, is_delivered=event.event == "sms:delivered")
        case "sms:failed" if fault := _PHONES_FAULT.search(payload.reason):
            return Report(*ids, refused=TextRefused(Failure.PHONE, fault[0]))
        case "sms:failed" | "sms:cancelled":
            return Report(*ids, refused=TextRefused(Failure.UNDELIVERED))
    return None


PROVIDER = TextProvider(
    title="SMS Gateway for Android",
    url="https://api.sms-gate.app/3rdparty/v1",
    post=post,
    read_answer=read_answer,
    read_webhook=read_webhook,
    list_replies=list_replies,
    register=register,
)
