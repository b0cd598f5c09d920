from datetime import UTC, datetime
from urllib.parse import urlencode

import pytest
from pydantic import ValidationError

from nhip.base.log import scrub
from nhip.config.feedback import EXAMPLE_SECRET
from nhip.config.sms import Sms
from nhip.labels.texts import TEXT_FAILURE
from nhip.sending.providers.webhook import NotAuthenticError
from nhip.sending.texts import keywords, segments
from nhip.sending.texts.failures import Failure
from nhip.sending.texts.keywords import Keyword
from nhip.sending.texts.providers import twilio
from nhip.sending.texts.providers.provider import TextWebhookCall, check_signature
from tests.support.installation import make_config

LOGIN = {"provider": "android_gateway", "account": "a", "token": "t"}


def test_segments():
    bodies = ("", "a" * 160, "a" * 161, "€" * 81, "á" * 70, "á" * 71, "ñ" * 160, "😀" * 36)
    assert [segments.count(body).total for body in bodies] == [0, 1, 2, 2, 1, 2, 1, 2]
    assert segments.count("a" * 152 + "€" + "a" * 152).total == 3


def test_keywords():
    for reply in ("stop", "STOPALL", "Quit!", "opt-out", "Stop texting me", "ALTO", "DỪNG", "tu choi"):
        assert keywords.find(reply) is Keyword.STOP
    for reply in ("Start", "UNSTOP", "alta", "Bắt đầu"):
        assert keywords.find(reply) is Keyword.START
    for reply in ("Đúng", "When does it start?", "Did you cancel piano?", ""):
        assert keywords.find(reply) is None


def test_twilios_signature_is_that_of_its_own_librarys_example():
    form = {"CallSid": "CA1234567890ABCDE", "Digits": "1234", "From": "+14158675309", "To": "+18005551212"}
    call = TextWebhookCall(
        {"x-twilio-signature": "RSOYDt4T1cUTdK1PDd93/VVr8B8="},
        urlencode(form | {"Caller": "+14158675309"}).encode(),
        datetime.now(UTC),
        "https://mycompany.com/myapp.php?foo=1&bar=2",
    )
    assert twilio.read_webhook(Sms(token="12345"), call) is None


@pytest.mark.parametrize("secret", ["", EXAMPLE_SECRET])
def test_no_webhook_is_taken_without_a_secret(secret):
    with pytest.raises(NotAuthenticError, match="off"):
        check_signature(secret, "same", lambda key: "same")


@pytest.mark.parametrize(
    ("sms", "said"),
    [
        (LOGIN, "rehearsal"),
        (LOGIN | {"url": "https://sms.example.org"}, "rehearsal"),
        (LOGIN | {"url": "http://sms.example.org"}, "https"),
        (LOGIN | {"provider": "twilio"}, "sender"),
        ({"countries": ["USA"]}, "two-letter"),
    ],
)
def test_settings_that_cannot_work_are_refused(sms, said):
    with pytest.raises(ValidationError, match=said):
        make_config({"sms": sms})


def test_every_failure_has_words():
    assert set(TEXT_FAILURE) == set(Failure)


def test_a_log_holds_no_number():
    assert scrub("Key (number)=(+84912345671) at 06:00+07:00") == "Key (number)=([number]) at 06:00+07:00"
