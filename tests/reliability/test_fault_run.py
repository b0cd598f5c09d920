import json
import subprocess
import sys

import pytest

from benchmarks.installation import ROOT


@pytest.mark.slow
@pytest.mark.timeout(840)
def test_a_short_run_with_real_crashes_breaks_no_promise():
    command = [sys.executable, "-m", "benchmarks", "faults", "--small", "--json"]
    run = subprocess.run(command, cwd=ROOT, capture_output=True, text=True)
    assert run.stdout, run.stderr
    figures = json.loads(run.stdout)
    assert figures["violations"] == []
    assert figures["mails"] > 400 and figures["closure_mails"] > 1
    crashes = {"worker killed", "worker terminated", "postgres crashed", "temporal killed"}
    network = {"worker vanished inside a claim", "cut after a commit", "the relay greylists"}
    assert crashes | network | {"hold", "opt-out", "replan", "closure reversed in flight"} <= set(
        figures["faults_by_kind"]
    )
    assert {"campaign approved", "campaign edited", "campaign cancelled"} <= set(figures["faults_by_kind"])
    assert figures["notices"] > 10 and figures["paced_day"]["mails"] > 100
    changes = {"post written after the hour", "post mended", "post withdrawn", "post sent now"}
    assert changes <= set(figures["faults_by_kind"])
    assert figures["posts"]["roundups"] > 200 and figures["posts"]["mails_at_once"] > 50
    small_relay = figures["small_relay"]
    assert small_relay["flood_answers"]["429"] > 1000
    assert [len(small_relay[name]["seconds_to_resume"]) for name in ("the campaign", "the closure")] == [3, 1]
    assert set(figures["one_server"]["seconds_until_mail_and_pages"]) == {
        "temporal",
        "web",
        "proxy",
        "postgres",
        "worker",
    }
