"""Reads a heading about a guardian as whose it is and what it holds, in whichever order it says them."""

import re
from collections.abc import Mapping

from nhip.base.text import fold

_WHOSE = re.compile(
    r"\b(?:(?P<any>parent\W*guardian|parent|guardian|phụ huynh|phu huynh|ph)"
    r"|(?P<first>mother|mom|mum|mẹ|madre)|(?P<second>father|dad|bố|cha|padre))"
    r"(?:['’]?s)?(?:(?: contact)?\W*(?P<number>\d))?\b"
)
_WORD_BREAK = re.compile(r"_|(?<=[a-z\d])(?=[A-Z])")
_LINKS = re.compile(r"\b(?:của|of|del?|la)\b")
_HELD = ("name", "given_name", "family_name", "email", "phone", "sms_consent")


def meaning(heading: str, of_a_person: Mapping[str, str]) -> str | None:
    """`of_a_person` has what each folded heading would mean if it were about the row's own person."""
    text = _WORD_BREAK.sub(" ", heading).lower()
    if not (whose := _WHOSE.search(text)):
        return None
    rest = _LINKS.sub("", text.replace(whose[0], " ", 1))
    number = whose["number"] or "".join(filter(str.isdigit, rest)) or ("2" if whose["second"] else "1")
    what = fold(re.sub(r"\d", "", rest))
    # "Tên mẹ" is her whole name.
    held = "name" if what in ("", "ten") else of_a_person.get(what)
    if held not in _HELD or number not in ("1", "2"):
        return None
    return f"guardian{'2' if number == '2' else ''}_{held}"
