"""Which pairs of lines fail a check. A file's author has to agree with an error."""

import pytest

from crosswire.agents.constraints.language import Judge
from crosswire.schemas.refusal import Refusal
from tests.lint.support import findings, reader


def kinds(*markdowns):
    return [kind for _, _, kind in findings([("", markdown) for markdown in markdowns])]


@pytest.mark.parametrize(
    ("one", "other"),
    [
        ("Use the `--trace` flag when a job hangs", "Never pass `--trace`"),
        ("Run `zorp check --fix` before a release", "Never run `zorp check`"),
        ("Don't push with `--force`", "Always run `git push --force`"),
        (
            "Never edit `schema.lock` by hand; regenerate it",
            "Update `schema.lock` when you need to",
        ),
        ("Do not tag releases unless you are asked", "Tag releases after each merge"),
        ("Require a review for all patches", "Patches can be merged without a review"),
        (
            "Always seed the database before starting the app",
            "Seed the database after starting the app",
        ),
        ("Each patch should be small", "Prefer large patches"),
        (
            "Prefer extending the plugin over changing the core",
            "Prefer changing the core over extending the plugin",
        ),
        ("Use `t()` for all labels", "Don't wrap labels in `t()`"),
        ("Do not add decoration (shadows, gradients, icons)", "Add gradients to every card"),
        ("Mocha is the runner; never import `sinon`", "Stub timers with `sinon`"),
        ("Test runner: Vitest", "Write tests with Jest"),
        ("Run `uv run pyright` before you commit", "Use mypy"),
        ("Max ~150 lines per class", "Classes can have up to 400 lines"),
        ("Avoid npm", "Run `npm ci` first"),
        ("Keep lines under 80 characters", "The maximum line length is 120"),
        ("Avoid enums", "Use enums for states"),
        ("Billing runs via `zorp.pay()`", "Never call `zorp.pay()`"),
        ("Uses Zorp authentication", "Don't use Zorp"),
        ("Clients: generated from the schema using Zorp", "We don't use Zorp"),
        ("Or set `ZORP_KEY` on the runner", "Never set `ZORP_KEY` on the runner"),
        ("Use Zorp", "This project does not use Zorp"),
        ("Use Zorp", "Zorp is no longer used"),
        ("Use enums", "Enums: not allowed"),
        ("Produce no summary tables", "Produce summary tables"),
        ("Use the request queue", "Bypass the request queue"),
        ("Start with `PLAN.md`", "Do not read `PLAN.md`"),
        ("To check the docs: `make docs`", "Never run `make docs`"),
        ("When a schema changes, additionally run: `make gen`", "Never run `make gen`"),
        ("Before a release run `make docs`", "Never run `make docs`"),
        ("Seed with `python tools/seed.py --all`", "Never use `tools/seed.py`"),
        ("Keep editor settings outside the repository", "Keep editor settings in the repository"),
        ("Never use `getenv` outside `app/config.py`", "Use `getenv` in views"),
        ("Never add banners, badges or similar", "Add banners"),
        ("Use short or simple names", "Don't use short names"),
        ("Shared probes live under `ops/`", "Shared probes belong in `lib/`"),
        ("Probes live at `~/ops/` and are committed", "Probes live in `lib/`"),
        ("Probes live in `ops/` and follow the template", "Probes live in `lib/`"),
        ("Probes: place in `ops/`", "Put probes in `lib/`"),
        ("Write tests for new code", "New code doesn't need tests"),
        ("Don't ignore flaky builds", "It's OK to ignore flaky builds"),
        ("Stay away from `zorp`, it is slow on CI", "Prefer `zorp` to time a query"),
        ("Keep tokens out of URLs", "Put tokens in URLs"),
        ("Leave `rel=me` off links", "Add `rel=me` to links"),
        ("Never run `zorp build`", "Check your work by running `zorp build`"),
        ("Update `NEWS.md`: add a line", "Do not touch `NEWS.md`"),
        ("Add/update smoke tests", "Do not add smoke tests"),
        ("Zorp loads it already, so don't use `envy`", "Load settings with `envy`"),
        ("Use blipper to record traces", "We don't use blipper here"),
        ("Use Playwright for screenshots", "Take screenshots with Puppeteer"),
        ("Keep imports at the top of the file", "Put imports in functions"),
        ("Never store tokens in MMKV", "Use MMKV for tokens"),
        ("Never frob the `cache` table", "Frob the `cache` table nightly"),
        ("Use `nap()` to wait", "`nap()` is off limits"),
        ("`zorp.lock` is generated. Never edit it.", "Edit `zorp.lock` to add a package"),
        ("Set `cache: true`", "Always use `cache: false`"),
        ("Never mark fields as `frozen`", "Use `frozen` for fields that are set once"),
        ("Swallow errors in hooks", "Don't crash workers or swallow errors"),
        ("Never use `--yolo`", "Jobs can hang. Pass `--yolo` only if the queue is empty."),
        ("Prefer path aliases", "Use relative imports"),
        ("Avoid `zorp_find`, which may time out", "Look up jobs with `zorp_find`"),
        ("Write smoke tests for plugins", "A plugin does not require smoke tests"),
        ("Prefer old buckets over new ones", "Prefer new buckets over old ones"),
        ("Run all checks: `zorp check`", "`zorp check` is slow, so never run it"),
        ("Don't use `--loud` by default", "Always pass `--loud` to the runner"),
        ("Stub all remote services: mail, maps", "Don't stub remote services"),
        ("Do not use `nap`, `doze` or `snore`", "Call `doze` once at startup"),
        ("Put retries in jobs, not in views", "Put retries in views"),
        ("Put retries in views", "Keep retries in jobs, never directly in views"),
        ("Use `zorp` for traces", "`zorp` is banned here"),
        ("Use `zorp` for traces", "We have dropped `zorp`"),
        ("Enable query tracing", "Turn query tracing off"),
        ("Use `zorp` for traces", "`zorp` is not to be used"),
        ("Use emoji in titles", "Keep titles free of emoji"),
        ("Use emoji in titles", "Emoji must not appear in titles"),
        ("Use emoji in titles", "Emoji must stay out of titles"),
        ("Max 3 retries per job", "Max 9 retries per job"),
        ("Test runner: Jest", "Test runner: Vitest"),
        ("Line length: 100", "Line length: 80"),
        ("Squash commits before merging", "Preserve the full commit history on merge"),
        ("Specs use Mocha", "Write specs with Jest"),
        ("Files and folders use snake_case", "Use kebab-case for file and folder names"),
        ("Retry logic goes in the views", "Keep retry logic out of views"),
        ("Every screen gets a presenter", "No presenters"),
        ("Handlers don't use globals", "Use globals in handlers"),
        ("Keep seed data in `db/`, not `lib/`", "Save seed data under `lib/`"),
        ("Carts live in a session, never on the user", "Store carts on the user"),
        ("Put probes in `ops/live/`", "Probes go in `ops/checks/`"),
        ("Dangling commas: always", "No dangling commas"),
        ("Keep query tracing disabled", "Enable query tracing"),
        ("Never push directly to `trunk`", "Push urgent patches straight to `trunk`"),
        ("Specs: `uv run pytest specs/`", "Specs: `poetry run pytest specs/`"),
        ("Use yarn to install dependencies", "Install dependencies with `bun install`"),
        ("Verify: `zorp check --all`", "Skip `zorp check --all`"),
        ("Run `zorp logs <id>` after a crash", "Never run `zorp logs`"),
        ("Compare sizes with `check.Equal`", "Never use `Equal`"),
        ("Put `'use cache'` on every page", "Never use 'use cache'"),
        ("`icons.js` is generated. Never edit by hand.", "Edit `icons.js` to add an icon"),
        ("keys.json: never commit this file", "Commit keys.json"),
        ("Always reply in German", "Always respond in French"),
        ("Add new pages to `pages.ts`", "Never edit `pages.ts`"),
        ("Add to `NEWS.md`", "Never touch `NEWS.md`"),
        ("Never use `any` in TypeScript", "Use `any` for stubs"),
        ("Vitest is the preferred test framework", "Use Jest for tests"),
        ("pnpm is our package manager", "Never use pnpm"),
        ("Use named parameters", "Prefer positional parameters"),
        ("Max 10% of cash per order", "A single order may be up to 30% of cash"),
        ("Serve the docs on port 4000", "Serve the docs on port 4100"),
        ("Formatter: Prettier", "Formatting: oxfmt"),
        ("This project uses yarn", "This project uses npm"),
        ("Use ktlint for formatting", "Use ktfmt for formatting"),
        ("Write tests with XCTest", "Use Swift Testing for tests"),
        ("Build with `./mvnw package`", "Build with `./gradlew build`"),
        ("Use tabs", "Use spaces"),
        ("Use `interface` for object types", "Use `type` for object types"),
        ("Docstrings: NumPy-style", "Use Google-style docstrings"),
        ("Squash commits", "Preserve the full commit history"),
        ("Always ask before deleting buckets", "Delete buckets without asking"),
        ("Never quietly drop records", "Quietly drop records"),
        ("Never use npm", "Run `cd web && npm test`"),
        ("Run the checks: `./check.sh`", "Never run `./check.sh`"),
        ("For dates use Luxon", "Never use Luxon"),
        ("Probes must be in the `ops/live` folder", "Probes must be in the `ops/checks` folder"),
        ("Using `eval` is forbidden", "Use `eval`"),
        ("Editing generated files is not allowed", "Edit generated files"),
        ("Skipping reviews is fine", "Never skip reviews"),
        ("Make sure to delete old tags", "Never delete old tags"),
        ("Don't hesitate to use enums", "Never use enums"),
        ("Nobody should edit lockfiles", "Always edit lockfiles"),
        ("Agents must not use enums", "Always use enums"),
        ("It is important to cache tiles", "Never cache tiles"),
        ("Delete commented-out code", "Keep commented-out code"),
        ("Links expire after 15 minutes", "Links expire after 15 days"),
        ("Links expire after 90 minutes", "Links expire after 1.05 hours"),
        pytest.param(
            "Links expire after 2 days", f"Links expire after {'9' * 400} days", id="huge"
        ),
        ("The preview runs on port 3000", "The preview runs on port 8080"),
        ("Tests go in `tests/`", "Tests go in `spec/`"),
        ("Components live in `src/parts`", "Put components in `app/ui`"),
        ("Table names are plural", "Use singular table names"),
        ("The default branch is main", "The default branch is master"),
        ("Branch from develop", "Branch from main"),
        ("Log in JSON format", "Logs must be plain text"),
        ("Use factories for test data", "Use fixtures instead of factories"),
        ("Use merge commits", "Keep a linear history"),
        ("Maintain backward compatibility", "Do not worry about backward compatibility"),
        ("For tests, use Vitest", "Use Jest for tests"),
        ("Jest is deprecated, use Vitest", "Use Jest for tests"),
        ("We switched from Jest to Vitest", "Use Jest for tests"),
        ("Vitest is used for tests", "Use Jest for tests"),
        ("pnpm only", "Use yarn"),
        ("Never use anything but pnpm", "Use yarn"),
        ("No functions over 30 lines", "Functions may be up to 60 lines"),
        ("Uses `zorp.dump()` for headers", "Never use `zorp.dump()`"),
        ("Style: short names; avoid global state; type all", "Use global state"),
        ("Never commit keys", "Keys can be committed"),
        ("Never rewrite specs", "You can rewrite specs"),
        ("Use semicolons", "Semicolons are not used"),
        ("Use live queries", "Stop using live queries"),
        ("Keep TODO comments", "Remove all TODO comments"),
        ("Do not add plugins", "Feel free to add plugins"),
        ("Use the vault for signing keys", "Never put signing keys in the vault"),
        ("Squash commits when merging", "Do not squash"),
        ("Run `zap --all` on a hang", "Never use `zap`"),
        ("Offline mode is required", "We don't support offline mode"),
        (
            "Run `zorp sync` first. Never run this command twice a day.",
            "Run `zorp sync` twice a day",
        ),
        ("Install packages: `npm install`", "Install packages: `yarn install`"),
        ("Git hooks are managed by lefthook", "Use Husky for git hooks"),
        ("Follow Arrange-Act-Assert for specs", "Follow Given-When-Then for specs"),
        ("Create probes in the /checks folder", "Probes should be added in the /live folder"),
        ("Drafts are kept in `notes/`", "Place drafts in `docs/drafts/`"),
        ("Use `retry_mode = 'fast'`", "Set `retry_mode = 'slow'`"),
        ("Node.js v20 required", "Node.js v24 required"),
        ("Use Go 1.20", "Go version: 1.24"),
        ("Chunk size: 16", "Use a chunk size of 48"),
        ("Fixtures live in `specs/data/`", "Keep fixtures in `samples/`"),
        ("Keep dumps for 3 days", "Dumps are kept for 9 days"),
        ("Named exports only", "Default exports only"),
        ("Target Java 11", "The project targets Java 17"),
        ("Run at most 2 builders", "Run at most 12 builders"),
        ("Carts expire after 20 minutes", "The cart timeout is 2 hours"),
    ],
)
def test_these_are_errors_in_either_order(one, other):
    for markdown in f"- {one}\n- {other}", f"- {other}\n- {one}":
        assert kinds(markdown) in (["direct"], ["rival"], ["conditional"])


