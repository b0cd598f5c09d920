"""Twilio's Messages API. It takes no idempotency key, and its webhooks carry no time."""

import base64
import hmac
from datetime import UTC, datetime, timedelta
from email.utils import parsedate_to_datetime
from urllib.parse import parse_qsl, quote, urlsplit

import httpx2
from pydantic import BaseModel, Field, ValidationError

from nhip.config.mail import is_loopback
from nhip.config.sms import Sms
from nhip.sending.outcomes import Accepted, InDoubt
from nhip.sending.replies import storable
from nhip.sending.texts import keywords
from nhip.sending.texts.failures import Failure, TextOutcome, TextRefused
from nhip.sending.texts.keywords import Keyword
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

LONGEST_VALIDITY = 36000
# 21408, 21612, 21659 and 21703 are left out: they may hold for one country, and others must not wait.
_CODES = {
    Failure.STOPPED: "21610",
    Failure.BAD_NUMBER: "21211 21214 21217 21614 21635 30005 30006",
    Failure.LOGIN: "20003 20404",
    Failure.SENDER: "21212 21603 21606 21657 21660 21661 21701 21704 21705 30032 30034",
    Failure.ACCOUNT: "10001 20005 21608 30002",
}
_FAILURES = {code: failure for failure, codes in _CODES.items() for code in codes.split()}


class TwilioAnswer(BaseModel):
    sid: str | None = None
    code: int | None = None
    date_created: str = ""


class TwilioMessage(BaseModel):
    sid: str
    direction: str
    number: str | None = Field(None, validation_alias="from")
    to: str | None = None
    messaging_service_sid: str | None = None
    body: str | None = None
    date_created: str


class TwilioPage(BaseModel):
    messages: list[TwilioMessage]
    next_page_uri: str | None = None


def _messages(account: Sms) -> str:
    return f"/2010-04-01/Accounts/{quote(account.account, safe='')}/Messages"


async def post(client: httpx2.AsyncClient, account: Sms, text: OutgoingText, webhook: str) -> httpx2.Response:
    is_service = account.sender.startswith("MG") and len(account.sender) == 34
    form = {
        "To": text.number,
        "MessagingServiceSid" if is_service else "From": account.sender,
        "Body": text.body,
        "ValidityPeriod": min(text.seconds, LONGEST_VALIDITY),
    }
    # Twilio refuses a text whose callback it cannot reach.
    if is_loopback(account.url) or not is_loopback(webhook):
        # With our own id, a report also settles a text whose answer was lost.
        form["StatusCallback"] = f"{webhook}?delivery={text.delivery_id}"
    return await client.post(f"{_messages(account)}.json", data=form)


def read_answer(response: httpx2.Response, text: OutgoingText) -> TextOutcome:
    try:
        answer = TwilioAnswer.model_validate_json(response.content)
    except ValidationError:
        answer = TwilioAnswer()
    if response.is_success:
        return Accepted(storable(answer.sid)) if answer.sid else InDoubt()
    failure = _FAILURES.get(str(answer.code)) or BY_STATUS.get(response.status_code, Failure.REFUSED)
    return TextRefused(failure, f"Twilio {answer.code}" if answer.code else f"HTTP {response.status_code}")


def read_webhook(account: Sms, call: TextWebhookCall) -> Report | Reply | None:
    pairs = parse_qsl(call.body.decode(errors="replace"), keep_blank_values=True)
    signed = (call.url + "".join(name + value for name, value in sorted(set(pairs)))).encode()
    check_signature(
        account.token,
        call.headers.get("x-twilio-signature", ""),
        lambda key: base64.b64encode(hmac.digest(key, signed, "sha1")).decode(),
    )
    form = {name: storable(value) for name, value in pairs}
    sid, status = form.get("MessageSid", ""), form.get("MessageStatus", "received")
    if status == "received":
        # A Messaging Service can have words of the school's own, and then says what they meant.
        keyword = Keyword.__members__.get(form.get("OptOutType", "")) or keywords.find(form.get("Body", ""))
        return Reply(sid, form.get("From", ""), keyword) if keyword else None
    delivery_id = delivery_id_in(dict(parse_qsl(urlsplit(call.url).query)).get("delivery", ""))
    if status in ("failed", "undelivered", "canceled"):
        code = form.get("ErrorCode", "")
        refused = TextRefused(_FAILURES.get(code, Failure.UNDELIVERED), f"Twilio {code}")
        return Report(sid, delivery_id, refused=refused)
    return Report(sid, delivery_id, is_delivered=status in ("delivered", "read"))


async def look_up_time(client: httpx2.AsyncClient, account: Sms, sid: str) -> datetime:
    response = (await client.get(f"{_messages(account)}/{quote(sid, safe='')}.json")).raise_for_status()
    return _latest(TwilioAnswer.model_validate_json(response.content).date_created)


def _latest(created: str) -> datetime:
    """It is cut to whole seconds, so this is the latest that it can have been."""
    return parsedate_to_datetime(created).astimezone(UTC) + timedelta(seconds=1)


async def list_replies(client: httpx2.AsyncClient, account: Sms, since: datetime) -> list[Reply]:
    query = {"DateSent>": f"{since.astimezone(UTC):%Y-%m-%dT%H:%M:%SZ}", "PageSize": "1000"}
    query |= {"To": account.sender} if account.sender.startswith("+") else {}
    found: list[Reply] = []
    while query:
        response = (await client.get(f"{_messages(account)}.json", params=query)).raise_for_status()
        page = TwilioPage.model_validate_json(response.content)
        found += [
            Reply(each.sid, each.number or "", keyword, _latest(each.date_created))
            for each in page.messages
            # A "yes" to another of the account's numbers is no START.
            if each.direction == "inbound"
            and account.sender in (each.to, each.messaging_service_sid)
            and (keyword := keywords.find(each.body or ""))
        ]
        query = dict(parse_qsl(urlsplit(page.next_page_uri or "").query))
    # The newest comes first, and two may share a second.
    return found[::-1]


PROVIDER = TextProvider(
    title="Twilio",
    url="https://api.twilio.com",
    post=post,
    read_answer=read_answer,
    read_webhook=read_webhook,
    list_replies=list_replies,
    look_up_time=look_up_time,
    acknowledgement=("<Response/>", "text/xml"),
)
