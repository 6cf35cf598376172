import re
from pathlib import Path

import pytest

from tests.agents.constraints.support import UNKNOWN_TOOLS
from tests.lint.support import JEST, VITEST

RULE_FILES = [
    *(".claude/rules/a.md", ".clinerules/a.md", ".cursor/rules/deep/a.mdc", ".cursorrules"),
    *(".github/copilot-instructions.md", ".github/instructions/a.instructions.md"),
    *(".junie/guidelines.md", ".roo/rules/a.md", ".windsurf/rules/a.md", "AGENTS.md"),
    *("AGENTS.override.md", "CLAUDE.local.md", "CLAUDE.md", "web/.clinerules", "web/agents.md"),
]


def test_a_conflict_is_an_error_with_both_places_and_the_advice(folder):
    folder.commit({"AGENTS.md": f"# Tests\n{JEST}"}, "2025-01-06")
    folder.commit({"AGENTS.md": f"# Tests\n{VITEST}{JEST}"}, "2025-09-01")
    result = folder.lint()
    lines = result.stdout.splitlines()
    assert result.exit_code == 1
    assert re.fullmatch(r"AGENTS.md:2: error CONS-005 temporal_evolution \[\w{8}\]", lines[0])
    assert lines[1:3] == [
        "  new       AGENTS.md:2 (2025-09-01): Use Vitest for unit tests",
        "  existing  AGENTS.md:3 (2025-01-06): Use Jest for unit tests",
    ]
    assert lines[4] == "  advice    supersede: keep the new rule and remove the existing one"
    assert "2 rules in 1 file: 1 conflict." in lines


def test_a_line_that_is_not_committed_is_the_newest(folder):
    folder.commit({"CLAUDE.md": JEST})
    folder.write({"CLAUDE.md": VITEST + JEST})
    (finding,) = folder.report()["findings"]
    assert (finding["new"]["line"], finding["new"]["date"]) == (1, None)
    assert finding["existing"]["date"] == "2025-01-06T12:00:00Z"
    assert finding["recommendation"]["preferred"] == "new"


def test_without_git_rules_are_undated(folder, monkeypatch):
    folder.commit({"AGENTS.md": JEST + VITEST})
    monkeypatch.setenv("PATH", "")
    (finding,) = folder.report()["findings"]
    assert (finding["type"], finding["existing"]["date"]) == ("scope_conflict", None)


def test_clean_files_and_potential_conflicts_pass(folder):
    assert folder.lint().exit_code == 0
    folder.write({"AGENTS.md": JEST + "".join(f"- {rule}\n" for rule in UNKNOWN_TOOLS)})
    result = folder.lint()
    assert result.exit_code == 0
    assert "warning CONS-005 potential_conflict" in result.stdout


@pytest.mark.parametrize("in_git", [False, True])
def test_agents_files_are_found_and_others_are_not(folder, in_git):
    others = ["README.md", "MY_AGENTS.md", "node_modules/a/AGENTS.md", "web/.venv/CLAUDE.md"]
    files = dict.fromkeys(RULE_FILES + others, JEST)
    if in_git:
        folder.commit(
            files | {".gitignore": "out/\n", "out/AGENTS.md": JEST, "old/AGENTS.md": JEST}
        )
        (folder.path / "old/AGENTS.md").unlink()
        assert folder.report("out")["files"] == ["out/AGENTS.md"]
    else:
        folder.write(files)
    assert folder.report()["files"] == RULE_FILES
    assert folder.report(".cursor/rules")["files"] == [".cursor/rules/deep/a.mdc"]


def test_a_named_file_is_read_and_holds_everywhere(folder):
    folder.write({"a/style.md": JEST, "b/notes.txt": VITEST})
    assert folder.pairs("a/style.md", "b/notes.txt") == [("a/style.md:1", "b/notes.txt:1")]


def test_a_link_is_not_read_twice(folder):
    folder.write({"CLAUDE.md": JEST})
    (folder.path / "AGENTS.md").symlink_to("CLAUDE.md")
    assert folder.report(".", "CLAUDE.md")["files"] == ["CLAUDE.md"]


