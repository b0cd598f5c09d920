"""A group's rule, as data. Each sort of rule is one class, which also gives its SQL.

A rule is true or false of one person. Every value in it reaches PostgreSQL as a parameter.
"""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from datetime import date
from decimal import Decimal
from itertools import count
from typing import Annotated, Any, ClassVar, Literal, Self

from pydantic import (
    AfterValidator,
    BaseModel,
    ConfigDict,
    Discriminator,
    Field,
    Tag,
    TypeAdapter,
    model_validator,
)

from nhip.base.clock import SQL_YESTERDAY
from nhip.base.errors import BadValueError
from nhip.base.i18n import N_
from nhip.members import tags
from nhip.policy.model import Segment, Tier

MAX_PARTS = 100
MAX_LEVELS = 8

Key = Annotated[str, Field(min_length=1, max_length=200)]
CampaignId = Annotated[int, Field(ge=1, lt=2**63)]
FieldValue = Annotated[str, Field(min_length=1, max_length=tags.LONGEST_VALUE, coerce_numbers_to_str=True)]
Quantity = Annotated[int | float, Field(gt=-(10**15), lt=10**15)]
FIELD_TESTS = ("is", "contains", "above", "below", "after", "before")

TEACHING = f"""(
    SELECT id AS course_id, present_mentor(c) AS mentor_id FROM courses c
    WHERE present_mentor(c) IS NOT NULL AND c.booker_id IS NULL
    UNION SELECT c.id, coalesce(given.mentor_id, c.mentor_id) FROM weekly_run_sessions given
    JOIN weekly_runs run ON run.id = given.run_id JOIN courses c ON c.id = run.course_id
    WHERE given.state = 'due' AND given.date >= {SQL_YESTERDAY}
      AND coalesce(given.mentor_id, c.mentor_id) IS NOT NULL
    UNION SELECT c.id, s.mentor_id FROM courses c JOIN sessions s ON s.course_id = c.id
    WHERE c.mentor_id IS NULL AND c.private_learner_id IS NULL AND s.status = 'scheduled'
      AND s.mentor_id IS NOT NULL) AS teaching"""
"""Who teaches each course, or a run of it that is not over. A hidden course is only not advertised.

Single sessions count only if a class names nobody, so a substitute does not.
"""


def lessons_in(subject: str) -> str:
    """SQL: the ids of the private lessons in a subject."""
    return f"""SELECT id FROM courses WHERE private_learner_id IS NOT NULL AND status = 'active'
               AND booker_id IS NULL AND caseless(title) = caseless({subject})"""


@dataclass(frozen=True)
class Sql:
    """Where a rule stands in a query."""

    arguments: list[Any]
    person: str = "p"
    """The alias of the row of `people` that the rule is about."""
    gets_the_mail: bool = True
    """False where the row is only someone related to the recipient."""
    _aliases: Iterator[int] = field(default_factory=count)

    def bind(self, value: object) -> str:
        self.arguments.append(value)
        return f"${len(self.arguments)}"

    def other_person(self) -> "Sql":
        return replace(self, person=f"other{next(self._aliases)}", gets_the_mail=False)


class Part(BaseModel):
    """One rule. The first field of each subclass is the key that names it in JSON."""

    model_config = ConfigDict(extra="forbid", frozen=True, serialize_by_alias=True, validate_by_name=True)
    refers_to: ClassVar[tuple[str, str] | None] = None
    """The table and column in which the first field's value must exist."""

    @classmethod
    def key(cls) -> str:
        name, first = next(iter(cls.model_fields.items()))
        return first.alias or name

    @property
    def value(self) -> Any:
        return getattr(self, next(iter(type(self).model_fields)))

    def inner(self) -> list["Part"]:
        values = self.value if isinstance(self.value, list) else [self.value]
        return [part for part in values if isinstance(part, Part)]

    def parts(self) -> Iterator["Part"]:
        """Yields this rule and every rule inside it."""
        yield self
        for part in self.inner():
            yield from part.parts()

    def levels(self) -> int:
        return 1 + max((part.levels() for part in self.inner()), default=0)

    def as_json(self) -> dict[str, Any]:
        return self.model_dump(mode="json", exclude_none=True)

    def sql(self, at: Sql) -> str:
        """Returns a condition on the row `at.person` that is never NULL."""
        return self.sql_for_any(at, [self.value])

    def sql_for_any(self, at: Sql, values: list[Any]) -> str:
        """Returns a condition that this rule holds with any of the values as its first field.

        A subclass defines this or `sql`. With this one, forty courses cost one lookup a person, not forty.
        """
        first = next(iter(type(self).model_fields))
        return " OR ".join(self.model_copy(update={first: value}).sql(at) for value in values)

    def sort(self) -> tuple[object, ...]:
        """Is equal for rules that differ in their first field alone."""
        return type(self), *(value for _, value in list(self)[1:])