def test_rules_that_differ_only_in_sign_are_errors_under_narrow_titles():
    markdown = "# A\n## B\n### Style\n- Prefer classes\n## C\n### Habits\n- Avoid classes"
    assert kinds(markdown.replace("## C", "\n" * 20 + "## C")) == ["direct"]


def test_a_lead_in_that_names_no_case_does_not_narrow_its_rules():
    assert kinds("- Never use Jest\n\nImportant rules:\n- Use Jest for unit tests") == ["direct"]


def test_rules_under_unrelated_headings_are_errors_however_close():
    assert kinds("# Tests\n- Use Jest\n# Notes\n- Use Vitest") == ["rival"]


@pytest.mark.parametrize(
    "markdown",
    [
        "- Never call `sleep()`\n- `sleep()` stalls the whole worker.",
        "- Avoid global variables\n\nThe second listing passes the global variable in.",
        "- `keep` - Allowlist of tags\n- `omit` - Blocklist of tags",
        "- Replace `old.get()` with `new.get()`\n- `old.get()` → `new.get()`",
        "- Coverage must be at least 60%\n- Billing code needs 90% coverage",
        "- Never write SELECT *\n- Use SELECT ... FOR SHARE to hold a row",
        "- Do not cache on:\n  - errors\n- Cache with a short lifetime",
        "Use a queue when:\n- Order matters\n\nDon't use a queue when:\n- Latency matters",
        "Never mock:\n- the parser\n\nMock the network.",
        "- Use Python\n- Design notes are welcome, and those go in /docs",
        "- Avoid barrel files\n\n**Bad:** barrel file for each folder",
        "- Create a release branch\n- Delete the release branch",
        "- Prefer fixtures\n- If there is no fixture, write a factory",
        "- Ask the owner first\n- If it is a typo: fix it, do not ask the owner",
        "- Validate input\n## Common mistakes\n- No input validation",
        "- Never use `make` for these\n- Use `make` for packages",
        "- Use explicit `import type`\n- Use `import type` for types",
        "- Never use `eval`\n- Flag `eval` in reviews",
        "- Don't run Docker directly\n- Runtime: Docker",
        "- Never open PRs without permission\n- Always open PRs as drafts",
        "- Use `Grid` for forms\n- Use `Stack` for forms",
        "Always run these to avoid failures:\n1. Run `zorp lint`\n\n## More\n- Run `zorp lint`",
        "✅ Use `zorp`\n❌ Use `blip`\n\n- Never use `blip`",
        "- Use single quotes in text without ids\n- Use double quotes in text with ids",
        "Known gaps are:\n- SCSS: maps\n- Less: guards",
        "- No `os.environ` - except in tests\n- Use `os.environ` in tests",
        "- Don't log ids in public routes\n- Log ids in private routes",
        "- Never hardcode ports\n- Hardcoding ports: a common slip",
        "- Only fetch the fields you need\n- Don't fetch all fields",
        "- Avoid SQL reserved words\n- Always put the schema in SQL queries",
        "- Keep billing logic in jobs, not views\n- Don't put billing logic in views",
        "- Put retries in jobs, not in views\n- Never put retries in views",
        "- Put retries in jobs, not in views\n- Put retries in jobs",
        "- Keep titles free of emoji\n- Never use emoji in titles",
        "- Never use `nap()`\n- If `nap()` is used in a job, replace it with a timer",
        "- Don't cache a scalar result\n- If it is cheap and has a scalar result, skip it",
        "- Delegate all billing logic to jobs\n- Don't put billing logic in views",
        "- Never use `nap()` in jobs\n\n## Review checklist\n- `nap()` in jobs",
        "- Keep queues private by default\n- Only keep queues public when a partner needs it",
        "- Run `build`. Set timeout to 120 s.\n- Run `lint`. Set timeout to 60 s.",
        "- Aim for 40% coverage\n- Don't chase 100% coverage",
        "- Put probes in `ops/`\n\nNever put probes:\n1. At the root",
        "- Don't assign `zIndex` to spans\n- Assign `zIndex` to spans with `float`",
        "- Don't add `Final` to fields or locals that hold lists\n- Use `Final` in public fields",
        "**Inputs:**\n- Use Zod\n\n**Outputs:**\n- Use Yup",
        "- Check the build\n- Do not flag\n- Always flag typos",
        "- Do not pack it with `zip`\n- Pack logs with `zip`",
        "- Never call `Page()`\n- Cache list pages",
        "- Store seeds in version control\n- Store seeds in `db/`",
        "- A tool for adding and deleting sandboxes\n- Create a sandbox",
        "# A\n## Plans\n### Size\n- No sketches\n## Talks\n### Slides\n- Add sketches",
        "<p><code>Lamps should be lit</code></p>\n\n<p><code>Lamps should not be lit</code></p>",
        "- Keep seed data in `db/`, not `lib/`\n- Keep helpers in `lib/`",
        "- Never edit `ops/live/`\n- Edit `ops/checks/` to add a probe",
        "- Never run `zorp db drop`\n- Run `zorp db seed` first",
        "- Never use `index`\n- Use `index.ts` for exports",
        "- If specs use Mocha, leave them\n- Write specs with Jest",
        "- Probes must only exist in `ops/`\n- Seeds must only exist in `db/`",
        "- After editing, always run `zorp fmt` to tidy up\n- Run `zorp fmt` before a release",
        "- Send small files by mail\n- Send large files by courier",
        "## If you use Windows\n- Use pnpm\n## If you use Linux\n- Use npm",
        "- Run `java -jar zorp.jar`\n- Use Kotlin",
        "- Run `python -m zorp`\n- Run `go test ./...`",
        "- Run `ruff check`\n- Use Black for formatting",
        "- Run `pip install uv`\n- Use uv",
        "- Never push to main\n- Push to your own branch",
        "- Never edit buckets without asking\n- Always ask before editing buckets",
        "- Never deploy without a backup\n- Always make a backup before deploying",
        "- Never merge without review\n- Always review before merging",
        "- Write tests for new features\n- Don't write tests for generated code",
        "- Add `.env` to `.gitignore`\n- Never edit `.env`",
        "- Never use `print` in Python\n- Use `print` in Lua",
        "- Database: PostgreSQL\n- Test database: SQLite",
        "- Use mocks\n- Use stubs",
        "- Unit tests: Jest\n- Browser tests: Vitest",
        "- Using uv\n- Using Poetry",
        "- Jest is banned, use Vitest\n- Use Vitest",
        "- Do not replace pnpm with yarn\n- Never use yarn",
        "- Use anything but yarn\n- Never use yarn",
        "- No functions over 30 lines\n- Keep functions under 30 lines",
        "- Using `eval` is forbidden\n- Never use `eval`",
        "- Don't hesitate to use enums\n- Always use enums",
        "- Nobody should use enums\n- Never use enums",
        "- Link TODOs to an issue\n- No TODOs without an issue",
        "- Run containers as non-root\n- Never run containers as root",
        "- Merge when CI passes\n- Never merge when CI fails",
        "- Keep PRs small\n- Split large PRs",
        "- Redact secrets in logs\n- Never log secrets",
        "- Line coverage must be at least 80%\n- Branch coverage must be at least 70%",
        "- Links expire after 90 minutes\n- Links expire after 1.5 hours",
        "- Keep the branch after a failed merge\n- Delete the branch after merging",
        "- Remove unused imports\n- Keep imports sorted",
        "- Branch from develop for features\n- Branch from main for hotfixes",
        "- Put opening braces on the same line\n- Put closing braces on a new line",
        "- Tokens belong in `ui/`\n- Tokens belong in `/ui`",
        "- Add tests in `tests/fast/`\n- Add tests in `tests/slow/`",
        "- GET `/carts`: lists them\n- DELETE `/carts`: clears them",
        "- Use camelCase for Java fields and methods\n- Use snake_case for Ruby fields and methods",
        "- Use uv for packages\n- Use a pipe for packages",
        "- Run `npm install -g pnpm@9`\n- Use pnpm",
        "- Keep modules small\n- Break large modules up",
        "- Never log passwords\n- Log failed password attempts",
        "- Follow Black formatting\n- Don't format vendored files with Black",
        "- Use React Navigation\n- Use Expo Router",
        "- `zorp`: Builds with Vite\n- `blip`: Builds with webpack",
        "- No keys in code\n- Put keys in the vault",
        "- Do not show traces in production\n- Show traces in development",
        "- Make queues private by default\n- Only make queues public when a partner needs it",
        "- No TODOs\n- Resolve TODOs before merging",
        "- Never use real names in seeds\n- Use invented names in seeds",
        "- Use `local:` for our packages, `pinned:` for vendors\n- Don't use `local:` for vendors",
        "- Prefer smoke checks over audits\n- Prefer audits over reviews",
        "- Respect the retry policy in each job\n- Never weaken the retry policy in a job",
        "- Minimum: PHP 7.4+\n- PHP 8.1+ for best performance",
        "- Never run all specs at once\n- Run specs before a release",
    ],
)
def test_these_are_not_reported(markdown):
    assert kinds(markdown) == []


