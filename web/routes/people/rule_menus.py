"""What the group builder offers: conditions to search, and groups that are ready."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple, Self

from nhip import labels
from nhip.base import languages
from nhip.base.db import Connection
from nhip.base.i18n import N_
from nhip.base.text import fold
from nhip.members import tags
from nhip.members.groups import choices
from nhip.members.groups.rules import RULE, Part
from web.call import Call
from web.routes.people.rule_form import option
from web.routes.people.rule_wording import Wording

# Each heading, with the key of its conditions and what all of them have besides.
SECTIONS: list[tuple[str, str, dict[str, str]]] = [
    (N_("Enrolled in anything"), "enrolled", {}),
    (N_("Teachers"), "teacher", {}),
    (N_("Tags"), "tag", {}),
    (N_("Your own fields"), "field", {}),
    (N_("Language"), "language", {}),
    (N_("Courses"), "course", {}),
    (N_("A teacher's learners"), "taught_by", {}),
    (N_("Private lessons"), "lessons", {}),
    (N_("Courses completed"), "course", {"status": "completed"}),
    (N_("Communities"), "community", {}),
    (N_("Events"), "event", {}),
    (N_("Got a campaign"), "got", {}),
    (N_("Clicked in a campaign"), "clicked", {}),
    (N_("Did not click in a campaign"), "did_not_click", {}),
    (N_("Relation to the school"), "segment", {}),
    (N_("Role"), "role", {}),
    (N_("Tier"), "tier", {}),
]
LABELLED = {"segment": "segment", "role": "person_role", "tier": "tier"}
FAMILIES: dict[str, Any] = {"guardians_of": {"all": []}}


class Condition(NamedTuple):
    test: str
    """Its value in the form."""
    clause: str
    heading: str


class ReadyGroup(NamedTuple):
    name: str
    rule: Part


@dataclass
class Menus:
    call: Call
    titles: dict[str, choices.Titles]
    """By a condition's key: the title of each value that it can have."""

    @classmethod
    async def load(cls, call: Call, conn: Connection) -> Self:
        school = call.config.school
        titles = dict.fromkeys(("got", "clicked", "did_not_click"), await choices.campaigns(conn))
        titles["enrolled"] = titles["teacher"] = {True: ""}
        titles["course"] = await choices.courses(conn)
        titles["taught_by"] = await choices.teachers(conn)
        titles["lessons"] = await choices.lesson_subjects(conn)
        titles["language"] = await choices.languages_in_use(conn, school.locale)
        titles["community"] = await choices.communities(conn)
        titles["event"] = await choices.events(conn, school.timezone)
        titles["tag"] = {tag: tag for tag in await tags.tags_in_use(conn)}
        titles["field"] = {name: name for name in await tags.fields_in_use(conn)}
        for key, group in LABELLED.items():
            titles[key] = {code: call.gettext(labels.text(group, code)) for code in labels.groups()[group]}
        return cls(call, titles)

    @cached_property
    def wording(self) -> Wording:
        return Wording(self.call.locale, self.call.wording, self.titles)

    def sentence(self, rule: Part) -> str:
        return self.wording.sentence(rule)

    def search(self, typed: str) -> list[Condition]:
        """The conditions that have every word typed, whatever its case and accents."""
        words = [fold(word) for word in typed.split()]
        return [
            one for one in self._conditions if all(word in fold(one.clause + one.heading) for word in words)
        ]

    def ready(self) -> list[ReadyGroup]:
        say = self.call.gettext
        rules = [
            (say(N_("All families")), FAMILIES),
            (say(N_("All teachers")), {"teacher": True}),
            (say(N_("Enrolled in anything")), {"enrolled": True}),
            (say(N_("Families of those enrolled")), {"guardians_of": {"enrolled": True}}),
        ]
        if len(self.titles["language"]) > 1:
            rules += [
                (say(N_("Language: %(name)s"), name=self.wording.language(tag)), self._rule("language", tag))
                for tag in self.titles["language"]
            ]
        return [ReadyGroup(name, RULE.validate_python(rule)) for name, rule in rules]

    def ready_by_teacher(self) -> list[ReadyGroup]:
        return [
            ReadyGroup(
                self.call.gettext(N_("Families of %(name)s's learners"), name=name),
                RULE.validate_python({"guardians_of": {"taught_by": teacher}}),
            )
            for teacher, name in self.titles["taught_by"].items()
        ]

    def ready_by_subject(self) -> list[ReadyGroup]:
        """An adult who learns has no guardian, so the learners are in it too."""
        return [
            ReadyGroup(
                self.call.gettext(N_("%(subject)s: learners and guardians"), subject=subject),
                RULE.validate_python({"any": [{"lessons": subject}, {"guardians_of": {"lessons": subject}}]}),
            )
            for subject in self.titles["lessons"]
        ]

    @cached_property
    def _conditions(self) -> list[Condition]:
        return [
            Condition(option(rule), self.wording.clause(rule), self.call.gettext(heading))
            for heading, key, besides in SECTIONS
            for rule in (RULE.validate_python(self._rule(key, value) | besides) for value in self.titles[key])
        ]

    def _rule(self, key: str, value: object) -> dict[str, Any]:
        is_default = key == "language" and value == languages.base(self.call.config.school.locale)
        return {key: value} | ({"or_unset": True} if is_default else {})