class HasTag(Part):
    tag: Annotated[str, AfterValidator(tags.tidy_tag)]

    def sql_for_any(self, at: Sql, values: list[Any]) -> str:
        theirs = f"{at.person}.tags"
        return f"({theirs} <> '{{}}' AND tag_keys({theirs}) && tag_keys({at.bind(values)}))"


class HasField(Part):
    """With no test, any value will do. Case does not matter in a value.

    A value that is no number is neither above nor below one, and so for dates.
    """

    field: Annotated[str, AfterValidator(tags.tidy_name)]
    is_: FieldValue | None = Field(None, alias="is")
    contains: FieldValue | None = None
    above: Quantity | None = None
    below: Quantity | None = None
    after: date | None = None
    before: date | None = None
    date_order: Literal["dmy", "mdy"] | None = Field(
        None, description="How to read a value such as 03/04/2026. Without it, only ISO dates are read."
    )

    @model_validator(mode="after")
    def _one_test(self) -> Self:
        if len(self._tests()) > 1:
            raise BadValueError(N_("Give a field's rule one test. For two, join two rules with “all”."))
        return self

    def _tests(self) -> list[tuple[str, Any]]:
        return [pair for pair in self.model_dump(exclude_none=True).items() if pair[0] in FIELD_TESTS]

    @property
    def test(self) -> tuple[str, Any] | None:
        """Its name, and what the value is compared with."""
        return next(iter(self._tests()), None)

    def sql(self, at: Sql) -> str:
        name = f"{at.bind(self.field)}::text"
        present, value = f"{at.person}.fields ? {name}", f"caseless({at.person}.fields ->> {name})"
        match self.test:
            case ("is", text):
                return f"({present} AND {value} = caseless({at.bind(text.strip())}))"
            case ("contains", text):
                return f"({present} AND strpos({value}, caseless({at.bind(text)})) > 0)"
            case (test, bound):
                sign = ">" if test in ("above", "after") else "<"
                exact = at.bind(bound if isinstance(bound, date) else Decimal(str(bound)))
                return f"({present} AND ({self.reading(at)} {sign} {exact}) IS true)"
        return f"({present})"

    def reading(self, at: Sql) -> str | None:
        """Returns SQL for the value as a number or a date, if the test needs one."""
        if self.test is None or isinstance(self.test[1], str):
            return None
        text = f"{at.person}.fields ->> {at.bind(self.field)}::text"
        if self.after or self.before:
            return f"field_date({text}, {at.bind(self.date_order)})"
        return f"field_number({text})"


class InLanguage(Part):
    """Of any region: `es` is also `es-MX`."""

    language: Annotated[str, Field(pattern="^[a-z]{2,3}$")]
    or_unset: Literal[True] | None = Field(
        None, description="Also those with no language on record, who get mail in the school's."
    )

    def sql_for_any(self, at: Sql, values: list[Any]) -> str:
        theirs = f"split_part({at.person}.locale, '-', 1)"
        return f"coalesce({theirs} = ANY({at.bind(values)}), {at.bind(bool(self.or_unset))})"


class InCommunity(Part):
    refers_to = ("communities", "slug")
    community: Key

    def sql_for_any(self, at: Sql, values: list[Any]) -> str:
        return f"""EXISTS (SELECT FROM memberships WHERE person_id = {at.person}.id
                           AND community = ANY({at.bind(values)}) AND status = 'active')"""


class InCourse(Part):
    """The learners themselves. Their families are `guardians_of` this rule."""

    refers_to = ("courses", "id")
    course: Key
    status: Literal["active", "paused", "completed", "withdrawn"] | None = Field(
        None, description="Of the enrolment; `active` unless given."
    )

    def sql_for_any(self, at: Sql, values: list[Any]) -> str:
        return f"""EXISTS (SELECT FROM enrollments WHERE person_id = {at.person}.id
                           AND course_id = ANY({at.bind(values)})
                           AND status = {at.bind(self.status or "active")})"""


