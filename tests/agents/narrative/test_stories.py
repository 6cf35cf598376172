"""`breaking_story`, and the day's list."""

import json
import random
from datetime import date

import msgspec
import pytest

from crosswire.agents import KeyedState
from crosswire.agents.narrative.state import BREAKING, Breaking, NewHeadline
from crosswire.agents.narrative.stories import archive, ranking
from tests.agents.narrative.support import article, new_engine, on, only, run, types

TOPICS = ("travel", "markets", "other")


def ordinary(*days, size=20):
    """Days on which Acme is in a quarter of the headlines, and no other word recurs much."""
    sent = []
    for day in days:
        draw = random.Random(day)
        for n in range(size):
            words = " ".join(f"w{draw.randrange(3_000)}" for _ in range(5))
            sent.append(article(day, title=f"{'Acme ' * (n % 4 == 0)}{words}", topic=TOPICS[n % 3]))
    return sent


def about(phrase, day, count, start=0):
    return [
        article(day, title=f"Why {phrase} d{day}a{n} d{day}b{n} d{day}c{n}", topic=TOPICS[n % 3])
        | {"url": f"https://example.org/{n}", "source": "Example Wire"}
        for n in range(start, start + count)
    ]


def breaking(sent, engine=None):
    return only("breaking_story", run(sent, engine))


def story_rows(engine):
    rows = engine.rows["narrative"]
    rows.key = "#stories"
    return KeyedState(rows)


def listed(engine, day):
    lists = engine.runner("narrative").detector.stories(story_rows(engine))
    return lists.ranked(date.fromisoformat(on(day)))


def test_a_story_across_topics_is_raised_when_it_breaks_and_again_only_at_a_higher_severity():
    alerts = breaking(ordinary(*range(8)) + about("Zephyr Tours", 7, 30))
    assert [(a["severity"], a["detail"]["story"], a["detail"]["count"]) for a in alerts] == [
        ("info", "Zephyr Tours", 3),
        ("warning", "Zephyr Tours", 5),
        ("critical", "Zephyr Tours", 12),
    ]
    alert = alerts[-1]
    assert (alert["kind"], alert["key"], alert["detail"]["day"]) == (
        "escalation",
        "#stories",
        on(7),
    )
    assert alert["reason"].startswith(f"Zephyr Tours is in 12 headlines on {on(7)}, against none")
    assert len(alert["detail"]["headlines"]) == 5
    assert alert["detail"]["headlines"][0] == {
        "title": "Why Zephyr Tours d7a0 d7b0 d7c0",
        "url": "https://example.org/0",
        "source": "Example Wire",
    }


def test_a_story_that_runs_on_is_not_raised_again_until_it_has_gone_quiet():
    sent = ordinary(*range(28))
    for day, count in {28: 6, 29: 6, 30: 7, 31: 0, 32: 0, 33: 12}.items():
        sent += ordinary(day) + about("Zephyr", day, count)
    assert {alert["detail"]["day"] for alert in breaking(sent)} == {on(28), on(33)}


@pytest.mark.parametrize(
    ("first_day", "second_day", "later"),
    [
        (20, 25, []),
        (20, 60, [("critical", 26)]),
        (6, 8, []),
        (6, 60, [("warning", 9), ("critical", 12)]),
    ],
)
def test_a_running_story_breaks_anew_only_far_above_its_last_days(first_day, second_day, later):
    sent = ordinary(*range(29)) + about("Zephyr", 28, first_day)
    alerts = breaking(sent + ordinary(29) + about("Zephyr", 29, second_day))
    anew = [each for each in alerts if each["detail"]["day"] == on(29)]
    assert [(each["severity"], each["detail"]["count"]) for each in anew] == later