def test_folders_globs_and_headings_are_scopes(folder):
    folder.write(
        {
            "web/AGENTS.md": JEST,
            "api/.cursor/rules/tests.mdc": VITEST,
            ".cursor/rules/a.mdc": "---\nglobs: *.ts\n---\n- Use tabs for indentation",
            ".cursor/rules/b.mdc": "---\nglobs: *.py\n---\n- Use spaces for indentation",
            "CLAUDE.md": "# Python\n- Use double quotes\n# TypeScript\n- Use single quotes",
        }
    )
    assert folder.pairs() == []
    folder.write({".github/copilot-instructions.md": VITEST})
    assert folder.pairs() == [(".github/copilot-instructions.md:1", "web/AGENTS.md:1")]


def test_no_conflict_is_hidden_by_the_cap_a_merge_or_auto_resolve(folder):
    folder.write({f"p{number}/AGENTS.md": JEST for number in range(12)})
    folder.write({"p0/CLAUDE.md": "- Always use Jest for unit tests"})
    folder.write({"rules.toml": "[constraints]\nauto_resolve = true\nmax_conflicts_per_batch = 1"})
    folder.commit({"AGENTS.md": ""}, "2020-01-06")
    folder.write({"AGENTS.md": VITEST})
    findings = folder.report("--rules", "rules.toml")["findings"]
    assert sorted(1 + len(each["existing"]["also_at"]) for each in findings) == [1, 12]


def test_a_doubtful_conflict_passes_and_names_the_words_that_set_its_rules_apart(folder):
    folder.write(
        {
            "AGENTS.md": "- Use npm for running scripts and other chores\n"
            "- Run `yarn` in `vendor/` to install bundled packages\n",
            "strict.toml": "[constraints.lint]\nown_word_points = 0",
        }
    )
    result = folder.lint()
    assert result.exit_code == 0
    assert "only one has 'npm, scripts, other, chores'" in result.stdout
    assert "only the other '`yarn`, `vendor/`, bundled, packages'" in result.stdout
    assert folder.lint("--rules", "strict.toml").exit_code == 1


def test_copies_of_a_rule_are_one_finding_with_every_place(folder):
    folder.write({"AGENTS.md": JEST + VITEST, "CLAUDE.md": JEST + VITEST})
    (finding,) = folder.report()["findings"]
    assert finding["new"]["also_at"] == [{"file": "CLAUDE.md", "line": 2}]


@pytest.mark.parametrize(
    "template",
    [
        "- {jest} <!-- crosswire-ignore -->\n- {vitest}",
        "- {jest}\n<!-- crosswire-ignore {id}: moving -->\n- {vitest}",
        "- {jest}\n  <!-- crosswire-ignore {id} -->\n- Other\n- {vitest}",
        "- <!-- crosswire-ignore: moving --> {jest}\n- {vitest}",
    ],
)
def test_a_comment_beside_a_rule_dismisses_its_pair(folder, template):
    folder.write({"AGENTS.md": JEST + VITEST})
    (finding,) = folder.report()["findings"]
    folder.write(
        {"AGENTS.md": template.format(id=finding["id"], jest=JEST[2:-1], vitest=VITEST[2:-1])}
    )
    report = folder.report()
    assert (report["findings"], report["dismissed"]) == ([], 1)


def test_a_committed_file_dismisses_that_pair_alone_wherever_it_moves(folder):
    folder.commit({"web/AGENTS.md": JEST + VITEST})
    (finding,) = folder.report()["findings"]
    folder.write({".crosswire-ignore": f"# Known\n\n{finding['id']} we are moving\n"})
    folder.write({"web/AGENTS.md": f"{VITEST}{JEST}- Never use Jest"})
    assert folder.pairs("web") == [("web/AGENTS.md:2", "web/AGENTS.md:3")]


def test_base_fails_only_on_conflicts_that_are_new(folder):
    folder.commit({"AGENTS.md": JEST + VITEST})
    folder.git("mv", "AGENTS.md", "CLAUDE.md")
    folder.commit({"CLAUDE.md": f"# Tests\n{VITEST}{JEST}- Use npm for packages\n"})
    result = folder.lint("--base", "HEAD~1")
    assert (result.exit_code, "1 already in the base commit" in result.stdout) == (0, True)
    folder.write({".cursorrules": "Use pnpm for packages"})
    assert folder.pairs("--base", "HEAD~1") == [("CLAUDE.md:4", ".cursorrules:1")]


