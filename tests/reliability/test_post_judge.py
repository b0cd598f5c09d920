"""The judge of the fault run sees each sort of breach among posts."""

from dataclasses import replace
from datetime import UTC, datetime, timedelta
from uuid import uuid4

import pytest

from benchmarks.faults.judge import violations
from benchmarks.faults.record import Change, Doubt, Mail, Post, Record

TO, AT, DAY = "parent1", datetime(2026, 3, 6, 17, 7, tzinfo=UTC), timedelta(days=1)
ROUNDUP = Mail(5, AT, TO, None, uuid4(), posts=((1, 1),), is_roundup=True)
ALONE = replace(ROUNDUP, delivery=uuid4(), is_roundup=False)
MENDED = replace(ROUNDUP, posts=((1, 2),))
DOUBT = Doubt(TO, uuid4(), (1,), AT.date())
BEFORE, IN_FLIGHT, AFTER = Change(4, set()), Change(4, {ROUNDUP.delivery}), Change(6, set())


@pytest.mark.parametrize(
    ("mails", "post", "more", "breaches"),
    [
        ([ROUNDUP], {}, {}, []),
        ([], {}, {}, ["lost"]),
        ([], {}, {"doubts": [DOUBT]}, []),
        ([], {}, {"doubts": [replace(DOUBT, posts=())]}, ["lost"]),
        ([ROUNDUP], {}, {"doubts": [replace(DOUBT, delivery=ROUNDUP.delivery)]}, []),
        ([ROUNDUP], {}, {"doubts": [replace(DOUBT, evening=AT.date() - DAY)]}, ["duplicate"]),
        ([ROUNDUP], {}, {"doubts": [replace(DOUBT, posts=())]}, ["duplicate"]),
        ([replace(ROUNDUP, posts=((1, 1), (1, 1)))], {}, {}, ["duplicate"]),
        ([ROUNDUP, replace(ROUNDUP, posts=())], {}, {}, ["duplicate"]),
        ([ROUNDUP, replace(ROUNDUP, at=AT + DAY)], {}, {}, ["duplicate", "on the wrong evening"]),
        ([ROUNDUP], {"evening": AT.date() + DAY}, {}, ["on the wrong evening"]),
        ([ROUNDUP, replace(ROUNDUP, to="parent2")], {}, {}, ["to a stranger"]),
        ([], {"withdrawn": BEFORE}, {}, []),
        ([ROUNDUP], {"withdrawn": BEFORE}, {}, ["after a withdrawal"]),
        ([ROUNDUP], {"withdrawn": IN_FLIGHT}, {}, []),
        ([ROUNDUP], {"withdrawn": AFTER}, {}, []),
        ([MENDED], {"mended": BEFORE}, {}, []),
        ([ROUNDUP], {"mended": BEFORE}, {}, ["the wrong text"]),
        ([MENDED], {}, {}, ["the wrong text"]),
        ([ALONE], {"sent_now": BEFORE}, {}, []),
        ([ALONE], {}, {"at_once": {TO}}, []),
        ([ALONE], {}, {}, ["not in a roundup"]),
        ([ROUNDUP], {}, {"at_once": {TO}}, ["not at once"]),
        ([ROUNDUP, ALONE], {"sent_now": AFTER}, {}, ["duplicate", "not at once"]),
        ([], {}, {"doubts": [DOUBT], "unanswered": set()}, ["too much doubt"]),
    ],
)
def test_each_breach_is_found(mails, post, more, breaches):
    explained = {"unanswered": {DOUBT.delivery, ROUNDUP.delivery}}
    record = Record(mails=mails, posts={1: replace(Post({TO}, AT.date()), **post)}, **explained | more)
    assert [breach.partition(":")[0] for breach in violations(record)] == breaches