def test_a_new_turn_in_a_running_story_is_raised_once_under_the_name_of_that_story():
    sent = ordinary(*range(29)) + about("Zephyr", 28, 20) + ordinary(29) + about("Zephyr", 29, 12)
    alerts = breaking(sent + about("Zephyr is in insolvency", 29, 8, start=12))
    [detail] = [each["detail"] for each in alerts if each["detail"]["day"] == on(29)]
    assert (detail["story"], detail["related"], detail["count"]) == ("Zephyr", ["insolvency"], 15)


def test_a_small_turn_in_a_large_running_story_raises_nothing():
    sent = ordinary(*range(29)) + about("Zephyr", 28, 40) + ordinary(29) + about("Zephyr", 29, 35)
    alerts = breaking(sent + about("Zephyr is in insolvency", 29, 5, start=35))
    assert {each["detail"]["day"] for each in alerts} == {on(28)}


def test_a_word_that_is_new_to_a_large_running_story_is_one_info_that_shows_it():
    sent = ordinary(*range(29)) + about("Zephyr", 28, 20) + ordinary(29) + about("Zephyr", 29, 6)
    sent += about("Zephyr is in liquidation", 29, 2, 6) + about("Zephyr is in Quillby", 29, 3, 8)
    [alert] = [each for each in breaking(sent) if each["detail"]["day"] == on(29)]
    assert alert["severity"] == "info"
    assert alert["reason"].startswith("Zephyr (with liquidation) is in 8 headlines")
    assert "liquidation" in alert["detail"]["headlines"][0]["title"]


@pytest.mark.parametrize(
    ("title", "gravest"),
    [
        ("FA Cup: a{n} b{n} v Zephyr c{n} d{n} e{n}", "info"),
        ("Zephyr lead 2-1 in a{n} b{n} semi-final c{n} d{n}", "info"),
        ("a{n} b{n} c{n} Zephyr Ballot Results", "info"),
        ("Zephyr v Quill a{n} b{n} c{n}", "critical"),
        ("a{n} b{n} quits the Super League c{n}", "critical"),
        ("Zephyr a{n} b{n} c{n} d{n} e{n} - The Example Wire", "critical"),
    ],
)
def test_a_match_or_pages_from_a_template_are_only_info(title, gravest):
    sent = [article(7, title=title.format(n=n)) for n in range(20)]
    severities = [alert["severity"] for alert in breaking(ordinary(*range(8)) + sent)]
    assert (severities[-1], severities.count(gravest)) == (gravest, 1)


def test_a_match_ranks_below_a_story_that_is_nearly_as_large():
    engine = new_engine()
    run(ordinary(*range(8)) + about("FA Cup 2-1", 7, 7) + about("Zephyr", 7, 6, start=7), engine)
    assert [story["story"] for story in listed(engine, 7)][:2] == ["Zephyr", "FA Cup"]


def test_a_story_with_many_names_in_it_keeps_the_one_that_it_broke_under():
    engine, sent = new_engine(), ordinary(*range(5)) + about("Zephyr", 4, 15)
    for n in range(30):
        sent += about(f"Zephyr sues Quill{n}", 4, 3, start=15 + 3 * n)
    assert [each["detail"]["story"] for each in breaking(sent, engine)] == ["Zephyr"] * 3
    [story] = story_rows(engine).get(BREAKING)
    assert b"zephyr" in story.words


def test_a_running_story_has_the_same_alerts_live_and_restored():
    draw, sent = random.Random(0), ordinary(*range(5))
    for day in range(5, 12):
        turns = about("Zephyr", day, draw.randrange(15))
        turns += about(f"Zephyr in {draw.choice(('talk', 'court'))}", day, draw.randrange(9), 20)
        sent += draw.sample(today := ordinary(day) + turns, len(today))
    restored, alerts = new_engine(), []
    for each in sent:
        restored.rows["narrative"].drop_cached()
        alerts += breaking([each], restored)
    assert alerts == breaking(sent)
    assert len({each["detail"]["day"] for each in alerts}) > 1


