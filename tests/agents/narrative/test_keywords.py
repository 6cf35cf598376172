import json
import random
import unicodedata
from itertools import chain
from pathlib import Path

import pytest

from crosswire.agents.narrative import text
from crosswire.schemas.rules import RulesError
from tests.agents.narrative.support import article, explain, new_engine, patterns

LABELLED = Path(__file__).parents[4] / "shared" / "data" / "news" / "labelled.jsonl"
DECLINE, RALLY = "price decline, crash, bear", "rally, surge, bull"
CORE = {
    "tightening_inflow": ("QT, tightening, hawkish, rate hike", "inflow, buy, long"),
    "easing_drain": ("QE, easing, dovish, rate cut", "outflow, drain, sell, short"),
    "supply_demand_gap": ("supply increase, glut", "demand weakness, slowdown"),
    "earnings_price_conflict": ("earnings surprise, profit", DECLINE),
    "policy_inv_tension": ("regulation, ban, mandate", "investment, funding"),
    "georisk_rally": ("war, conflict, risk", RALLY),
    "macro_price_divergence": ("FOMC, CPI, GDP, data", f"{DECLINE}, {RALLY}"),
}
FRAMES = [
    "{0} and {1}",
    "{1} despite {0}",
    "Traders weigh {0} as {1} continues",
    "{0} fails to stop {1}",
    "{0} sparks {1}",
    "{0} meets {1} in the market",
    "Talk of a {0}; a {1} follows",
]


@pytest.mark.parametrize("type", CORE)
def test_every_pair_of_core_words_raises_its_pattern(type):
    firsts, seconds = (words.split(", ") for words in CORE[type])
    headlines = [frame.format(a, b) for frame in FRAMES for a in firsts for b in seconds]
    assert [headline for headline in headlines if type not in patterns(headline)] == []


INFLECTED = {
    "tightening_inflow": (
        "tightened, tightens, rate hikes",
        "inflows, buys, buying, bought, longs",
    ),
    "easing_drain": (
        "rate cuts, cutting rates",
        "outflows, drained, sells, sold, shorts, shorting",
    ),
    "supply_demand_gap": (
        "supply increases, supply increased, gluts",
        "slowdowns, demand weakened",
    ),
    "earnings_price_conflict": (
        "earnings surprises, earnings surprised, profits",
        "price declines, prices declined, crashed, crashes, bears, bearish",
    ),
    "policy_inv_tension": ("regulations, bans, banned, mandated", "investments, invested, funded"),
    "georisk_rally": (
        "wars, conflicts, risks",
        "rallies, rallied, surged, surging, bulls, bullish",
    ),
    "macro_price_divergence": ("FOMC's, CPIs, data", "crashing, bears, rallying, surges, bulls"),
}


@pytest.mark.parametrize("type", INFLECTED)
def test_every_pair_of_inflected_core_words_raises_its_pattern(type):
    firsts, seconds = (words.split(", ") for words in INFLECTED[type])
    frames = ["{0} and {1}", "{1} despite {0}", "{1} as {0}", "{0}, but {1}", "{0}: {1} again"]
    headlines = [frame.format(a, b) for frame in frames for a in firsts for b in seconds]
    assert [headline for headline in headlines if type not in patterns(headline)] == []


