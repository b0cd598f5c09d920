"""How long records are kept."""

from pydantic import Field

from nhip.config.section import Section


class Privacy(Section):
    """How long records are kept. The hourly tick drops what is older."""

    keep_plans_days: int = Field(
        90, ge=10, le=3650, description="Days for which each day's decisions and plan are kept."
    )
    keep_guests_days: int = Field(
        90,
        ge=1,
        le=3650,
        description="Days after an event for which its guests' names and bookings are kept.",
    )
    keep_slots_days: int = Field(
        180, ge=31, le=3650, description="Days after a slot for which it and its booking are kept."
    )
    keep_posts_days: int = Field(
        180, ge=14, le=3650, description="Days for which a post is kept, and families can read it."
    )
    keep_absences_days: int = Field(
        30, ge=1, le=3650, description="Days after its last day for which an absence and its note are kept."
    )
    keep_answers_days: int = Field(
        730,
        ge=180,
        le=7300,
        description="Days after a question's last day for which its answers are kept.",
    )
    keep_signals_days: int = Field(
        180,
        ge=30,
        le=3650,
        description="Days for which single opens, clicks, soft bounces and activity signals are kept.",
    )