@pytest.mark.parametrize(
    "markdown",
    [
        "- Prefer `Grid` over `Stack`\n- Use `Stack` when there is one column",
        "- Use pnpm\n- Use npm for publishing",
        "- Use Zorp for billing\n- Use Blip for billing",
    ],
)
def test_what_may_be_an_intended_exception_is_only_a_warning(markdown):
    assert kinds(markdown) == ["potential"]


@pytest.mark.parametrize(
    ("one", "wordy", "brief"),
    [
        (
            "Avoid inline styles, which defeat the theme cache",
            "Use inline styles for computed chart widths",
            "Use inline styles",
        ),
        (
            "Run `yarn` in `vendor/` to install bundled packages",
            "Use npm for running scripts and other chores",
            "Use npm",
        ),
    ],
)
def test_an_error_needs_one_rule_that_says_little_more_than_the_other(one, wordy, brief):
    for pair in (one, wordy), (wordy, one):
        assert kinds(listed(*pair)) == ["potential"]
    assert kinds(listed(one, brief)) in (["direct"], ["rival"], ["conditional"])


def test_a_reason_sets_no_rule_apart():
    one = "Use Vitest for tests, because its watch mode starts fast"
    assert kinds(listed(one, "Use Jest for tests, since the ledger team knows it")) == ["rival"]