def test_a_story_is_not_measured_against_its_own_first_days():
    engine = new_engine()
    run(ordinary(*range(20)) + about("Zephyr", 19, 20) + about("Zephyr", 20, 5), engine)
    assert listed(engine, 20)[0]["usual"] == 0


@pytest.mark.parametrize(
    ("phrase", "name"),
    [
        ("House of Quill fails", "House of Quill"),
        ("Q&Z wins", "Q&Z"),
        ("Rollo-Ryce stalls", "Rollo-Ryce"),
        ("Vantage One hacked", "Vantage One"),
        ("Société Zénith fined", "Société Zénith"),
        ("Zephyr's CEO quits", "Zephyr's"),
        ("Zephyr 900 grounded", "Zephyr 900"),
        ("Clause 42 expires", "Clause 42"),
        ("Zephyr 42% dearer", "Zephyr"),
        ("the lorry blockade", "lorry blockade"),
        ("O'Quill quits", "O'Quill"),
        ("the week's blockade", "blockade"),
        ("Order of the Quill meets", "Order of the Quill"),
        ("the rate cut", "rate cut"),
        ("the Target recall", "Target"),
    ],
)
def test_a_story_has_its_name_as_people_write_it(phrase, name):
    sent = ordinary(*range(5)) + about(f"{phrase},", 4, 8)
    for n, each in enumerate(sent[-8:]):
        each["title"] += f" extra{n} words{n} here{n}"
    assert {alert["detail"]["story"] for alert in breaking(sent)} == {name}


@pytest.mark.parametrize(
    "dressed", ["{title}", "{title} - Paper{n} Daily{n}", "UPDATE {n}-{title}", "Paper{n}: {title}"]
)
def test_one_item_syndicated_many_times_is_no_story(dressed):
    engine, title = new_engine(), "Zephyr Tours strands holidaymakers"
    copies = [
        article(7, title=dressed.format(title=title, n=n), topic=f"feed{n % 7}", id=n)
        for n in range(60)
    ]
    assert breaking(ordinary(*range(8)) + copies, engine) == []
    assert not any("Zephyr" in story["story"] for story in listed(engine, 7))


@pytest.mark.parametrize(("titles", "stories"), [(4, set()), (12, {"Zephyr"})])
def test_a_retitled_article_is_no_story_but_a_link_that_all_items_share_hides_none(titles, stories):
    sent = [each | {"url": "https://example.org/a"} for each in about("Zephyr", 7, titles)]
    assert {each["detail"]["story"] for each in breaking(ordinary(*range(8)) + sent)} == stories


def test_a_name_that_is_always_in_the_news_needs_far_more_than_usual():
    assert breaking(ordinary(*range(9)) + about("Acme", 8, 4)) == []
    [first, *_] = breaking(ordinary(*range(9)) + about("Acme", 8, 30))
    assert first["detail"]["story"] == "Acme"


@pytest.mark.parametrize(
    ("phrase", "first"),
    [
        ("Zephyr", [3]),
        ("lorry blockade", [4]),
        ("blockade of some lorries", [4]),
        ("blockade", [6]),
        ("Mexico", [6]),
        ("Road", []),
        ("concerns", []),
    ],
)
def test_a_common_word_or_a_broad_name_takes_more_than_a_name(phrase, first):
    alerts = breaking(ordinary(*range(5)) + about(phrase, 4, 6))
    assert [each["detail"]["count"] for each in alerts[:1]] == first


def test_in_title_case_a_word_that_earlier_days_wrote_in_lower_case_is_no_name():
    earlier = ordinary(*range(30))
    for each in earlier[-100:-20:20]:
        each["title"] += " blockade"
    for phrase, stories in ("Blockade", []), ("Zephyr", ["Zephyr"]):
        alerts = breaking(earlier + about(phrase, 29, 3))
        assert [each["detail"]["story"] for each in alerts] == stories