class Enrolled(Part):
    """In any course."""

    enrolled: Literal[True]

    def sql(self, at: Sql) -> str:
        return f"EXISTS (SELECT FROM enrollments WHERE person_id = {at.person}.id AND status = 'active')"


class TaughtBy(Part):
    """The learners themselves."""

    refers_to = ("people", "id")
    taught_by: Key

    def sql_for_any(self, at: Sql, values: list[Any]) -> str:
        theirs = f"SELECT course_id FROM {TEACHING} WHERE mentor_id = ANY({at.bind(values)})"
        return f"""EXISTS (SELECT FROM enrollments WHERE person_id = {at.person}.id AND status = 'active'
                           AND course_id IN ({theirs}))"""


class HasLessons(Part):
    """The learners who have private lessons in a subject. Its case does not matter."""

    lessons: Key

    def sql(self, at: Sql) -> str:
        return f"""EXISTS (SELECT FROM enrollments WHERE person_id = {at.person}.id AND status = 'active'
                           AND course_id IN ({lessons_in(at.bind(self.lessons))}))"""


class IsTeacher(Part):
    """A mentor, or anyone else who teaches a course, as a head may."""

    teacher: Literal[True]

    def sql(self, at: Sql) -> str:
        return f"({at.person}.role = 'mentor' OR {at.person}.id IN (SELECT mentor_id FROM {TEACHING}))"


class AtEvent(Part):
    refers_to = ("events", "id")
    event: Key

    def sql_for_any(self, at: Sql, values: list[Any]) -> str:
        return f"""EXISTS (SELECT FROM registrations WHERE person_id = {at.person}.id
                           AND event_id = ANY({at.bind(values)}) AND status = 'registered')"""


class InSegment(Part):
    segment: Segment

    def sql(self, at: Sql) -> str:
        return f"{at.person}.segment = {at.bind(self.segment)}"


class HasRole(Part):
    role: Literal["member", "mentor", "staff", "admin"]

    def sql(self, at: Sql) -> str:
        return f"{at.person}.role = {at.bind(self.role)}"


class InTier(Part):
    """The address's tier in the latest published plan. An address that is newer than the plan has none."""

    tier: Tier

    def sql_for_any(self, at: Sql, values: list[Any]) -> str:
        latest = "FROM plan_runs WHERE status IN ('planned', 'previewed') ORDER BY plan_date DESC LIMIT 1"
        return f"""EXISTS (SELECT FROM decisions WHERE address_id = {at.person}.address_id
                           AND plan_date = (SELECT plan_date {latest})
                           AND generation = (SELECT generation {latest})
                           AND tier = ANY({at.bind(values)}))"""


def _got_campaign(at: Sql, campaign_id: int, condition: str) -> str:
    return f"""EXISTS (SELECT FROM deliveries WHERE address_id = {at.person}.address_id
                       AND kind = {at.bind(f"campaign_{campaign_id}")} AND starts_with(kind, 'campaign_')
                       AND purpose = 'engagement' AND {condition})"""


class Got(Part):
    refers_to = ("campaigns", "id")
    got: CampaignId

    def sql(self, at: Sql) -> str:
        return _got_campaign(at, self.got, "status = 'sent' AND bounced_at IS NULL")


class Clicked(Part):
    refers_to = ("campaigns", "id")
    clicked: CampaignId

    def sql(self, at: Sql) -> str:
        return _got_campaign(at, self.clicked, "clicked_at IS NOT NULL")


class DidNotClick(Part):
    """Only among those who got the campaign."""

    refers_to = ("campaigns", "id")
    did_not_click: CampaignId

    def sql(self, at: Sql) -> str:
        return _got_campaign(
            at, self.did_not_click, "status = 'sent' AND clicked_at IS NULL AND bounced_at IS NULL"
        )


class GuardiansOf(Part):
    guardians_of: "AnyPart"

    def sql_for_any(self, at: Sql, values: list[Any]) -> str:
        learner = at.other_person()
        row, link = learner.person, f"{learner.person}_link"
        return f"""EXISTS (SELECT FROM guardians {link} JOIN people {row} ON {row}.id = {link}.learner_id
                           WHERE {link}.guardian_id = {at.person}.id AND {link}.status = 'active'
                             AND {row}.status = 'active' AND {AnyOf(any=values).sql(learner)})"""


