"""`nhip export`."""

import codecs
import sys

import click

from cli import home, output
from nhip.base.permissions import COMMAND_LINE
from nhip.importing import sources
from nhip.school import exporter
from nhip.school.entities.base import Entity


@click.command("export", epilog=f"Entities: {', '.join(sources.EXPORTABLE)}.")
@click.argument("entity")
@click.option(
    "--excel", is_flag=True, help="Start with a byte-order mark, which Excel needs to show accents."
)
@output.json_option
def command(entity: str, excel: bool, as_json: bool) -> None:
    """Print an entity as CSV, with the columns that `nhip import` takes."""
    home.run(_export(sources.exportable(entity), excel, as_json))


async def _export(entity: Entity, excel: bool, as_json: bool) -> None:
    async with home.running() as runtime, runtime.pool.acquire() as conn:
        export = exporter.export_json if as_json else exporter.export
        if excel and not as_json:
            sys.stdout.buffer.write(codecs.BOM_UTF8)
        async for piece in export(conn, COMMAND_LINE, entity, runtime.config.school.zone):
            sys.stdout.buffer.write(piece.encode())
