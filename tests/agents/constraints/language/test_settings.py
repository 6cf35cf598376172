import re
import tomllib

import pytest

from crosswire.schemas.rules import RulesError
from tests.agents.constraints.language.support import kind, make_language
from tests.support import REPOSITORY

DAYJS = "Use dayjs for date operations"


@pytest.fixture(scope="module")
def documented():
    page = (REPOSITORY / "docs/reference/constraint-matching.md").read_text(encoding="utf-8")
    example = re.search(r"```toml\n(.*?)```", page, re.DOTALL)[1]
    return make_language(tomllib.loads(example)["constraints"]["language"])


@pytest.mark.parametrize(
    ("first", "second", "before", "after"),
    [
        (DAYJS, "Use Tempo for date operations", "potential", "rival"),
        (DAYJS, "Use @formkit/tempo for dates", "potential", "rival"),
        ("Use Ledgerly for billing", "Use Paybird for invoices", "none", "rival"),
        ("Use Ledgerly for billing", "Use Taxo for billing", "potential", "none"),
        ("Use Ledgerly", "Never use LDG", "none", "direct"),
        ("Keep flags in the database", "Flags are read from YAML", "none", "rival"),
        ("Use PostgreSQL", "Use MySQL", "rival", "none"),
    ],
)
def test_the_documented_changes_take_effect(documented, first, second, before, after):
    assert (kind(first, second), kind(first, second, documented)) == (before, after)


def test_a_name_that_is_listed_as_uninflected_is_no_form_of_a_verb():
    language = make_language({"words": {"uninflected": ["...", "Linte"]}})
    assert language.terms("Linte") != language.terms("lint")
    assert language.terms("Stripe") != language.terms("strip")
    assert make_language({}).terms("Linte") == language.terms("lint")


def test_a_higher_similarity_threshold_leaves_a_special_case_for_review():
    pair = "Avoid enums", "Use const enums"
    assert (kind(*pair), kind(*pair, make_language(similarity=0.95))) == ("direct", "potential")


def test_a_higher_overlap_threshold_makes_a_narrower_rival_an_exception():
    pair = "Use Jest for testing", "Use Vitest for unit tests"
    assert (kind(*pair), kind(*pair, make_language(overlap=0.9))) == ("rival", "conditional")


@pytest.mark.parametrize(
    ("changes", "fault"),
    [
        (
            {"rivals": {"bundling": {"options": ["farm"]}}},
            r'bundling.options: expected two.*"\.\.\."',
        ),
        ({"rivals": {"bundling": {"options": ["...", ""]}}}, "bundling.options: expected a name"),
        ({"rivals": {"bundling": {"option": ["farm"]}}}, 'the nearest is "options"'),
        ({"stances": {"log_format": {"answers": ["json"]}}}, "log_format.answers: expected two"),
        ({"grammar": {"nevr": ["nope"]}}, 'the nearest is "never"'),
    ],
)
def test_tables_that_make_no_sense_are_refused(changes, fault):
    with pytest.raises(RulesError, match=fault):
        make_language(changes)