def test_a_conflict_is_new_if_a_scope_widened_or_a_dismissal_went(folder):
    ignored = "- Use npm <!-- crosswire-ignore -->\n- Use pnpm\n"
    folder.commit({"a/AGENTS.md": JEST + ignored, "b/AGENTS.md": VITEST})
    folder.write({"a/AGENTS.md": f"{JEST}- Use npm\n- Use pnpm\n", "AGENTS.md": VITEST})
    assert len(folder.pairs("--base", "HEAD")) == 2


def test_users_text_cannot_forge_an_annotation_or_reach_the_terminal(folder):
    folder.write({"a,b:c.md": f"{JEST}- Use Vitest for unit tests. 5%0A::error::\x1b[2J"})
    annotation, _summary = folder.lint("--format", "github", "a,b:c.md").stdout.splitlines()
    assert annotation.startswith("::error file=a%2Cb%3Ac.md,line=2,endLine=2,title=CONS-005 ")
    assert "5%250A" in annotation
    assert "\x1b" not in annotation + folder.lint("a,b:c.md").stdout
    assert folder.report("a,b:c.md")["findings"][0]["new"]["text"].endswith("\x1b[2J")


def test_a_windows_file_reads_the_same(folder):
    text = f"---\nglobs: *.ts\n---\n# Don't\n- Use Jest\n# Do\n{JEST}"
    folder.write({"AGENTS.md": text})
    clean = folder.report()
    folder.write({"AGENTS.md": "\ufeff" + text.replace("\n", "\r\n")})
    assert folder.report() == clean
    assert len(clean["findings"]) == 1


def test_a_rule_over_the_limit_is_named_and_the_rest_are_checked(folder):
    folder.write({"AGENTS.md": f"- {'word ' * 500}\n{JEST}{VITEST}"})
    result = folder.lint()
    assert result.stderr.startswith("AGENTS.md:1: not checked: text: expected a rule of 1 to 2,000")
    assert "1 conflict, 1 rule not checked" in result.stdout


@pytest.mark.parametrize(
    ("files", "arguments", "message"),
    [
        ({}, ["absent.md"], "does not exist"),
        ({}, ["--base", "nowhere"], "--base: expected a commit"),
        ({}, ["--base=--help"], "--base: expected a commit"),
        ({"AGENTS.md": b"- a\n- caf\xe9"}, [], "AGENTS.md:2: expected UTF-8 text"),
        ({"AGENTS.md": JEST.encode("utf-16-le")}, [], "AGENTS.md: expected UTF-8 text"),
        ({"AGENTS.md": "x" * 1_000_001}, [], "AGENTS.md: expected at most 1,000,000 bytes"),
        (
            {"AGENTS.md": "- a <!-- crosswire-ignore 12ab -->"},
            [],
            "AGENTS.md:1: expected a finding",
        ),
        ({".crosswire-ignore": "\njest"}, [], ".crosswire-ignore:2: expected a finding's id"),
        ({"r.toml": "[constraints]\nauto = 1"}, ["--rules", "r.toml"], "auto_resolve"),
    ],
)
def test_what_cannot_be_checked_exits_with_2_and_the_cause(folder, files, arguments, message):
    folder.commit({"README.md": ""})
    folder.write(files)
    result = folder.lint(*arguments)
    assert (result.exit_code, result.stdout) == (2, "")
    assert message in result.stderr


def test_base_needs_a_repository(folder):
    assert "one git repository" in folder.lint("--base", "HEAD").stderr


def test_the_hook_runs_for_every_file_that_lint_reads():
    hook = (Path(__file__).parents[2] / ".pre-commit-hooks.yaml").read_text()
    pattern = re.compile(re.search(r"files: '(.*)'", hook)[1])
    names = [*RULE_FILES, ".crosswire-ignore", "docs/imported.md"]
    assert list(filter(pattern.search, [*names, "main.py"])) == names


@pytest.mark.parametrize("heading", ["Anti-patterns", "Don't"])
@pytest.mark.parametrize("item", ["Use enums", "Using enums", "Enums"])
def test_an_item_under_a_forbidding_heading_contradicts_a_rule_that_asks_for_it(
    folder, heading, item
):
    folder.write({"AGENTS.md": f"- Use enums\n\n## {heading}\n- {item}\n"})
    assert folder.pairs() == [("AGENTS.md:1", "AGENTS.md:4")]


