"""Where providers report bounces, complaints, deliveries and replies to texts."""

from datetime import UTC, datetime

from pydantic import BaseModel
from starlette.responses import Response

from nhip.base.db import FAULTS
from nhip.base.errors import NhipError
from nhip.base.i18n import N_
from nhip.feedback import texts, webhooks
from nhip.sending.providers import webhook
from web.call import Call
from web.errors import HttpError
from web.routing import Access, api


class Taken(BaseModel):
    stored: int = 0
    repeated: int = 0
    unmatched: int = 0
    ignored: int = 0


@api("POST", "/v1/feedback/{provider}", Access.SIGNED, body_limit=webhook.MAX_BYTES)
async def receive(call: Call, provider: str, body: bytes) -> Taken:
    """Take a webhook from ses, sendgrid, mailgun, postmark or brevo."""
    try:
        taken = await webhooks.receive(
            call.runtime, provider, webhook.WebhookCall(call.request.headers, body, datetime.now(UTC))
        )
    except webhook.NotAuthenticError as error:
        # SNS sends its password only after this challenge.
        challenge = {"WWW-Authenticate": 'Basic realm="feedback"'}
        raise HttpError(401, "unauthenticated", str(error), headers=challenge) from None
    except FAULTS as error:
        raise NhipError(N_("The report could not be stored. Send it again.")) from error
    return Taken.model_validate(taken)


@api("POST", "/v1/feedback/sms/{provider}", Access.SIGNED, body_limit=webhook.MAX_BYTES)
async def receive_for_texts(call: Call, provider: str, body: bytes) -> Response:
    """Take a delivery report, a STOP or a START from twilio or android_gateway."""
    request = call.request
    try:
        answer, media_type = await texts.receive(
            call.runtime, provider, request.url.query, request.headers, body, datetime.now(UTC)
        )
    except webhook.NotAuthenticError as error:
        raise HttpError(401, "unauthenticated", str(error)) from None
    except FAULTS as error:
        raise NhipError(N_("The report could not be stored. Send it again.")) from error
    return Response(answer, media_type=media_type)