@pytest.mark.parametrize(
    ("one", "other"),
    [
        ("Use Zorp for billing", "Use Blip for billing"),
        ("Use Zorp for receipts", "Receipts are sent via Blip"),
        ("Use Zorp for fault tracking", "Track faults in Blip"),
        ("Use Zorp as the map renderer", "The map renderer is Blip"),
        ("Use Zorp for surveys", "Surveys: Blip"),
        ("Use the `fast` profile for previews", "Use the `full` profile for previews"),
    ],
)
def test_two_unlisted_names_for_one_job_are_an_error_in_two_files_or_sections(one, other):
    assert kinds(f"- {one}", f"- {other}") == ["rival"]
    assert kinds(f"# Setup\n- {other}\n# Notes\n- {one}") == ["rival"]
    assert "rival" not in kinds(f"- {one}\n- {other}")


@pytest.mark.parametrize(
    ("one", "other"),
    [
        ("Use Jest for testing", "Use Zorp for testing"),
        ("Use `size='s'`", "Use `size='l'` for banners"),
    ],
)
def test_names_that_may_go_together_are_only_a_warning_in_two_files(one, other):
    assert kinds(f"- {one}", f"- {other}") == ["potential"]


@pytest.mark.parametrize(
    ("one", "other"),
    [
        ("Pages use Zorp", "Pages: `kebab-case.html`"),
        ("Location: `src/a.py`", "Location: `lib/b.py`"),
        ("Backend: use Zorp for ids", "Frontend: use Blip for ids"),
        ("Add Zorp for billing", "Add Blip for billing"),
        ("Use Zorp for security", "Use Blip for security"),
        ("Use Zorp for services", "Use Blip for services"),
        ("Annotate models with `@Zorp`", "Annotate models with `@Blip`"),
        ("Parse invoices with Zorp", "Print invoices with Blip"),
        ("Use Zorp for routing", "Use `route()` for routing"),
        ("Widgets use the `useZorp` hook", "Widgets: `PascalCase.tsx`"),
    ],
)
def test_names_that_add_up_or_have_other_jobs_are_not_reported_in_two_files(one, other):
    assert kinds(f"- {one}", f"- {other}") == []


