"""The providers of texts, one file each: the request, what its answer means, and the webhook."""

from nhip.base.errors import ConflictError
from nhip.base.i18n import N_
from nhip.config import Config
from nhip.sending.texts.providers import android_gateway, twilio
from nhip.sending.texts.providers.provider import TextProvider

PROVIDERS = {"twilio": twilio.PROVIDER, "android_gateway": android_gateway.PROVIDER}


def of(config: Config) -> TextProvider:
    if not config.sms.provider:
        raise ConflictError(N_("No provider of texts is set up. Fill in [sms] in nhip.toml."))
    return PROVIDERS[config.sms.provider]


def webhook_url(config: Config) -> str:
    return f"{config.school.public_url}/v1/feedback/sms/{config.sms.provider}"
