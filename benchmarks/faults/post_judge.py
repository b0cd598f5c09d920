"""Judges the posts that each family received. A mail in doubt counts as received, and must not recur."""

from collections import Counter
from collections.abc import Iterator

from benchmarks.faults.record import Change, Doubt, Mail, Post, Record


def violations(record: Record) -> Iterator[str]:
    for promise in (_each_post_once, _one_roundup_a_day, _as_it_stood):
        yield from promise(record)


def unreceived(record: Record) -> list[Doubt]:
    received = {mail.delivery for mail in record.mails}
    return [doubt for doubt in record.doubts if doubt.delivery not in received]


def _each_post_once(record: Record) -> Iterator[str]:
    had = Counter((number, mail.to) for mail in record.mails for number, _ in mail.posts)
    had.update((number, doubt.to) for doubt in unreceived(record) for number in doubt.posts)
    for (number, to), count in had.items():
        if count > 1:
            yield f"duplicate: post {number} went to {to} {count} times"
        if to not in record.posts[number].readers:
            yield f"to a stranger: post {number} went to {to}"
    for number, post in record.posts.items():
        for to in sorted(post.readers):
            if not had[number, to] and not post.withdrawn:
                yield f"lost: post {number} never went to {to}"


def _one_roundup_a_day(record: Record) -> Iterator[str]:
    had = Counter((mail.to, mail.at.date()) for mail in record.mails if mail.is_roundup)
    had.update((doubt.to, doubt.evening) for doubt in unreceived(record) if doubt.evening)
    for (to, day), count in had.items():
        if count > 1:
            yield f"duplicate: {count} roundups went to {to} on {day}"


def _as_it_stood(record: Record) -> Iterator[str]:
    for mail in record.mails:
        for number, version in mail.posts:
            for breach in _faults_of(mail, record.posts[number], version, mail.to in record.at_once):
                yield f"{breach}: post {number} to {mail.to} at {mail.at}"


def _faults_of(mail: Mail, post: Post, version: int, takes_at_once: bool) -> Iterator[str]:
    if _is_after(mail, post.withdrawn):
        yield "after a withdrawal"
    if _is_after(mail, post.mended) if version == 1 else not post.mended:
        yield "the wrong text"
    if not mail.is_roundup:
        if not (takes_at_once or post.sent_now):
            yield "not in a roundup"
    elif takes_at_once or post.sent_now:
        yield "not at once"
    elif mail.at.date() != post.evening:
        yield "on the wrong evening"


def _is_after(mail: Mail, change: Change | None) -> bool:
    return change is not None and change.moment < mail.moment and mail.delivery not in change.claimed_before
