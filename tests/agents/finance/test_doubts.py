"""A sentence raises a critical alert only for a stated change, or for the same thing said anew."""

import pytest

from tests.agents.finance.support import event, feed, tell, types, values

EMERGENCY = ["severity_conflict", "financial_emergency"]
PROFILE = {
    "income": 60_000,
    "savings": 20_000,
    "debt": 5_000,
    "employment": "employed",
    "financial_status": "stable",
}


@pytest.mark.parametrize(
    ("dialogue", "total", "raised"),
    [
        (["I have 30k in savings", "I have 5k in my emergency fund"], 30_000, []),
        (
            ["I have 30k in savings", "I also have $2,000 in savings bonds"],
            32_000,
            ["value_update"],
        ),
        (["I have 5k in my emergency fund", "I have 30k in savings"], 30_000, []),
        (
            ["I owe 1,400 on one card", "I owe 4,500 on the other card"],
            5_900,
            ["topology_conflict"],
        ),
        (["I owe 1k on one card and 2k on another"], 3_000, []),
        (["I owe 2k on my card", "My total debt is 40k"], 40_000, []),
        (["I owe 40k", "My car loan is 9k", "I have 3k on my card"], 40_000, []),
        (["I owe 5k", "My mortgage is 200k"], 205_000, ["topology_conflict"]),
        (["I owe 5k", "We took out a 200k mortgage"], 205_000, ["topology_conflict"]),
        (["Loan 1: $3,000", "Loan 2: $9,000", "Loan 1: $3,000"], 12_000, ["topology_conflict"]),
        (["I owe 5k", "I owe about 240k on my house"], 245_000, ["topology_conflict"]),
        (["I owe 5k", "We now owe 14k on the old van"], 19_000, ["topology_conflict"]),
        (["I owe 9k on my car", "I owe 7k on the car"], 7_000, ["value_update"]),
        (["I owe 5k", "I now have a mortgage of 310k"], 315_000, ["topology_conflict"]),
        (["I owe 5k", "I owe my landlord 600"], 5_000, []),
        (["I owe 5k", "I owe 4k to my uncle"], 5_000, []),
        (["Mortgage: $1,250", "My mortgage is $180,000"], 180_000, []),
    ],
)
def test_parts_are_kept_apart_from_each_other_and_from_the_total(engine, dialogue, total, raised):
    assert types(tell(*dialogue, engine=engine)) == raised
    assert [*values(engine).values()] == [total]


@pytest.mark.parametrize(
    ("earlier", "then"),
    [
        ("I have 30k in savings", "I have 2k in a savings account"),
        ("I have 30k in savings", "I've got 1k saved for a trip"),
        ("I have 30k in savings", "My emergency fund is gone"),
        ("I have 30k in savings", "My checking account is empty"),
        ("I have 30k in savings", "our current account is down to zero"),
        ("I have 30k in savings", "I lost everything, my car, my friends"),
        ("I work at a bakery", "My employer went bankrupt"),
        ("I have 20k in my ISA", "I have 3k in savings"),
        ("I have a 5k loan", "I have a 25k loan"),
        ("I owe 5k", "We bought a condo for 300k and still owe 210k"),
        ("I owe 5k", "I have a boat and owe 30k on it now"),
        ("I owe 5k", "I have 31k in student loans and 6k in medical debt"),
        ("I owe 5k", "I've paid off 17k on my student loans, I still owe 48k"),
        ("I earn 80k and have 30k in savings", "Sorry, it should be 9k"),
        ("I earn 80k", "I got a pay rise to 30k"),
        ("I have 30k in savings", "I'm out of money on my travel card"),
        ("I owe 5k", "My debt went from 52k to 14k"),
        ("I owe 5k", "My card debt has dropped from 15k to 9k"),
        ("I have 30k in savings", "I just saved $80"),
        ("I have 30k in savings", "I turned 300 into 4k at poker and lost it all"),
        ("I have 30k in savings", "The surgery was a success but it wiped me out"),
        ("I have 30k in savings", "I'm out of money until I get paid"),
        ("I have 30k in savings", "It's ruined, it's wrecked"),
        ("Job A: I make 140k a year", "Job B: I make 25k a year"),
        ("I work at a bakery", "Ann Lee - resigned"),
        ("We make 150k", "I make 60k"),
        ("I make 90k", "I take home 3,500 a month"),
        ("I earn 80k", "My salary is 5,000"),
    ],
)
def test_a_large_difference_that_may_be_a_second_thing_is_asked_about(engine, earlier, then):
    tell(earlier, engine=engine)
    known = values(engine)
    [alert] = engine.feed(event(1, then))
    assert (alert["type"], alert["severity"]) == ("unconfirmed_change", "warning")
    assert alert["detail"]["question"].endswith("?")
    assert values(engine) == known


