import re
import tomllib
from pathlib import Path

import pytest

from crosswire.agents.engine import Engine
from crosswire.schemas.rules import RulesError
from tests.agents.narrative.support import article, new_engine, on, patterns, readings, run, types

PAGE = Path(__file__).parents[3] / "docs" / "narrative.md"


def rules(toml):
    return {"narrative": tomllib.loads(toml)}


def test_the_rules_on_the_docs_page_do_what_it_says():
    changes = tomllib.loads("\n".join(re.findall(r"```toml\n(.*?)```", PAGE.read_text(), re.S)))
    engine = new_engine(changes)
    sent = [
        "Carmaker cuts 900 jobs and doubles its buyback",
        "Carmaker rules out layoffs, and doubles its buyback",
        "Melt-up outlasts the war",
        "Crude and lithium steady",
    ]
    alerts = run([{"time": on(0), "title": title} for title in sent], engine)
    assert types(alerts) == ["layoffs_buyback", "georisk_rally"]
    assert "batteries" in engine.rows["narrative"].by_key


@pytest.mark.parametrize(
    ("term", "word"),
    [("exceed", "exceeds"), ("sanction", "sanctioned"), ("cancel", "cancelled"), ("tax", "taxes")],
)
def test_a_users_term_is_inflected(term, word):
    changes = rules(f'concepts.regulation.terms = ["{term}"]')
    assert patterns(f"{word}, funding", rules=changes) == ["policy_inv_tension"]


def test_every_word_list_can_be_taken_away():
    bare = rules("patterns = false\nconcepts = false\nsignals = false\nnegation = false")
    assert types(
        run([article(0, 50, "Glut meets slowdown"), article(1, 60)], new_engine(bare))
    ) == ["sharp_spike"]


def test_state_outlives_a_change_of_rules():
    engine = new_engine()
    run([*readings(60, 60, 60, 60), article(3, title="Glut meets slowdown")], engine)
    engine.change_rules(rules("patterns.supply_demand_gap = false\ntrends.persistent_matches = 7"))
    alerts = run([article(3, title="Glut meets slowdown", id="again"), article(4, 60)], engine)
    assert [(each["type"], each["status"]) for each in alerts] == [("high_persistence", "resolved")]


def test_the_idle_period_can_be_a_fraction_of_a_day():
    assert Engine(rules("idle_days = 0.5")).runner("narrative").detector.idle_seconds == 43_200


@pytest.mark.parametrize(
    ("toml", "fault"),
    [
        (
            'patterns.x = {first = "raly", second = "drain"}',
            'x.first: unknown concept "raly"; .*"rally"',
        ),
        ('patterns.x = {first = [], second = "drain"}', "x.first: expected a concept"),
        ('patterns.x = {first = "drain", second = "drain"}', "x: expected other concepts"),
        ('patterns.video_ready = {first = "rally", second = "drain"}', "a name of its own"),
        ('concepts.x.terms = ["{markets} up"]', 'x.terms: unknown list "markets"; .*"market"'),
        ('concepts.x.terms = ["up ..."]', "x.terms: expected words at both ends"),
        ('concepts.x.terms = [""]', "x.terms: expected words at both ends"),
        ('concepts.x.terms = ["?!"]', "x.terms: expected words, with"),
        ('concepts.x.terms = ["{market up"]', "x.terms: expected words, with"),
        ('concepts.x.terms = ["up | down"]', "x.terms: expected words, with"),
        (f'concepts.x.terms = ["{"a|b " * 20}"]', "x.terms: expected at most 10,000"),
        ('lists.x = ["{y}"]\nlists.y = ["{x}"]', "includes itself"),
        ('signals.flow = ["a ... b"]', "signals.flow: expected a word, a phrase"),
        ('topics.try_first = ["oyl"]', 'try_first: unknown topic "oyl"; .*"oil"'),
        ("days.kept = 30", r"days.kept: expected at least .*\(35\)"),
        ("gap.moderate_from = 7", "moderate_from: expected at most gap.strong_from"),
        ("idle_days = 0", "idle_days: expected"),
    ],
)
def test_senseless_rules_are_refused_by_setting(toml, fault):
    with pytest.raises(RulesError, match=fault):
        Engine(rules(toml))
