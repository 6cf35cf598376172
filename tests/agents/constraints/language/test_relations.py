import pytest

from crosswire.agents.constraints.language.words import dice
from tests.agents.constraints.language.support import (
    CONFLICTS,
    example_pairs,
    kind,
    relation,
    shipped,
)

USE, AVOID = "Use Zorp for billing", "Don't use Zorp for billing"


@pytest.mark.parametrize(("expected", "first", "second"), list(example_pairs()))
def test_a_pair_has_its_relation_in_either_order(expected, first, second):
    found = kind(first, second)
    assert found in (CONFLICTS if expected == "conflict" else [expected])
    assert kind(second, first) == found


def test_a_relation_names_what_matched_and_gives_its_figures():
    rivals = relation("Use dayjs for date operations", "Use date-fns for date operations")
    assert rivals.words == "dayjs and date-fns are rivals for date operations"
    assert (rivals.subject_similarity, rivals.context_overlap) == (0.0, 1.0)
    direct = relation(USE, AVOID)
    assert direct.words == "one rule asks for Zorp and the other forbids it"
    assert (direct.subject_similarity, direct.context_overlap) == (1.0, 1.0)


@pytest.mark.parametrize(
    ("first", "second", "expected"),
    [
        ("", "", "direct"),
        ("**/*", "", "direct"),
        ("legacy admin pages", "The Legacy Admin page", "direct"),
        ("legacy admin pages", "new pages", None),
        ("legacy admin pages", "admin pages", "conditional"),
        ("legacy admin pages", "", "conditional"),
        ("packages/web/", "./packages/web/**", "direct"),
        ("packages/web/", "packages/api/", None),
        ("packages/web/", "packages/webhooks/", None),
        ("packages/web/", "packages/", "conditional"),
        ("packages/web/", "**/*.ts", "direct"),
        ("**/*.ts,**/*.tsx", "**/*.{ts,tsx}", "direct"),
        ("**/*.ts, **/*.tsx", "**/*.py", None),
        ("**/*.ts,**/*.tsx", "**/*.tsx", "conditional"),
        ("src/**/*.test.ts", "**/*.ts", "conditional"),
        ("src/**/*.ts", "docs/**/*.ts", None),
        ("frontend", "frontend/", "direct"),
        ("app/[id]/", "app/[id]/", "direct"),
    ],
)
def test_scopes_decide_whether_rules_meet(first, second, expected):
    language = shipped()
    for one, other in (first, second), (second, first):
        found = language.compare(language.parse(USE, one), language.parse(AVOID, other))
        assert (found and found.kind) == expected


def test_one_rule_in_two_scopes_is_not_a_duplicate():
    language = shipped()
    assert language.compare(language.parse(USE, "web/"), language.parse(USE)) is None
    assert (
        language.compare(language.parse(USE, "web/"), language.parse(USE, "web/")).kind
        == "duplicate"
    )


@pytest.mark.parametrize(
    ("second", "line"),
    [
        (
            AVOID,
            "direct: one rule asks for Zorp and the other forbids it "
            "(similarity 1.00, overlap 1.00)",
        ),
        ("Don't use Zorp for search", "'Zorp' is forbidden for 'search', which is another matter"),
        ("Keep commits small", "they have no subject in common"),
    ],
)
def test_a_comparison_says_why(second, line):
    language, lines = shipped(), []
    language.compare(language.parse(USE), language.parse(second), lines.append)
    assert line in lines


def test_listed_rivals_are_not_also_said_to_go_together():
    language, lines = shipped(), []
    rules = map(language.parse, ["Use Jest for tests", "Use Vitest for tests"])
    language.compare(*rules, lines.append)
    assert lines == [
        "rival: Jest and Vitest are rivals for javascript tests (similarity 0.00, overlap 1.00)"
    ]


@pytest.mark.parametrize(
    ("first", "second", "expected"),
    [
        ("Configuring the databases", "configure DB", 1.0),
        ("Never use Postgres", "Avoid PostgreSQL", 1.0),
        ("deploy service", "deploy website", 0.5),
        ("deploy service", "review budget", 0.0),
    ],
)
def test_similarity_is_the_share_of_stems_and_aliases(first, second, expected):
    assert dice(shipped().terms(first), shipped().terms(second)) == expected