@pytest.mark.parametrize(
    ("phrases", "names"),
    [
        (["Concerns"] * 6, []),
        (["New Quillby"] * 3, ["New Quillby"]),
        (["First Quill"] * 3, ["First Quill"]),
        (["World Quill"] * 3, ["World Quill"]),
        (["Zephyr Fights", "Zephyr Fights", "Zephyr"], ["Zephyr"]),
    ],
)
def test_in_title_case_an_everyday_word_is_only_part_of_a_name_that_always_has_it(phrases, names):
    sent = [each for n, phrase in enumerate(phrases) for each in about(phrase, 4, 1, n)]
    assert [each["detail"]["story"] for each in breaking(ordinary(*range(5)) + sent)] == names


@pytest.mark.parametrize(
    ("phrases", "name"),
    [
        (["Harbour Board Chair Ada Quill"] * 4, "Ada Quill"),
        (["President Quill"] * 4, "Quill"),
        (["Zephyr Central Bank Cuts Rates"] * 4, "Zephyr Central Bank"),
        (["Villa-a-Quill"] * 4, "Villa-a-Quill"),
        (["7,500 Quill"] * 4, "Quill"),
        (["the march of No Quills"] * 2 + ["No Quills"] * 3, "No Quills"),
        (["Rate Cuts"] * 6, "Rate Cuts"),
        (["Quill Edge"] * 4, "Quill Edge"),
        (["Quillby New Year"] * 4, "Quillby"),
        (["Quillby New Guinea"] * 4, "Quillby New Guinea"),
        (
            ["Canada's Election", "Election in Canada", "Canadian", *["Election"] * 2],
            "Canada's Election",
        ),
        (["Canada's Election", *["Election"] * 5], "Election"),
        (["Mexico quotas", "quotas on Mexico"] * 2 + ["Mexico"] * 3, "Mexico quotas"),
    ],
)
def test_a_name_has_no_office_or_verb_and_a_vague_one_takes_a_second_word(phrases, name):
    engine = new_engine()
    sent = [each for n, phrase in enumerate(phrases) for each in about(f"{phrase},", 4, 1, n)]
    for n, each in enumerate(sent):
        each["title"] += f" e{n} f{n} g{n}"
    run(ordinary(*range(5)) + sent, engine)
    assert listed(engine, 4)[0]["story"] == name


def test_a_regular_name_and_a_verb_are_no_story():
    earlier = [each for day in range(9) for each in ordinary(day)]
    assert breaking(earlier + about("Acme Threatens", 8, 4)) == []


@pytest.mark.parametrize(
    "credit",
    [" | Zephyr Desk - Quill Wire", " - Zephyr Wire - Breaking News, Latest News and Clips"],
)
def test_a_credit_of_several_parts_is_no_story(credit):
    sent = about("it", 7, 12)
    for n, each in enumerate(sent):
        each["title"] += f" and{n} more{n} words{n} than{n} the{n} credit{n}{credit}"
    assert breaking(ordinary(*range(8)) + sent) == []


def test_a_capital_after_a_label_makes_no_name_of_an_everyday_word():
    sent = about("League: Struggling", 4, 4)
    for each in sent:
        each["title"] += " side"
    stories = [each["detail"]["story"] for each in breaking(ordinary(*range(5)) + sent)]
    assert "Struggling" not in stories


def test_a_common_word_with_no_second_word_is_a_story_from_six_headlines():
    earlier = [each for day in range(9) for each in ordinary(day) + about("blockade", day, 1)]
    assert breaking(earlier + about("blockade", 8, 4, start=1)) == []
    [alert] = breaking(earlier + about("blockade", 8, 5, start=1))
    assert (alert["severity"], alert["detail"]["count"]) == ("info", 6)


def test_a_name_keeps_a_first_word_that_is_otherwise_ignored():
    sent = [each | {"title": each["title"][len("Why ") :]} for each in about("Best Quill", 4, 3)]
    assert [a["detail"]["story"] for a in breaking(ordinary(*range(5)) + sent)] == ["Best Quill"]


