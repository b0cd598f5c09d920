"""Each table has one module that writes it, so that its invariants can be read in one place."""

import re
from collections import defaultdict
from pathlib import Path

ROOT = Path(__file__).parents[1]
WRITE = re.compile(r"\b(?:INSERT INTO|(?<!DO )(?<!FOR )(?<!KEY )UPDATE|DELETE FROM)\s+([a-z_]+)\b")
# Erasure and merging reach into every table that names someone.
EXEMPT = ("nhip/privacy/", "nhip/school/doubles/")
# The outbox is one module in several files.
OUTBOX = "nhip/sending/outbox/"


def writers():
    found = defaultdict(set)
    for package in ("nhip", "web", "cli", "activities", "workflows"):
        for path in (ROOT / package).rglob("*.py"):
            if not (name := path.relative_to(ROOT).as_posix()).startswith(EXEMPT):
                for table in WRITE.findall(path.read_text(encoding="utf-8")):
                    found[table].add(OUTBOX if name.startswith(OUTBOX) else name)
    return found


def test_no_table_has_a_second_writer():
    assert {table: sorted(modules) for table, modules in writers().items() if len(modules) > 1} == {}


def test_the_scan_finds_the_writers():
    assert writers()["deliveries"] == {"nhip/sending/ledger.py"}
