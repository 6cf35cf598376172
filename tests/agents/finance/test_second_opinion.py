"""What the classifier adds to the grammar's reading, and what it must leave alone."""

import pytest

from crosswire.agents import Engine
from tests.agents.finance.support import tell, types, values

PROFILE = {"income": 60_000, "savings": 20_000, "debt": 5_000, "employment": "employed"}
EMERGENCY = ["severity_conflict", "financial_emergency"]
UNLISTED = "We pulled the shutters down on our cafe for the last time"


def with_rules(**sentences):
    return Engine({"finance": {"sentences": sentences}})


@pytest.mark.parametrize(
    ("text", "field", "value"),
    [
        ("The exchange folded overnight with all the coins I owned inside it", "savings", 0),
        ("Half my check now goes to a creditor by court order", "funds_status", "wages garnished"),
        (
            "The tow truck took the van because I was four payments behind",
            "credit_status",
            "in default",
        ),
        (UNLISTED, "business_status", "failed"),
    ],
)
def test_a_setback_in_words_that_no_pattern_has_is_an_emergency(engine, text, field, value):
    assert "severity_conflict" not in types(
        tell(PROFILE, text, engine=with_rules(classifier=False))
    )
    alerts = tell(PROFILE, text, engine=engine)
    assert types(alerts) == EMERGENCY
    assert alerts[0]["detail"]["quote"] == text
    assert values(engine)[field] == value


def test_a_less_certain_setback_is_asked_about_and_applied_on_a_yes():
    engine = with_rules(classifier={"states_from": 1})
    assert types(tell(PROFILE, UNLISTED, "yes", engine=engine)) == [
        "unconfirmed_change",
        *EMERGENCY,
    ]


def test_a_setback_that_the_rest_of_a_message_belies_is_only_asked_about(engine):
    text = "Every day she threatens me and I only wait for the day that she fired me."
    assert types(tell(PROFILE, text, engine=with_rules(classifier=False))) == EMERGENCY
    assert types(tell(PROFILE, text, engine=engine)) == ["unconfirmed_change"]
    assert values(engine)["employment"] == "employed"


def test_what_only_the_classifier_reads_is_no_first_value(engine):
    assert tell({"age": 40}, UNLISTED, engine=engine) == []
    assert values(engine) == {"age": 40}


def test_a_setback_whose_table_is_turned_off_is_not_read():
    assert tell(PROFILE, UNLISTED, engine=with_rules(clues={"business_failed": False})) == []


def test_a_pattern_that_takes_a_setback_back_overrules_the_classifier():
    engine = with_rules(clues={"business_failed": {"unless": ["shutters"]}})
    assert tell(PROFILE, UNLISTED, engine=engine) == []


def test_turning_questions_off_leaves_what_is_sure():
    engine = with_rules(classifier={"asks_from": 1})
    assert types(tell(PROFILE, UNLISTED, engine=engine)) == EMERGENCY


def test_a_short_phrase_that_a_rules_file_adds_is_believed():
    engine = with_rules(clues={"job_lost": {"says": ["I got the jam"]}})
    assert types(tell(PROFILE, "I got the jam at work", engine=engine)) == EMERGENCY


@pytest.mark.parametrize(
    "text",
    [
        "Starting this past June, my business took off.",
        "Our little bakery has gone through the roof",
        "They kept me on after the trial",
        "Tax is taken from my pay",
        "My student loan is taken out of my wages",
        "HMRC takes my student loan straight out of my pay",
        "no job loss",
        "wage garnishment",
        "Evicted: never",
    ],
)
def test_harmless_talk_in_the_shape_of_a_setback_is_no_emergency(engine, text):
    assert "severity_conflict" not in types(tell(PROFILE, text, engine=engine))
    assert values(engine) == PROFILE
