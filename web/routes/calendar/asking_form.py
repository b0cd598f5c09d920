"""A console form for the timetable, which may be asked a question before it is saved."""

from collections.abc import AsyncIterator, Mapping, Sequence
from contextlib import asynccontextmanager
from dataclasses import dataclass
from types import TracebackType
from typing import TypeVar
from urllib.parse import quote

from nhip.base.i18n import Text
from nhip.school.timetable.edit_models import Reason, Time, ToldEdit
from nhip.school.timetable.editor import Editor, editing
from nhip.school.timetable.questions import QuestionsError
from web.call import Call
from web.forms.state import FormState
from web.inputs import Form

E = TypeVar("E", bound=ToldEdit)


class Quiet(Form):
    quiet: bool = False


class Times(Form):
    start_time: Time = None
    end_time: Time = None


@dataclass
class AskingForm(FormState):
    questions: Sequence[Text] = ()
    answer: str = ""
    """What the form sends back to say yes to exactly these questions."""
    _has_message: bool = False

    @asynccontextmanager
    async def editor(self, call: Call, *, asks_if_unheard: bool = True) -> AsyncIterator[Editor]:
        async with editing(call.runtime, call.scope, str(self._sent.get("_answer", ""))) as editor:
            yield editor
            if self._has_message and asks_if_unheard:
                await editor.ask_if_unheard()

    def changes(self, model: type[E], stored: Mapping[str, object]) -> E:
        """What was typed over the stored values, provided that they are still those that the page showed."""
        shown = self.showing(stored)
        # A dialog sends only its own fields, and the page may have to show the whole form again.
        self.values = shown.values | self.values
        self.require_unchanged(stored)
        self.marks = shown.marks
        translations = Reason(translations=typed_translations(self)).translations
        telling = {"tell": not self.parse(Quiet).quiet, "translations": translations}
        edit = self.parse(model, self.edited).model_copy(update=telling)
        self._has_message = bool(edit.notify.texts)
        return edit

    def with_end(self, edit: E) -> E:
        """An end that was left as it is counts as typed, unless the new start has passed it."""
        start, times = edit.columns.get("start_time"), self.parse(Times)
        if start and times.start_time and times.end_time and times.start_time < times.end_time:
            return edit.model_copy(update={"end_time": times.end_time})
        return edit

    def __exit__(
        self, kind: type[BaseException] | None, error: BaseException | None, trace: TracebackType | None
    ) -> bool:
        if isinstance(error, QuestionsError):
            self.questions, self.answer = error.questions, error.digest
            return True
        return super().__exit__(kind, error, trace)


def typed_translations(form: FormState) -> dict[str, str | None]:
    """What was typed in the boxes `message.es`, `message.vi` and so on."""
    boxes = ((*name.partition("."), text) for name, text in form.values.items())
    return {language: text for name, _, language, text in boxes if name == "message" and language}


def path_of(collection: str, row_id: str) -> str:
    return f"/admin/{collection}/{quote(row_id)}"