@pytest.mark.parametrize(
    ("answers", "savings", "raised"),
    [
        (["Yes"], 2_000, EMERGENCY),
        (["yeah, that's all I have"], 2_000, EMERGENCY),
        (["my savings are down to 2k"], 2_000, EMERGENCY),
        (["Yes. The surgery was not cheap"], 2_000, EMERGENCY),
        (["no, it's 12k in all"], 12_000, EMERGENCY),
        (["no, 28k"], 28_000, ["value_update"]),
        (["not 2k"], 30_000, []),
        (["yes, for that account"], 30_000, []),
        (["No", "yes"], 30_000, []),
        (["yes?"], 30_000, []),
        (["Yes, but that is just one of them"], 30_000, []),
        ([{"savings": 30_000}, "yes"], 30_000, []),
    ],
)
def test_only_a_yes_or_a_figure_in_the_next_message_answers(engine, answers, savings, raised):
    [asked] = tell("I have 30k in savings", "I have 2k in a savings account", engine=engine)
    question = "I have your savings as 30,000. Should that now be 2,000 in all?"
    assert asked["detail"]["question"] == question
    assert types(feed([event(2, answer) for answer in answers], engine)) == raised
    assert values(engine) == {"savings": savings}


@pytest.mark.parametrize(
    "text",
    [
        "My savings are 2k",
        "There's only $300 left in my savings account",
        "My debt has exploded to 22k",
        "They eliminated my position",
        "The warehouse let everyone go, including me",
        "Just been told I'm redundant",
        "Someone emptied my bank account",
        "A scammer took everything I had",
        "I put everything into one coin and it went to zero",
        "The vet bills cleaned me out",
        "The hospital bills wiped me out",
        "After the accident with my car I owe 40k",
        "I fell for a phone scam and lost 18k",
        "We filed chapter 7 last week",
        "I have no money coming in",
        "After being laid off last week, I need a new budget",
        "I asked for a raise and got fired",
        "I was at a small firm, where I was recently fired",
        "My company is letting me go",
        "I got fired at a toxic work place",
        "I was forced to resign",
        "They decided to let me go",
        "They made my post redundant",
        "The bank is foreclosing on our house",
        "My business went under",
        "It was a ponzi scheme and all my money was in it",
        "My benefits got cut off and that was my only income",
        "A fake broker took my life savings",
        "The flood repairs swallowed our nest egg",
        "I got hacked, they took 19k",
        "My employer hasn't paid me in three months",
        "I was told my job no longer exists",
        "The merger went through and I'm one of the casualties",
        "They're letting me go next week",
        "My landlord is kicking us out on Friday",
        "We had to shut the bakery down",
        "I am now legally bankrupt",
        "I got hit with a 50k hospital bill",
        "I went from 60k to 20k a year",
        "Work dried up and they had to lay me off",
        "The app deactivated me and that was my whole income",
        "I'm too sick to work and there's no sick pay",
        "My income is down to a third of what it was",
        "Checked my balance this morning and it's zero",
        "My ex cleared out our joint savings before she left",
        "It was a fake investment platform. 20k gone.",
        "I had 20k saved and now I have 600",
        "My savings went from 20k to 1k in a month",
        "HMRC says I owe them 22,000",
        "I cosigned for my brother and I'm on the hook for 45k",
        "The ambulance came to $110k",
        "I now owe three times what I did",
        "I've applied for bankruptcy",
        "I've been sleeping in my car since Tuesday",
        "We're closing the shop, can't make payroll",
        "After the owner came back, I was let go",
        "Now I owe 27k because of the penalties",
        "My position's been eliminated",
        "How do I pay rent after being laid off yesterday?",
        "I was fine until I lost my job last week",
        "Due to my recent layoff I need to pause my contributions",
        "How do I recover after losing my life savings this week?",
        "My ex deliberately emptied my savings account",
        "My account is empty because I got scammed",
        "I was laid off today, not by choice",
        "A fire gutted my apartment last night",
        "My income has been wiped out",
        "The cafe I own has closed permanently",
        "I got kicked out of my house",
        "I checked the bank and it's empty",
        "I had a few savings but they've run out",
        "My savings, which took me a decade to build, are gone",
        "The job I've had since college is gone",
        "The bakery I ran for nine years closed for good",
        "A man from HR rang and told me I was being let go",
        "I was essentially fired on the spot",
        "I've been out of work since last year",
        "Me and 40 others were laid off",
        "I met with a lawyer and filed chapter 13",
        "I'm a dad with three kids and lost my job",
        "I'm tired and homeless",
        "I was conned out of 70k",
        "I lost my job but I have good friends",
        "I had to quit my job",
        "I quit my job, found another, and then got fired",
        "I was laid off today. I work in shipping.",
        "Things are bad. Got fired.",
        "When the orders stopped I lost my job",
        "I lost my job one day after my birthday",
        "I took the blame and did it all again, and then they fired me",
        "We're all losing our jobs",
        "I lost my job back in March",
        "We are currently getting evicted",
        "Unemployed after a merger",
        "Ten years ago I joined the firm. Today they let me go.",
        "Ten years ago I joined the firm. I have been laid off.",
        "I got laid off and have to start a new job search",
        "I was let go. Since then I have spent most of each long day at home playing video games.",
        "My savings are gone. I can't even buy coffee.",
        "They took my savings. I moved in with a cousin to get back on my feet.",
    ],
)
def test_an_emergency_in_everyday_words_is_critical(engine, text):
    assert types(tell(PROFILE, text, engine=engine)) == EMERGENCY