def test_a_story_that_is_led_by_an_everyday_word_is_named_by_its_commonest_phrase():
    engine = new_engine()
    run(ordinary(*range(5)) + about("rate cut", 4, 4) + about("rate", 4, 6, start=4), engine)
    assert (listed(engine, 4)[0]["story"], listed(engine, 4)[0]["count"]) == ("rate cut", 10)


def test_a_name_is_possessive_only_if_earlier_days_write_it_so_too():
    earlier = [each for day in range(20) for each in ordinary(day) + about("Quill", day, day % 2)]
    alerts = breaking(earlier + about("Quill's", 20, 6))
    assert {each["detail"]["story"] for each in alerts} == {"Quill"}


@pytest.mark.parametrize(("earlier", "names"), [("flotilla", []), ("Flotilla", ["Flotilla"])])
def test_one_earlier_sentence_shows_whether_a_word_in_title_case_is_a_name(earlier, names):
    titled = [f"Why Flotilla {word} Xa{word} Xb{word}" for word in ("Foo", "Bar", "Baz")]
    sent = [
        article(0, title="Why Flotilla Xc Xd"),
        article(0, title=f"Harbour board counts the {earlier} twice"),
        *ordinary(*range(8)),
        *(article(7, title=title) for title in titled),
    ]
    assert [alert["detail"]["story"] for alert in breaking(sent)] == names


@pytest.mark.parametrize(
    ("title", "names"),
    [
        ("A{0} блокада b{0} c{0}", []),
        ("A{0} Зефир b{0} c{0}", ["Зефир"]),
        ("A{0} operación b{0} c{0}", []),
        ("A{0} Almería b{0} c{0}", ["Almería"]),
        ("flotilla a{0} b{0} c{0}", []),
        ("Why Zephyr A{0} B{0} C{0} - zephyr.com", ["Zephyr"]),
    ],
)
def test_a_word_in_lower_case_is_no_name_in_any_alphabet_or_place(title, names):
    sent = ordinary(*range(5)) + [article(4, title=title.format(n)) for n in range(3)]
    assert [alert["detail"]["story"] for alert in breaking(sent)] == names


def test_a_few_headlines_on_a_regular_name_are_a_story_only_with_more_in_common():
    earlier = [each for day in range(9) for each in ordinary(day) + about("Zephyr", day, day % 2)]
    assert breaking(earlier + about("Zephyr", 8, 3)) == []
    assert breaking(earlier + about("Zephyr in a recall", 8, 3)) != []


def test_headlines_in_runs_of_any_length_give_the_alerts_and_rows_of_one_at_a_time():
    sent = ordinary(*range(5)) + about("Zephyr", 4, 30) + ordinary(2, size=40) + ordinary(5, 6)
    singly, in_runs, draw = new_engine(), new_engine(), random.Random(0)
    expected, runner = breaking(sent, singly), in_runs.runner("narrative")
    rows, alerts = in_runs.rows["narrative"], []
    for each in sent:
        runner.process(runner.decode(json.dumps(each).encode()), rows)
    while events := runner.forwarded[: draw.randint(1, 40)]:
        del runner.forwarded[: len(events)]
        alerts += [alert for alert, _ in runner.process_forwarded(events, rows)]
    assert alerts == expected != []
    assert rows.by_key["#stories"] == singly.rows["narrative"].by_key["#stories"]


def test_backfilled_history_raises_no_alarm_in_a_new_topic_and_leaves_the_same_baselines():
    history = ordinary(*range(12)) + about("Zephyr", 11, 40)
    history.append(article(11, title="Shares tumble despite record profit", topic="other"))
    live = about("Borealis", 12, 40)
    engine, as_news = new_engine(), new_engine()
    assert {"breaking_story", "sharp_spike"} <= set(types(run(history, as_news)))
    alerts = run([each | {"backfill": True} for each in history], engine)
    assert [(a["type"], a["severity"]) for a in alerts] == [("earnings_price_conflict", "info")]
    alerts = run(live, engine)
    assert {each["detail"]["day"] for each in alerts} == {on(12)}
    assert only("breaking_story", alerts) == breaking(live, as_news) != []
    days, expected = (each.state("narrative", "other")["days"] for each in (engine, as_news))
    assert [day["intensity"] for day in days] == [day["intensity"] for day in expected]