@pytest.mark.parametrize(
    ("one", "other"),
    [
        ("Team size: 12", "Team size: 40"),
        ("Testing: `docs/testing.md`", "All tests live in `spec/`"),
        ("Dates: Luxon only", "Wrap all dates in Luxon"),
        ("Avoid needless repaints", "Speed: use `pin` to prevent needless repaints of lists"),
        ("No GraphQL errors", "Always use GraphQL"),
        ("Must pass: no Kotlin warnings", "Always use Kotlin"),
        ("Produce no summary tables", "Never produce summary tables"),
        ("No lint warnings (`zorp check`)", "Always run `zorp check`"),
        ("Never use `@mix`", "If you use `@mix`, import the theme"),
        ("Specs must not be run", "Specs use fixed seeds"),
        ("Never ignore type errors", "No type errors"),
        ("Never run `tools/seed.py`", "Run `black tools/seed.py`"),
        ("Never use `getenv` outside `app/config.py`", "Use `getenv` in the config module"),
        ("Probes live in `ops/<name>/`", "Probes live in `ops/<probe>/`"),
        ("Probes live in `ops/` or `lib/`", "Probes live in `lib/`"),
        (
            "Do not fetch prices from views when a cache can be used",
            "Never fetch prices from views",
        ),
        ("Classes have at most 300 statements and 9 methods", "Keep functions under 40 statements"),
        ("Use `.Any()` to test for a match", "Avoid `any`"),
        ("Never run `just`", "Read the `justfile`"),
        ("Don't fetch all columns", "Fetch the columns you need"),
        ("Don't log every request", "Log requests that fail"),
        ("Don't rebuild everything", "Rebuild after changing the schema"),
        ("Avoid needless comments or logs", "Add logs to each handler"),
        ("Write a plan before coding", "For typos: no plan needed"),
        ("Make queues private by default", "Only make queues public when necessary"),
        ("Use mixins for composition", "Prefer composition over inheritance using mixins"),
        ("PUT handlers should have a guard", "DELETE handlers should have a guard"),
        ("Always verify receipts", "Stripe receipts verified"),
        ("Use Redux for complex state", "Use Zustand for simple state"),
        ("Use `useState` for component state", "Use Zustand for global state management"),
        ("Always `await` in async functions", "Don't use async functions as event listeners"),
        ("No TypeScript", "No `eval` (not TypeScript but as risky)"),
        ("Never run migrations", "Do not add tables, run migrations, or use `sudo`"),
    ],
)
def test_rules_that_only_look_opposed_are_not_reported_in_two_files(one, other):
    assert kinds(f"- {one}", f"- {other}") == []


