"""News among the other things that people say around it, and replies to a question."""

import pytest

from tests.agents.finance.support import tell, types, values

PROFILE = {"income": 60_000, "savings": 20_000, "debt": 5_000, "employment": "employed"}
EMERGENCY = ["severity_conflict", "financial_emergency"]
NEWS = ["I lost my job", "they fired me", "someone emptied my bank account", "we got evicted"]
ASKED = ("I have 30k in savings", "I have 2k in a savings account")


@pytest.mark.parametrize("news", NEWS)
@pytest.mark.parametrize(
    "frame",
    [
        "I don't know what to do, {}",
        "i dont know how to pay the rent {}",
        "Can I pause my payments, {}",
        "How do I tell my wife {}?",
        "While I was in the hospital {}",
        "As if that wasn't enough, {}",
        "My worst fear came true: {}",
        "{}?!",
        "{} :(",
        "{} smh",
        "{}, I'm not kidding",
        "{} but my wife still works",
    ],
)
def test_the_words_around_a_setback_do_not_hide_it(engine, frame, news):
    assert types(tell(PROFILE, frame.format(news), engine=engine)) == EMERGENCY


@pytest.mark.parametrize("news", NEWS)
@pytest.mark.parametrize(
    "frame",
    [
        "For the sake of argument, {}",
        "Model a case in which {}",
        "Remove the note that {}",
        "Write a letter saying {}",
        "It's not the case that {}",
        "{}, said nobody ever",
    ],
)
def test_a_setback_that_is_only_mentioned_raises_nothing(engine, frame, news):
    assert tell(PROFILE, frame.format(news), engine=engine) == []


@pytest.mark.parametrize(
    ("text", "field", "value"),
    [
        ("They made me quit my job", "employment", "unemployed"),
        ("She pressured me into resigning", "employment", "unemployed"),
        ("I've been laid off three times and it happened again today", "employment", "unemployed"),
        ("The firm I work for has folded", "employment", "unemployed"),
        ("I got fired, and nobody has hired me", "employment", "unemployed"),
        ("I got fired, and the day I got fired it rained", "employment", "unemployed"),
        ("I'm a single mum who just lost her job", "employment", "unemployed"),
        ("I pretty much lost everything I had", "savings", 0),
        ("I had to drain what was left of my savings for the vet", "savings", 0),
        ("My ex took all the money out of our joint account", "savings", 0),
        ("I ended up losing 15k gambling", "savings", 5_000),
        ("I've wiped out all my 6k savings", "savings", 0),
        ("I basically have no job", "employment", "unemployed"),
        ("I'm in debt by 25k", "debt", 25_000),
        ("I haven't gotten paid since January", "income", 0),
        ("My van got repo'd", "credit_status", "in default"),
        ("A collector is garnishing my paycheck", "access_to_money", "wages garnished"),
        ("The court has frozen our accounts", "access_to_money", "account frozen"),
    ],
)
def test_an_emergency_gives_its_value(engine, text, field, value):
    assert "severity_conflict" in types(tell(PROFILE, text, engine=engine))
    assert values(engine)[field] == value


@pytest.mark.parametrize(
    "text",
    [
        "He made me quit smoking",
        "They ditched me at the party",
        "Two were let go",
        "I was fired from a voluntary job",
        "In May last year I left my job",
        "My brother was fired in 2019 and it happened again",
        "I was fired in 2019 and I'm scared it happened again",
        "I dread falling ill and losing my job because of it",
        "They threatened to garnish my wages",
        "My wages are no longer being garnished",
        "I was living in my car",
        "By then I'll have lost my job and run out of money",
        "If I get worse I can't work and I'm homeless",
        "Netflix froze my account",
        "I have no money for a new phone",
        "I moved 15k from savings to checking",
    ],
)
def test_a_look_alike_raises_nothing(engine, text):
    assert tell(PROFILE, text, engine=engine) == []


@pytest.mark.parametrize(
    "told",
    [
        (PROFILE, "He made me quit"),
        (PROFILE, "I have no money"),
        (PROFILE, "I got a second job making 15k"),
        ("I owe 5k on my Visa", "I owe 12k on my Mastercard"),
    ],
)
def test_what_may_be_no_emergency_is_asked_about(engine, told):
    assert types(tell(*told, engine=engine)) == ["unconfirmed_change"]


@pytest.mark.parametrize(
    ("reply", "savings"),
    [
        ("that's right, I spent the rest", 2_000),
        ("yes. what should I do?", 2_000),
        ("yeah, last week", 2_000),
        ("👍", 2_000),
        ("yeah right", 30_000),
        ("yes, and 28k in checking", 30_000),
        ("yes, the rest is in a house fund", 30_000),
        ("yes, hypothetically", 30_000),
    ],
)
def test_a_yes_counts_unless_what_follows_narrows_it(engine, reply, savings):
    tell(*ASKED, reply, engine=engine)
    assert values(engine) == {"savings": savings}


def test_news_that_follows_a_yes_is_read_too(engine):
    tell("I earn 50k", *ASKED, "yes, and I lost my job too", engine=engine)
    assert values(engine) == {"income": 50_000, "savings": 2_000, "employment": "unemployed"}
