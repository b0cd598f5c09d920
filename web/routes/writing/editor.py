"""What the editor of a campaign and of a notice share: its form's fields, and its live preview."""

import asyncio
from collections.abc import Collection, Mapping
from datetime import date
from typing import Any

from pydantic import BaseModel, Field

from nhip.base import languages
from nhip.base.db import Connection
from nhip.base.errors import InvalidError
from nhip.base.i18n import N_, Text
from nhip.base.permissions import Permission
from nhip.kinds import proofs
from nhip.kinds.content import cards
from nhip.mail import fields, figures, files, pictures, writing
from nhip.mail.errors import RenderError
from nhip.mail.letter import MailedQuestion, Purpose, Rendered
from nhip.mail.writing import Language, WrittenText
from nhip.members import tags
from nhip.notices import mentor_rules
from nhip.notices.questions.ask import LONGEST_QUESTION
from nhip.notices.questions.store import OPEN_FOR
from web.call import Call
from web.forms.state import FormState
from web.inputs import Body
from web.routing import MB, api

PARTS = ("subject", "subject_b", "preheader", "body")
SAMPLE_NAME = N_("Alex Morgan")


class PreviewedQuestion(Body):
    text: str = Field("", max_length=LONGEST_QUESTION)
    only_seen: bool = False
    by: date | None = None


class PreviewRequest(Body):
    language: Language
    text: WrittenText
    subject_b: str = Field(
        "", max_length=writing.LONGEST_SUBJECT, description="A second subject to proofread."
    )
    named: bool = Field(True, description="False shows it as someone with no name and no fields gets it.")
    notice: bool = Field(False, description="A notice has no unsubscribe link.")
    offer: bool = Field(False, description="An offer's subject starts with the school's mark for one.")
    question: PreviewedQuestion | None = Field(None, description="What a notice asks, as far as it is typed.")


class Remark(BaseModel):
    level: str = Field(description="`bad` keeps the mail from going; `warn` does not.")
    text: str


class Preview(BaseModel):
    subject: str
    html: str
    text: str
    remarks: list[Remark]


@api("POST", "/api/admin/previews", Permission.TEXTS_WRITE, body_limit=MB, audit=None, mentors=True)
async def preview(call: Call, body: PreviewRequest) -> Preview:
    """Renders a text as its readers would get it, and proofreads it. Nothing is stored or sent."""
    name = sample_name(body.language) if body.named else None
    purpose = Purpose.TRANSACTIONAL if body.notice else Purpose.ENGAGEMENT
    text = proofs.marked_as_offer(call.config, body.text) if body.offer else body.text
    async with call.db() as conn:
        try:
            await mentor_rules.check_texts(conn, call.scope, call.config, {body.language: text})
        except InvalidError as error:
            return Preview(
                subject="", html="", text="", remarks=[Remark(level="bad", text=call.gettext(error))]
            )
        catalog = await call.runtime.catalog(conn)
        written = await cards.writing(conn, call.config, {body.language: text})
        now, second = await call.now(conn), {body.language: body.subject_b}
        found = (
            []
            if body.text.is_blank
            else await proofs.remarks(conn, catalog, call.runtime.links, written, now, second)
        )
    remarks = [Remark(level=remark.level, text=call.gettext(remark.text)) for remark in found]
    question = None
    if asked := body.question:
        last_day, texts = asked.by or call.school.day_of(now) + OPEN_FOR, {body.language: asked.text}
        question = MailedQuestion(0, texts, body.language, last_day, asked.only_seen, may_answer=True)
    try:
        mail = await asyncio.to_thread(
            proofs.render, catalog, written, body.language, name, purpose, question
        )
    except RenderError as error:
        mail, remarks = Rendered("", "", ""), remarks or [Remark(level="bad", text=call.gettext(error))]
    return Preview(**mail._asdict(), remarks=remarks)


def sample_name(language: str) -> str:
    return Text(SAMPLE_NAME).worded(language)


def as_fields(call: Call, texts: Mapping[str, WrittenText]) -> dict[str, str]:
    """The value of each of the form's fields: `subject.vi`, `body.en` and so on."""
    return {
        f"{part}.{tag}": getattr(texts.get(tag), part, "") for tag in _tabs(call, texts) for part in PARTS
    }


def typed_texts(form: FormState) -> dict[str, dict[str, str]]:
    """Each part of each language's text, but for those that were left empty."""
    texts: dict[str, dict[str, str]] = {}
    for name, value in form.values.items():
        part, _, language = name.partition(".")
        if part in PARTS and language and value.strip():
            texts.setdefault(language, {})[part] = value
    return texts


def _tabs(call: Call, written: Collection[str]) -> dict[str, str]:
    """The name of each language to write in: the school's, then any that has a text or was asked for."""
    offered = [tag if tag in written else languages.base(tag) for tag in call.school.offered_languages]
    asked = filter(languages.is_tag, call.request.query_params.getlist("tab")[:1])
    return {tag: languages.name(tag) for tag in (*offered, *written, *asked)}


async def context(call: Call, conn: Connection, form: FormState) -> dict[str, Any]:
    """What writing/editor.html needs."""
    written = typed_texts(form)
    tabs = _tabs(call, written)
    wanted = (form.values.get("tab"), call.request.query_params.get("tab"), *written, *tabs)
    events = await cards.upcoming(conn, call.config, await call.now(conn))
    own_fields = [] if call.scope.mentor else await tags.fields_in_use(conn)
    return {
        "form": form,
        "languages": tabs,
        "open_tab": next(tag for tag in wanted if tag in tabs),
        "events": [event for event in events if not (event.group_id and call.scope.mentor)],
        "own_fields": [name for name in own_fields if fields.OWN_NAME.fullmatch(name)],
        "picture_path": figures.PICTURE_PATH,
        "file_types": list(files.MEDIA_TYPES),
        "limits": {
            "subject": writing.LONGEST_SUBJECT,
            "body": writing.LONGEST_BODY,
            "preheader": writing.LONGEST_PREHEADER,
            "picture_mb": pictures.LARGEST_MB,
            "file_mb": files.LARGEST_MB,
        },
    }
