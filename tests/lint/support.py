"""A folder of rule files, and the command run in it."""

import json
import os
import subprocess
from functools import cache
from pathlib import Path

from click.testing import CliRunner

from crosswire.cli.commands import main
from crosswire.lint.conflicts import conflicts, orders_in
from crosswire.lint.headings import Headings
from crosswire.lint.rule_files import read_rules
from crosswire.lint.sources import Source
from tests.agents.constraints.support import engine
from tests.support.needs import need_program

JEST = "- Use Jest for unit tests\n"
VITEST = "- Use Vitest for unit tests\n"
HOOK_VARIABLES = ("GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE")


class Folder:
    def __init__(self, path):
        self.path = path

    def write(self, files):
        for name, content in files.items():
            file = self.path / name
            file.parent.mkdir(parents=True, exist_ok=True)
            file.write_bytes(content if isinstance(content, bytes) else content.encode())

    def commit(self, files, date="2025-01-06"):
        self.write(files)
        self.git("init", "-q")
        self.git("add", "-A")
        self.git("commit", "-q", "-m", "Change the rules", f"--date={date}T12:00:00Z")

    def git(self, *arguments):
        author = ["-c", "user.name=Test", "-c", "user.email=test@example.com"]
        env = {name: value for name, value in os.environ.items() if name not in HOOK_VARIABLES}
        subprocess.run(
            [need_program("git"), *author, *arguments], cwd=self.path, env=env, check=True
        )

    def lint(self, *arguments):
        return CliRunner().invoke(main, ["lint", *arguments], catch_exceptions=False)

    def report(self, *arguments):
        return json.loads(self.lint("--format", "json", *arguments).stdout)

    def pairs(self, *arguments):
        """Each finding's existing and new position."""
        return [
            tuple(f"{each[side]['file']}:{each[side]['line']}" for side in ("existing", "new"))
            for each in self.report(*arguments)["findings"]
        ]


@cache
def reader():
    detector = engine().runner("constraints").detector
    language, rules = detector.language, detector.rules.lint
    return language, Headings(rules), rules


def findings(files, folder=""):
    """The two sentences and the kind of each conflict in some files, given as scope and text."""
    language, headings, settings = reader()
    sources = [Source(Path(folder, f"{at}.md"), *file) for at, file in enumerate(files)]
    rules = read_rules(sources, {}, headings).values()
    orders = [order for rule in rules for order in orders_in(rule, language, headings)]
    sentences = [order.sentence for order in orders]
    judge = language.judge(sentences, settings)
    return [(one.text, other.text, found.kind) for one, other, found in conflicts(orders, judge)]
