import pytest


@pytest.fixture
def sms():
    """Changes to `[sms]`."""
    return {}


@pytest.fixture
def config_changes(carrier, sms):
    return {"sms": carrier.settings | sms, "school": {"locale": "en"}}
