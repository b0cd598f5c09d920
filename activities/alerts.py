"""The step of an alert."""

from temporalio import activity

from nhip.runtime import Runtime
from nhip.school import alerts


class AlertActivities:
    def __init__(self, runtime: Runtime) -> None:
        self._runtime = runtime

    @activity.defn
    async def follow_alert(self, alert_id: int) -> alerts.Progress:
        return await alerts.follow(self._runtime, alert_id)