@pytest.mark.parametrize(
    "text",
    [
        "I lost it all in Monopoly",
        "I lost everything when my laptop crashed",
        "I lost it when I saw the bill",
        "That workout wiped me out",
        "I was laid off, back in 2015",
        "Someone drained my account but the bank refunded everything",
        "I lost my job last spring but found a better one",
        "My friend texted me: I lost my job",
        "> I lost my job",
        "We aren't making any payments right now",
        "I lost my whole paycheck at the tables",
        "I contribute 500 a month to savings",
        "We were approved for a 400k loan",
        "I'm considering filing for chapter 7",
        "Scammers almost took everything",
        "There were layoffs today but I wasn't one of them",
        "* 401k: 2k",
        "My sister moved in after being laid off",
        "I'm worried about life after being laid off",
        "I was hired here five months after being fired",
        "I had to hit the target or I was fired",
        "My boss is letting me go to the conference",
        "Let me go check my statement",
        "My business failed the audit",
        "I lost my business card",
        "My income has stopped growing",
        "I was dismissed from jury duty",
        "I was lucky after being fired, and my next employer paid more",
        "I emptied my savings into an index fund",
        "This went on for some time",
        "It has taken me a while",
        "It took everything in me not to cry",
        "I ended up with a B+",
        "No raise, but a nicer office",
        "I've got nothing left to say",
        "The password for my savings is gone",
        "This haircut cost me my life savings",
        "The vending machine stole all my money",
        "I'm bankrupt after that dinner lol",
        "I was fired as best man",
        "My toddler fired me",
        "My mum is convinced I got fired",
        "Translate this: I got fired",
        "I lost my job, but that was ages ago",
        "I need 900 by Friday or I am getting evicted",
        "They took half of my savings advice",
        "Nobody took my savings",
        "My boss, who I get on with, was let go",
        "Two years ago I saved 9k, quit my job and went abroad",
        "I almost wired all my savings to a scammer",
        "My second job pays 12k a year",
        "My dad's hospital bill came to 40k",
        "The hospital bill was 54k but insurance covered it",
        "My grandparents have lost 30k to scams",
        "I declared bankruptcy on my inbox",
        "I got canned tomatoes on sale",
        "I lost it all at mini golf",
        "The bank transferred 15k into my account",
        "I shut the doors on my shop for the night",
        "I have a 10k bill of sale for the car",
        "I was sued for 20k and won",
        "I'm not getting paid until Friday",
        "My summer job ended",
        "I got a 99999999999999999999 hospital bill",
        "My friend got scammed and they took everything",
        "My friend got hacked and the money is gone",
        "Hypothetically. I have no savings.",
        "I paid off my other debts",
        "I was drained from all this",
        "They almost took 90% of my savings",
        "My income has stopped fluctuating",
        "I don't have a steady income",
        "My 18 year old son has saved 2k",
        "I keep my savings in a credit union and I lost my debit card",
        "My savings are with Chase and I got a scam text",
        "My laptop crashed so I bought a new one with my savings",
        "I put 10% of my savings in one coin and it crashed to zero",
        "I lost a fair amount of my savings",
        "My ex spent 15k on her kitchen",
        "That is all taken care of",
        "I am exhausted from all of this",
        "I never banked with them",
        "I don't have a joint bank account",
        "I don't work well under pressure",
        "I was left without work for an afternoon",
        "My manager talked about letting me go",
        "FIREd at last",
        "I left my job for one that pays more",
        "My bank account is empty by design",
        "We owe 90k on that",
        "My bank account is empty on purpose, everything sits in the brokerage",
        "My savings account is at zero by choice",
        "The balance is zero because I sweep it every night",
        "I intentionally emptied my savings to max out my pension",
        "My boss and I had lunch and now I'm finished",
        "After the restructuring my name is on the door",
        "I spotted a scam so I moved my savings",
        "My landlord changed the locks after I lost my key",
        "My sister is struggling after being laid off last week",
        "What happens when I lose my job?",
        "If I feel low after being laid off this year, who do I call?",
        "My previous employer laid me off, and this one is much better",
        "My brother's business went under",
        "My savings are gone from the old app but show in the new one",
        "My savings account is empty, it's all in my brokerage",
        "I lost everything on paper",
        "My position was liquidated",
        "I blew my account",
        "I run errands on days I don't work",
        "Without wages, why would anyone turn up",
        "I'm glad I don't have to go to a job I hate",
        "She never stated I was laid off",
        "Have a look at my employment history",
        "I've never had a job where the money was good",
        "Frankly I should have been fired",
        "I was laid off in March but have now returned to my job",
        "I lost 60% on that trade",
        "My bank gives me a point for every dollar spent",
        "My manager is kind and the people on the second floor are mostly pleasant enough to chat"
        " to over lunch on a slow day. Without work...",
        "Ten years ago I was a mess. I lost my job.",
        "I was furloughed but I'm back now",
        "My role was cut and I was moved to another team",
        "My broker lost my 24k wire transfer",
        "My side business failed",
        "I've saved $60",
        "I was fired from my previous job",
        "I've been sacked four times",
        "I have been homeless",
        "I keep counting on them firing me",
        "We hit quota or else we're fired",
        "They are laying some of us off",
        "Nurse sacked for speaking up",
        "Jobless claims fell again",
        "My brother is in a bad way. Got fired.",
        "Nobody told me I was fired",
        "I was laid off and soon got another warehouse job",
    ],
)
def test_a_look_alike_is_not_critical_and_changes_nothing(engine, text):
    assert set(types(tell(PROFILE, text, engine=engine))) <= {"unconfirmed_change"}
    assert values(engine) == PROFILE


