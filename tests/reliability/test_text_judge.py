"""The judge of the fault run sees each sort of breach among texts."""

import pytest

from benchmarks.faults.judge import violations
from benchmarks.faults.record import Record, Stop, Text, TextRow

A, B, BACK_ON = Text(1, "a"), Text(1, "b"), Text(2, "a")
ROWS = [TextRow(1, "a", "sent"), TextRow(1, "b", "unknown")]
REVERSED = {"reversed_alerts": {1: 2}, "alerts": {}, "text_rows": [ROWS[0], TextRow(2, "a", "sent")]}


@pytest.mark.parametrize(
    ("changes", "breaches"),
    [
        ({}, []),
        ({"texts": [A, B, B]}, ["duplicate"]),
        ({"stops": {"b": Stop(1, set())}}, ["after a STOP"]),
        ({"stops": {"b": Stop(1, {1}), "a": Stop(1, set())}}, []),
        ({"texts": [B]}, ["never arrived"]),
        ({"texts": [A, B, Text(1, "c")]}, ["unrecorded"]),
        ({"alerts": {1: {"a", "b", "c"}}}, ["left out"]),
        (REVERSED | {"texts": [A, BACK_ON]}, []),
        (REVERSED | {"texts": [BACK_ON, A]}, ["out of order"]),
        (REVERSED | {"texts": [A], "text_rows": ROWS[:1]}, ["left out"]),
    ],
)
def test_each_breach_is_found(changes, breaches):
    record = Record(**{"texts": [A, B], "text_rows": ROWS, "alerts": {1: {"a", "b"}}} | changes)
    assert [breach.partition(":")[0] for breach in violations(record)] == breaches
