"""Markdown in, rules out."""

from functools import cache
from random import Random

import pytest

from crosswire.lint.headings import Headings, Section, apart
from crosswire.lint.passages import passages
from crosswire.lint.scopes import scope_of, split_front_matter
from tests.agents.constraints.support import engine


@cache
def headings():
    return Headings(engine().runner("constraints").detector.rules.lint)


def found(markdown):
    return passages(split_front_matter(markdown)[1], Section({}), headings())


def read(markdown):
    return [headings().statement(each.text, each.section)[0] for each in found(markdown)]


@pytest.mark.parametrize(
    ("markdown", "rules"),
    [
        (
            "# Style\n1. Use **tabs**\n2. [ ] See [docs](https://example.com)",
            ["Use tabs", "See docs"],
        ),
        ("```\nUse npm\n```\n\n    Use yarn\n\n<pre>\nUse bun\n</pre>\n\n<!-- Use pnpm -->", []),
        ("- Use ~~npm~~ `pnpm`", ["Use `pnpm`"]),
        ("- Never use <div> for buttons", ["Never use <div> for buttons"]),
        ("- Prefer named exports\n  Over defaults", ["Prefer named exports Over defaults"]),
        ("For new code we always use\nTypeScript.", ["For new code we always use TypeScript."]),
        ("Use Jest\nUse tabs\n• Small commits", ["Use Jest", "Use tabs", "Small commits"]),
        ("    - Use Jest\n    - Use tabs", ["Use Jest", "Use tabs"]),
        ("<rules>\n- Use Jest\n</rules>", ["Use Jest"]),
        ("> [!NOTE]\n> Use Jest", ["Use Jest"]),
        ("## Never use var\n- Use let", ["Never use var", "Use let"]),
        ("| Tool | Note |\n|-|-|\n| Jest | Use it for tests |", ["Use it for tests"]),
        ("| Use | Instead of |\n|-|-|\n| pnpm | npm |", ["Use pnpm", "Avoid npm"]),
        ("- ❌ Use var\n- ✅ Use const", ["Don't use var", "Use const"]),
        ("Never:\n- Use var\n\nUse const", ["Don't use var", "Use const"]),
        ("Never:\nUse var\n\nUse const", ["Don't use var", "Use const"]),
        ("- Use const\nNever:\n- Use var", ["Use const", "Don't use var"]),
        ("**Avoid**\n- enums\n<!-- why -->\n- classes", ["Avoid enums", "Avoid classes"]),
        ("- Avoid:\n  - enums\n- Use const", ["Avoid enums", "Use const"]),
        ("Reject:\n- enums", ["Avoid enums"]),
        ("Always use:\n- pnpm", ["Use pnpm"]),
        ("## Don't\n- Use `any`\n- Never use var", ["Don't use `any`", "Never use var"]),
        ("## Avoid\n- Moment\n  - Use date-fns", ["Avoid Moment", "Use date-fns"]),
        ("## Avoid\n- Use date-fns instead", ["Use date-fns instead"]),
        ("## Avoid\n### Types\n- enums\n## Tools\n- Use Jest", ["Avoid enums", "Use Jest"]),
        ("## Things to avoid in tests\n- Mock the clock.", ["Don't mock the clock in tests"]),
        ("In tests, never:\n- Mock the clock", ["Don't mock the clock in tests"]),
    ],
)
def test_markdown_reads_as_these_rules(markdown, rules):
    assert read(markdown) == rules


@pytest.mark.parametrize(
    "title",
    [
        *("Don't", "DON’TS", "Do NOT", "Avoid", "🚫 Never do this", "What not to do", "3. Avoid"),
        *(
            "Things to Avoid",
            "Banned imports",
            "Security Don'ts",
            "Never use",
            "React anti-patterns",
        ),
        *("Deprecated / Forbidden", "Common mistakes to avoid", "You must not", "❌ Bad"),
    ],
)
def test_a_heading_forbids_its_items(title):
    assert read(f"## {title}\n- Use var") == ["Don't use var"]


