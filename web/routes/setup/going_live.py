"""The last steps: people, the daily volume, and going live."""

from dataclasses import asdict
from typing import Literal

from pydantic import BaseModel, Field
from starlette.responses import Response

from nhip.base.errors import InvalidError
from nhip.base.i18n import N_, Text
from nhip.base.permissions import Permission
from nhip.insight.readiness import checklist, school
from nhip.insight.readiness.checks import Step
from nhip.insight.readiness.results import worst
from nhip.insight.setup import volume
from nhip.members import settings
from nhip.members.settings import MAX_A_DAY, Mode, Settings
from nhip.policy.cap import Limits
from nhip.sending import providers, stop_all
from web.call import Call
from web.forms.state import FormState
from web.routes.admin.settings import SettingsChanges, change_settings
from web.routes.setup.frame import PATH, render_step, saved
from web.routing import page

LIMITS = {"daily_quota", "cap_start", "cap_max", "ramp_pct"}
VOLUME = {*LIMITS, "per_minute"}
SWITCHES = {"calendar_mail", "class_reminders", "booking_mail", "weekly_summary", "daily_email_enabled"}


class VolumeAnswers(BaseModel):
    """The answers that a proposal is made from."""

    sends: Literal["no", "yes"]
    usual_day: int = Field(0, ge=0, le=MAX_A_DAY)
    quota: int = Field(ge=1, le=MAX_A_DAY)


@page("GET", f"{PATH}/people", Permission.SETTINGS_READ)
async def people_page(call: Call) -> Response:
    return await render_step(call, Step.PEOPLE)


@page("GET", f"{PATH}/volume", Permission.SETTINGS_READ)
async def volume_page(call: Call) -> Response:
    answers = FormState(dict(call.request.query_params), {})
    history = None
    if "sends" in answers.values:
        with answers:
            history = _history(answers)
    return await _volume_page(call, answers, history)


def _history(answers: FormState) -> VolumeAnswers:
    history = VolumeAnswers.model_validate({name: text for name, text in answers.values.items() if text})
    if history.sends == "yes" and not history.usual_day:
        raise answers.refuse("usual_day", Text(N_("Give a rough number.")))
    return history if history.sends == "yes" else history.model_copy(update={"usual_day": 0})


@page("POST", f"{PATH}/volume", Permission.SETTINGS_EDIT, audit=None)
async def save_volume(call: Call, form: FormState) -> Response:
    with form:
        current = await _settings(call)
        form.require_unchanged(current.model_dump(include=VOLUME))
        changes = form.parse(SettingsChanges, VOLUME).model_dump(exclude_unset=True)
        async with call.db() as conn:
            if since := await volume.restart_from(
                conn, current.model_copy(update=changes), await call.today(conn)
            ):
                changes["ramp_since"] = since
        await change_settings(call, SettingsChanges.model_validate(changes))
        return saved(call, Step.VOLUME)
    return await _volume_page(call, FormState({}, {}), form=form)


async def _volume_page(
    call: Call, answers: FormState, history: VolumeAnswers | None = None, form: FormState | None = None
) -> Response:
    config, current = call.config, await _settings(call)
    async with call.db() as conn:
        size = await school.everyone(conn)
    audience, limits = size.count - size.opted_out, Limits(**current.model_dump(include=LIMITS))
    if history:
        proposal = volume.propose(config, audience, history.usual_day, history.quota)
        form, limits = FormState.showing(current.model_dump(include=VOLUME)), proposal.limits
        form.values |= asdict(limits) | {"per_minute": proposal.per_minute}
    known_limit = providers.of(config.smtp.url, config.smtp.provider).recipe.daily_limit
    answers.values.setdefault("quota", current.daily_quota or known_limit)
    return await render_step(
        call,
        Step.VOLUME,
        status=(form or answers).status,
        answers=answers,
        form=form,
        history=history,
        domain=current.sender_domain,
        audience=audience,
        limits=limits,
        days=volume.days_to_reach(limits, audience),
        room=volume.quota_holds_back(limits, audience),
    )


@page("GET", f"{PATH}/live", Permission.SETTINGS_READ)
async def live_page(call: Call) -> Response:
    return await _live_page(call)


@page("POST", f"{PATH}/live", Permission.SETTINGS_EDIT, audit=None)
async def go_live(call: Call, form: FormState) -> Response:
    with form:
        current = await _settings(call)
        form.require_unchanged(_switches(current))
        if not current.daily_quota:
            raise InvalidError(N_("Nothing was changed. Set the daily volume first."))
        switches = form.parse(Settings, SWITCHES).model_dump(exclude_unset=True)
        await change_settings(call, SettingsChanges.model_validate(switches | {"mode": Mode.LIVE}))
        return call.redirect(f"{PATH}/live")
    return await _live_page(call, form)


def _switches(current: Settings) -> dict[str, object]:
    """With the mode, so that a page left open cannot undo the red button."""
    return current.model_dump(include={"mode", *SWITCHES})


async def _live_page(call: Call, form: FormState | None = None) -> Response:
    current, checked = await _settings(call), await checklist.of_steps(call.runtime)
    checks = checked.pop(Step.LIVE)
    left = {step: result for step, each in checked.items() if (result := worst(each)).remedy}
    async with call.db() as conn:
        still_off, stop = await stop_all.still_off(conn), await stop_all.latest(conn)
    if form is None:
        form = FormState.showing(_switches(current))
        form.values |= {key: was for key, was in still_off.items() if key in SWITCHES}
    shown = {"checks": checks, "left": left, "form": form, "current": current, "still_off": still_off}
    return await render_step(call, Step.LIVE, status=form.status, stop=stop, **shown)


async def _settings(call: Call) -> Settings:
    async with call.db() as conn:
        return await settings.read_or_fail(conn, call.config)