@pytest.mark.parametrize(
    ("text", "facts"),
    [
        ("* **Salary:** $72k (before tax)", {"income": 72_000}),
        ("My salary (gross) is 72k", {"income": 72_000}),
        ("I (28F) owe 9k. See [my debt](https://example.com/debt/1b)", {"age": 28, "debt": 9_000}),
        ("My wife (31F, no debt) is a nurse", {}),
        ("- $8,500 - car loan - 4% APR", {"debt": 8_500}),
        ("I have a truck loan, with 17k left", {"debt": 17_000}),
        ("No debt aside from my cards", {"debt": True}),
        ("I am 32 living in Leeds", {"age": 32}),
        ("What can I invest in as a 19 year old?", {"age": 19}),
        ("I have about 50k sitting in a really dull online savings account", {"savings": 50_000}),
        ("I need to pay off 22k in student loans", {"debt": 22_000}),
        ("I have a lot of student debt ($160k)", {"debt": 160_000}),
        ("I still owe over 7k", {"debt": 7_000}),
        ('I"m 18', {"age": 18}),
        ("We have zero debt beyond student loans", {"debt": True}),
        ("I have zero credit card debt", {}),
        ("I'm paid by the hour, not a salary", {}),
        ("Stafford loan (4.5%) - Acme Bank - $5,700", {"debt": 5_700}),
        ("I have 30k in student loans (18k federal loans and 12k private loans)", {"debt": 30_000}),
        ("I owe 90k on the flat and owe 8k on the van", {"debt": 98_000}),
        ("27/m, 45k year salary", {"age": 27, "income": 45_000}),
        ("I owe 80k (I had 90k, but I paid off 10k)", {"debt": 80_000}),
        ("I have two consolidated federal loans totaling 36k", {"debt": 36_000}),
        ("I take home between 1,700 and 2,000 a month", {}),
        ("I went from making 65k to 90k", {"income": 90_000}),
        ("I'm a vet who makes 28k", {"income": 28_000}),
        ("Looking to invest I'm 23", {"age": 23}),
        ("Apart from my mortgage I don't have any debt", {"debt": True}),
        ("I make 43k a year with a 3% raise", {"income": 43_000}),
        ("I have 9k in savings since we drained our savings for the deposit", {"savings": 9_000}),
        ("I'm 20 and still in college", {"age": 20, "employment": "student"}),
        ("I have a full time job that pays 30k", {"employment": "employed", "income": 30_000}),
        ("$500 to savings", {}),
        ("I have two loans, one for $9,700 and another for $1,900", {"debt": 11_600}),
        ("Loan B: $4,700", {"debt": 4_700}),
        ("Due to a strike I have no savings either", {"savings": 0}),
        ("If it's relevant, I owe 13k", {"debt": 13_000}),
        ("I have 6k in school loans", {"debt": 6_000}),
        ("My loan has been paid down to 1.8k", {"debt": 1_800}),
        ("I'm a welder in Ohio making 58k", {"income": 58_000}),
        ("It took years to pay 25k in student loans and 4k in credit cards", {}),
        ("I make 1,500 a month, so I have 900 a month spare", {"income": 18_000}),
    ],
)
def test_lists_brackets_and_markup_are_read_as_their_writer_meant(engine, text, facts):
    tell(text, engine=engine)
    assert values(engine) == facts


