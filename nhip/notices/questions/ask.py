"""What is asked: the question, its choices and their translations."""

from datetime import date
from enum import StrEnum
from typing import Annotated, Self

from pydantic import AfterValidator, BaseModel, ConfigDict, Field, model_validator

from nhip.base.errors import BadValueError
from nhip.base.i18n import N_
from nhip.mail.plain import one_line
from nhip.mail.writing import MAX_LANGUAGES, Language

LONGEST_QUESTION = 300
LONGEST_CHOICE = 80
MOST_CHOICES = 6

SEEN = "seen"
YES_NO = ("yes", "no")


class Kind(StrEnum):
    SEEN = "seen"
    YES_NO = "yes_no"
    CHOICE = "choice"


def _checked(choices: tuple[str, ...]) -> tuple[str, ...]:
    different = {choice.casefold() for choice in choices} - {""}
    if len(different) != len(choices) or len(choices) == 1 or len(choices) > MOST_CHOICES:
        raise BadValueError(N_("Give from 2 to %(most)s different choices."), most=MOST_CHOICES)
    return choices


Choice = Annotated[str, Field(max_length=LONGEST_CHOICE), AfterValidator(one_line)]


class Wording(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid")

    question: Annotated[str, Field(max_length=LONGEST_QUESTION), AfterValidator(one_line)] = ""
    choices: Annotated[tuple[Choice, ...], AfterValidator(_checked)] = Field(
        (), description='None asks for "I have seen this". `["yes", "no"]` is translated for each reader.'
    )


class Ask(Wording):
    """One question, answered for each learner."""

    by: date | None = Field(None, description="The last day for answers. By default a week on.")
    texts: dict[Language, Wording] = Field({}, max_length=MAX_LANGUAGES, description="Other languages.")

    @property
    def kind(self) -> Kind:
        if not self.choices:
            return Kind.SEEN
        return Kind.YES_NO if tuple(map(str.casefold, self.choices)) == YES_NO else Kind.CHOICE

    @model_validator(mode="after")
    def _is_whole(self) -> Self:
        if self.choices and not self.question:
            raise BadValueError(N_("Write the question that the choices answer."))
        for other in self.texts.values():
            if not other.question or (self.kind is Kind.CHOICE and len(other.choices) != len(self.choices)):
                raise BadValueError(
                    N_("A translation needs the question and each choice, in the same order.")
                )
        return self
