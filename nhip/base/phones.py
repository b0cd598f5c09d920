"""Reads and shows phone numbers. They are stored as E.164, such as +84912345678."""

import re

import phonenumbers
from babel.core import get_global
from phonenumbers import PhoneNumberFormat

from nhip.base.errors import BadValueError
from nhip.base.i18n import N_

# The library would dial letters as on a keypad, drop an extension, and take the first of two numbers.
_ONLY_A_NUMBER = re.compile(r"\(?\+?[\d\s()./\-\u2010-\u2015]+")


def parse(text: str, region: str | None) -> str:
    """Returns the number as E.164. One without a country code is taken to be in the region."""
    try:
        number = phonenumbers.parse(text, region) if _ONLY_A_NUMBER.fullmatch(text) else None
    except phonenumbers.NumberParseException:
        number = None
    if number and not number.extension and phonenumbers.is_valid_number(number):
        return phonenumbers.format_number(number, PhoneNumberFormat.E164)
    raise BadValueError(N_("is not a phone number; give one whole number, with + and its code if abroad"))


def show(e164: str, region: str | None) -> str:
    """Writes a stored number as people in the region do."""
    try:
        number = phonenumbers.parse(e164)
    except phonenumbers.NumberParseException:
        return e164
    is_local = region is not None and number.country_code == phonenumbers.country_code_for_region(region)
    return phonenumbers.format_number(
        number, PhoneNumberFormat.NATIONAL if is_local else PhoneNumberFormat.INTERNATIONAL
    )


def country(e164: str) -> str | None:
    """Tells apart the countries that share a code, such as those of +1."""
    try:
        return phonenumbers.region_code_for_number(phonenumbers.parse(e164))
    except phonenumbers.NumberParseException:
        return None


def checked_region(code: str) -> str:
    if code.upper() not in phonenumbers.SUPPORTED_REGIONS:
        raise ValueError("is not a country's two-letter code, such as VN or US")
    return code.upper()


def region_of(timezone: str, locale: str) -> str | None:
    """Returns the time zone's country, or else the one that the locale names."""
    zone = get_global("zone_aliases").get(timezone, timezone)
    codes = get_global("zone_territories").get(zone), *locale.split("-")[1:]
    return next((code for code in codes if code in phonenumbers.SUPPORTED_REGIONS), None)
