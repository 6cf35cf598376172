import json
from collections import defaultdict
from itertools import count

from crosswire.agents.rulebook import Rulebook
from tests.faults.forks import Fork
from tests.streams.runtime.support import MURMUR2, values

_RULES = """
[detectors.sensors]
key = "sensor"
id = "id"
{source}

[detectors.sensors.rules.jump]
type = "change"
field = "value"
by = 50

[detectors.sensors.rules.hot]
type = "threshold"
field = "value"
above = {limit}
"""
_numbers = count()


def use_rules(deployment, limit=80, more="", source=""):
    path = deployment.folder / "rules.toml"
    path.write_text(_RULES.format(limit=limit, source=source) + more)
    deployment.env["CROSSWIRE_RULES"] = str(path)
    return Rulebook.load(path)


def reading(sensor, value):
    number = next(_numbers)
    event = {"sensor": sensor, "id": f"r{number}", "time": 1_700_000_000 + number, "value": value}
    return sensor, json.dumps(event)


def send(deployment, rdkafka, events, stream="sensors"):
    rdkafka.produce(deployment.topic(stream), events, MURMUR2)
    return events


def published(deployment, rdkafka, detector="sensors"):
    kinds = ("conflicts", "escalations", "notices")
    return values(rdkafka.read(*(deployment.topic(f"{detector}.{kind}") for kind in kinds)))


def replayed(engine, events, stream="sensors"):
    return [alert for _, value in events for alert in engine.feed(value, stream)]


def in_order(alerts):
    """Alerts are in order only by key and topic."""
    groups = defaultdict(list)
    for alert in alerts:
        groups[alert["key"], alert["kind"]].append(alert)
    return groups


def run(deployment, *words):
    """Run a command that must succeed, and return all that it printed."""
    command = Fork(deployment, "none", *words)
    assert command.wait(60) == 0, command.transcript()
    return command.stderr


def start_worker(deployment, detectors, *options, fault="none"):
    worker = Fork(deployment, fault, "worker", "--detectors", detectors, *options)
    worker.wait_for("ready")
    return worker
