import asyncio
import json
from contextlib import asynccontextmanager

import click
import pytest
from aiohttp import web
from aiohttp.test_utils import TestServer
from click.testing import CliRunner

from crosswire.agents import Engine, Refusal
from crosswire.agents.registry import STREAMS
from crosswire.cli.commands._language_model import language_model_options
from crosswire.readers.language_model import LanguageModel

TEXT = "Kitty raided, a mere 900 bucks survives"
FOUND = {"field": "savings", "value": "$900", "quote": "a mere 900 bucks", "changed": True}
KNOWN = {"user": "u", "time": "2026-01-01", "facts": {"savings": "20k"}}


def record(text=TEXT, **more):
    return json.dumps({"user": "u", "id": "m", "time": "2026-01-02", "text": text, **more}).encode()


def completion(content):
    return web.json_response({"choices": [{"message": {"content": content}}]})


def answering(*facts):
    async def answer():
        return completion(json.dumps({"facts": facts}))

    return answer


@asynccontextmanager
async def model_that(answer, **options):
    async def handle(request):
        asked.append((request.headers.get("Authorization"), await request.json()))
        return await answer()

    app, asked = web.Application(), []
    app.router.add_post("/v1/chat/completions", handle)
    async with (
        TestServer(app) as server,
        LanguageModel(Engine(), str(server.make_url("/v1")), **options) as model,
    ):
        yield model, asked


async def annotate(model):
    [(_, _, raw)] = await model.annotate_all([(STREAMS["finance"], "u", record())])
    return raw


def types_after(*records):
    engine = Engine({"finance": {"unconfirmed_change": {"trusts_model": True}}})
    return [alert["type"] for each in (KNOWN, *records) for alert in engine.feed(each)]


async def test_a_fact_that_the_grammar_misses_is_published_in_the_event():
    async with model_that(answering(FOUND), name="small", key="k") as (model, asked):
        annotated = await annotate(model)
    [(authorization, request)] = asked
    assert (authorization, request["model"]) == ("Bearer k", "small")
    assert request["messages"][-1] == {"role": "user", "content": TEXT}
    assert types_after(record()) == []
    assert types_after(annotated) == ["severity_conflict", "financial_emergency"]
    assert model.counts == {"answered": 1, "failed": 0, "facts": 1, "facts_dropped": 0}


def test_a_large_difference_with_no_stated_change_is_only_asked_about():
    assert types_after(record(extracted=[FOUND | {"changed": False}])) == ["unconfirmed_change"]


def test_by_default_a_model_alone_raises_no_emergency():
    engine = Engine()
    [alert] = [*engine.feed(KNOWN), *engine.feed(record(extracted=[FOUND]))]
    assert alert["type"] == "unconfirmed_change"


def test_a_retry_is_a_repeat_even_if_the_model_answers_otherwise():
    assert types_after(record(), record(extracted=[FOUND])) == []


def test_the_grammar_wins_where_it_reads_the_same_field():
    wrong = {"field": "savings", "value": "none", "quote": "savings", "changed": True}
    assert types_after(record("My savings are 21k", extracted=[wrong])) == ["value_update"]


@pytest.mark.parametrize(
    "fault",
    [{"quote": "not said"}, {"quote": " "}, {"value": "90"}, {"value": "lots"}, {"field": "mood"}],
)
async def test_a_fact_that_fails_a_check_is_dropped_and_counted(fault):
    async with model_that(answering(FOUND | fault, FOUND)) as (model, _):
        assert json.loads(await annotate(model))["extracted"] == [FOUND]
    assert model.counts["facts_dropped"] == 1


def test_the_detector_makes_the_same_checks():
    with pytest.raises(Refusal, match=r"extracted\[0\].quote"):
        Engine().feed(record(extracted=[FOUND | {"quote": "not said"}]))


@pytest.mark.parametrize(
    ("response", "times_asked"),
    [
        (lambda: completion("Sure! Here you go"), 2),
        (lambda: completion('{"facts": [1]}'), 2),
        (lambda: web.json_response({"choices": []}), 2),
        (lambda: web.Response(status=500), 1),
        (None, 1),
    ],
)
async def test_a_bad_answer_leaves_the_event_as_it_is_and_a_failing_server_is_left_alone(
    response, times_asked
):
    async def answer():
        return response() if response else await asyncio.sleep(1)

    async with model_that(answer, seconds=5 if response else 0.2) as (model, asked):
        assert [await annotate(model) for _ in range(2)] == [record()] * 2
    assert (model.counts["failed"], len(asked)) == (2, times_asked)


async def test_only_finance_text_is_sent_and_the_order_is_kept():
    finance = STREAMS["finance"]
    events = [
        (finance, "u", json.dumps(KNOWN).encode()),
        (finance, "u", record()),
        (finance, "u", record(forget=True)),
        (finance, "u", record(extracted=[FOUND])),
        (STREAMS["constraints"], "p", record(project="p")),
    ]
    async with model_that(answering(FOUND)) as (model, asked):
        annotated = await model.annotate_all(events)
    assert len(asked) == 1
    assert [new != old for new, old in zip(annotated, events, strict=True)] == [0, 1, 0, 0, 0]


async def test_a_hurried_batch_counts_the_messages_that_it_had_no_time_for():
    async def slowly():
        await asyncio.sleep(0.05)
        return completion('{"facts": []}')

    events = [(STREAMS["finance"], "u", record())] * 100
    async with model_that(slowly, seconds=0.2) as (model, _):
        assert await model.annotate_all(events, hurried=True) == events
    assert model.counts["answered"] + model.counts["failed"] == 100 > model.counts["answered"]


def test_no_model_is_used_unless_one_is_named():
    @click.command()
    @language_model_options
    def command(language_model):
        click.echo(language_model and language_model.url)

    run = CliRunner().invoke
    assert run(command).output == "\n"
    assert run(command, ["--model-url", "http://localhost:1/v1"]).output.startswith("http://")
    assert "http:// or https://" in run(command, ["--model-url", "localhost"]).output
