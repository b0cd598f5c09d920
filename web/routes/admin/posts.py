"""What can be done to a post, which is a notice that waits for the evening's roundup."""

from pydantic import Field

from nhip.base.permissions import Permission
from nhip.notices import posts, store
from nhip.notices.questions.ask import Ask
from nhip.notices.store import Notice
from web.call import Call
from web.inputs import Body, Id
from web.routes.admin.notices import PATH, Texts
from web.routing import KB, api


class Mend(Texts):
    """The whole new text. The subject and the body are in the school's language."""

    ask: Ask | None = Field(None, description="Left out, the question stays. Null takes it away.")
    revision: int | None = Field(None, description="If given, it is saved only over this revision.")


class Hasten(Body):
    despite_stop: bool = Field(False, description="After stop-all, an admin must set this to send.")


@api("PUT", PATH + "/{id}/text", Permission.NOTICES_SEND, body_limit=256 * KB, audit=None, mentors=True)
async def mend_post(call: Call, id: Id, body: Mend) -> Notice:
    """Replaces a post's text. Answers 409 once a roundup has taken it, or someone has answered."""
    texts = body.by_language(call.config.school.locale)
    async with call.db() as conn:
        ask = body.ask if "ask" in body.model_fields_set else (await store.read(conn, call.scope, id)).ask
    return await posts.mend(call.runtime, call.scope, id, texts, ask, body.revision)


@api("POST", PATH + "/{id}/withdraw", Permission.NOTICES_SEND, audit=None, mentors=True)
async def withdraw_post(call: Call, id: Id) -> Notice:
    """Takes a post off the families' pages, and out of the mail that has not gone."""
    return await posts.withdraw(call.runtime, call.scope, id)


@api("POST", PATH + "/{id}/send-now", Permission.NOTICES_SEND, audit=None, mentors=True)
async def send_post_now(call: Call, id: Id, body: Hasten) -> Notice:
    """Makes a post a notice. Answers 409 once a roundup has taken it."""
    return await posts.send_now(call.runtime, call.scope, id, despite_stop=body.despite_stop)