@pytest.mark.parametrize(
    "title",
    [
        *("Do's and Don'ts", "Do / Don't", "Patterns & Anti-patterns", "Avoid global state"),
        "Hook patterns and anti-patterns",
        *("Notes", "Not found pages", "Why eval is forbidden", "When not to use Redux", "Do"),
    ],
)
def test_a_heading_leaves_its_items_alone(title):
    assert read(f"## {title}\n- Use var")[-1] == "Use var"


def test_items_under_anti_patterns_are_anti_patterns():
    first, second = found("# Anti-patterns\n- enums\n# Avoid\n- classes")
    assert headings().statement(first.text, first.section) == ("Avoid enums", True)
    assert headings().statement(second.text, second.section) == ("Avoid classes", False)


def test_a_rule_records_its_line_numbers():
    markdown = (
        "---\nglobs: *.ts\n---\n# A\n\n- one\n  more\n\nUse two\nUse three\n\n<x>\nUse four\n</x>"
    )
    lines = [(each.line, each.last_line) for each in found(markdown)]
    assert lines == [(6, 7), (9, 9), (10, 10), (13, 13)]


@pytest.mark.parametrize(
    ("one", "other", "is_apart"),
    [
        ("Python", "TypeScript style", True),
        ("Backend", "Front-end", True),
        ("Go", "Rust", True),
        ("`apps/web/`", "`apps/api`", True),
        ("`apps/`", "`apps/api`", False),
        ("React", "JavaScript", False),
        ("Python", "Frontend", False),
        ("Before you go", "Rust", False),
        ("Python and Rust", "Rust", False),
    ],
)
def test_headings_that_name_different_things_keep_rules_apart(one, other, is_apart):
    first, second = found(f"# {one}\n## Style\n- Use tabs\n# {other}\n- Use spaces")
    assert apart(first.section.areas, second.section.areas) == is_apart


@pytest.mark.parametrize(
    ("front_matter", "scope"),
    [
        ("description: Use tabs\nglobs:", "web/"),
        ("globs: *.ts,src/**/*.js", "web/**/*.ts,web/src/**/*.js"),
        ('globs: ["*.{ts,tsx}", "./a/*"] # why', "web/**/*.{ts,tsx},web/a/*"),
        ("globs: app/[id]/*.ts, !*.md", "web/app/[id]/*.ts,!web/**/*.md"),
        ("paths:\n  - 'a/**'\n  - b/**\nother: c", "web/a/**,web/b/**"),
        ("applyTo: '**/*.py, **/*.pyi'", "web/**/*.py,web/**/*.pyi"),
        ("applyTo: '**'", "web/"),
        ("globs: *.ts\nalwaysApply: true", "web/"),
    ],
)
def test_front_matter_narrows_the_scope(front_matter, scope):
    settings, _ = split_front_matter(f"---\n{front_matter}\n---\n- Use Jest")
    assert scope_of("web/", settings) == scope


def test_rules_between_two_lines_of_dashes_are_not_front_matter():
    assert read("---\n- Use Jest\n\n---\n- Use tabs") == ["Use Jest", "Use tabs"]
    assert "Testing: use Jest" in read("---\n\nTesting: use Jest\n\n---\n")


def test_any_markdown_is_read_and_its_rules_lie_within_it():
    pieces = [
        *("\n", "\n\n", "- ", "  ", "1. ", "> ", "# ", "|", "|-|-|\n", "`", "```", "**", "~~", ":"),
        *(
            "<!--",
            "-->",
            "<a>",
            "</a>",
            "---",
            "===",
            "Use x",
            "Avoid",
            "❌",
            "[a](b\n)",
            "\\",
            "&#10;",
        ),
    ]
    chance = Random(1)
    for _ in range(1500):
        markdown = "".join(chance.choices(pieces, k=chance.randint(1, 25)))
        for each in found(markdown):
            headings().statement(each.text, each.section)
            assert 1 <= each.line <= each.last_line <= markdown.count("\n") + 1, markdown
