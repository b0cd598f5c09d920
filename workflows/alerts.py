"""Follows the texts of one closure or urgent notice, and texts those who come to be concerned."""

from temporalio import workflow
from temporalio.exceptions import ActivityError

from activities.alerts import AlertActivities
from workflows.steps import limits
from workflows.waking import Wakeable


@workflow.defn(failure_exception_types=[Exception])
class RunAlert(Wakeable):
    @workflow.run
    async def run(self, alert_id: int) -> int:
        """Returns how many texts have gone."""
        while True:
            if workflow.info().is_continue_as_new_suggested():
                workflow.continue_as_new(alert_id)
            try:
                progress = await workflow.execute_activity_method(
                    AlertActivities.follow_alert, alert_id, summary="See who needs a text", **limits(5)
                )
            except ActivityError as error:
                await self.sleep_after(error)
                continue
            workflow.set_current_details(f"Texts gone: {progress.gone}. Waiting: {progress.waiting}.")
            if progress.next_at:
                wait = "Waiting for its texts" if progress.waiting else "Waiting for a new number or consent"
                await self.sleep_until(workflow.now() + (progress.next_at - progress.now), wait)
            elif not self.was_woken():
                return progress.gone