@pytest.mark.parametrize(
    ("title", "type"),
    [
        ("Hawkish Fed sees traders buy stocks", "tightening_inflow"),
        ("Funds add to longs after rate hike", "tightening_inflow"),
        ("Not even a rate hike deters buyers", "tightening_inflow"),
        ("Despite QT, savers buy into tech", "tightening_inflow"),
        ("Traders cut short positions after rate cut", "easing_drain"),
        ("Foreigners sell out of bonds despite easing", "easing_drain"),
        ("Copper supply rises as China slows", "supply_demand_gap"),
        ("Lender swings to profit but shares fall", "earnings_price_conflict"),
        ("Chipmaker falls despite earnings beat", "earnings_price_conflict"),
        ("City plans to ban cars as investment soars", "policy_inv_tension"),
        ("Bulls shrug off risk", "georisk_rally"),
        ("War fails to halt rally", "georisk_rally"),
        ("Shares brush aside war fears to end higher", "georisk_rally"),
        ("Year-end rally awaits CPI", "macro_price_divergence"),
        ("Stocks end up after GDP", "macro_price_divergence"),
        ("Hawkish Fed fails to stop fund inflows", "tightening_inflow"),
        ("Funds go long on bonds during QT", "tightening_inflow"),
        ("ECB raises interest rates; investors pile into bonds", "tightening_inflow"),
        ("Savers bought gilts through three rate-hikes", "tightening_inflow"),
        ("Fed does not rule out a rate hike, and inflows go on", "tightening_inflow"),
        ("Rate hike won't hurt inflows", "tightening_inflow"),
        ("Bank keeps cutting rates while liquidity drains away", "easing_drain"),
        ("Funds sold the yen and shorted it on dovish remarks", "easing_drain"),
        ("Crude inventories swell, with demand weakening", "supply_demand_gap"),
        ("Retailer tops estimates but its shares slid 8%", "earnings_price_conflict"),
        ("Airline hits record profit, stock tumbles", "earnings_price_conflict"),
        ("Cost cuts lift profit, yet shares sink", "earnings_price_conflict"),
        ("Miner's shares crash after earnings surprise", "earnings_price_conflict"),
        ("Vaping banned, though firms keep investing", "policy_inv_tension"),
        ("Gold rallies as conflicts spread", "georisk_rally"),
        ("Stocks surged through two wars", "georisk_rally"),
        ("Stocks rally despite geopolitical risk", "georisk_rally"),
        ("Brent climbs after an attack on Saudi pipelines", "georisk_rally"),
        ("Dow closes more than 400 points lower on jobs report", "macro_price_divergence"),
        ("Wall St. stumbles ahead of payrolls", "macro_price_divergence"),
    ],
)
def test_inflections_and_synonyms_count(title, type):
    assert patterns(title) == [type]


@pytest.mark.parametrize(
    "title",
    [
        "Bank steps up investment",
        "Award sparks rally",
        "Hawkish Fed clouds long-term outlook",
        "Dovish package falls short",
        "Price war ends and grocers rally",
        "Data center owners rally",
        "Data from plane crash is recovered",
        "Shares crash on profit warning",
        "Shares fall as profit drops",
        "Beaten-down Wall Street tumbles again",
        "Shares fall as insurer misses profit estimates",
        "Shares fall on lower quarterly profit",
        "Fed rules out a rate hike as inflows go on",
        "Rate hike ruled out; inflows go on",
        "No rally in sight as war goes on",
        "Stocks will not rally during this war",
        "Freight costs surge during war",
        "Rally is at risk, says strategist",
        "Easing of lockdown helps shops sell more",
        "Rating cut prompts outflows",
        "Ball bearings maker posts profit",
        "Investment bank faces a ban",
        "Fed holds rate; cuts to staff drain morale",
        "Stocks steady as wages rise during the war",
        "Stocks rally as border tensions ease",
        "Gold rallies after leaders defuse the conflict",
        "Shares climb as cooling Gulf tensions help the mood",
        "Shares close slightly higher before CPI",
        "Rally fizzles before CPI",
        "Yields edge higher after CPI",
        "War fails to spark a rally",
        "Senators seek to ban offshore investment",
        "Hawkish Fed squeezes cash flow",
    ],
)
def test_other_senses_and_denials_do_not_count(title):
    assert patterns(title) == []


def test_an_exclusion_cancels_only_the_occurrence_that_it_overlaps():
    assert patterns("Dovish plan falls short, so funds short the euro") == ["easing_drain"]


def test_unless_sets_aside_a_bare_word_but_not_a_longer_term():
    assert patterns("Biotech surges on data") == ["macro_price_divergence"]
    assert patterns("Biotech surges on data", "Its drug worked") == []
    assert patterns("Biotech surges on jobs data", "Its drug worked") == ["macro_price_divergence"]


def test_a_user_can_add_a_context_for_a_word():
    rules = {"narrative": {"concepts": {"regulation": {"unless": {"ban": ["referee"]}}}}}
    assert patterns("Funding goes on as referee bans coach", rules=rules) == []
    assert patterns("Funding goes on as state bans mining", rules=rules) == ["policy_inv_tension"]