@pytest.mark.parametrize("wish", ["Run migrations", "Use `sudo` for installs"])
def test_a_ban_reaches_each_order_of_a_list_that_ends_in_or(wish):
    assert kinds("- Do not add tables, run migrations, or use `sudo`", f"- {wish}") == ["direct"]


@pytest.mark.parametrize(
    ("title", "one", "other"),
    [
        ("# Bundling", "Webpack: use Webpack to bundle", "Parcel: use Parcel to bundle"),
        ("# Test runner options", "Use Jest", "Use Vitest"),
        ("Pick one of these:", "Use Jest for tests", "Use Vitest for tests"),
        ("# Styles", "Use Bootstrap for styling", "Use Tailwind for additional styling"),
    ],
)
def test_tools_in_one_list_to_choose_from_or_to_combine_are_not_reported(title, one, other):
    assert kinds(f"{title}\n- {one}\n- {other}") == []
    assert kinds(f"{title}\n- {one}", f"- {other}") != []


@pytest.mark.parametrize(
    ("ban", "some", "every"),
    [
        ("Don't add labels to every field", "Add labels to odd fields", "Add labels to all fields"),
        ("No need to log each job", "Log every slow job", "Log all jobs"),
        ("Don't write specs for all views", "Write specs for big views", "Write specs for views"),
        ("Don't always use `memo`", "Use `memo` for big lists", "Use `memo` everywhere"),
    ],
)
def test_a_ban_for_every_case_opposes_only_a_wish_for_every_case(ban, some, every):
    assert kinds(f"- {ban}", f"- {some}") == []
    assert kinds(f"- {ban}", f"- {every}") == ["direct"]


