"""Faults strike while events flow; then everything is checked. `make faults` runs a long one."""

import random
import shutil
import time
from collections import Counter
from itertools import cycle, islice
from pathlib import Path
from tempfile import mkdtemp

import click

from crosswire.console.servers.kafka import LocalKafka
from tests.faults.strikes import SESSION_TIMEOUT, STRIKES, Fleet
from tests.faults.traffic import Traffic
from tests.support.audit import Audit
from tests.support.deployment import Deployment


def run_campaign(folder, strikes, seed, nodes=1, say=lambda _: None):
    """Run the named strikes in a seeded order, and return the audit's findings."""
    chance = random.Random(seed)
    with (
        LocalKafka(folder / "kafka", nodes=nodes, small=True) as kafka,
        Deployment(kafka.address, folder, partitions=3, session_timeout=SESSION_TIMEOUT) as site,
    ):
        audit = Audit(site)
        fleet = Fleet(site, kafka, audit, chance)
        fleet.spawn().wait_for("ready")
        with Traffic(site, seed) as traffic:
            for name in chance.sample(strikes, len(strikes)):
                fleet.heal()
                fleet.pause(0.5)
                say(name)
                STRIKES[name](fleet)
            fleet.heal()
        findings = audit.check()
        assert traffic.aborted, "no producer aborted a transaction"
        findings.faults += Counter({"events lost": len(traffic.acknowledged - audit.seen)})
        kafka.kill()
        return findings


@click.command(help=__doc__)
@click.option("--faults", default=210, show_default=True, help="On one broker.")
@click.option("--cluster-faults", default=14, show_default=True, help="On three brokers.")
@click.option("--seed", default=1, show_default=True)
def main(faults, cluster_faults, seed):
    for nodes, count in ((1, faults), (3, cluster_faults)):
        if not count:
            continue
        strikes, started = list(islice(cycle(STRIKES), count)), time.monotonic()
        folder = Path(mkdtemp(prefix="crosswire-faults-"))
        _say_with_time(f"the logs are in {folder}, which stays if the run fails")
        findings = run_campaign(folder, strikes, seed, nodes, _say_with_time)
        print(f"\n{nodes} broker(s), {count} faults, {time.monotonic() - started:.0f} s")
        for name, times in Counter(strikes).items():
            print(f"  {times:4} × {name}")
        print(
            f"  {findings.events:,} events, {findings.moved:,} moved, "
            f"{findings.refused:,} refused, {findings.alerts:,} alerts\n"
            f"  lost, repeated, invented or out of order: {dict(findings.faults) or 0}"
        )
        if findings.faults:
            raise SystemExit(1)
        shutil.rmtree(folder)


def _say_with_time(name):
    click.echo(f"{time.strftime('%H:%M:%S')} {name}", err=True)


if __name__ == "__main__":
    main()