@pytest.mark.parametrize(
    "words",
    [
        "RATE HIKE",
        "rate-hike",
        "rate‑hike",
        "rate–hike",
        "rate_hike",
        "rate\u00a0hike",
        "rate \t\n hike",
        "“rate hike”",
        "(rate hike's)",
        "ｒａｔｅ　ｈｉｋｅ",
        "𝐫𝐚𝐭𝐞 𝐡𝐢𝐤𝐞",
        "ra\u00adte hi\u200bke",
        "raté hike",
        "rate\u0301 hike",
        "📈rate hike™",
    ],
)
def test_case_punctuation_and_unicode_form_make_no_difference(words):
    assert patterns(f"Inflows outlast {words}!") == ["tightening_inflow"]


def test_title_and_rationale_count_together_but_no_phrase_spans_them():
    assert patterns("Hawkish tone", "Inflows go on") == ["tightening_inflow"]
    assert patterns("Inflows at a record rate", "Hike season opens in the Alps") == []


@pytest.mark.parametrize(
    "title",
    [
        "한은 금리인상에도 자금 유입이 계속",
        "기준금리 인상에도 순유입",
        unicodedata.normalize("NFD", "금리 인상에도 유입이"),
        "央行加息后资金仍然流入",
        "日銀の利上げでも資金流入が続く",
        "QT에도 inflow가",
    ],
)
def test_terms_in_korean_chinese_and_japanese_match_inside_words(title):
    concepts = {
        "tightening": {"terms": ["...", "금리 인상", "加息", "利上げ"]},
        "inflow": {"terms": ["...", "유입", "流入"]},
    }
    assert patterns(title, rules={"narrative": {"concepts": concepts}}) == ["tightening_inflow"]


def test_a_conflict_carries_its_article_and_words():
    sent = article(title="Shares tumble despite record profit", url="u", source="s", id=7)
    [alert] = new_engine().feed(sent)
    assert (alert["kind"], alert["status"], alert["severity"]) == ("conflict", "noted", "warning")
    assert alert["events"] == ["7"]
    assert "'record profit'" in alert["reason"]
    assert {name: alert["detail"][name] for name in ("title", "url", "source", "matched")} == {
        "title": sent["title"],
        "url": "u",
        "source": "s",
        "matched": {"strong_earnings": "record profit", "price_decline": "shares tumble"},
    }