class All(Part):
    """With no rules in it, everyone."""

    all: list["AnyPart"] = Field(max_length=MAX_PARTS)

    def sql(self, at: Sql) -> str:
        # "Not this and not that" is "not either", which takes one pass.
        unwanted = [part for part in self.all if isinstance(part, Not) and not isinstance(part.not_, Not)]
        parts = [part for part in self.all if part not in unwanted]
        if unwanted:
            parts.append(Not.model_construct(not_=AnyOf(any=[part.not_ for part in unwanted])))
        return f"({' AND '.join(part.sql(at) for part in parts) or 'true'})"


class AnyOf(Part):
    any: list["AnyPart"] = Field(max_length=MAX_PARTS)

    def sql(self, at: Sql) -> str:
        sorts = defaultdict(list)
        for part in self.any:
            sorts[part.sort()].append(part)
        conditions = [alike[0].sql_for_any(at, [part.value for part in alike]) for alike in sorts.values()]
        return f"({' OR '.join(conditions) or 'false'})"


class Not(Part):
    """Leaves out those who match, and whoever shares their address.

    An appeal to those who have not given must not reach a donor because her child uses her mailbox.
    """

    not_: "AnyPart" = Field(alias="not")

    def sql(self, at: Sql) -> str:
        if isinstance(self.not_, Not):
            return self.not_.not_.sql(at)
        themselves = f"NOT ({self.not_.sql(replace(at, gets_the_mail=False))})"
        if not at.gets_the_mail:
            return themselves
        sharer = at.other_person()
        return f"""(({at.person}.address_id IS NOT NULL OR {themselves}) AND NOT EXISTS (
                        SELECT FROM people {sharer.person}
                        WHERE {sharer.person}.address_id = {at.person}.address_id
                           AND {sharer.person}.status = 'active' AND {self.not_.sql(sharer)}))"""


SORTS = {sort.key(): sort for sort in Part.__subclasses__()}


def _key_of(rule: object) -> str | None:
    if isinstance(rule, dict):
        return next((key for key in SORTS if key in rule), None)
    return rule.key() if isinstance(rule, Part) else None


def _within_limits(rule: Part) -> Part:
    if rule.levels() > MAX_LEVELS:
        raise BadValueError(N_("A rule can be nested at most %(most)s levels deep."), most=MAX_LEVELS)
    if sum(1 for _ in rule.parts()) > MAX_PARTS:
        raise BadValueError(N_("A rule can have at most %(most)s parts."), most=MAX_PARTS)
    return rule


AnyPart = Annotated[
    Annotated[HasTag, Tag("tag")]
    | Annotated[HasField, Tag("field")]
    | Annotated[InCommunity, Tag("community")]
    | Annotated[InCourse, Tag("course")]
    | Annotated[Enrolled, Tag("enrolled")]
    | Annotated[TaughtBy, Tag("taught_by")]
    | Annotated[HasLessons, Tag("lessons")]
    | Annotated[IsTeacher, Tag("teacher")]
    | Annotated[InLanguage, Tag("language")]
    | Annotated[AtEvent, Tag("event")]
    | Annotated[InSegment, Tag("segment")]
    | Annotated[HasRole, Tag("role")]
    | Annotated[InTier, Tag("tier")]
    | Annotated[Got, Tag("got")]
    | Annotated[Clicked, Tag("clicked")]
    | Annotated[DidNotClick, Tag("did_not_click")]
    | Annotated[GuardiansOf, Tag("guardians_of")]
    | Annotated[All, Tag("all")]
    | Annotated[AnyOf, Tag("any")]
    | Annotated[Not, Tag("not")],
    Discriminator(
        _key_of,
        custom_error_type="unknown_rule",
        custom_error_message=f"a rule has one of the keys {', '.join(SORTS)}",
    ),
]
Rule = Annotated[AnyPart, AfterValidator(_within_limits)]
"""The type to use in a model."""
for _sort in (GuardiansOf, All, AnyOf, Not):
    _sort.model_rebuild()
RULE: TypeAdapter[Rule] = TypeAdapter(Rule)
"""`RULE.validate_python(stored)` reads a rule from JSON."""
