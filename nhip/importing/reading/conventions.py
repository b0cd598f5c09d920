"""The conventions by which a file's cells are read, such as the order of day and month."""

from dataclasses import dataclass
from datetime import datetime
from typing import Literal

from nhip.base.formats import month_comes_first
from nhip.base.i18n import Text
from nhip.config import Config
from nhip.school.entities.context import Context, context_of

DateOrder = Literal["dmy", "mdy"]


@dataclass
class Conventions(Context):
    date_order: DateOrder
    locale: str = "en"
    ambiguous_date: Text | None = None
    """How the first date that could be read both ways was read, for the report to show."""
    contrary_date: str | None = None
    """The first date that only the other order of day and month could read."""
    is_order_sure: bool = False
    """Someone has said the order, or a date can be read in no other."""


def date_order_of(config: Config) -> DateOrder:
    return config.school.date_order or ("mdy" if month_comes_first(config.school.locale) else "dmy")


def conventions(config: Config, now: datetime, date_order: DateOrder | None = None) -> Conventions:
    return Conventions(
        **vars(context_of(config, now)),
        date_order=date_order or date_order_of(config),
        locale=config.school.locale,
        is_order_sure=bool(date_order or config.school.date_order),
    )