@pytest.mark.parametrize(
    ("title", "at_odds"),
    [
        ("Shares rise on upbeat data", False),
        ("Shares hit a high despite dismal jobs data", True),
        ("Stocks slide after weak factory data", False),
        ("Stocks slide after strong factory data", True),
        ("Nasdaq climbs on soft inflation data", False),
        ("Nasdaq climbs after hot inflation data", True),
        ("Dow gains as jobless claims jump", True),
        ("Dow gains ahead of jobs report", False),
        ("Treasuries rally on weak jobs data", False),
        ("Sterling slips despite GDP", True),
        ("Stocks fall despite cheap oil as data looms", False),
        ("Gold jumps as war spreads", False),
        ("Oil and yen rise on Iran tensions", False),
        ("Stocks sink, oil surges after missile attack", False),
        ("Defence stocks soar as invasion begins", False),
        ("Wall Street gains as invasion begins", True),
        ("Nikkei climbs, shrugging off tariff threat", True),
        ("Coup fails to dent rally", True),
        ("Retailer's profit tops forecasts; shares drop", True),
        ("Retailer's shares drop after annual profit", False),
        ("Glut meets slowdown", False),
        ("Crude climbs even as glut meets slowdown", True),
        ("Hawkish minutes cannot slow inflows", True),
        ("Buy the dollar on a hawkish Fed", False),
        ("Rate cut is met by fund outflows", True),
        ("Investment jumps after crackdown", True),
        ("Crackdown hurts investment", False),
        ("Shares slip after durable goods data", False),
        ("Nikkei at a record high; retail sales slide", False),
        ("Core inflation rate jumps, but shares rise", True),
        ("Shares jump as data eases inflation fears", False),
        ("Dismal data saps stock rally", False),
        ("Euro slips despite a deal PMIs eyed", False),
        ("Rate hike may deter inflows", False),
        ("Outflows force more easing", False),
        ("Dow slips as a bank's loss overshadows factory data", True),
        ("Dow slips as factory data overshadows a merger", False),
        ("Dow slips as weak payrolls offset retail sales", False),
        ("Stocks ease ahead of payrolls despite strong retail sales", True),
        ("Stocks rise ahead of likely weak payrolls", False),
        ("Stocks will climb if the jobs data is poor", False),
        ("Milan shares advance; Libya worries linger", False),
        ("Shares advance; yen gains on Libya worries", False),
        ("Shares advance after a merger, poor data hurts dollar", False),
        ("Crude climbs, but trade worries cap gains", False),
        ("Crude futures climb as the war widens", False),
        ("Rouble strengthens as Ukraine tensions mount", True),
        ("Stocks rally on signs of progress in the trade war", False),
        ("Trade war wipes out stock gains", False),
        ("Shares rebound as data soothes inflation worries", False),
        ("Shares gain as CPI hits a ten-year high", True),
        ("Shares gain as unemployment rate hits a ten-year low", False),
        ("Shares slip as GDP is revised up", True),
        ("Shares gain after GDP grows less than expected", True),
        ("Shares gain after GDP shrinks less than feared", False),
        ("Shares rebound from selloff on strong payrolls", False),
        ("Chipmaker tumbles after record profit", True),
        ("Insurer's shares fall as profit barely rises", False),
        ("Selloff prompts rate cut", False),
        ("Shares jump as premier hints the war is nearly done", False),
        ("Shares rise as Brexit fears retreat", False),
        ("Shares rise on earnings; border conflict eyed", False),
        ("Shares end higher, but factory data weighs", False),
        ("Shares rise; jobless claims improve more than expected", False),
        ("Miner's stock dives, rival soars on strong earnings", False),
        ("Index Gains and Losses: Dow slips after strong payrolls", True),
        ("Shares climb, oil slides as the war enters its third week", True),
        ("Oil prices slip after strong factory data", True),
        ("Bitcoin price climbs as the war widens", True),
        ("Yuan strengthens as the trade war escalates", True),
        ("Dow at a record as weak payrolls calm the Fed, while banks drag the Nasdaq", True),
        ("Dow slips, Nasdaq gains after weak payrolls", False),
        ("Trade war puts stock market rally at risk", False),
        ("Hot CPI unnerves stock market bulls", False),
        ("Weak payrolls spark stock rally", True),
        ("Euro slips as debt worries outweigh factory data", True),
        ("Shares edge up, with gains capped by factory data", False),
        ("AUDUSD slips, unable to capitalize on upbeat PMI", True),
        ("Shares gain as data points to recession", True),
        ("Shares gain as PMI shows the slump easing", False),
        ("Shares fall after encouraging inflation data", True),
        ("Shares gain after disappointing inflation data", True),
        ("Shares gain after soft inflation data", False),
        ("Shares rally after a reprieve in the trade war", False),
        ("Shares soar after a surprise turn in the trade war", False),
        ("Shares climb amid the trade war", True),
        ("Shares climb as oil eases; Iran tensions linger", False),
        ("Shares climb on signs of de-escalation in the war", False),
        ("Shares could climb despite the war", False),
        ("Stocks, bonds fall after robust payrolls", True),
        ("Weak payrolls rattle stocks, bonds rally", False),
        ("Stocks rise on dismal payrolls; carmaker's shares soar after a merger", True),
        ("Dollar falls after strong GDP", True),
        ("Canadian dollar falls after strong US payrolls", False),
        ("Silver climbs on a mine closure, but GDP trims gains", False),
        ("Bonds slide on supply; PMI limits losses", False),
        ("Bonds slide on supply; PMI may limit losses", False),
        ("Silver sinks despite a far softer than expected U.K. factory gate CPI", True),
        ("Shares climb as truce hopes outweigh border tensions", True),
        ("Shares gain on positive broker notes amid the war", True),
        ("Shares can climb despite the war", False),
        ("Futures climb pre-market amid border tensions", True),
        ("Shares climb despite pre-CPI nerves", False),
        ("Crypto prices reach a record after dismal payrolls", True),
        ("Fed funds futures climb after dismal payrolls", False),
        ("Euro zone bonds fall on upbeat PMI", False),
        ("Oil climbs after poor payrolls", False),
        ("Manila sinks on poor GDP; Jakarta shares rise", False),
        ("Shares set to rise; poor GDP may weigh", False),
        ("Stocks end flat as a rise in oil offsets poor jobs data", False),
        ("GLOBAL MARKETS-Shares climb on dismal payrolls", True),
        ("EMERGING MARKETS-Shares climb on strong payrolls", False),
        ("Asia Stocks-Higher after dismal payrolls", True),
        ("Miner to invest $2 billion amid crackdown", False),
        ("Miner invests $2 billion despite crackdown", True),
        ("City boosts funding for litter crackdown", False),
        ("Where to invest despite the crackdown", False),
        ("Strategists see shares higher despite the war", False),
        ("Brewer is bullish on Peru despite unrest", False),
        ("Shares may open lower despite strong factory data", False),
        ("Shares slip as data signals a sputtering recovery", False),
        ("Shares climb as strong banks offset jobless data", True),
        ("Dollar climbs as hiring data defies slowdown fears", False),
        ("Why a rate hike won't deter buyers", False),
        ("Shares maintain gains after poor factory data", True),
        ("Shares climb before CPI despite recession fears", True),
        ("Shares rise as CPI does little to change the outlook", False),
        ("Central banks act to counter CPI; shares rise", False),
        ("Leading index falls as payrolls jump", False),
        ("Shares gain, but CPI worries make for a weekly loss", False),
        ("Outflows grow as president demands a rate cut", False),
        ("Dow snaps record rally as the border conflict widens", False),
        ("Border tensions test a fragile stock rally", False),
        ("Brewer's stock fell after an earnings beat. Is the post-earnings dip a gift?", True),
        ("Crude jumps despite Iran's threats", False),
        ("Tourism rises despite the border war", False),
        ("Rebel leader defies the blockade as oil prices soar", False),
        ("Stocks rally on word of an end to the war, even as Iran denies it", False),
        ("Shares, peso rally despite poor jobs data", True),
        ("Dow climbs as traders buy the dip after missile attack on Israel", True),
        ("Bourse climbs as crude soars on border tensions", False),
        ("Defence firms lift the DAX amid the war", False),
        ("Shares gain as border tensions push gold up", False),
        ("Shares climb as crude sinks amid border tensions", True),
        ("Shares climb amid Gulf turmoil and war", True),
        ("Nikkei tipped to climb after dismal payrolls", False),
        ("Shares rally after slower growth in consumer prices", False),
        ("Dow climbs a day after the weak payrolls rout", False),
        ("Buy these bank shares as rates rise?", False),
        ("Investors buy banks after a rate hike", True),
        ("Stocks rally as Ukraine war drags on", True),
        ("Shares climb even as Iran tensions linger", True),
        ("Brewer's earnings beat, but revenue lags; stock falls", False),
    ],
)
def test_a_conflict_is_a_warning_only_if_its_halves_are_at_odds(title, at_odds):
    [alert] = new_engine().feed(article(title=title))
    assert alert["detail"]["at_odds"] is at_odds
    assert alert["severity"] == ("warning" if at_odds else "info")


