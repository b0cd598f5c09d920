"""The question's fields in a notice's editor, which writing/ask.html shows."""

from pydantic import ValidationError

from nhip.base.errors import InvalidError
from nhip.base.i18n import N_
from nhip.base.validation import field_problems
from nhip.notices.questions.ask import YES_NO, Ask, Kind
from web.forms.state import FormState

_QUESTION, _CHOICES = "ask_question", "ask_choices"


def as_fields(ask: Ask | None) -> dict[str, str]:
    if ask is None:
        return {"ask_kind": ""}
    values = {"ask_kind": ask.kind.value, "ask_by": str(ask.by or "")}
    for suffix, wording in {"": ask, **{f".{tag}": each for tag, each in ask.texts.items()}}.items():
        values[_QUESTION + suffix] = wording.question
        values[_CHOICES + suffix] = "\n".join(wording.choices) if ask.kind is Kind.CHOICE else ""
    return values


def typed(form: FormState) -> Ask | None:
    """Nothing that was typed is dropped unsaid: it is used, or the form is refused."""
    kind = form.values.get("ask_kind")
    filled = {n: v for n, v in form.values.items() if n.startswith((_QUESTION, _CHOICES)) and v.strip()}
    if not kind:
        if filled:
            raise InvalidError(N_("Choose how the question is answered, or empty its fields."))
        return None
    if (kind == Kind.CHOICE) != any(name.startswith(_CHOICES) for name in filled):
        raise InvalidError(
            N_("Write choices, one on each line, only for a question with choices of its own.")
        )

    def wording(suffix: str) -> dict[str, object]:
        lines = [line for line in filled.get(_CHOICES + suffix, "").splitlines() if line.strip()]
        return {"question": filled.get(_QUESTION + suffix, ""), "choices": lines}

    tags = sorted({name.partition(".")[2] for name in filled} - {""})
    own = wording("") | ({"choices": YES_NO} if kind == Kind.YES_NO else {})
    texts = {tag: wording(f".{tag}") for tag in tags}
    try:
        return Ask.model_validate(own | {"by": form.values.get("ask_by") or None, "texts": texts})
    except ValidationError as error:
        raise InvalidError(
            N_("The question: %(fault)s"), fault=next(iter(field_problems(error)))[1]
        ) from None
