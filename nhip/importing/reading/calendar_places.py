"""Where a calendar's entry takes place, from its location, its conference and its description."""

import re
from functools import lru_cache
from typing import NamedTuple

from icalendar import Component
from markupsafe import Markup

from nhip.school.entities.join_links import join_link_in

LINK_PROPERTIES = ("CONFERENCE", "X-GOOGLE-CONFERENCE", "X-MICROSOFT-SKYPETEAMSMEETINGURL")


class Place(NamedTuple):
    """Named as the columns of sessions and events are."""

    mode: str = ""
    venue: str = ""
    meeting_url: str = ""
    joining_details: str = ""
    summary: str = ""


def place_of(entry: Component) -> Place:
    conference = next((str(entry[name]) for name in LINK_PROPERTIES if entry.get(name)), None)
    return _place(str(entry.get("LOCATION", "")).strip(), str(entry.get("DESCRIPTION", "")), conference)


# The repeats of an entry then share one copy of its description.
@lru_cache(maxsize=100)
def _place(location: str, formatted: str, conference: str | None) -> Place:
    """A room outranks a link, since calendar apps add a link to everything."""
    description, parts = _plain(formatted), re.split(r"\s*;\s*|,\s*(?=https?://)", location)
    located = {part: found for part in parts if (found := _link_in(part))}
    link = next(filter(None, (*located.values(), conference, join_link_in(description))), None)
    if not link:
        return Place("offline" if location else "", location, summary=description)
    venue = "; ".join(
        part for part in parts if part and part not in located and "Microsoft Teams" not in part
    )
    details = [description, *(part for part, found in located.items() if part != found)]
    return Place("offline" if venue else "online", venue, link, "\n".join(details).strip())


def _link_in(location: str) -> str | None:
    return location if re.fullmatch(r"https?://\S+", location) else join_link_in(location)


def _plain(description: str) -> str:
    """Google Calendar writes a formatted description as HTML."""
    if not re.search(r"<(br|/p|/a|/b|/li|/span)\b", description):
        return description
    spelt = re.sub(r"""<a\s[^<>]*?href=["'](https?://[^"'<>]+)["'][^<>]*>""", _target, description)
    lines = re.split(r"<br\s*/?>|</p>|</li>|\n", spelt)
    return "\n".join(Markup(line).striptags() for line in lines).strip()


def _target(anchor: re.Match[str]) -> str:
    """Spells out a meeting link that would be lost with its tag, as one behind "Join the meeting" is."""
    is_shown = anchor.string.startswith(anchor[1], anchor.end())
    return f"{anchor[1]} " if join_link_in(anchor[1]) and not is_shown else ""