@pytest.mark.parametrize(
    ("title", "is_warning"),
    [
        ("Brewer is down 6% after a strong quarter", True),
        ("Brewer's chief steps down after a strong quarter", False),
        ("Brewer shuts down a plant despite record sales", False),
        ("Brewer drops lawsuit after record sales", False),
        ("Brewer's market share slips despite record deliveries", False),
        ("Is it time to buy the dip after Brewer's earnings beat?", False),
        ("Sugar slides after agency lifts its crop forecast", False),
        ("Stocks slide after the Fed raises its inflation outlook", False),
        ("Cider sales double although the beer market slumps", False),
        ("Brewer sets a profit record, but its stock tanks", True),
        ("Brewer's shares slip despite solid financials", True),
        ("Dow slumps as brewer raises its outlook", False),
        ("Dow slumps despite brewer's record profit", True),
        ("Brewer's shares slip as profit drops despite record sales", False),
        ("Brewer's shares slip on a revenue miss despite an earnings beat", True),
        ("Brewer's shares slip despite an in-line quarter", False),
        ("Brewer's shares slip despite reaffirmed guidance", False),
        ("Brewer misses Q3 forecasts as sales rise; shares drop", False),
        ("Brewer's stock is down 40% from its peak, but sales are growing", False),
    ],
)
def test_only_the_fall_of_a_company_is_at_odds_with_its_good_results(title, is_warning):
    severities = [alert["severity"] for alert in new_engine().feed(article(title=title))]
    assert ("warning" in severities) is is_warning


