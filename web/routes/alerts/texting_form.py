"""Reads the choice of whom to text, which a closure's and an urgent notice's last page share."""

from typing import Literal

from pydantic import Field

from web.forms.state import FormState
from web.inputs import Form


class TextingForm(Form):
    texting: Literal["all", "unseen", "none"] = "none"
    """A page that showed no text sends none."""
    text_minutes: int = Field(10, ge=1, le=240)


def text_after_minutes(form: FormState) -> int | None:
    typed = form.parse(TextingForm)
    return {"all": 0, "unseen": typed.text_minutes, "none": None}[typed.texting]