def test_no_count_under_the_one_awaited_reaches_the_score():
    draw = random.Random(0)
    for _ in range(2_000):
        score, usual = 10 ** draw.uniform(0, 5), draw.choice((0, 10 ** draw.uniform(-2, 4)))
        count = ranking.needed_for(score, usual)
        assert count < 2 or ranking.surprise(count - 1, usual) < score
        assert ranking.surprise(count + 1, usual) >= score


def test_usual_counts_are_the_same_kept_up_day_by_day_and_counted_afresh():
    engine = new_engine()
    for day in range(40):
        run(ordinary(day, size=12 + day % 5 * 4), engine)
    vocabulary = engine.runner("narrative").detector.vocabulary
    days, kept_up = archive.Archive(story_rows(engine)), archive.Baseline(vocabulary, 28)
    for number in sorted(days.row_counts):
        afresh = archive.Baseline(vocabulary, 28)
        afresh.move_to(number, days)
        kept_up.move_to(number, days)
        assert kept_up.usual(b"acme", 0) == afresh.usual(b"acme", 0)
        kept_up.adopt(number, ranking.DayIndex(vocabulary, days.read(number)), days)
    assert 4 < afresh.usual(b"acme", 0) < 6


def test_a_story_and_a_held_headline_that_were_stored_with_fewer_fields_still_open():
    stored = msgspec.msgpack.encode([["Zephyr", [b"zephyr"], 1, 9, 9]])
    assert BREAKING.decode(stored) == [Breaking("Zephyr", [b"zephyr"], 1, 9, 9, [])]
    held = msgspec.json.decode(b'["NewHeadline","k",1,"i",9,["i","T","",""],"d"]', type=NewHeadline)
    assert (held.digest, held.is_backfill) == ("d", False)


def test_nothing_breaks_before_there_are_days_to_compare_with():
    engine = new_engine()
    assert breaking(ordinary(0, 1, 2) + about("Zephyr", 2, 9), engine) == []
    assert listed(engine, 2)[0]["story"] == "Zephyr"


def on_regular_names(day, size):
    """A day of a large feed, on which each of forty names is in a fortieth of the headlines."""
    draw = random.Random(day)
    return [
        article(day, title=f"Why Name{draw.randrange(40)} d{day}a{n} d{day}b{n}", topic="other")
        for n in range(size)
    ]


def warned_of(alerts, since):
    return {
        a["detail"]["story"] for a in alerts if a["severity"] != "info" and a["time"] > on(since)
    }


def test_the_few_old_items_that_a_large_feed_comes_with_are_no_measure_of_it():
    sent = ordinary(*range(10), size=3)
    for day in range(10, 16):
        sent += on_regular_names(day, 600)
    alerts = breaking(sent + about("Zephyr", 15, 20))
    assert "critical" not in {each["severity"] for each in alerts}
    assert len(alerts) < 20
    assert warned_of(alerts, since=11) == {"Zephyr"}


def test_the_regular_names_of_an_added_feed_are_usual_after_two_days():
    sent = ordinary(*range(28), size=60)
    for day in range(28, 32):
        sent += ordinary(day, size=60) + on_regular_names(day, 400)
    alerts = breaking(sent + about("Zephyr", 31, 20))
    assert "critical" not in {each["severity"] for each in alerts}
    assert warned_of(alerts, since=30) == {"Zephyr"}