@pytest.mark.parametrize(
    ("title", "type"),
    [
        ("Stocks climb despite border attacks", "georisk_rally"),
        ("Bourses brush off Taiwan tensions", "georisk_rally"),
        ("Nifty inches up; Iran caps gains", None),
        ("Shares close slightly higher after dismal payrolls", "macro_price_divergence"),
        ("Dow climbs despite poor hiring", "macro_price_divergence"),
        ("Rand weaker, ignoring upbeat GDP", "macro_price_divergence"),
        ("Shares rise despite poor jobs data", "macro_price_divergence"),
        ("Bitcoin tops its old peak even as Iran rearms", "georisk_rally"),
        ("Brewer's shares slip despite higher revenue", "earnings_price_conflict"),
        ("Brewer's stock sinks as debts overshadow record sales", "earnings_price_conflict"),
        ("Brewer's net soars, but shares drop", "earnings_price_conflict"),
        ("Brewer raises its outlook; shares slip", "earnings_price_conflict"),
        ("Brewer slips 4% despite strong Q2", "earnings_price_conflict"),
        ("Dow climbs despite worries over the economy", "macro_price_divergence"),
        ("Nikkei rebounds, but growth fears lurk", None),
        ("Traders shrug off poor hiring", "macro_price_divergence"),
        ("Shares hold on to gains despite political uncertainty", "georisk_rally"),
        ("Brewer hikes its outlook, but shares drop", "earnings_price_conflict"),
        ("Brewer is down 6% after a strong Q2", "earnings_price_conflict"),
        ("Brewer's stock slips despite strong growth", "earnings_price_conflict"),
        ("Brewer falls as a weak outlook offsets its earnings beat", None),
        ("Brewer sinks 9% on costs despite a Q1 beat", "earnings_price_conflict"),
        ("Carmaker sold off despite record deliveries", "earnings_price_conflict"),
        ("Brewer beat on revenue, and fell anyway", "earnings_price_conflict"),
        ("Brewer raises its earnings outlook, but the stock drops", "earnings_price_conflict"),
        ("Brewer's shares jump despite a quarterly loss", "earnings_price_conflict"),
        ("Brewer cuts its outlook, but the stock rises", "earnings_price_conflict"),
        ("Brewer misses estimates, but shares rise", "earnings_price_conflict"),
        ("Dow climbs despite pandemic fears", "georisk_rally"),
        ("Stocks shrug off a government shutdown", "georisk_rally"),
        ("Brewer's shares jump as its quarterly loss narrows", None),
        ("Brewer's shares jump as profit falls less than feared", None),
        ("Brewer's shares drop on a quarterly loss", None),
        ("Drugmaker's shares jump despite coronavirus vaccine delays", None),
        ("Gold firms, shrugging off factory data", None),
        ("Brewer tops earnings estimates, stock plunges on weak guidance", None),
        ("Lender's Q1 profit falls 38 pct as stock gains slow", None),
        ("Brewer's output falls on a strike despite a Q1 beat", None),
        ("Brewer falls as a rival's shop opens", None),
        ("Shares slip as founder's stake sales top $1 billion", None),
        ("Brewer's stock slips as it lifts its capex forecast", None),
        ("New tariffs push shoppers to stock up", None),
        ("Brewer's revenue rises, net loss widens; shares drop", None),
        ("Brewer fails to raise its outlook; shares drop", None),
        ("Brewer's exports slip despite strong sales", None),
        ("Dow slips as earnings season picks up", None),
        ("Hiring is up, but inflation erodes gains", None),
        ("Nikkei falls on debt worries; carmaker rises after lifting its forecast", None),
        ("Shares slip on fears for growth; central bank ignores inflation", None),
        ("Shares climb despite a spate of deadly weekend border attacks", "georisk_rally"),
        ("Banks lift Dow as the economic rebound stalls", "macro_price_divergence"),
        ("Brewer crushes estimates; shares drop", "earnings_price_conflict"),
        ("Deal keeps the tariff but shares rally", "georisk_rally"),
        ("Brewer slips despite earnings in line with forecasts", None),
        ("ECB to hold rates even as inflation stalls, markets tumble", None),
        ("Gadget market booms despite the economic downturn", None),
        ("Brewer's shares climb despite lower revenue", None),
        ("Brewer's shares slip on lower revenue", None),
        ("Shares slip despite a merger", None),
        ("Cement market grows despite poor hiring", None),
        ("Shares close slightly lower after dismal payrolls", None),
        ("Stocks slide after border attacks", None),
        ("Crowds rally despite attacks", None),
        ("Bond markets shrug off Iran", None),
        ("Brewer's shares slip as sales come up short", None),
        ("Brewer's shares slip as it raises its expense forecast", None),
        ("Gunmaker's stock rises on a manufacturing contract win", None),
        ("Shares surge amid Iran war optimism", None),
        ("Stocks climb despite doubts on Iran peace deal", None),
        ("Stocks climb on talks despite Tehran's denial", None),
        ("Euro climbs despite border attacks", "georisk_rally"),
        ("Tech rallies despite border attacks", "georisk_rally"),
        ("New Zealand dollar climbs despite border attacks", "georisk_rally"),
        ("Corning slips 4% despite a strong Q2", "earnings_price_conflict"),
        ("Airline's shares climb as demand defies recession fears", None),
    ],
)
def test_looser_words_raise_one_warning_if_at_odds_and_otherwise_nothing(title, type):
    alerts = [(each["type"], each["severity"]) for each in new_engine().feed(article(title=title))]
    assert alerts == ([(type, "warning")] if type else [])


