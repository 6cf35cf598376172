"""Setbacks that are put together from a thing, what befell it, and the figures beside it."""

import pytest

from tests.agents.finance.support import tell, types, values

PROFILE = {"income": 60_000, "savings": 20_000, "debt": 5_000, "employment": "employed"}


@pytest.mark.parametrize(
    ("text", "field", "value"),
    [
        ("Rough year. 20k down to three.", "savings", 3_000),
        ("There is 450 left of my 20k", "savings", 450),
        ("I had 20k at Easter. Today it's 900.", "savings", 900),
        ("The builders took 17 of our 20k", "savings", 3_000),
        ("I wired 15k abroad and it was a con", "savings", 5_000),
        ("I've gone from 5,000 a month to 1,000", "income", 12_000),
        ("They cut my hours from 40 to 10", "income", 15_000),
        ("My hours were cut by 60%", "income", 24_000),
        ("I was demoted. About 22k a year now.", "income", 22_000),
        ("My debts have snowballed. 19k and counting.", "debt", 19_000),
        ("I was removed from the payroll yesterday", "employment", "unemployed"),
        ("The depot shut. No job now.", "employment", "unemployed"),
        ("The lender has seized the cottage", "housing_status", "in foreclosure"),
        ("The bailiffs came, and we are sleeping in a hostel", "housing_status", "homeless"),
        ("My catering company has gone bust", "business_status", "failed"),
        ("I have wound up the business", "business_status", "failed"),
        ("I have defaulted on my loans", "credit_status", "in default"),
        ("Our pay has been slashed to a third", "income", 20_000),
        ("They put me on 40% pay", "income", 24_000),
        ("My wages were cut by more than half", "income", 29_999),
        ("The crash killed 90% of my savings", "savings", 2_000),
        ("My 20k has vanished", "savings", 0),
        ("It was a scam. They took the whole 20k.", "savings", 0),
        ("The cards have hit 18k", "debt", 18_000),
        ("When I got in today they sacked me", "employment", "unemployed"),
        ("Can you help, got laid off on Monday", "employment", "unemployed"),
        ("I had to close my salon", "business_status", "failed"),
        ("HR sent a letter terminating me", "employment", "unemployed"),
        ("They are going to let me go", "employment", "unemployed"),
        ("I was laid off from the Times", "employment", "unemployed"),
        ("I quit on Friday with nothing lined up", "employment", "unemployed"),
        ("Struggling after losing my job last week", "employment", "unemployed"),
        ("I now make $12 an hour, 20 hours a week", "income", 12_480),
        ("I'm on statutory sick pay now, about 480 a month", "income", 5_760),
        ("Every penny I'd put by has gone on the roof", "savings", 0),
        ("I've only managed to save 3k in total", "savings", 3_000),
        ("They repossessed my truck last night", "credit_status", "in default"),
        ("The bank charged off my card", "credit_status", "in default"),
        ("The sheriff came and locked us out", "housing_status", "evicted"),
        ("I'm homeless atm", "housing_status", "homeless"),
    ],
)
def test_a_setback_gives_its_field_the_right_value(engine, text, field, value):
    assert "severity_conflict" in types(tell(PROFILE, text, engine=engine))
    assert values(engine)[field] == value


@pytest.mark.parametrize(
    "text",
    [
        "My car went from 20k to 8k",
        "My brother went from 60k to 20k",
        "My credit limit went from 5k to 15k",
        "We won 3 of 20 games",
        "I moved 15k of my 20k into bonds",
        "My hours were cut and daycare is 900 a month",
        "Maxed out my 401k, 23k total",
        "My broadband company has gone under",
        "My card is in default mode",
        "I took the job",
        "My brothers roofing business has folded",
        "My corner shop has gone bust",
        "My studio is done",
        "I got laid off from my second job",
        "I was let go from my weekend job",
        "We lost the house we bid on",
        "My shop had to close today",
        "Gold was at 60k, now it's 20k",
        "My 5k has vanished",
        "My hours went from 9 to 3",
        "I get a third of my pay on the 1st",
        "I'm earning 60% less than my brother",
        "I defaulted on my promise",
        "My first app is grossing 900 a month",
        "My side income dropped, I make 300 a month now from it",
        "They are looking at letting me go",
        "They're debating letting me go",
        "My boss hinted at letting me go",
        "They fired some of us",
        "My sister quit with nothing lined up",
        "I was laid off but I was recalled",
        "I got laid off last week. I have a job at the port starting Monday.",
        "Overtime pay: $0",
        "Income: $0-$10k",
        "Savings: 0 - 500",
        "Sick pay is 400 a month at my firm",
        "I make $12 an hour, 10 hours a week at my second job",
    ],
)
def test_the_same_words_about_something_else_are_no_emergency(engine, text):
    assert "severity_conflict" not in types(tell(PROFILE, text, engine=engine))


@pytest.mark.parametrize(
    "text",
    [
        "My barber shop has closed down",
        "Our pub has closed for good",
        "My card debt has been sent to collections",
        "Over a long and dreary stretch of that winter I was trailing round every office in the"
        " county and sleeping in a hostel because of the eviction",
    ],
)
def test_a_setback_that_is_only_likely_is_asked_about(engine, text):
    assert types(tell(PROFILE, text, engine=engine)) == ["unconfirmed_change"]


@pytest.mark.parametrize(
    "text",
    [
        "I got fired. I took a look at my job contract and there is no severance.",
        "I was laid off today. I started as an intern and worked my way up.",
        "They fired me the day I returned to work",
        "I lost my job and ended up back at my parents' house",
        "I got laid off, they are laying some of us off each week",
        "I lost all my savings, on paper I'm broke",
    ],
)
def test_words_that_only_resemble_a_recovery_take_nothing_back(engine, text):
    assert "severity_conflict" in types(tell(PROFILE, text, engine=engine))


@pytest.mark.parametrize("text", ["I took a new job paying 24k", "I took a salary of 24k"])
def test_the_pay_of_a_job_that_is_taken_is_not_taken_from_the_income(engine, text):
    [asked] = tell(PROFILE, text, engine=engine)
    assert (asked["type"], asked["detail"]["current"]) == ("unconfirmed_change", 24_000)


def test_a_loan_that_is_being_considered_is_no_debt(engine):
    assert tell(PROFILE, "I'm considering a 30k loan", engine=engine) == []


def test_a_debt_that_is_said_to_have_grown_never_falls(engine):
    tell(PROFILE, "My cards have snowballed. 2k and counting.", engine=engine)
    assert values(engine)["debt"] == 5_000
