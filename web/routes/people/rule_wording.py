"""Says a group's rule as a sentence."""

from collections.abc import Mapping
from dataclasses import dataclass
from datetime import date

from nhip.base import formats, languages
from nhip.base.i18n import N_, Text
from nhip.members.groups.choices import Titles
from nhip.members.groups.rules import All, AnyOf, GuardiansOf, HasField, InCourse, InLanguage, Not, Part

# By a condition's key, and the word that qualifies it. Each follows "people who" and "people who do not".
CLAUSES = {
    ("tag", None): N_("have the tag “%(it)s”"),
    ("field", None): N_("have the field “%(it)s”"),
    ("field", "is"): N_("have “%(it)s” equal to “%(value)s”"),
    ("field", "contains"): N_("have “%(it)s” containing “%(value)s”"),
    ("field", "above"): N_("have “%(it)s” above %(value)s"),
    ("field", "below"): N_("have “%(it)s” below %(value)s"),
    ("field", "after"): N_("have “%(it)s” after %(value)s"),
    ("field", "before"): N_("have “%(it)s” before %(value)s"),
    ("enrolled", None): N_("attend any course"),
    ("course", "active"): N_("attend %(it)s"),
    ("course", "paused"): N_("have a paused enrolment in %(it)s"),
    ("course", "completed"): N_("have a completed enrolment in %(it)s"),
    ("course", "withdrawn"): N_("have a withdrawn enrolment in %(it)s"),
    ("teacher", None): N_("teach at the school"),
    ("taught_by", None): N_("learn with %(it)s"),
    ("lessons", None): N_("have private lessons in %(it)s"),
    ("language", None): N_("have %(it)s as their language"),
    ("community", None): N_("belong to the community %(it)s"),
    ("event", None): N_("hold a seat at %(it)s"),
    ("got", None): N_("count among those who got “%(it)s”"),
    ("clicked", None): N_("count among those who clicked in “%(it)s”"),
    ("did_not_click", None): N_("count among those who got “%(it)s” and did not click"),
    ("segment", None): N_("appear in the records as “%(it)s”"),
    ("role", None): N_("have the role “%(it)s”"),
    ("tier", None): N_("belong to the tier “%(it)s”"),
}


@dataclass(frozen=True)
class Wording:
    locale: str
    wording: str
    """The tag that strings are worded by."""
    titles: Mapping[str, Titles]
    """By a condition's key: the title of each value that it can have."""

    def sentence(self, rule: Part) -> str:
        words = self._people(rule)
        return self._say(N_("%(sentence)s."), sentence=words[:1].upper() + words[1:])

    def clause(self, rule: Part) -> str:
        """What is true of those whom the rule picks."""
        match rule:
            case All(all=[one]) | AnyOf(any=[one]) | Not(not_=Not(not_=one)):
                return self.clause(one)
            case Not(not_=inside):
                return self._say(N_("do not %(clause)s"), clause=self._one_clause(inside))
            case All(all=[_, *_]) | AnyOf(any=[_, *_]):
                joint = self._say(N_("and") if isinstance(rule, All) else N_("or"))
                return f" {joint} ".join(
                    f"({self.clause(part)})" if isinstance(part, All | AnyOf) else self.clause(part)
                    for part in rule.inner()
                )
        return self._one_clause(rule)

    def _people(self, rule: Part) -> str:
        match rule:
            case All(all=[]):
                return self._say(N_("everyone in the records, donors and other contacts too"))
            case AnyOf(any=[]):
                return self._say(N_("nobody"))
            case All(all=[one]) | AnyOf(any=[one]):
                return self._people(one)
            case GuardiansOf(guardians_of=All(all=[])):
                return self._say(N_("all guardians"))
            case GuardiansOf(guardians_of=inside):
                return self._say(N_("guardians of children who %(clause)s"), clause=self.clause(inside))
            case AnyOf(any=parts) if not all(map(_is_simple, parts)):
                return self._say(N_("; plus ")).join(map(self._people, parts))
            case All(all=[first, *others]) if not all(map(_is_simple, rule.inner())):
                return self._say(
                    N_("%(people)s; but only if they themselves %(clause)s"),
                    people=self._people(first),
                    clause=self.clause(All(all=others)),
                )
        return self._say(N_("people who %(clause)s"), clause=self.clause(rule))

    def _one_clause(self, rule: Part) -> str:
        if isinstance(rule, All | AnyOf | GuardiansOf | Not):
            return self._say(N_("belong to (%(people)s)"), people=self._people(rule))
        key, qualifier, value = rule.key(), None, None
        title = self.titles.get(key, {}).get(rule.value, rule.value)
        if isinstance(rule, HasField) and rule.test:
            qualifier, value = rule.test
        elif isinstance(rule, InCourse):
            qualifier = rule.status or "active"
        elif isinstance(rule, InLanguage):
            title = self.language(rule.language)
        return self._say(CLAUSES[key, qualifier], it=title, value=self._shown(value))

    def language(self, tag: str) -> str:
        return languages.cldr(self.locale).languages.get(tag) or tag

    def _shown(self, value: object) -> object:
        if isinstance(value, date):
            return formats.skeleton(value, "yMMMd", self.locale)
        return formats.number(value, self.locale, "#,##0.######") if isinstance(value, int | float) else value

    def _say(self, message: str, **values: object) -> str:
        return Text(message, **values).worded(self.wording)


def _is_simple(rule: Part) -> bool:
    """Whether it is one condition, or the opposite of one."""
    return not any(isinstance(part, All | AnyOf | GuardiansOf) for part in rule.parts())