def test_one_flood_of_headlines_does_not_make_strays_of_the_days_before_it():
    sent = ordinary(*range(8)) + ordinary(8, size=600) + ordinary(9) + about("Zephyr", 9, 12)
    assert breaking(sent)[-1]["detail"]["story"] == "Zephyr"


def test_a_story_that_dwarfs_its_feed_is_not_taken_for_an_added_feed():
    sent = ordinary(*range(28), size=10)
    for day, count in {28: 60, 29: 120, 30: 240}.items():
        sent += ordinary(day, size=10) + about("Zephyr", day, count)
    alerts = breaking(sent + ordinary(31, size=10) + about("Borealis", 31, 5))
    critical = [each["detail"]["day"] for each in alerts if each["severity"] == "critical"]
    assert critical == [on(28), on(29), on(30)]
    assert warned_of(alerts, since=31) == {"Borealis"}


def test_a_spike_is_not_critical_for_a_word_that_a_topics_few_first_articles_lack():
    trickle = [article(day, title=f"Note a{day}", topic="economy") for day in range(4)]
    today = [each for n in range(40) for each in about("it" if n % 2 else "Zephyr", 4, 1, n)]
    alerts = run(trickle + [each | {"topic": "economy"} for each in today])
    assert {each["severity"] for each in only("sharp_spike", alerts)} == {"info", "warning"}


def test_stories_can_be_turned_off():
    engine = new_engine({"narrative": {"stories": {"enabled": False}}})
    assert breaking(ordinary(*range(5)) + about("Zephyr", 4, 9), engine) == []
    assert engine.state("narrative", "#stories") is None


def test_the_list_ranks_stories_and_joins_the_names_of_one():
    engine = new_engine()
    merger = about("Zephyr woos Quill", 7, 6) + about("Quill", 7, 2, start=6)
    run(ordinary(*range(8)) + about("Borealis", 7, 4, start=10) + merger, engine)
    first, second = listed(engine, 7)[:2]
    assert (first["rank"], first["story"], first["count"]) == (1, "Quill", 8)
    assert "Zephyr" in first["related"]
    assert (second["rank"], second["story"], second["count"]) == (2, "Borealis", 4)


@pytest.mark.parametrize(
    ("titles", "names"),
    [
        (["Probe nears its landing", "Fish landing quotas agreed"], []),
        (["A Tricky Harvest for Growers", "Pensions Get Tricky for Savers"], []),
        (["Why the harbour hasn't reopened", "The rent hasn't moved"], []),
        (["Zephyr recalls its scooters", "Regulator fines Zephyr"], ["Zephyr"]),
        (["Zephyr Tours Halts Flights", "Lenders Weigh Zephyr Tours Rescue"], ["Zephyr Tours"]),
    ],
)
def test_two_headlines_are_listed_only_with_a_name_or_a_second_word_in_common(titles, names):
    engine = new_engine()
    run([article(0, title=title) for title in titles], engine)
    assert [each["story"] for each in listed(engine, 0)] == names


def test_a_short_list_is_the_start_of_a_longer_one():
    engine, sent = new_engine(), ordinary(*range(8)) + about("Zephyr", 7, 9)
    for n in range(20):
        sent += about(f"Other{n}", 7, 4, start=20 + 4 * n)
    run(sent + about("Zephyr sues Quill", 7, 3, start=9), engine)
    lists = engine.runner("narrative").detector.stories(story_rows(engine))
    [first] = lists.ranked(date.fromisoformat(on(7)), 1)
    assert first == listed(engine, 7)[0]
    assert "Quill" in first["related"]


def test_a_regular_name_that_fills_a_small_day_is_listed():
    engine = new_engine()
    run(ordinary(*range(8), size=100) + ordinary(8, size=8) + about("Acme", 8, 16), engine)
    [story] = listed(engine, 8)
    assert (story["story"], story["count"], story["usual"]) == ("Acme", 18, 6)


