"""Judges the texts that the provider took."""

from collections import Counter
from collections.abc import Iterator

from benchmarks.faults.record import Record, Text

WENT = ("sent", "unknown")


def violations(record: Record) -> Iterator[str]:
    for text, count in Counter(record.texts).items():
        if count > 1:
            yield f"duplicate: {text.to} got the text of alert {text.alert} {count} times"
    for number, stop in record.stops.items():
        for text in record.texts[stop.texts_before :]:
            if text.to == number and text.alert not in stop.claimed_before:
                yield f"after a STOP: the text of alert {text.alert} to {number}"
    yield from _rows_agree(record)
    yield from _reversals_follow(record)


def _rows_agree(record: Record) -> Iterator[str]:
    taken, rows = set(record.texts), {Text(row.alert, row.number): row.status for row in record.text_rows}
    for text in taken:
        if rows.get(text) not in WENT:
            yield f"unrecorded: the provider has {text}, whose row is {rows.get(text)}"
    for text, status in rows.items():
        if status == "sent" and text not in taken:
            yield f"never arrived: the row of {text} says sent"
    for alert, numbers in record.alerts.items():
        for text in (Text(alert, number) for number in numbers - record.stops.keys()):
            if rows.get(text) not in WENT:
                yield f"left out: {text} ended {rows.get(text)}"


def _reversals_follow(record: Record) -> Iterator[str]:
    in_doubt = {Text(row.alert, row.number) for row in record.text_rows if row.status == "unknown"}
    for n, text in enumerate(record.texts):
        if text.alert in record.reversed_alerts:
            back_on = Text(record.reversed_alerts[text.alert], text.to)
            if back_on in record.texts[:n]:
                yield f"out of order: {back_on} came before the closure's"
            elif back_on not in record.texts and back_on not in in_doubt:
                yield f"left out: {text} was never taken back"