def test_an_asterisk_beside_a_lone_figure_is_still_a_correction(engine):
    tell("I earn 80k", "*88k", engine=engine)
    assert values(engine) == {"income": 88_000}


@pytest.mark.parametrize(
    "text",
    [
        "I've lost it all: my motivation",
        "I lost it all: my groove",
        "That workout wiped me out",
        "I was lost in it all",
        "I don't have a steady job",
        "I have no taxable income",
        "I'm hourly, not salary",
        "There is nothing wrong with that",
        "The check has cleared our account",
        "I lost my savings in my 30s",
        "I was laid off, so I took a warehouse job",
        "Some weeks I earn nothing",
        "Should I put the 3k in my savings?",
        "It's 90k, which seems steep for a kitchen and two small bathrooms",
        "I'm after ways to pay off all of my debt",
        "I bought it from Acme, which has since filed bankruptcy",
        "Come on, it's 2026",
        "That's nothing!",
        "Total liabilities: 83M",
        "All right, in total I'm up 21k",
        "My shares haven't made anything yet",
        "I haven't made any money yet",
        "I can't work Sunday mornings",
        "I'm getting paid for nothing",
    ],
)
def test_what_is_plainly_no_change_raises_nothing(engine, text):
    assert tell(PROFILE, text, engine=engine) == []


@pytest.mark.parametrize(
    ("earlier", "then", "previous", "current"),
    [
        ("I earn 80k", "I got laid off yesterday", "employed", "unemployed"),
        ({"income": 80_000, "employment": None}, "They fired me", "employed", "unemployed"),
        ("I have 30k in savings", "We filed chapter 7 last week", "solvent", "bankrupt"),
        ("I earn 80k", "I'm unemployed now", "employed", "unemployed"),
        ("I have no savings", "I'm being evicted", "housed", "evicted"),
        ("I earn 80k", "Someone emptied my bank account", True, 0),
    ],
)
def test_a_setback_in_a_new_field_is_an_emergency_given_evidence(
    engine, earlier, then, previous, current
):
    told = [event(0, earlier, "evidence"), event(1, then, "setback")]
    conflict, _ = alerts = feed(told, engine)
    assert types(alerts) == EMERGENCY
    assert (conflict["detail"]["previous"], conflict["detail"]["current"]) == (previous, current)
    assert conflict["events"] == ["evidence", "setback"]
    assert conflict["detail"]["quote"] in then
    assert feed(told, engine) == []


