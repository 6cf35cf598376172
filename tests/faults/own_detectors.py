"""Two detectors as a user would write them, which share a topic that is not crosswire's.

`card-use` is declared, and its key is the records' Kafka key. `terminals` is a plugin with timers
and another key, so each of its records has to be put back in order.
"""

import json
import os
import random
from itertools import count

from crosswire.agents import Detector, Record, State
from tests.support.rdkafka import RdkafkaClient
from tests.support.waiting import wait_until

NAMES = ("card-use", "terminals")
SOURCE_PARTITIONS = 4

_RULES = """
[detectors.card-use]
topic = "{topic}"
key = "card"
id = "id"

[detectors.card-use.rules.jump]
type = "change"
field = "amount"
by = 70

[detectors.card-use.rules.large]
type = "threshold"
field = "amount"
above = 80

[detectors.card-use.rules.two_countries]
type = "count"
distinct = "country"
at_least = 3
within = "1h"
"""


class Payment(Record):
    terminal: str


class Terminals(Detector[Payment]):
    """Events are further apart than its timer, so the clock and the next event raise one alert."""

    name, key = "terminals", "terminal"
    topic = f"{os.environ.get('CROSSWIRE_PREFIX')}-payments"
    silences = State(int)

    def process(self, event, ctx):
        if event.time == ctx.time:  # it is not late
            ctx.resolve("silent", "Payments are back.")
            ctx.set_timer("quiet", after="1s")

    def on_timer(self, name, ctx):
        ctx.state.put(self.silences, silences := 1 + (ctx.state.get(self.silences) or 0))
        ctx.open("silent", f"No payment for a second, {silences} times now.")


def source_topic(deployment):
    return f"{deployment.prefix}-payments"


def plugin(deployment):
    """The plugin as this deployment's workers load it."""
    Terminals.topic = source_topic(deployment)
    return Terminals


def install(deployment):
    """Give the deployment's workers both detectors, and return the rules file."""
    RdkafkaClient(deployment.broker).create_topic(source_topic(deployment), SOURCE_PARTITIONS)
    rules = deployment.folder / "rules.toml"
    rules.write_text(_RULES.format(topic=source_topic(deployment)))
    deployment.env |= {"CROSSWIRE_RULES": str(rules), "CROSSWIRE_LOAD": f"{__name__}:Terminals"}
    return rules


def payments(seed):
    chance = random.Random(seed)
    for number in count():
        event = {
            "id": f"p{number}",
            "time": 1_600_000_000 + 10 * number,
            "card": f"c{chance.randrange(100)}",
            "terminal": f"t{chance.randrange(200)}",
            "amount": chance.randrange(100),
            "country": chance.choice(["FR", "DE", "IT"]),
        }
        yield event["card"].encode(), json.dumps(event).encode()


def wait_for_timers(audit):
    """Let the Engine's timers run out, and wait until the workers' have too."""
    audit.follow()
    audit.expect(alert for alert, _ in audit.engine.fire_timers("terminals", 2e9))
    wait_until(
        lambda: all(name != "#timers/" for _, name in audit.table("terminals")),
        120,
        "every timer to fire",
    )
