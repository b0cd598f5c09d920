"""`nhip privacy`."""

import sys
from datetime import date

import click

from cli import home, output
from cli.language import _
from nhip.backups import status as backups
from nhip.base.db import Connection
from nhip.base.errors import InvalidError
from nhip.base.i18n import N_
from nhip.base.permissions import COMMAND_LINE
from nhip.mail import files, pictures
from nhip.privacy import disclosure, erasure, subjects
from nhip.privacy.subjects import Subject

email_argument = click.argument("email", required=False)
person_option = click.option(
    "--person", metavar="ID", help="One person, who may share an address or have none."
)
guest_option = click.option("--guest", metavar="NAME", help="A guest on a door list who has no address.")


@click.group("privacy")
def command() -> None:
    """Show or erase all that is held about someone."""


@command.command()
@email_argument
@person_option
@guest_option
@output.json_option
def export(email: str | None, person: str | None, guest: str | None, as_json: bool) -> None:
    """Print, always as JSON, all that is held about the people at an address."""

    async def work() -> None:
        async with (
            home.running() as runtime,
            runtime.pool.acquire() as conn,
            conn.transaction(isolation="repeatable_read", readonly=True),
        ):
            output.print_json(
                await disclosure.disclose(conn, COMMAND_LINE, await _subject(conn, email, person, guest))
            )

    home.run(work())


@command.command()
@email_argument
@person_option
@guest_option
@click.option("--yes", is_flag=True, help="Do not ask first.")
@output.json_option
def erase(email: str | None, person: str | None, guest: str | None, yes: bool, as_json: bool) -> None:
    """Erase the people at an address, for good. The address stays opted out, as a keyed hash."""

    async def work() -> tuple[dict[str, int], dict[str, int], date | None]:
        async with home.running() as runtime, runtime.pool.acquire() as conn:
            subject = await subjects.sparing_staff(
                conn, runtime.config, await _subject(conn, email, person, guest)
            )
            output.err.print(_describe(subject))
            if not yes and not sys.stdin.isatty():
                raise InvalidError(N_("Nothing was erased. This cannot be undone, so confirm it with --yes."))
            if not yes:
                click.confirm(_("This cannot be undone. Erase?"), abort=True, err=True)
            until = await backups.erased_from_backups_by(conn, runtime.home, runtime.config, runtime.secrets)
            return (
                await erasure.erase(runtime, COMMAND_LINE, conn, subject),
                {
                    "pictures_to_review": await pictures.count(conn),
                    "files_to_review": await files.count(conn),
                },
                until,
            )

    gone, to_review, until = home.run(work())
    if as_json:
        output.print_json({"erased": gone, **to_review, "in_backups_until": until})
    else:
        tables = ", ".join(f"{table} ({rows:,})" for table, rows in gone.items())
        output.out.print(_("Erased %(value)s.", value=tables))
        output.out.print(
            _("Remove them from your own files and app too, or the next import brings them back.")
        )
        if until:
            output.out.print(_("Backups hold them until %(day)s at the latest.", day=until))
        if count := sum(to_review.values()):
            output.out.print(
                _(
                    "Pictures and files that may show or name them: %(count)s. "
                    "Review them under Campaigns, then Pictures and files.",
                    count=count,
                )
            )


async def _subject(conn: Connection, email: str | None, person: str | None, guest: str | None) -> Subject:
    if sum(map(bool, (email, person, guest))) != 1:
        raise click.UsageError(_("Give either an address, --person ID or --guest NAME."))
    if email:
        subject = await subjects.by_address(conn, email)
        for key in subject.moved_away:
            output.err.print(
                _(
                    "Not included: someone who had this address before. For them, use --person %(key)s",
                    key=key,
                )
            )
        return subject
    return await (subjects.by_person(conn, person) if person else subjects.by_guest(conn, str(guest)))


def _describe(subject: Subject) -> str:
    return "\n".join(
        [
            *(
                _("To erase: %(name)s (id %(id)s)", name=name or _("a person with no name"), id=key)
                for key, name in subject.people.items()
            ),
            *(_("To erase: a booking for “%(title)s”", title=title) for title in subject.guests.values()),
            *(
                _("To erase: %(email)s, with its mail and preferences", email=email)
                for email in subject.addresses.values()
            ),
            *(
                _("To keep, until its role in the console is taken away: %(email)s", email=email)
                if email in subject.with_role
                else _("To keep, because someone else has it: %(email)s", email=email)
                for email in subject.shared.values()
            ),
        ]
    )