@pytest.mark.parametrize(
    ("title", "summary", "severities"),
    [
        # The title is judged alone.
        ("Shares rise on dismal jobs data", "Bank shares fell on Monday.", ["warning"]),
        ("CPI steady despite the drought", "Stocks rallied in Asia.", ["info"]),
        # So is each of the summary's first two sentences.
        ("Monday's trade", "U.S. stocks rose despite dismal jobs data.", ["warning"]),
        ("Monday's trade", "It rained. Acme Inc. shares fell despite record profit.", ["warning"]),
        ("Monday's trade", "It rained. It snowed. Stocks rose despite poor jobs data.", ["info"]),
        ("Monday's trade", "Stocks rose. The jobs data was weak.", ["info"]),
        ("Monday's trade", "Stocks rose in Asia.The jobs data was weak.", ["info"]),
        ("Stocks rise", "Few saw last month's dismal jobs data.", ["info"]),
        ("Stocks rise", "Despite dismal jobs data, the mood is good.", ["warning"]),
        # The sentence needs a market's move, and not the opposite of the title's.
        ("Shop report", "Prices fell in June despite a rise in CPI.", ["info"]),
        ("Factory activity shrinks", "The managers' index rose after poor PMI data.", ["info"]),
        ("Stocks slip", "Last week stocks rose despite dismal jobs data.", ["info"]),
        # With no word of contrast, the title must have one of the halves.
        ("Stocks end higher", "Stocks rose on Friday after dismal jobs data.", ["warning"]),
        ("A week in books", "Stocks rose on Friday after dismal jobs data.", ["info"]),
        ("Stocks end higher", "It rained. Stocks rose after dismal jobs data.", ["info"]),
        ("Acme's day", "Acme had a record profit, but its shares fell.", ["warning"]),
        ("Acme's day", "Acme had a record profit. But its shares fell.", ["warning"]),
        ("Acme's day", "Acme had a record profit. Its shares fell in May.", ["info"]),
        # Looser words always need one.
        ("Stocks end higher", "Stocks rose despite border attacks.", ["warning"]),
        ("Stocks end higher", "Stocks rose after poor hiring.", []),
        ("CPI day", "Stocks rallied despite poor hiring.", ["warning"]),
        # The title may give the reason for the move.
        ("Acme's profit falls", "Its shares fell despite a strong quarter.", ["info"]),
    ],
)
def test_what_is_at_odds_must_lie_in_the_title_or_in_one_sentence(title, summary, severities):
    alerts = new_engine().feed(article(title=title, rationale=summary))
    assert [alert["severity"] for alert in alerts] == severities


@pytest.mark.parametrize(("turn", "severity"), [("but", "warning"), ("and", "info")])
def test_news_far_from_a_move_needs_a_word_that_turns_against_it(turn, severity):
    aside = "on the beer that it brews in the north and sells to many inns across the land"
    [alert] = new_engine().feed(article(title=f"Acme has record profit {aside} {turn} shares fall"))
    assert alert["severity"] == severity


def test_a_warning_quotes_the_sentence_that_is_at_odds():
    summary = "Stocks climbed despite weak payrolls."
    [alert] = new_engine().feed(article(title="Gold rallies before CPI", rationale=summary))
    assert alert["detail"]["matched"] == {"macro_data": "payrolls", "rally": "stocks climbed"}