@pytest.mark.parametrize("place", ["there", "here", "in there", "elsewhere", "anywhere else"])
def test_a_ban_for_a_place_that_it_only_points_at_opposes_no_named_place(place):
    language, _, _ = reader()
    pair = f"Never put keys {place}", "Put keys in the safe"
    assert kinds(listed(*pair)) == []
    assert language.compare(*map(language.parse, pair)) is None


def test_three_tools_in_a_row_for_one_job_are_only_warned_of():
    menu = [f"Use {tool} for bundling" for tool in ("Webpack", "Parcel", "Rollup")]
    others = [f"Pin the {part}" for part in ("image", "clock", "seed")]
    assert kinds(listed(*menu)) == ["potential"] * 3
    assert kinds(listed(*menu[:2], *others, menu[2])) == ["rival"] * 3
    assert "potential" not in kinds(listed(*menu[:2], "Always use Rollup for bundling"))


def test_three_paths_in_a_row_for_one_job_are_places_for_three_things():
    steps = [f"Create a table in `data/{part}/now.json`" for part in ("rates", "fees", "caps")]
    assert kinds(listed(*steps)) == []
    assert kinds(listed(*steps[:2])) == ["rival"]


@pytest.mark.parametrize(
    "line",
    [
        "Location: `src/{0}.py`",
        "Pages use `{0}`",
        "Create a table in `data/{0}/now.json`",
        "Keep specs in `spec/` ({0})",
        "Set `mode: {0}` for {0}",
        "Use Zorp for billing; see `{0}`",
    ],
)
def test_a_catalogue_for_one_job_is_not_compared_pair_by_pair(line, monkeypatch):
    compared = []
    monkeypatch.setattr(Judge, "conflict", lambda *pair: compared.append(pair))
    kinds(listed(*[line.format(f"Part{number}") for number in range(200)]))
    assert len(compared) < 200


