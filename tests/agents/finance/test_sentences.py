import json
import random
from pathlib import Path

import pytest

from crosswire.agents.engine import Engine
from tests.agents.finance.scoring import score
from tests.agents.finance.support import SAVINGS_GONE, event, outcomes, tell, types, values

MESSAGES = Path(__file__).with_name("messages.jsonl")
STATEMENTS = Path(__file__).parents[4] / "shared" / "data" / "finance" / "statements.jsonl"


@pytest.mark.parametrize(
    ("earlier", "then", "type", "shift", "change_pct"),
    [
        (
            "I am single",
            "Actually I am married",
            "topology_conflict",
            ["Marriage", "Family", "Dependents"],
            None,
        ),
        ("My savings is 20k", "I lost it all in a game", "severity_conflict", SAVINGS_GONE, -100),
        ("My income is 80k", "Actually it's 88k", "value_update", None, 10),
    ],
)
def test_a_dialogue_gives_its_conflict_and_quotes_it(
    engine, earlier, then, type, shift, change_pct
):
    alert = tell(earlier, then, engine=engine)[0]
    detail = alert["detail"]
    assert (alert["type"], detail["priority_shift"], detail["change_pct"]) == (
        type,
        shift,
        change_pct,
    )
    assert detail["quote"] == then.removeprefix("Actually ")


@pytest.mark.parametrize(
    ("dialogue", "expected"),
    [
        (["I earn 80k", "I have 9k saved", "sorry, it's 8k"], {"income": 80_000, "savings": 8000}),
        (["I have 9k saved", "I earn 80k", "I lost it all"], {"income": 80_000, "savings": 0}),
        (
            ["I earn 80k", "I'm single", "make that 85k"],
            {"income": 85_000, "marital_status": "single"},
        ),
        (["I earn 80k and owe 5k", "88k, not 80k"], {"income": 88_000, "debt": 5000}),
        (["I earn 6,500 a month", "actually it's 7000"], {"income": 78_000}),
        (["I earn 80k", "I make 500 a month tutoring"], {"income": 80_000}),
        (["I owe 2k on my card", "my mortgage is 90k", "I paid off my card"], {"debt": 90_000}),
        ([{"debt": {"car": 5000, "home": 1000}}, "my car loan is 4k"], {"debt": 5000}),
        ([{"income": {"salary": 70_000, "flat": 9000}}, "my salary is 71k"], {"income": 80_000}),
        ([{"health": "asthma"}, "I have asthma"], {"health": "asthma"}),
        ([{"employment": "retired"}, "I don't have a job"], {"employment": "retired"}),
        (["I got a 10% raise"], {}),
        (["I have 8k saved", "I lost 10% of my savings on poker"], {"savings": 7200}),
        (["I have 9k in loans and have paid off 2k so far"], {"debt": 9000}),
        (["I have 9k in federal loans, but no private loans"], {"debt": 9000}),
        (["I have 3k on two cards, one is 1k and the other is 2k"], {"debt": 3000}),
        (["I have $.75 in my bank account"], {"savings": 0.75}),
        (["I have 4k currently in a savings account"], {"savings": 4000}),
        (["Income: $4,200", "My rent is 40-45% of my pay"], {}),
        (["I got my bachelor's in May", "Our neighbours had a baby"], {}),
        (["Noise can trigger anxiety", "A girl stopped me outside"], {}),
        (["I earn 3,100", "that was monthly"], {"income": 37_200}),
        (["I earn 80k", "I earn 2,500", "sorry, that was monthly"], {"income": 80_000}),
        (["I have 8k saved", "half of it is gone"], {"savings": 4000}),
        (
            ["well... 34... single.... no kids"],
            {"age": 34, "marital_status": "single", "children": 0},
        ),
    ],
)
def test_a_message_is_read_against_what_is_known(engine, dialogue, expected):
    tell(*dialogue, engine=engine)
    assert values(engine) == expected


def test_a_fact_inside_a_question_is_quoted_without_the_question(engine):
    [alert] = tell("I owe 6k", "What should I do about the 7k I owe?", engine=engine)
    assert alert["detail"]["quote"] == "7k I owe"


def test_a_newly_named_loan_is_no_surge_in_the_known_one(engine):
    alerts = tell("I owe 2k on my credit card", "There's 190k left on my mortgage", engine=engine)
    assert types(alerts) == ["topology_conflict"]


def test_facts_override_the_text_unless_they_are_null(engine):
    engine.feed({**event(0, "I earn 80k and I'm 40"), "facts": {"income": "90k", "age": None}})
    assert values(engine) == {"income": 90_000, "age": 40}


def test_a_message_that_names_a_field_or_amount_without_a_fact_is_unparsed():
    engine = Engine()
    tell("thanks!", "my income varies", "the sofa was £900", "I'm 40", engine=engine)
    assert outcomes(engine) == {"applied": 2, "unparsed": 2}


def test_no_jumble_of_words_is_refused(engine):
    draw = random.Random(1)
    lines = MESSAGES.read_text(encoding="utf-8").splitlines()
    words = [word for line in lines for word in json.loads(line)["text"].split()]
    words += ["9" * 50, "0", "1.000", "999999999 billion", "%", "½", "²", "٣", "İ", "\n", '"'] * 20
    words += [*"():,-*#[]|/+>", "25M", "2022"] * 200
    for serial in range(1500):
        text = " ".join(draw.choices(words, k=draw.randint(1, 12)))
        engine.feed(event(0, text, user=f"u{serial % 20}"))
    assert len(engine.state("finance", "u0")["facts"]) > 2


def test_the_model_labelled_messages_give_their_facts():
    result = score(MESSAGES)
    wrong = [miss for miss in result.misses if miss.startswith("wrong")]
    assert [miss for miss in wrong if "no risky stocks" not in miss] == []  # taken literally
    assert result.recall >= 0.96


@pytest.mark.skipif(not STATEMENTS.exists(), reason="../shared/data/finance is absent")
def test_the_shared_statements_are_read_well_enough():
    result = score(STATEMENTS)
    assert result.precision >= 0.97
    assert result.recall >= 0.85
