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
        ("A collector is garnishing my paycheck", "funds_status", "wages garnished"),
        ("The court has frozen our accounts", "funds_status", "account frozen"),
        ("All my accounts are frozen!", "funds_status", "account frozen"),
        ("HMRC placed a levy on our joint account", "funds_status", "account frozen"),
        (
            "The IRS is taking 15% from my pay for back taxes",
            "funds_status",
            "wages garnished",
        ),
        ("I missed three payments and now it's in default", "credit_status", "in default"),
        ("I lost my job in December of last year", "employment", "unemployed"),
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
        "Does that mean I was fired?",
        "Does my landlord know I lost my job?",
        "I'm dating a man who lost his job",
        "I practically got fired for that joke",
        "I make 0 from my blog",
        "My pay is nothing to shout about",
        "I don't have any money left after bills",
        "I sleep in my car when I go fishing",
        "My income is levied at source",
        "I have a garnishment order against my tenant",
        "They quit garnishing my wages",
        "I paid up to stop them repossessing my car",
        "I placed a freeze on my bank account to be safe",
        "I'm going through chapter 7 of your book",
    ],
)
def test_a_look_alike_raises_nothing(engine, text):
    assert tell(PROFILE, text, engine=engine) == []


@pytest.mark.parametrize(
    "told",
    [
        (PROFILE, "He made me quit"),
        (PROFILE, "I have no money"),
        (PROFILE, "I don't have any money left this month"),
        (PROFILE, "The bank froze my account for ten minutes"),
        (PROFILE, "My account is frozen"),
        (PROFILE, "The snow shut my shop down"),
        (PROFILE, "I'm out of work today with a cold"),
        (PROFILE, "My laptop died", "lost everything"),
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
        ("yes, medical bills but I'm ok", 2_000),
        ("sure, what do you mean?", 30_000),
        ("yes, it's a new account. What rate is good?", 30_000),
        ("yes, I have 30k, what should I do?", 30_000),
        ("yes, but that is my house fund", 30_000),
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


@pytest.mark.parametrize(
    "told",
    [
        ("I have 60k of debt", "I filed chapter 7 on Monday"),
        ("I have 60k of debt", "My wages are being garnished"),
        ("I have a mortgage", "The bank is foreclosing on our house"),
        ("I'm self-employed", "My business has gone bust"),
    ],
)
def test_a_debt_or_a_trade_is_evidence_enough_for_a_setback(engine, told):
    assert types(tell(*told, engine=engine)) == EMERGENCY


def test_a_hedge_does_not_hide_a_job(engine):
    tell("I pretty much work full time now", engine=engine)
    assert values(engine) == {"employment": "employed"}


@pytest.mark.parametrize("value", ["frozen", "garnished", 500, {"cards": 2}])
def test_a_users_own_funds_status_is_read_as_any_other_fact(value):
    told = [{"funds_status": each, "other": each} for each in ("easy", value)]
    own, other = (alert["detail"] for alert in tell(*told))
    assert own | {"field": "other"} == other


@pytest.mark.parametrize(
    ("first", "mended", "field", "value"),
    [
        ("I make 800k", "sorry typo, 80k", "income", 80_000),
        ("I make 800k", "I meant 80k", "income", 80_000),
        ("I make 800k", "*80k", "income", 80_000),
        ({"savings": 300_000}, "oops, extra zero. 30k", "savings", 30_000),
        ("I owe 2k", "missed a zero, 20k", "debt", 20_000),
    ],
)
def test_a_mended_typo_is_a_minor_update(engine, first, mended, field, value):
    [alert] = tell(first, mended, engine=engine)
    assert (alert["type"], alert["severity"]) == ("value_update", "info")
    assert alert["detail"]["is_correction"]
    assert values(engine) == {field: value}


def test_a_mistyped_figure_is_no_peak_to_decline_from(engine):
    alerts = tell("I make 800k", "sorry typo, 80k", "I make 78k now", engine=engine)
    assert types(alerts) == ["value_update", "value_update"]


@pytest.mark.parametrize(
    "told",
    [
        ["My savings are 2k, that's not a typo"],
        ["My savings are 2k. I wish that was a typo"],
        ["I meant to save more but my savings are 2k"],
        ["Sorry for the typo, my savings are down to 2k"],
        ["My savings are down to 25k", "sorry typo, 2.5k"],
        [{"savings": 25_000}, "sorry typo, 2.5k"],
        ["My savings are down to 25k", "My savings are 25k", "sorry typo, 2.5k"],
    ],
)
def test_talk_of_a_typo_hides_no_real_fall(engine, told):
    assert types(tell("I have 30k in savings", *told, engine=engine))[-2:] == EMERGENCY