def test_a_name_ranks_above_a_common_word_that_has_as_many_headlines():
    engine = new_engine()
    run(ordinary(*range(8)) + about("blockade", 7, 4) + about("Zephyr", 7, 4, start=5), engine)
    assert [story["story"] for story in listed(engine, 7)][:2] == ["Zephyr", "blockade"]


def test_the_usual_count_is_that_of_the_name_that_the_story_is_given():
    engine = new_engine()
    earlier = [each for day in range(7) for each in ordinary(day) + about("Zephyr", day, 1)]
    today = about("Zephyr hires Quill", 7, 6) + about("Zephyr", 7, 1, start=6)
    run(earlier + today, engine)
    [story] = listed(engine, 7)
    assert (story["story"], story["count"], story["usual"]) == ("Zephyr", 7, 1)


def test_history_after_going_live_raises_nothing_and_gives_the_same_lists_and_later_alerts():
    history = ordinary(*range(20)) + about("Zephyr", 19, 9) + ordinary(*range(20, 40))
    live, later = ordinary(40, size=3), about("Borealis", 40, 5) + about("Acme", 40, 5, start=5)
    engine, in_order = new_engine(), new_engine()
    run(history + live, in_order)
    assert breaking(live + history, engine) == []
    assert listed(engine, 19) == listed(in_order, 19)
    after, expected = breaking(later, engine), breaking(later, in_order)
    assert [each["detail"] for each in after] == [each["detail"] for each in expected] != []


def test_the_rows_are_bounded_in_days_and_within_a_day(monkeypatch):
    monkeypatch.setattr(archive, "MOST_IN_A_DAY", 16)
    engine, sizes = new_engine({"narrative": {"stories": {"kept_headlines": 0}}}), []
    for day in range(45):
        run(ordinary(day, day - 100), engine)
        sizes.append(
            sum(n.startswith("headlines") for n in engine.rows["narrative"].by_key["#stories"])
        )
    assert sizes[30] == sizes[-1] == 29 * 2


def test_a_sampled_baseline_is_the_same_live_and_restored(monkeypatch):
    monkeypatch.setattr(archive, "_ROWS_SAMPLED", 2)
    sent = ordinary(0, 1, 2, 3, 5, size=45) + ordinary(4, size=45) + about("Acme", 5, 60)
    live, restored, alerts = new_engine(), new_engine(), []
    for each in sent:
        restored.rows["narrative"].drop_cached()
        alerts += (raised := live.feed(each))
        assert restored.feed(each) == raised
    assert only("breaking_story", alerts)


@pytest.mark.parametrize("seed", range(3))
def test_no_text_in_a_story_makes_the_detector_fail(seed):
    draw, engine = random.Random(seed), new_engine()
    odd = [
        "İstanbul",
        "ß",
        "삼성전자",
        "央行",
        "£5",
        "🙂",
        "&",
        "U.S.",
        "’s",
        "-",
        "|",
        "_",
        "\t",
        "ﬁ",
        "½",
    ]
    odd += ["of", "Turkish", "ÉCOLE", "\u0301", "x" * 300, " " * 500, "7", "{0}", "%s"]
    run(ordinary(*range(4), size=5), engine)
    for day in range(4, 14):
        words = draw.sample(odd, 5)
        for n in range(12):
            title = draw.choice((" ", "", "-")).join(draw.choices(words, k=3))
            engine.feed(article(day, title=f"{title} a{day}{n} b{day}{n} c{day}{n}"))
        assert all(story["story"] and story["headlines"] for story in listed(engine, day))


def test_a_topics_story_is_not_hidden_by_longer_words_that_hold_its_name():
    earlier = [
        article(day, title=f"merger {day}x{n} {day}y{n}", topic="deals")
        for day in range(8)
        for n in range(4)
    ]
    today = [each | {"topic": "deals"} for each in about("GE", 8, 4) + about("it", 8, 16, 4)]
    assert only("sharp_spike", run(earlier + today))[-1]["detail"]["story"] == "GE"
