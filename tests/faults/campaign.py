"""Injects faults while events flow, and then audits every topic. `make faults` runs many rounds."""

import random
import shutil
import sys
import time
import traceback
from collections import Counter
from concurrent.futures import ProcessPoolExecutor
from itertools import chain, repeat
from pathlib import Path
from tempfile import mkdtemp

import click

from crosswire.agents.registry import STREAMS
from crosswire.servers.kafka import LocalKafka
from crosswire.servers.ports import LOOPBACK, free_ports
from tests.faults import own_detectors
from tests.faults.faults import FAULTS, SASL_SECONDS, SESSION_TIMEOUT, Fleet
from tests.faults.traffic import Traffic
from tests.support.audit import Audit, Findings
from tests.support.deployment import Deployment
from tests.support.waiting import wait_until


def run_campaign(folder, names, seed, nodes=1, longest_freeze=2, per_second=300, least_events=0):
    """Inject the named faults in a seeded order, and return the audit's findings."""
    chance = random.Random(seed)
    cluster, sasl_address = _cluster(folder / "kafka", nodes)
    with (
        cluster as kafka,
        Deployment(kafka.address, folder, partitions=3, session_timeout=SESSION_TIMEOUT) as site,
    ):
        rules = own_detectors.install(site)
        audit = Audit(site, [*STREAMS, *own_detectors.NAMES], rules, [own_detectors.plugin(site)])
        traffic = Traffic(site, seed, per_second)
        fleet = Fleet(site, kafka, audit, traffic, chance, longest_freeze, sasl_address)
        fleet.spawn().wait_for("ready")
        with traffic:
            fleet.heal()
            for name in chance.sample(names, len(names)):
                try:
                    fleet.pause(0.5)
                    began = time.monotonic()
                    FAULTS[name](fleet)
                    fleet.heal()
                    print(f"seed {seed}: {name}, {time.monotonic() - began:.1f} s", file=sys.stderr)
                except Exception as error:
                    error.add_note(f"The fault was: {name} (seed {seed})")
                    raise
            wait_until(lambda: len(traffic.acknowledged) >= least_events, 120, "enough events")
        own_detectors.wait_for_timers(audit)
        findings = audit.check()
        assert traffic.aborted, "no producer aborted a transaction"
        findings.faults += Counter({"events lost": len(traffic.acknowledged - audit.seen)})
        kafka.kill()
        return findings


def _cluster(folder, nodes):
    """A lone broker gets a second listener, on which SASL sessions are brief."""
    if nodes > 1:
        return LocalKafka(folder, nodes=nodes, small=True), None
    ports = free_ports(3)
    plain, sasl, controller = (f"{LOOPBACK}:{port}" for port in ports)
    login = 'org.apache.kafka.common.security.plain.PlainLoginModule required user_worker="secret";'
    protocols = "OPEN:PLAINTEXT,BRIEF:SASL_PLAINTEXT,CONTROLLER:PLAINTEXT"
    properties = {
        "listeners": f"OPEN://{plain},BRIEF://{sasl},CONTROLLER://{controller}",
        "listener.security.protocol.map": protocols,
        "inter.broker.listener.name": "OPEN",
        "controller.quorum.voters": f"0@{controller}",
        "listener.name.brief.sasl.enabled.mechanisms": "PLAIN",
        "listener.name.brief.plain.sasl.jaas.config": login,
        "listener.name.brief.plain.connections.max.reauth.ms": SASL_SECONDS * 1000,
        "quota.window.num": 3,
    }
    return LocalKafka(folder, ports[0], 1, properties, small=True), sasl


def _faults_for(nodes):
    return [name for name in FAULTS if nodes == 1 or name != "SASL sessions that expire"]


def blame(folder, names, seed):
    """Name the fault behind a failed audit, by running each alone. One audit covers them all."""
    for number, name in enumerate(names):
        if found := run_campaign(folder / f"alone-{number}", [name], seed).faults:
            return f"{name!r} fails the audit by itself: {dict(found)}"
    return f"none of these failed the audit by itself: {', '.join(names)}"


def run_round(seed, nodes, per_second):
    """Every kind of fault once, on a cluster of its own, whose logs stay if it fails."""
    folder = Path(mkdtemp(prefix=f"crosswire-faults-{seed}-"))
    click.echo(f"seed {seed}, {nodes} broker(s): started in {folder}", err=True)
    try:
        findings = run_campaign(folder, _faults_for(nodes), seed, nodes, 13, per_second)
    except Exception:  # the other rounds go on
        traceback.print_exc()
        findings = Findings(faults=Counter({"rounds that did not reach their audit": 1}))
    click.echo(f"seed {seed}, {nodes} broker(s): {findings}", err=True)
    if not findings.faults:
        shutil.rmtree(folder)
    return findings


@click.command(help=__doc__)
@click.option("--rounds", default=23, show_default=True, help="The first has three brokers.")
@click.option("--at-once", default=4, show_default=True, help="Rounds to run side by side.")
@click.option("--seed", default=1, show_default=True, help="The first round's.")
@click.option("--rate", default=100, show_default=True, help="Events a second in each round.")
def main(rounds, at_once, seed, rate):
    seeds, nodes = range(seed, seed + rounds), chain([3], repeat(1))
    with ProcessPoolExecutor(at_once) as pool:
        found = list(pool.map(run_round, seeds, nodes, repeat(rate)))
    total = len(_faults_for(3)) + (rounds - 1) * len(FAULTS)
    print(f"{total} faults in {rounds} rounds of", *FAULTS, sep="\n  ")
    for figure in ("events", "moved", "reordered", "refused", "alerts"):
        print(f"{sum(getattr(each, figure) for each in found):,} {figure}")
    faults = sum((each.faults for each in found), Counter())
    print(f"lost, repeated, invented or out of order: {dict(faults) or 0}")
    raise SystemExit(1 if faults else 0)


if __name__ == "__main__":
    main()
