"""Collects invented rows, dated from one day, and writes them as the files of an import folder."""

import csv
from collections import defaultdict
from datetime import date, timedelta
from pathlib import Path

from nhip.importing.sources import IMPORTABLE


class Files:
    def __init__(self, today: date) -> None:
        self.today = today
        self._rows: defaultdict[str, list[dict[str, object]]] = defaultdict(list)

    def add(self, entity: str, **row: object) -> None:
        self._rows[entity].append(
            {name: str(v).lower() if isinstance(v, bool) else v for name, v in row.items()}
        )

    def day(self, offset: int) -> date:
        return self.today + timedelta(days=offset)

    def at(self, offset: int, clock: str = "09:00") -> str:
        return f"{self.day(offset)} {clock}"

    def month(self, offset: int) -> str:
        year, month = divmod(self.today.year * 12 + self.today.month - 1 + offset, 12)
        return f"{year}-{month + 1:02}"

    def write(self, folder: Path) -> list[Path]:
        folder.mkdir(parents=True, exist_ok=True)
        paths = []
        for entity, rows in self._rows.items():
            used = {name for row in rows for name in row}
            paths.append(folder / f"{entity}.csv")
            # With the mark, Excel shows the accents.
            with paths[-1].open("w", encoding="utf-8-sig", newline="") as file:
                writer = csv.DictWriter(file, [c.name for c in IMPORTABLE[entity].columns if c.name in used])
                writer.writeheader()
                writer.writerows(rows)
        return paths
