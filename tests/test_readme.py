import re
import subprocess
import sys

from tests.support.deployment import CROSSWIRE
from tests.support.needs import REPOSITORY

README = (REPOSITORY / "README.md").read_text()


def block(language):
    return re.search(f"```{language}\n(.*?)```", README, re.DOTALL)[1]


def output_of(*command):
    return subprocess.run(command, capture_output=True, text=True, check=True).stdout


def test_its_alert_is_one_that_the_examples_raise():
    assert block("text") in output_of(*CROSSWIRE, "replay", REPOSITORY / "examples/finance.jsonl")


def test_its_python_prints_what_its_comment_says():
    code = block("python")
    assert output_of(sys.executable, "-c", code) == code.rpartition("# ")[2]


def test_its_rule_raises_the_alerts_that_it_shows(monkeypatch):
    monkeypatch.chdir(REPOSITORY)
    command, *alerts = block("console").splitlines()
    assert block("toml") in (REPOSITORY / "examples/own/cards.toml").read_text()
    assert output_of(*CROSSWIRE, *command.split()[2:]).splitlines() == alerts
