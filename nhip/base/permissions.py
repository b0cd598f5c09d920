"""What staff and programs may do. A permission names a resource and an action; a role is a set of them."""

from dataclasses import dataclass
from enum import StrEnum
from typing import Self

from nhip.base.errors import ForbiddenError
from nhip.base.i18n import N_


class Permission(StrEnum):
    CONSOLE_READ = "console.read"
    """Enter the console, and see its home page."""
    PEOPLE_READ = "people.read"
    PEOPLE_EDIT = "people.edit"
    PEOPLE_EXPORT = "people.export"
    PEOPLE_ERASE = "people.erase"
    GROUPS_READ = "groups.read"
    GROUPS_EDIT = "groups.edit"
    IMPORTS_READ = "imports.read"
    IMPORTS_RUN = "imports.run"
    RECORDS_INGEST = "records.ingest"

    TIMETABLE_READ = "timetable.read"
    ROSTERS_READ = "rosters.read"
    MEETING_LINKS_SEE = "meeting_links.see"
    COURSES_EDIT = "courses.edit"
    SESSIONS_EDIT = "sessions.edit"
    CLOSURES_EDIT = "closures.edit"
    """Close days, and keep the holidays."""
    EVENTS_READ = "events.read"
    EVENTS_EDIT = "events.edit"

    TEXTS_WRITE = "texts.write"
    """Use the editor: its previews, and adding a picture or a file."""
    PICTURES_DELETE = "pictures.delete"
    """Take down a picture or a file."""
    CAMPAIGNS_READ = "campaigns.read"
    CAMPAIGNS_EDIT = "campaigns.edit"
    NOTICES_READ = "notices.read"
    NOTICES_SEND = "notices.send"
    ALERTS_SEND = "alerts.send"
    """Send an urgent notice, send texts, and tick off a call list."""
    WORDING_READ = "wording.read"
    WORDING_EDIT = "wording.edit"
    MAIL_SEND = "mail.send"
    """Use the send API."""

    PLANS_READ = "plans.read"
    PLANS_EDIT = "plans.edit"
    WORKFLOWS_EDIT = "workflows.edit"
    """Use Temporal's UI, which can cancel a run."""
    REPORTS_READ = "reports.read"
    SUPPRESSIONS_READ = "suppressions.read"
    SUPPRESSIONS_LIFT = "suppressions.lift"
    SETTINGS_READ = "settings.read"
    SETTINGS_EDIT = "settings.edit"
    BACKUPS_EDIT = "backups.edit"
    BACKUP_KEY_SEE = "backup_key.see"
    """With the key, one can read every record and every secret."""
    AUDIT_READ = "audit.read"
    ACCESS_READ = "access.read"
    ACCESS_EDIT = "access.edit"
    """Give and take roles and tokens."""
    OWN_PASSKEYS_EDIT = "own_passkeys.edit"
    """Every role has it, and no token."""

    @property
    def only_reads(self) -> bool:
        return self.endswith(".read")


TO_READ = frozenset(permission for permission in Permission if permission.only_reads)
TO_EDIT = frozenset(
    {
        Permission.PEOPLE_EDIT,
        Permission.PEOPLE_EXPORT,
        Permission.PEOPLE_ERASE,
        Permission.GROUPS_EDIT,
        Permission.IMPORTS_RUN,
        Permission.MEETING_LINKS_SEE,
        Permission.COURSES_EDIT,
        Permission.SESSIONS_EDIT,
        Permission.CLOSURES_EDIT,
        Permission.EVENTS_EDIT,
        Permission.TEXTS_WRITE,
        Permission.CAMPAIGNS_EDIT,
        Permission.NOTICES_SEND,
        Permission.ALERTS_SEND,
    }
)
TO_ADMINISTER = frozenset(
    {
        Permission.PICTURES_DELETE,
        Permission.WORDING_EDIT,
        Permission.PLANS_EDIT,
        Permission.WORKFLOWS_EDIT,
        Permission.SUPPRESSIONS_LIFT,
        Permission.SETTINGS_EDIT,
        Permission.BACKUPS_EDIT,
        Permission.BACKUP_KEY_SEE,
        Permission.ACCESS_EDIT,
    }
)
TO_TEACH = frozenset(
    {
        Permission.ROSTERS_READ,
        Permission.SESSIONS_EDIT,
        Permission.NOTICES_READ,
        Permission.NOTICES_SEND,
        Permission.TEXTS_WRITE,
    }
)
"""What a mentor may do for her own classes, on the routes that admit her."""

NOT_ALLOWED = N_("Your role does not allow this. Ask an admin.")
NOT_YOUR_CLASS = N_("This is not a class that you teach now, so nothing was changed. Ask the office.")


@dataclass(frozen=True)
class Mentor:
    ids: tuple[str, ...]
    """The accounts at her address that may teach."""
    name: str | None

    @property
    def id(self) -> str:
        return self.ids[0]


@dataclass(frozen=True)
class Scope:
    """Who acts, what they may do, and to which records. Every query made for staff takes one."""

    actor: str
    """How the audit log names them: an address, `token:<id>` or `cli`."""
    permissions: frozenset[Permission] = frozenset()
    course_ids: frozenset[str] | None = None
    """The only classes that they may see. None is the whole school."""
    session_ids: frozenset[str] = frozenset()
    """Single sessions of other classes, which a substitute takes."""
    mentor: Mentor | None = None
    """Set if these rights come from the timetable, and not from a role."""
    teaching: "Scope | None" = None
    """For staff who also teach: their rights as a mentor, under which they write to their own families."""

    @classmethod
    def unlimited(cls, actor: str) -> Self:
        return cls(actor, frozenset(Permission))

    def allows(self, permission: Permission) -> bool:
        return permission in self.permissions

    def require(self, permission: Permission) -> None:
        """For a query over the whole school."""
        self.require_whole_school()
        self.require_in_any_class(permission)

    def require_in_any_class(self, permission: Permission) -> None:
        """For what reads nothing of the school, such as an upload."""
        if not self.allows(permission):
            raise ForbiddenError(NOT_ALLOWED)

    def require_whole_school(self) -> None:
        if self.course_ids is not None:
            raise ForbiddenError(NOT_ALLOWED)

    def covers(self, course_id: str | None) -> bool:
        """None stands for what belongs to no class."""
        return self.course_ids is None or course_id in self.course_ids

    def covers_session(self, session_id: str, course_id: str | None) -> bool:
        return self.covers(course_id) or session_id in self.session_ids


def in_scope(column: str, parameter: int) -> str:
    """An SQL condition on a course's id. Pass `scope.course_ids` as that parameter."""
    return f"(${parameter}::text[] IS NULL OR {column} = ANY(${parameter}))"


COMMAND_LINE = Scope.unlimited("cli")
"""Whoever has a shell on the server can read the database anyway."""