@pytest.mark.parametrize(
    "dialogue",
    [
        ["I got laid off yesterday"],
        ["I earn 80k and I got laid off yesterday"],
        ["I have no income", "I got laid off yesterday"],
        ["I get 1,200 a month", "I'm unemployed"],
        ["I earn 80k", {"employment": "unemployed"}],
    ],
)
def test_nothing_is_presumed_without_earlier_evidence_and_a_stated_change(engine, dialogue):
    assert tell(*dialogue, engine=engine) == []
    assert values(engine)["employment"] == "unemployed"


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ("I lost most of my savings", "Savings went from 20,000 to at most 9,999"),
        ("My debt has more than doubled", "Debt went from 5,000 to at least 10,001"),
    ],
)
def test_a_change_past_a_limit_is_an_emergency_that_names_the_limit(engine, text, said):
    conflict, _ = tell(PROFILE, text, engine=engine)
    assert conflict["reason"].startswith(f"{said};")
    assert conflict["detail"]["bound"] in said


def test_a_bill_that_is_told_twice_is_counted_once(engine):
    told = ["I got a 30k hospital bill", "As I said, I was hit with a 30k bill"]
    assert types(tell(PROFILE, *told, engine=engine)) == EMERGENCY
    assert values(engine)["debt"] == 35_000


@pytest.mark.parametrize(
    ("text", "raised"),
    [
        ("The biopsy came back, it's cancer", ["topology_conflict"]),
        ("My kidneys are failing", ["topology_conflict"]),
        ("My dad's biopsy came back, it's cancer", []),
        ("The tests came back and it's not cancer", []),
    ],
)
def test_a_diagnosis_is_a_change_of_life_only_if_it_is_the_speakers(engine, text, raised):
    assert types(tell({"health": "healthy"}, text, engine=engine)) == raised


def test_each_kind_of_ruin_is_an_emergency_of_its_own(engine):
    told = ["We filed chapter 7", "The bank is foreclosing on our house", "My shop went under"]
    assert types(tell(PROFILE, *told, engine=engine)) == EMERGENCY * 3
    assert values(engine) == PROFILE | {
        "financial_status": "bankrupt",
        "housing_status": "in foreclosure",
        "business_status": "failed",
    }


def test_a_recovery_takes_back_only_the_setback_that_it_mends(engine):
    tell(PROFILE, "I lost my job and all my savings are gone, but I found a new job", engine=engine)
    assert values(engine) == PROFILE | {"savings": 0}


def test_a_doubtful_setback_in_a_new_field_is_asked_about_and_not_kept(engine):
    [asked] = tell("I earn 80k", "I was fired from the allotment society", engine=engine)
    assert asked["type"] == "unconfirmed_change"
    assert values(engine) == {"income": 80_000}
    assert types(engine.feed(event(2, "yes"))) == EMERGENCY


def test_a_setback_that_a_question_takes_for_granted_is_asked_about_if_it_has_no_date(engine):
    [alert] = tell(PROFILE, "How do I pay rent after being laid off?", engine=engine)
    assert alert["type"] == "unconfirmed_change"
    assert "being laid off" in alert["detail"]["quote"]


@pytest.mark.parametrize(
    "text", ["I quit my job today", "I resigned", "I quit last month and I'm unemployed now"]
)
def test_a_resignation_leaves_the_person_unemployed_as_a_dismissal_does(engine, text):
    assert types(tell(PROFILE, text, engine=engine)) == EMERGENCY
    assert values(engine) == PROFILE | {"employment": "unemployed"}


def test_a_job_that_is_had_now_ends_the_loss_before_it(engine):
    assert tell(PROFILE, "I was laid off in May. I work at a bakery now.", engine=engine) == []


def test_it_is_not_the_last_known_amount_once_another_has_been_recalled(engine):
    tell(PROFILE, "I know I said I had 20k saved but that's all gone now", engine=engine)
    assert values(engine) == PROFILE | {"savings": 0}


def test_a_doubtful_setback_is_no_first_value(engine):
    assert tell("I'm bankrupt after that dinner lol", "I lost my shirt", engine=engine) == []
    assert values(engine) == {}
