"""One person's review of one project. The state is read again after each answer."""

import asyncio
import time
from collections import Counter
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import msgspec

from crosswire.agents.registry import STREAMS
from crosswire.agents.runner import Runner
from crosswire.cli.review.files import write_records, write_skills
from crosswire.cli.review.items import KINDS, Answer, ReviewItem, items_in
from crosswire.cli.review.prompts import Quit
from crosswire.cli.terminal.alerts import write_json_line
from crosswire.cli.terminal.text import counted, say, warn
from crosswire.schemas.decoding import as_record
from crosswire.schemas.errors import FatalError
from crosswire.schemas.refusal import Refusal
from crosswire.schemas.times import format_time
from crosswire.streams.client.publisher import Publisher
from crosswire.streams.client.results import ResultWaiter
from crosswire.streams.client.state_reader import KeyReader
from crosswire.streams.kafka.cluster import Cluster
from crosswire.streams.settings import Settings

STREAM = STREAMS["constraints"]
_OPEN_COMMIT_SECONDS = 3  # the transaction of a killed repartition can stay open for minutes


class ReviewSession:
    """Lists a project's items, asks about each and publishes the answers.

    The event loop runs only between questions, so Ctrl-C at a question simply ends the command.
    """

    def __init__(
        self,
        loop: asyncio.Runner,
        cluster: Cluster,
        waiter: ResultWaiter,
        runner: Runner,
        project: str,
    ) -> None:
        self._loop = loop
        self._waiter = waiter
        self._runner = runner
        self._project = project
        self._prefix = cluster.settings.prefix
        self._publisher = Publisher(cluster)
        self._reader = KeyReader(cluster, STREAM, runner, project)

    def print_json(self) -> None:
        state = self._state()
        waiting = {kind.section: state[kind.section] for kind in KINDS}
        write_json_line(msgspec.json.encode({"project": self._project, **waiting}))

    def print_all(self) -> None:
        state = self._state()
        say(self._overview(state))
        for item in items_in(state):
            say()
            item.show()

    def ask_all(self, by: str, wait: float) -> bool:
        """Return False if an answer was refused and not corrected, or is not yet processed."""
        state = self._state()
        say(self._overview(state))
        outcomes: dict[tuple[str, str], str] = {}
        done: set[tuple[str, str]] = set()
        with suppress(Quit):
            while item := next((m for m in items_in(state) if m.identity not in done), None):
                if outcome := self._decide(item, by, wait):
                    outcomes[item.identity] = outcome
                    state = self._state()
                if outcome != "refused":
                    done.add(item.identity)
        counts = Counter(outcomes.values())
        if counts:
            say()
            warn(
                f"Answers: {', '.join(f'{count} {outcome}' for outcome, count in counts.items())}."
            )
            say(self._overview(state))
        return not (counts["refused"] or counts["not yet processed"])

    def write_files(self, skills: Path | None, records: Path | None) -> None:
        if skills:
            write_skills(skills, self._state()["skills"])
        if records:
            write_records(records, self._state()["decision_records"])

    def _decide(self, item: ReviewItem, by: str, wait: float) -> str | None:
        say()
        item.show()
        answer = item.answer()
        if not answer:
            return None
        return self._publish(answer | {"by": by, "if_version": item.described["version"]}, wait)

    def _publish(self, answer: Answer, wait: float) -> str:
        """Publish the answer, print what came of it, and return a label for the summary."""
        try:
            raw = as_record({"project": self._project, "time": format_time(time.time()), **answer})
            self._runner.decode(raw)
        except Refusal as refusal:
            say(f"Refused: {refusal}")
            return "refused"
        sending = self._waiter.publish(self._publisher, [(STREAM, self._project, raw)], wait)
        [result] = self._loop.run(sending)
        if not result.is_processed:
            say(f"Published, but no worker has processed it in {wait:g} s. See `crosswire status`.")
            return "not yet processed"
        if result.refusal:
            say(f"Refused: {result.refusal.reason}")
            return "refused"
        is_blocked = any(alert["type"] == "promotion_blocked" for alert, _ in result.alerts)
        say("Blocked." if is_blocked else "Applied.")
        for alert, _ in result.alerts:
            say(f"  {alert['type']} ({alert['status']}): {alert['reason']}")
        return "blocked" if is_blocked else "applied"

    def _state(self) -> dict[str, Any]:
        if (state := self._loop.run(self._reader.read(_OPEN_COMMIT_SECONDS))) is None:
            raise FatalError(
                f"there is no project {self._project!r} under the prefix {self._prefix!r}. Check "
                "its spelling and case, and with `crosswire status` that its events are processed"
            )
        return self._runner.describe(state)

    def _overview(self, state: Mapping[str, Any]) -> str:
        counts = [counted(len(state[k.section]), k.noun) for k in KINDS if state[k.section]]
        return f"{self._project}: {', '.join(counts) or 'nothing to review'}."


@contextmanager
def open_session(
    loop: asyncio.Runner, settings: Settings, runner: Runner, project: str
) -> Iterator[ReviewSession]:
    cluster, waiter = loop.run(Cluster(settings).__aenter__()), ResultWaiter(settings)
    try:
        yield ReviewSession(loop, cluster, waiter, runner, project)
    finally:
        loop.run(waiter.__aexit__())
        cluster.close()
