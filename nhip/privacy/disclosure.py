"""Gathers all that is held about someone, as JSON."""

from collections import defaultdict
from typing import Any

from nhip.base.db import Connection
from nhip.base.permissions import Permission, Scope
from nhip.notices import store as notices
from nhip.privacy import tables, texts
from nhip.privacy.subjects import Subject
from nhip.sending.outbox import copies

# Enough to tell which course or plan mentions them, and not its meeting link.
_NAMING = ("id", "title", "date", "plan_date", "kind")


async def disclose(conn: Connection, scope: Scope, subject: Subject) -> dict[str, list[dict[str, Any]]]:
    """Rows by table. Hashes of credentials and the signatures of links are left out."""
    scope.require(Permission.PEOPLE_EXPORT)
    held: defaultdict[str, list[dict[str, Any]]] = defaultdict(list)
    for link in reversed(await tables.links(conn)):
        found = await conn.fetch(
            f"SELECT DISTINCT to_jsonb(t) FROM {link.table} t WHERE {link.column} = ANY($1) ORDER BY 1",
            link.ids(subject),
        )
        shown = [
            {
                name: value
                for name, value in row.items()
                if (not name.endswith("_hash") if link.owns_row else name in (*_NAMING, link.column))
            }
            for (row,) in found
        ]
        # A row may name both the person and their address.
        held[link.table] += [row for row in shown if row not in held[link.table]]
    # Staff download this, and a letter may hold a link that acts for its recipient.
    letters = await copies.as_json(conn, [row["id"] for row in held["outbox"]])
    for row in held["outbox"]:
        del row["copy"]
        row["letter"] = letters.get(row["id"])
    posts = await notices.get_many(conn, {row["notice_id"] for row in held["post_readers"]})
    held["posts"] = [
        {"id": post.id, "written_at": post.sent_at.isoformat(), **post.writing.model_dump(include={"texts"})}
        for post in posts
        if not post.withdrawn_at
    ]
    # A child's export goes to one of her guardians, who may not read another's note.
    for row in held["answers"]:
        if row.get("person_id") not in subject.people:
            row.pop("note", None)
    entries = await conn.fetch(
        """SELECT to_jsonb(t) FROM audit_log t
           WHERE actor = ANY($1) OR subject = ANY($1) OR (action LIKE 'person.%' AND subject = ANY($2))
              OR subject IN (SELECT public_id::text FROM addresses WHERE email = ANY($1)) ORDER BY id""",
        list(subject.addresses.values()),
        [*subject.people, *(row["old_id"] for row in held["merged_people"])],
    )
    held["audit_log"] = [entry for (entry,) in entries]
    held["shared_addresses"] = [{"email": email} for email in subject.shared.values()]
    held |= await texts.disclose(conn, subject)
    return {table: rows for table, rows in held.items() if rows}