def test_a_rules_file_can_turn_the_looser_words_off():
    rules = {"narrative": {"patterns": {"georisk_rally": {"at_odds": {"also": False}}}}}
    assert patterns("Stocks climb despite border attacks", rules=rules) == []


def test_the_classifier_can_overrule_the_words_unless_a_rules_file_leaves_it_out():
    title = "Fund chief forecasts S&P 500 to rise next year, despite recession fears"
    table = {"macro_price_divergence": {"at_odds": {"least_probability": 0}}}
    assert patterns(title, rules={"narrative": {"patterns": table}}) == ["macro_price_divergence"]
    assert patterns(title) == []


def test_the_looser_words_must_be_two_concepts():
    table = {"at_odds": {"also": {"danger": "danger"}}}
    with pytest.raises(RulesError, match=r"at_odds\.also: expected two different concepts"):
        patterns("Calm", rules={"narrative": {"patterns": {"georisk_rally": table}}})


def test_a_slug_and_its_verb_are_quoted_as_written_and_matched_with_one_space():
    [alert] = new_engine().feed(article(title="Asia Stocks-Higher after dismal payrolls"))
    assert "'Stocks-Higher' goes against" in alert["reason"]
    assert alert["detail"]["matched"]["rally"] == "stocks higher"


def test_a_reason_quotes_the_comma_of_a_shared_move():
    [alert] = new_engine().feed(article(title="Stocks, bonds fall after robust payrolls"))
    assert "'stocks, bonds fall' goes against 'robust payrolls'" in alert["reason"]


def test_a_rules_file_can_add_to_the_rises_that_are_at_odds_with_danger():
    terms = {"terms": ["...", "melt up"]}
    rules = {"narrative": {"concepts": {"rally": terms, "stocks_rise": terms}}}
    [alert] = new_engine(rules).feed(article(title="Melt-up as the war widens"))
    assert alert["severity"] == "warning"


def test_a_pattern_with_no_test_of_odds_keeps_its_severity():
    rules = {"narrative": {"patterns": {"supply_demand_gap": {"at_odds": False}}}}
    [alert] = new_engine(rules).feed(article(title="Glut meets slowdown"))
    assert (alert["severity"], alert["detail"]["at_odds"]) == ("warning", True)


def test_explain_names_what_cancelled_or_negated_a_word():
    lines = explain([article(title="Dovish plan falls short; Fed rules out a rate hike")])
    assert "easing_drain: 'dovish' mentions easing; 'short' is cancelled by 'falls short'" in lines
    assert "tightening_inflow: 'rate hike' is negated by 'rules out'" in lines
    assert "macro_price_divergence: 'data' is in another sense beside 'privacy'" in explain(
        [article(title="Privacy row over data")]
    )
    assert "georisk_rally: no term of geopolitical_risk is in the text" in lines


def test_the_screen_turns_away_nothing_that_a_close_reading_finds():
    reader, draw = new_engine().runner("narrative").detector._reader, random.Random(1)
    pool = ", ".join(chain(*CORE.values(), *INFLECTED.values())).split(", ")
    pool += ["stocks", "hit", "record", "oil", "rise in", "demand", "weak", "no", "as", ";"]
    titles = [text.fold(" ".join(draw.choices(pool, k=6))) for _ in range(500)]
    screened = [reader.read(title, "", None)[1] for title in titles]
    assert 50 < sum(map(bool, screened)) < 450
    assert [list(each) for each in screened] == [
        reader.read(title, "", [].append)[1] for title in titles
    ]


def test_a_very_long_text_is_read_to_its_end():
    rationale = "no stocks 1 2 falls short profit " * 2_000 + ". Glut meets slowdown"
    assert "supply_demand_gap" in patterns("Long read", rationale)


@pytest.mark.skipif(not LABELLED.exists(), reason="../shared/data is absent")
def test_micro_f1_on_the_labelled_headlines_does_not_regress():
    right = wrong = 0
    for row in map(json.loads, LABELLED.read_text().splitlines()):
        found = set(patterns(row["title"], row.get("rationale", "")))
        labels = {label.lower() for label in row["patterns"]}
        right, wrong = right + len(found & labels), wrong + len(found ^ labels)
    assert 2 * right / (2 * right + wrong) >= 0.95