def test_imports_are_followed_within_the_repository_and_keep_the_importers_scope(folder):
    folder.write(
        {
            "secret.md": VITEST,
            "repo/web/CLAUDE.md": f"{JEST}See @docs/a.md, @../../secret.md, `@b.md` and @nobody",
            "repo/web/docs/a.md": "@../CLAUDE.md @a.md @deep.md @link.md",
            "repo/web/docs/deep.md": VITEST,
            "repo/web/b.md": VITEST,
            "repo/api/AGENTS.md": JEST,
        }
    )
    (folder.path / "repo/web/docs/link.md").symlink_to(folder.path / "secret.md")
    assert folder.pairs("repo") == [("repo/web/CLAUDE.md:1", "repo/web/docs/deep.md:1")]


def test_base_follows_the_imports_that_the_commit_had(folder):
    folder.commit({"CLAUDE.md": f"{JEST}@a.md", "a.md": VITEST, "b.md": "- Never use Jest"})
    assert folder.pairs("--base", "HEAD") == []
    folder.write({"CLAUDE.md": f"{JEST}\n@a.md @b.md"})
    assert len(folder.pairs("--base", "HEAD")) == 1


def test_a_personal_file_is_read_though_git_ignores_it(folder):
    folder.commit({".gitignore": "*.local.md", "web/CLAUDE.md": JEST})
    folder.write({"web/CLAUDE.local.md": VITEST})
    assert folder.pairs() == [("web/CLAUDE.md:1", "web/CLAUDE.local.md:1")]


def test_only_an_agents_folder_of_rules_sets_its_files_apart(folder):
    wish, ban = "- Add load tests to check that all hot queues drain", "- Do not add load tests"
    folder.write({"house-rules/AGENTS.md": wish, "house-rules/CLAUDE.md": ban})
    assert len(folder.pairs()) == 1


def test_a_negated_glob_leaves_its_files_out(folder):
    folder.write(
        {
            ".windsurf/rules/a.md": f'---\nglobs: ["app/**", "!app/old/**"]\n---\n{VITEST}',
            ".cursor/rules/b.mdc": f"---\nglobs: app/old/**\n---\n{JEST}",
        }
    )
    assert folder.pairs() == []
    folder.write({"app/new/AGENTS.md": JEST})
    assert len(folder.pairs()) == 1


def test_json_is_read_with_its_keys_as_headings_even_if_it_is_not_quite_valid(folder):
    rules = '{ // ours\n"testRunner": "Vitest",\n"avoid": [\n"Use \\u0065nums",\n],}'
    folder.write({".cursorrules": rules, "AGENTS.md": f"{JEST}- Use enums"})
    assert folder.pairs() == [(".cursorrules:2", "AGENTS.md:1"), (".cursorrules:4", "AGENTS.md:2")]


def test_a_pair_that_is_copied_into_two_scopes_is_one_finding_with_every_place(folder):
    folder.write({"AGENTS.md": JEST + VITEST, "web/AGENTS.md": JEST + VITEST})
    assert folder.pairs() == [("AGENTS.md:1", "AGENTS.md:2")]
    assert "web/AGENTS.md:1" in folder.lint().stdout


def test_a_rule_that_is_copied_into_two_packages_is_one_finding(folder):
    folder.write({"AGENTS.md": JEST, "web/AGENTS.md": VITEST, "api/AGENTS.md": VITEST})
    assert len(folder.pairs()) == 1
    assert all(f"{name}/AGENTS.md:1" in folder.lint().stdout for name in ("web", "api"))


@pytest.mark.parametrize("other", [".cursor/rules/data.mdc", "web/.cursor/rules/data.mdc"])
@pytest.mark.parametrize(
    ("one", "two", "conflicts"),
    [
        (JEST, VITEST, 1),
        ("Use enums", "Avoid enums", 1),
        ("Keep lines under 80 characters", "Keep lines under 120 characters", 1),
        ("Use `zorp.load()` to read the settings of a job", "Never use `zorp.load()`", 1),
        ("Add progress notes to long replies", "Do not add progress notes", 1),
        ("Add short progress notes as you work on a long reply", "Do not add progress notes", 0),
        ("Use pnpm", "Run `npm install` first", 0),
    ],
)
def test_files_on_different_topics_conflict_only_on_strong_evidence(
    folder, other, one, two, conflicts
):
    folder.write({".cursor/rules/style.mdc": one, other: two})
    assert len(folder.pairs()) == conflicts
