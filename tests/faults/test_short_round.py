"""One fault of each family, while events flow. `make faults` runs every fault, many times."""

import pytest

from tests.faults.campaign import blame, run_campaign

pytestmark = pytest.mark.servers

SHORT_ROUND = [
    "kill -9 after commit step 2",
    "kill -9 after commit step 4",
    "a commit's response lost",
    "SIGSTOP past the session timeout",
    "workers with different detectors",
    "partitions added to two inputs",
    "whole batches sent again",
    "kill -9 in a repartition",
    "a reprocess",
]


def test_crashes_rebalances_and_added_partitions_lose_and_repeat_nothing(tmp_path):
    findings = run_campaign(tmp_path, SHORT_ROUND, seed=6, per_second=500, least_events=17_000)
    assert findings.faults == {}, blame(tmp_path, SHORT_ROUND, seed=6)
    assert min(findings.alerts, findings.moved, findings.reordered, findings.refused) > 100
