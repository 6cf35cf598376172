"""Runs several worker processes as one command, with one port and one set of signals.

Each process has a socket to its parent as its standard input. It answers the probes there, and
stops when the socket closes, so that none outlives a parent that is killed.
"""

import asyncio
import os
import signal
import socket
import sys
from collections.abc import Iterator, Sequence
from contextlib import AsyncExitStack, suppress
from typing import Self

import msgspec
from prometheus_client import generate_latest
from prometheus_client.core import Metric
from prometheus_client.parser import text_string_to_metric_families
from prometheus_client.registry import Collector

from crosswire.cli.services.probes import HEALTH, METRICS, Answer, Probe, serving_probes
from crosswire.cli.terminal.text import warn

_ANSWER_SECONDS = 5
_LONGEST_ANSWER = 64 << 20
_NO_ANSWER = Answer(False, "it does not answer\n")


async def supervise(count: int, address: tuple[str, int] | None) -> int:
    """Run this command in `count` processes until one ends, and return that one's exit status."""
    processes: list[_Process] = []
    stopping = asyncio.Event()

    def pass_on(number: int) -> None:
        if number != signal.SIGHUP:
            stopping.set()
        for each in processes:
            each.signal(number)

    async def probe(path: str) -> Answer:
        answers = await asyncio.gather(*(each.ask(path) for each in processes))
        if path == METRICS:
            return Answer(True, generate_latest(_Merged(answers)).decode())
        faults = [f"process {n}: {each.text}" for n, each in enumerate(answers) if not each.is_ok]
        return Answer(False, "".join(faults)) if faults else answers[0]

    async with AsyncExitStack() as stack:
        processes += [await stack.enter_async_context(await _Process.start()) for _ in range(count)]
        for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
            asyncio.get_running_loop().add_signal_handler(number, pass_on, number)
        stack.callback(pass_on, signal.SIGTERM)
        if address:
            await stack.enter_async_context(serving_probes(probe, *address))
        status = await next(asyncio.as_completed([each.wait() for each in processes]))
        if not stopping.is_set() and status < 0:  # it has had no chance to say so itself
            warn(f"crosswire: a worker was killed by signal {-status}, so the others stop too")
    return status if status >= 0 else 128 - status


async def answer_parent(probe: Probe) -> None:
    """Answer the parent's probes, and return when it has gone."""
    questions, answers = await asyncio.open_connection(sock=socket.socket(fileno=os.dup(0)))
    with suppress(ConnectionError):
        async for line in questions:
            answers.write(msgspec.json.encode(await probe(line.decode().strip())) + b"\n")


class _Process:
    def __init__(
        self,
        process: asyncio.subprocess.Process,
        answers: asyncio.StreamReader,
        questions: asyncio.StreamWriter,
    ) -> None:
        self.wait = process.wait
        self._process = process
        self._answers, self._questions = answers, questions
        self._asking = asyncio.Lock()
        self._unanswered = 0
        self._started = asyncio.create_task(self._wait_for_an_answer())

    @classmethod
    async def start(cls) -> Self:
        ours, theirs = socket.socketpair()
        with theirs:
            command = [sys.executable, *sys.orig_argv[1:], "--supervised"]
            process = await asyncio.create_subprocess_exec(*command, stdin=theirs.fileno())
        return cls(process, *await asyncio.open_connection(sock=ours, limit=_LONGEST_ANSWER))

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        self._started.cancel()
        self._questions.close()
        await self.wait()

    def signal(self, number: int) -> None:
        if number == signal.SIGHUP and not self._started.done():  # it has no handler yet
            self._started.add_done_callback(lambda _: self.signal(number))
            return
        with suppress(ProcessLookupError):
            self._process.send_signal(number)

    async def ask(self, path: str) -> Answer:
        with suppress(TimeoutError, ConnectionError, RuntimeError, msgspec.DecodeError):
            async with asyncio.timeout(_ANSWER_SECONDS), self._asking:
                self._questions.write(f"{path}\n".encode())
                self._unanswered += 1
                while self._unanswered:  # the answers to questions that timed out come first
                    line = await self._answers.readline()
                    self._unanswered -= 1
                return msgspec.json.decode(line, type=Answer)
        return _NO_ANSWER

    async def _wait_for_an_answer(self) -> None:
        while await self.ask(HEALTH) is _NO_ANSWER:  # noqa: ASYNC110
            await asyncio.sleep(0.1)


class _Merged(Collector):
    """Every process's metrics, told apart by the label `process`."""

    def __init__(self, answers: Sequence[Answer]) -> None:
        self._answers = answers

    def collect(self) -> Iterator[Metric]:
        merged: dict[str, Metric] = {}
        for number, (is_ok, text) in enumerate(self._answers):
            for family in text_string_to_metric_families(text if is_ok else ""):
                own = Metric(family.name, family.documentation, family.type)
                merged.setdefault(family.name, own).samples += [
                    sample._replace(labels={**sample.labels, "process": str(number)})
                    for sample in family.samples
                ]
        yield from merged.values()
