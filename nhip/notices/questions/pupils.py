"""Says whose answers to the office's question a mentor may read."""

from nhip.base.db import Connection
from nhip.base.permissions import Scope
from nhip.notices.questions import standings
from nhip.notices.questions.store import Question


async def of_mentor(conn: Connection, scope: Scope, question: Question) -> list[str]:
    """The learners of those of her classes that it asks, if it went to her as their mentor or to everyone.

    To be in a group, or to be asked alone, can be a private matter between a family and the office.
    """
    if not scope.mentor or question.mentor_course_ids is not None:
        return []
    to, about = question.to, await standings.subject(conn, question)
    if to.all:
        course_ids = list(scope.course_ids or ())
    elif any(each in scope.mentor.ids for each in about.mentor_ids):
        course_ids = [each for each in about.course_ids if scope.covers_session(to.session_id or "", each)]
    else:
        return []
    query = "SELECT DISTINCT learner_id FROM course_followers WHERE course_id = ANY ($1)"
    return [learner_id for (learner_id,) in await conn.fetch(query, course_ids)]
