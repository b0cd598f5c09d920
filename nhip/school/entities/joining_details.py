"""Keeps a description that comes with a meeting link out of the summary, which others read."""

from nhip.base.i18n import N_
from nhip.school.batch import Batch
from nhip.school.entities.base import Entity
from nhip.school.entities.join_links import JOIN_LINK

CALENDAR_ID_PREFIX = "ics-"
"""Starts the id of each record that a calendar's import has made."""

# A summary that stands beside joining details is the office's own. Without them, it is the last description.
_OWN_SUMMARY = "CASE WHEN t.joining_details IS NOT NULL THEN t.summary END"


class Described(Entity):
    """An entity with a summary, a meeting link and joining details."""

    async def resolve(self, batch: Batch) -> None:
        await super().resolve(batch)
        if batch.import_id:
            # A calendar's entry has one description. As joining details, it has no say in the summary.
            await self._restage(
                batch,
                {"summary": _OWN_SUMMARY},
                f"s.id LIKE '{CALENDAR_ID_PREFIX}%' AND s.joining_details IS NOT NULL AND s.summary IS NULL",
            )
        await self._move_summaries(batch)
        await self._take_links(batch)

    async def recheck(self, batch: Batch) -> None:
        await self._move_summaries(batch)

    async def _move_summaries(self, batch: Batch) -> None:
        """The stored summary is looked at too, since the row may bring the link that it names."""
        summary, link = self.value("summary"), self.value("meeting_url")
        details = (
            f"CASE WHEN s.summary IS NULL THEN {self.value('joining_details')} ELSE s.joining_details END"
        )
        values = {
            "summary": f"CASE WHEN NOT is_joining_details(t.summary, {link}) THEN {_OWN_SUMMARY} END",
            "joining_details": f"""CASE WHEN strpos({details}, {summary}) > 0 THEN {details}
                                        ELSE concat_ws(E'\\n\\n', {details}, {summary}) END""",
        }
        if moved := await self._restage(batch, values, f"is_joining_details({summary}, {link})"):
            batch.report.note(
                N_(
                    "Descriptions with a meeting link or passcode: %(count)s. They are kept as joining"
                    " details, which only those who may see the link can read."
                ),
                count=moved,
            )

    async def _take_links(self, batch: Batch) -> None:
        """A row with no link takes that of its joining details. With no other place, it is online."""
        link = f"substring(s.joining_details FROM '{JOIN_LINK}')"
        nowhere = f"coalesce({self.value('venue')}, {self.value('address')}) IS NULL"
        await self._restage(
            batch,
            {"meeting_url": link, "mode": f"CASE WHEN {nowhere} THEN 'online' ELSE s.mode END"},
            f"{self.value('meeting_url')} IS NULL AND {link} IS NOT NULL",
        )

    async def _restage(self, batch: Batch, values: dict[str, str], which: str) -> int:
        """Makes the staged rows that meet the condition say these values, and counts them."""
        names = ", ".join(values)
        return await batch.execute(
            f"""UPDATE {batch.table} staged
                SET {", ".join(f"{name} = new.{name}" for name in values)},
                    given = given | {sum(map(self.bit, values))}
                FROM (SELECT s.line, {", ".join(values.values())}
                      FROM {batch.table} s LEFT JOIN {self.table} t ON {self.match}
                      WHERE {which}) AS new (line, {names})
                WHERE new.line = staged.line"""
        )