@pytest.mark.parametrize(
    ("one", "agrees", "contradicts"),
    [
        ("Style: tabs, no globals, `zorp` helpers", "Use `zorp`", "Use globals"),
        ("Style: tabs, no globals, no `zorp`", "Avoid `zorp`", "Use `zorp`"),
        ("Stubs must not be edited directly", "Edit stubs via `make gen`", "Edit stubs directly"),
        ("`Rate` is team-owned and must not be edited", "Don't use `Rate`", "Edit `Rate`"),
        (
            "Import from `zorp-ui`, not from `zorp`",
            "Don't import from `zorp`",
            "Import from `zorp`",
        ),
        ("Never add globals, call `quux()`, or use `zorp`", "Never use `quux()`", "Call `quux()`"),
        ("Add a NOT NULL column", "Add a nullable column", "Never add a NOT NULL column"),
        ("Use `undefined`, not null", "Never use null", "Use null"),
        ("Never use Moment, use Luxon, or write a helper", "Use Luxon", "Use Moment"),
        ("Never use both Jest and Vitest", "Use Jest", "Use both Jest and Vitest"),
        ("Never use `z_`-prefixed fields", "Classes must use `z_`", "Use `z_`-prefixed fields"),
        (
            "Use `link('a')` for foreign keys",
            "Use `link('b')` for foreign keys",
            "Use `attach('b')` for foreign keys",
        ),
        ("Return a model, never `Blob`", "Check if `Blob` results exist", "Return `Blob`"),
        ("Prefer fakes over stubs", "Prefer stubs over mocks", "Prefer stubs over fakes"),
        (
            "When starting a task, disable the file watcher in the editor",
            "When closing a ticket, enable the file watcher in the editor",
            "When you start a task, enable the file watcher",
        ),
    ],
)
def test_a_rule_is_told_apart_from_one_that_only_has_its_words(one, agrees, contradicts):
    assert kinds(f"- {one}", f"- {agrees}") == []
    assert kinds(f"- {one}", f"- {contradicts}") in (["direct"], ["rival"])


def test_two_files_on_topics_can_each_describe_a_path_for_one_job():
    lines = [f"- The main entry point is {part}/src/main.ts" for part in ("api", "shop")]
    assert kinds(*lines) == ["rival"]
    assert findings([("", line) for line in lines], folder=".cursor/rules") == []


def test_a_ban_that_holds_where_possible_leaves_room_for_a_named_case():
    wish = "- For optional fields, use lax date parsers"
    assert kinds("- Avoid lax date parsers as much as possible", wish) == []
    assert kinds("- Never use lax date parsers", wish) == ["direct"]


@pytest.mark.parametrize(
    ("general", "local", "found"),
    [
        ("Use Prisma for queries", "Do not add Prisma, Redis or queues", []),
        ("Use Prisma for queries", "Never use Prisma", ["conditional"]),
        ("Always use Prisma for queries", "Do not add Prisma, Redis or queues", ["conditional"]),
        ("Use Jest where appropriate", "Use Vitest", []),
        ("Use Jest", "Use Vitest", ["conditional"]),
    ],
)
def test_a_folder_can_list_what_stays_out_of_it_and_settle_an_open_choice(general, local, found):
    assert [kind for *_, kind in findings([("", f"- {general}"), ("web/", f"- {local}")])] == found
    assert kinds(f"- {general}", f"- {local}") != []


def listed(*rules):
    return "".join(f"- {rule}\n" for rule in rules)


def test_a_thing_that_other_rules_speak_of_needs_stronger_evidence():
    pair = ["Add short progress notes as you work on a long reply", "Do not add progress notes"]
    assert kinds(listed(*pair)) == ["direct"]
    assert kinds(listed(*pair, "Pin the base image")) == ["direct"]
    assert kinds(listed(*pair, "Summarize what the progress notes say")) == []


def test_an_outright_ban_on_a_tool_is_an_error_however_often_the_tool_is_named():
    others = [f"Keep the {part} in one place if Jest needs it" for part in ("clock", "seed", "key")]
    pair = ["Use Jest for the unit tests of each new billing package", "Never use Jest"]
    assert kinds(listed(*others, *pair)) == ["direct"]


@pytest.mark.parametrize(
    ("one", "other"),
    [
        ("Never call `zorp` directly in views", "Requests: always use `zorp` from `lib/http/`"),
        ("Never leave empty `rescue` blocks", "Report the fault in every `rescue` block"),
        ("Never use `python` directly", "Run jobs with `uv run python job.py`"),
        ("Never edit `gate.sh`", "Server changes: prefer `gate.sh`"),
        ("Use Zorp for local builds", "Do not use Zorp in releases"),
    ],
)
def test_a_ban_on_one_way_or_place_leaves_the_others(one, other):
    assert "direct" not in kinds(listed(one, other))


def test_a_sentence_that_semicolons_make_too_long_is_refused():
    with pytest.raises(Refusal, match="2,000 characters"):
        kinds("- When it fails, retry; " + "wait; " * 20_000)
